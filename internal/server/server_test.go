package server

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestBadConfig(t *testing.T) {
	taken := listen(t, Config{}).Port()
	hosts := func(h string) Config { return Config{AllowedHosts: []string{h}} }
	origins := func(o string) Config { return Config{AllowedOrigins: []string{o}} }
	for _, c := range []struct {
		cfg        Config
		flag, says string
	}{
		{Config{Port: taken}, "--port", "is taken"},
		{Config{Port: 70000}, "--port", "out of range"},
		{Config{Port: -1}, "--port", "out of range"},
		{Config{Bind: "0.0.0.0:3284"}, "--bind", "has a port"},
		{Config{Bind: "[::1]:3284"}, "--bind", "has a port"},
		{Config{Bind: ":3284"}, "--bind", "has a port"},
		{Config{Bind: "http://localhost"}, "--bind", "has a scheme"},
		{Config{Bind: "10.0.0.0/8"}, "--bind", "not a host name"},
		{Config{Bind: "*"}, "--bind", "not a host name"},
		{Config{Bind: "203.0.113.9"}, "--bind", "not an address of this machine"},
		{hosts("example.com:8080"), "--allowed-hosts", "has a port"},
		{hosts("https://example.com"), "--allowed-hosts", "has a scheme"},
		{hosts("*.example.com"), "--allowed-hosts", "not a host name"},
		{origins("example.com"), "--allowed-origins", "does not start with http"},
		{origins("localhost:3000"), "--allowed-origins", "does not start with http"},
		{origins("null"), "--allowed-origins", "does not start with http"},
		{origins("https://example.com/app"), "--allowed-origins", "is not just"},
		{origins("https://me@example.com"), "--allowed-origins", "is not just"},
		{origins("https://:8080"), "--allowed-origins", "no valid host"},
		{origins("https://*"), "--allowed-origins", "wildcard"},
		{origins("http://localhost*"), "--allowed-origins", "wildcard"},
		{origins("https://*.*.example.com"), "--allowed-origins", "wildcard"},
		{Config{NoAuth: true, Token: "hunter2"}, "--no-auth", "--api-token"},
		{Config{Token: " \n"}, "--api-token", "blank"},
		{Config{APIKey: "hunter2\nmore"}, "--api-key", "control character"},
		{Config{ChatBasePath: "https://example.com/chat"}, "--chat-base-path", "not a path"},
		{Config{ReadTimeout: -time.Second}, "--read-timeout", "negative"},
	} {
		s, err := Listen(c.cfg)
		if err == nil {
			s.Close()
			t.Errorf("%+v was accepted", c.cfg)
			continue
		}
		if got := err.Error(); !strings.Contains(got, c.flag) || !strings.Contains(got, c.says) ||
			strings.Contains(got, "\n") || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want one line with %q and %q, and no secret", got, c.flag, c.says)
		}
	}
}

func TestDefaultIsLoopback(t *testing.T) {
	s := serve(t, listen(t, Config{}), routes())
	for _, l := range s.listeners {
		if !l.Addr().(*net.TCPAddr).IP.IsLoopback() {
			t.Errorf("listens on %s", l.Addr())
		}
	}
	if want := fmt.Sprint("http://localhost:", s.Port()); s.URL() != want || s.GeneratedToken() != "" {
		t.Errorf("URL %q, token %q; want %q and none", s.URL(), s.GeneratedToken(), want)
	}
	for _, url := range []string{s.URL(), "http://" + loopback(s)} {
		if status, body := fetch("POST", url+"/message"); body != "api /message" {
			t.Errorf("%s: %d %s", url, status, body)
		}
	}
}

func TestLocalhostOverIPv6(t *testing.T) {
	needIPv6(t)
	for _, bind := range []string{"", "::1", "[::1]"} {
		s := serve(t, listen(t, Config{Bind: bind}), routes())
		for _, url := range []string{s.URL(), fmt.Sprint("http://[::1]:", s.Port())} {
			if status, body := fetch("GET", url+"/status"); status != 200 {
				t.Errorf("bind %q, %s: %d %s", bind, url, status, body)
			}
		}
	}
	// Another program on ::1 would get the requests meant for us.
	port := listen(t, Config{Bind: "::1"}).Port()
	if _, err := Listen(Config{Port: port}); err == nil || !strings.Contains(err.Error(), "is taken") {
		t.Errorf("a port taken on ::1 gave %v", err)
	}
}

