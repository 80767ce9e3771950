package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

var handshake = []string{"Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=="}

// openSocket reads the messages as one stream, which ends with io.EOF only after a normal closure.
func openSocket(t *testing.T, s *Server) (*websocket.Conn, io.Reader) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	conn, reply, err := websocket.Dial(ctx, s.URL(), &websocket.DialOptions{HTTPClient: client, CompressionMode: websocket.CompressionContextTakeover})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	if extensions := reply.Header.Get("Sec-WebSocket-Extensions"); extensions != "" {
		t.Errorf("the socket has %s", extensions)
	}
	return conn, websocket.NetConn(ctx, conn, websocket.MessageBinary)
}

func streaming(run func(context.Context, *Stream)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		out := NewStream(w)
		_ = out.Flush()
		run(r.Context(), out)
		_ = out.Flush()
	})
}

func TestASocketCarriesTheSameBytesWithNoTimeLimit(t *testing.T) {
	const limit = 200 * time.Millisecond
	s := serve(t, listen(t, Config{ReadTimeout: limit, WriteTimeout: limit}), streaming(func(_ context.Context, out *Stream) {
		out.Event(1, "long", strings.Repeat("é", 3*batchSize))
		time.Sleep(2 * limit)
		out.Comment("the end")
	}))
	_, want := fetch("GET", s.URL())
	_, messages := openSocket(t, s)
	if got, err := io.ReadAll(messages); err != nil || string(got) != want || want == "" {
		t.Errorf("got %d bytes and %v, want %d", len(got), err, len(want))
	}
}

func TestAHandlerEndsWithItsSocket(t *testing.T) {
	ended := make(chan bool)
	s := serve(t, listen(t, Config{}), streaming(func(ctx context.Context, _ *Stream) {
		<-ctx.Done()
		ended <- true
	}))
	for _, leave := range []func(*websocket.Conn) error{
		(*websocket.Conn).CloseNow,
		func(c *websocket.Conn) error { return c.Close(websocket.StatusGoingAway, "") },
		func(c *websocket.Conn) error { return c.Write(t.Context(), websocket.MessageText, []byte("hello")) },
	} {
		conn, _ := openSocket(t, s)
		if err := leave(conn); err != nil {
			t.Error(err)
		}
		await(t, ended)
	}
}

func TestOnlyAStreamBecomesASocket(t *testing.T) {
	s := serve(t, listen(t, Config{}), routes())
	if status, body := fetch("GET", s.URL()+"/status", handshake...); status != 200 || body != "api /status" {
		t.Errorf("a plain reply is %d %q", status, body)
	}
	s = serve(t, listen(t, Config{}), streaming(func(ctx context.Context, out *Stream) {
		<-ctx.Done()
		out.Comment("unwanted")
	}))
	if status, body := fetch("GET", s.URL(), handshake[:3]...); status != 400 || strings.Contains(body, "unwanted") {
		t.Errorf("a handshake with no key gets %d %q", status, body)
	}
}

func TestShutdownDeliversASocketsLastEvents(t *testing.T) {
	s := serve(t, listen(t, Config{}), streaming(func(ctx context.Context, out *Stream) {
		<-ctx.Done()
		time.Sleep(100 * time.Millisecond)
		out.Comment("bye")
	}))
	_, messages := openSocket(t, s)
	err := shutdown(s) // the client is not reading, so it does not answer the closure either
	if got, readErr := io.ReadAll(messages); string(got) != ": bye\n\n" || errors.Join(err, readErr) != nil {
		t.Errorf("got %q, %v and %v", got, err, readErr)
	}
}

func TestAStalledSocketDoesNotHoldUpShutdown(t *testing.T) {
	s := serve(t, listen(t, Config{}), streaming(func(_ context.Context, out *Stream) {
		for out.Flush() == nil {
			out.Comment(strings.Repeat("x", batchSize))
		}
	}))
	openSocket(t, s)
	if err := shutdown(s); err != nil {
		t.Error(err)
	}
}

func TestTheGuardJudgesAHandshakesOrigin(t *testing.T) {
	const foreign = "Origin: https://other.example"
	for _, c := range []struct {
		allowed, origin       string
		withCookie, withToken int
	}{
		{"", "", 200, 200},
		{"", "Origin: http://localhost:3284", 200, 200},
		{"", "Origin: http://localhost:3000", 403, 403},
		{"", "Origin: null", 403, 403},
		{"", foreign, 403, 403},
		{"https://app.example", foreign, 403, 403},
		{"https://other.example", foreign, 200, 200},
		{"*", foreign, 401, 200},
		{"*", "Sec-Fetch-Site: cross-site", 401, 200},
	} {
		h := guarded(Config{Token: "secret", AllowedOrigins: []string{c.allowed}})
		for proof, want := range map[string]int{signInWith(t, h, "secret"): c.withCookie, bearer("secret"): c.withToken} {
			if got := us.ask(h, "GET /events", append([]string{c.origin, proof}, handshake...)...).Code; got != want {
				t.Errorf("%+v with %.13s: status %d", c, proof, got)
			}
		}
	}
	if got := us.ask(guarded(Config{}), "GET /events", foreign, "Upgrade: h2c", "Upgrade: WebSocket").Code; got != 403 {
		t.Errorf("with no token set: status %d", got)
	}
}
