package fleet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	"pgregory.net/rapid"
)

var inbox = Up("id", "conn.life.hub.1")

// wire joins two tunnels as NATS would, and loses the frames that lose picks by their number.
func wire(lose func(n int64) bool, accept func(net.Conn)) (hub *Tunnel, cut func()) {
	hub, node := &Tunnel{}, &Tunnel{Accept: accept}
	var count atomic.Int64
	done := make(chan struct{})
	for from, to := range map[*Tunnel]*Tunnel{hub: node, node: hub} {
		frames := make(chan *nats.Msg, 10_000)
		from.Publish = func(subject, _ string, frame []byte) error {
			if !lose(count.Add(1)) {
				frames <- &nats.Msg{Subject: subject, Data: frame}
			}
			return nil
		}
		go func() {
			for {
				select {
				case m := <-frames:
					to.Receive(m)
				case <-done:
					return
				}
			}
		}()
	}
	return hub, func() {
		time.Sleep(2 * Silence) // synctest fails if a connection is left after this
		close(done)
	}
}

// With no loss all arrives, however slowly it is read. With any, a reader gets a start of what was
// written, and never waits for ever.
func TestATunnelGivesItsBytesInOrderOrBreaks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.SampledFrom([]int{1, 1, 1, 100, 5000, maxData + 1}), 1, 3*window).Draw(t, "sizes")
		lost := rapid.SliceOfN(rapid.Int64Range(1, 2*window), 0, 2).Draw(t, "lost")
		nap := rapid.SampledFrom([]time.Duration{0, 3 * Silence}).Draw(t, "nap")
		var whole []byte
		for i, size := range sizes {
			whole = append(whole, bytes.Repeat([]byte{byte(i)}, size)...)
		}
		rapid.SyncTest(t, func(t *rapid.T) {
			hub, cut := wire(func(n int64) bool { return len(lost) > 0 && (n == lost[0] || n == lost[len(lost)-1]) }, func(conn net.Conn) {
				go func() {
					defer func() { _ = conn.Close() }()
					rest := whole
					for _, size := range sizes {
						_, _ = conn.Write(rest[:size]) // the reader finds out
						rest = rest[size:]
					}
				}()
			})
			defer cut()
			conn := hub.Open(inbox)
			_, _ = conn.Write([]byte("?"))
			time.Sleep(nap)
			got, err := io.ReadAll(conn)
			if err != nil || !bytes.HasPrefix(whole, got) || len(lost) == 0 && len(got) != len(whole) {
				t.Fatalf("got %d of %d bytes, %v", len(got), len(whole), err)
			}
		})
	})
}

func TestASlowReaderHoldsTheWriterBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var written atomic.Int64
		stopped := make(chan error, 1)
		hub, cut := wire(func(int64) bool { return false }, func(conn net.Conn) {
			go func() {
				var err error
				for err == nil {
					_, err = conn.Write(make([]byte, 1000))
					written.Add(1)
				}
				stopped <- err
			}()
		})
		defer cut()
		conn := hub.Open(inbox)
		_, _ = conn.Write([]byte("?"))
		if time.Sleep(time.Hour); written.Load() != window+1 {
			t.Errorf("%d writes went through", written.Load())
		}
		_ = conn.Close()
		if err := <-stopped; !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("the writer got %v", err)
		}
	})
}

// A node may send a hub any frames at all.
func FuzzFrames(f *testing.F) {
	f.Add([]byte{frameData, 0, 0, frameNews, 1, 0, frameData, 1, 0, frameEnd, 2, 0})
	var flood []byte
	for i := range byte(2 * window) {
		flood = append(flood, frameData, i, 0)
	}
	f.Add(flood)
	f.Fuzz(func(t *testing.T, script []byte) {
		synctest.Test(t, func(t *testing.T) {
			hub := &Tunnel{Publish: func(string, string, []byte) error { return nil }}
			conn := hub.Open(inbox)
			for rest := script; len(rest) >= 3; rest = rest[3:] {
				frame := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte{rest[0]}, uint64(rest[1])), uint64(rest[2]))
				hub.Receive(&nats.Msg{Subject: inbox, Data: append(frame, 'x')})
			}
			hub.Receive(&nats.Msg{Subject: inbox, Data: script})
			if got, _ := io.ReadAll(conn); len(got) > window+len(script) || hub.link(inbox) != nil {
				t.Errorf("%d bytes were kept, or the connection was", len(got))
			}
		})
	})
}

func TestKeysAndAddresses(t *testing.T) {
	key := Key{"build-1", "SECRET"}
	if got, err := ParseKey("\ufeff" + key.String() + "\r\n"); err != nil || got != key {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []string{"", "name", "a.b.c", "a.*", ">.b"} {
		if _, err := ParseKey(bad); err == nil {
			t.Errorf("%q passed for a key", bad)
		}
	}
	for list, good := range map[string]bool{"a:1, tls://b": true, "[::1]:4222": true, "https://hub": false, ",": false} {
		if _, err := Servers(list); good != (err == nil) {
			t.Errorf("%q gave %v", list, err)
		}
	}
}