func TestWideBindGeneratesToken(t *testing.T) {
	s := serve(t, listen(t, Config{Bind: "0.0.0.0"}), routes())
	token := s.GeneratedToken()
	if len(token) < 26 || token == listen(t, Config{Bind: "0.0.0.0"}).GeneratedToken() {
		t.Fatalf("weak token %q", token)
	}
	if status, _ := fetch("GET", s.URL()+"/status"); status != 401 {
		t.Errorf("without the token: %d", status)
	}
	if status, _ := fetch("POST", s.URL()+"/message", bearer(token)); status != 200 {
		t.Errorf("with the token: %d", status)
	}
	for _, cfg := range []Config{{Token: "t"}, {APIKey: "k"}, {NoAuth: true}} {
		cfg.Bind = "0.0.0.0"
		if got := listen(t, cfg).GeneratedToken(); got != "" {
			t.Errorf("%+v generated a token", cfg)
		}
	}
}

func TestRefusedUploadStillGetsItsReply(t *testing.T) {
	s := serve(t, listen(t, Config{Token: "t"}), routes())
	c := dial(t, loopback(s))
	must(fmt.Fprint(c, "POST /upload HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10000000\r\n\r\npart of it"))
	if reply := must(http.ReadResponse(bufio.NewReader(c), nil)); reply.StatusCode != 401 {
		t.Errorf("got %s", reply.Status)
	}
}

func TestCloseWithoutServing(t *testing.T) {
	s := listen(t, Config{})
	s.Close()
	for _, l := range s.listeners {
		if _, err := l.Accept(); !errors.Is(err, net.ErrClosed) {
			t.Errorf("%s is still open: %v", l.Addr(), err)
		}
	}
	if err := errors.Join(s.Serve(routes()), shutdown(s)); err != nil {
		t.Errorf("Serve and Shutdown after Close: %v", err)
	}
}

func TestShutdownEndsStuckRequests(t *testing.T) {
	flood := func(w http.ResponseWriter) {
		stream := NewStream(w)
		for stream.Flush() == nil {
			stream.Event(0, "flood", strings.Repeat("x", 1<<20))
		}
	}
	for name, handle := range map[string]http.HandlerFunc{
		"idle stream": func(w http.ResponseWriter, r *http.Request) {
			_ = NewStream(w).Flush()
			<-r.Context().Done()
		},
		"client that never reads": func(w http.ResponseWriter, _ *http.Request) { flood(w) },
		"stream begun during shutdown": func(w http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
			flood(w)
		},
		"stalled upload": func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			began, ended := make(chan bool), make(chan bool, 1)
			s := serve(t, listen(t, Config{}), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				close(began)
				handle(w, r)
				ended <- true
			}))
			dial(t, loopback(s)) // as a browser's spare connection, which sends nothing
			must(fmt.Fprint(dial(t, loopback(s)), "POST / HTTP/1.1\r\nHost: localhost\r\n",
				map[bool]string{true: "Content-Length: 9\r\n"}[name == "stalled upload"], "\r\n"))
			await(t, began)
			if err := shutdown(s); err != nil || len(ended) == 0 {
				t.Errorf("Shutdown returned %v, handler ended: %t", err, len(ended) > 0)
			}
		})
	}
}

func TestShutdownDeliversALateReply(t *testing.T) {
	began := make(chan bool)
	s := serve(t, listen(t, Config{}), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		close(began)
		<-r.Context().Done()
		// As if the handler had outlasted the stall limit.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0))
		_, _ = fmt.Fprint(w, "saved")
	}))
	c := dial(t, loopback(s))
	must(fmt.Fprint(c, "POST / HTTP/1.1\r\nHost: localhost\r\n\r\n"))
	await(t, began)
	if err := shutdown(s); err != nil {
		t.Fatal(err)
	}
	if got := must(io.ReadAll(c)); !bytes.HasSuffix(got, []byte("saved")) {
		t.Errorf("got %q", got)
	}
}

func TestShutdownGivesUpWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	release := make(chan bool)
	defer close(release)
	s := serve(t, listen(t, Config{}), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		cancel()
		<-release
	}))
	c := dial(t, loopback(s))
	must(fmt.Fprint(c, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"))
	await(t, ctx.Done())
	if err := s.Shutdown(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("Shutdown returned %v", err)
	}
	if _, err := c.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the connection was not dropped: %v", err)
	}
}
