package server

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
)

func TestOwnerIsLookedUpOncePerConnection(t *testing.T) {
	for want, cfg := range map[int32]Config{1: {}, 0: {Token: "t"}} {
		var lookups atomic.Int32
		s := listen(t, cfg)
		s.ownerOf = func(c net.Conn) (int, error) {
			lookups.Add(1)
			return socketOwner(c)
		}
		c := dial(t, loopback(serve(t, s, routes())))
		replies := bufio.NewReader(c)
		for range 3 {
			must(fmt.Fprint(c, "GET /status HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer t\r\n\r\n"))
			if body := must(io.ReadAll(must(http.ReadResponse(replies, nil)).Body)); string(body) != "api /status" {
				t.Fatalf("got %s", body)
			}
		}
		if lookups.Load() != want {
			t.Errorf("%+v: %d lookups, want %d", cfg, lookups.Load(), want)
		}
	}
}

func TestOtherUserIsRefused(t *testing.T) {
	s := listen(t, Config{})
	s.ownerOf = func(net.Conn) (int, error) { return otherUser.uid, nil }
	if status, body := fetch("POST", serve(t, s, routes()).URL()+"/message"); status != 403 {
		t.Errorf("got %d %s", status, body)
	}
}
