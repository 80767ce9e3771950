package server

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestStreamFrames(t *testing.T) {
	w := httptest.NewRecorder()
	s := NewStream(w)
	s.Event(0, "plain", map[string]string{"text": "<a>&\r\n\ndata: é"})
	s.Event(42, "raw", json.RawMessage("{\n  \"a\": 1\n}"))
	s.Comment("one\nevent: forged\rline")
	if w.Body.Len() != 0 {
		t.Errorf("sent before Flush: %q", w.Body)
	}
	want := "event: plain\ndata: " + `{"text":"<a>&\r\n\ndata: é"}` + "\n\nid: 42\nevent: raw\ndata: {\"a\":1}\n\n: one event: forged line\n\n"
	if err := s.Flush(); err != nil || w.Body.String() != want || s.Written() != int64(len(want)) || !w.Flushed {
		t.Errorf("got %q (%d bytes, %v), want %q", w.Body, s.Written(), err, want)
	}
	for name, want := range map[string]string{
		"Content-Type": "text/event-stream", "Cache-Control": "no-cache, no-store, must-revalidate", "X-Accel-Buffering": "no",
	} {
		if got := w.Header().Get(name); got != want {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestStreamStopsAtABadEvent(t *testing.T) {
	for name, payload := range map[string]any{"nan": math.NaN(), "two\nlines": 1} {
		w := httptest.NewRecorder()
		s := NewStream(w)
		s.Event(1, "good", 1)
		s.Event(2, name, payload)
		s.Event(3, "after", 1)
		s.Comment("after")
		if err := s.Flush(); err == nil || w.Body.String() != "id: 1\nevent: good\ndata: 1\n\n" {
			t.Errorf("%q: got %q, %v", name, w.Body, err)
		}
	}
}

// sink counts bytes, or fails each write with a new error.
type sink struct {
	header  http.Header
	bytes   int64
	failure error
}

func newSink() *sink                { return &sink{header: http.Header{}} }
func (s *sink) Header() http.Header { return s.header }
func (s *sink) WriteHeader(int)     {}
func (s *sink) FlushError() error   { return s.failure }
func (s *sink) Write(p []byte) (int, error) {
	if err := s.failure; err != nil {
		s.failure = errors.New("a later error")
		return 0, err
	}
	s.bytes += int64(len(p))
	return len(p), nil
}

func TestStreamReportsItsFirstError(t *testing.T) {
	for _, size := range []int{1, 2 * batchSize} {
		w := newSink()
		w.failure = io.ErrClosedPipe
		s := NewStream(w)
		s.Event(1, "e", strings.Repeat("x", size))
		if first, second := s.Flush(), s.Flush(); !errors.Is(first, io.ErrClosedPipe) || !errors.Is(second, first) {
			t.Errorf("got %v, then %v", first, second)
		}
		next := NewStream(newSink())
		next.Event(1, "e", 1)
		if err := next.Flush(); err != nil {
			t.Errorf("the next stream inherited %v", err)
		}
	}
}

func TestStreamsShareBuffersButNotBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got [3]*httptest.ResponseRecorder
		var want [3]strings.Builder
		var streams [3]*Stream
		for i := range streams {
			got[i] = httptest.NewRecorder()
			streams[i] = NewStream(got[i])
		}
		pick := rapid.IntRange(0, len(streams)-1)
		t.Repeat(map[string]func(*rapid.T){
			"event": func(t *rapid.T) {
				i := pick.Draw(t, "stream")
				text := strings.Repeat("x", rapid.SampledFrom([]int{0, 9, batchSize / 3, batchSize - 25, batchSize + 1}).Draw(t, "size"))
				streams[i].Event(int64(i+1), "e", text)
				fmt.Fprintf(&want[i], "id: %d\nevent: e\ndata: \"%s\"\n\n", i+1, text)
				if n := streams[i].Written(); n != int64(want[i].Len()) || n-int64(got[i].Body.Len()) > batchSize {
					t.Fatalf("added %d, counted %d, sent %d", want[i].Len(), n, got[i].Body.Len())
				}
			},
			"flush": func(t *rapid.T) {
				i := pick.Draw(t, "stream")
				if err := streams[i].Flush(); err != nil || got[i].Body.String() != want[i].String() {
					t.Fatalf("stream %d differs (%v)", i, err)
				}
			},
		})
	})
}

func TestIdleStreamsAreSmall(t *testing.T) {
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // a pool outlives one collection
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	w, streams, big := newSink(), make([]*Stream, 2000), strings.Repeat("x", 8<<20)
	before := heap()
	for i := range streams {
		streams[i] = NewStream(w)
		streams[i].Event(1, "e", big[:len(big)>>i])
		if err := streams[i].Flush(); err != nil {
			t.Fatal(err)
		}
	}
	if each := (heap() - before) / int64(len(streams)); each > 512 {
		t.Errorf("an idle stream holds %d bytes", each)
	}
	runtime.KeepAlive(streams)
	runtime.KeepAlive(big)
}

type countingListener struct {
	net.Listener
	writes atomic.Int32
}

type countingConn struct {
	net.Conn
	writes *atomic.Int32
}

func (l *countingListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return countingConn{c, &l.writes}, err
}

func (c countingConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

func TestSmallBatchIsOneWrite(t *testing.T) {
	ts := httptest.NewUnstartedServer(nil)
	l := &countingListener{Listener: ts.Listener}
	ts.Listener = l
	ts.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		s := NewStream(w)
		for batch := range int32(3) {
			for range 25 {
				s.Event(7, "message_update", strings.Repeat("x", 100))
			}
			if err := s.Flush(); err != nil || l.writes.Load() != batch+1 {
				t.Errorf("%d writes after batch %d (%v)", l.writes.Load(), batch+1, err)
			}
		}
	})
	ts.Start()
	defer ts.Close()
	if _, body := fetch("GET", ts.URL); strings.Count(body, "message_update") != 75 {
		t.Errorf("got %s", body)
	}
}

func TestStreamOutlivesDeadlines(t *testing.T) {
	s := serve(t, listen(t, Config{}), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// As if the server's timeouts had run out.
		control := http.NewResponseController(w)
		_ = errors.Join(control.SetReadDeadline(time.Unix(1, 0)), control.SetWriteDeadline(time.Unix(1, 0)), control.EnableFullDuplex())
		stream := NewStream(w)
		_ = stream.Flush()
		body, err := io.ReadAll(r.Body)
		stream.Event(0, "echo", fmt.Sprint(string(body), err))
		_ = stream.Flush()
	}))
	c := dial(t, loopback(s))
	must(fmt.Fprint(c, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4\r\n\r\n"))
	reply := must(http.ReadResponse(bufio.NewReader(c), nil))
	must(fmt.Fprint(c, "late"))
	if got := string(must(io.ReadAll(reply.Body))); got != "event: echo\ndata: \"late<nil>\"\n\n" {
		t.Errorf("got %q", got)
	}
}

func BenchmarkStream(b *testing.B) {
	type update struct {
		ID      int    `json:"id"`
		Role    string `json:"role"`
		Message string `json:"message"`
	}
	for _, c := range []struct{ events, size int }{{1, 80}, {1000, 80}, {1, 1 << 20}} {
		b.Run(fmt.Sprintf("%dx%dB", c.events, c.size), func(b *testing.B) {
			s, payload := NewStream(newSink()), &update{1, "agent", strings.Repeat("x", c.size)}
			b.SetBytes(int64(c.events * c.size))
			b.ReportAllocs()
			for b.Loop() {
				for range c.events {
					s.Event(12345, "message_update", payload)
				}
				if err := s.Flush(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
