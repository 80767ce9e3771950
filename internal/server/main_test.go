package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"go.uber.org/goleak"
)

const patience = time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func await[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		t.Fatal("timed out")
		panic("unreachable")
	}
}

// routes has the sign-in routes and a chat, and answers "api" to everything else.
func routes() http.Handler {
	mux := http.NewServeMux()
	RegisterAuth(humago.New(mux, huma.DefaultConfig("test", "1")))
	say := func(word string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, word, " ", r.URL.Path) }
	}
	mux.Handle("/", say("api"))
	mux.Handle("/{$}", say("root"))
	mux.Handle("/health", say("health"))
	mux.Handle("/chat/", say("chat"))
	return mux
}

func listen(t testing.TB, cfg Config) *Server {
	t.Helper()
	s, err := Listen(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func serve(t testing.TB, s *Server, h http.Handler) *Server {
	done := make(chan error, 1)
	go func() { done <- s.Serve(h) }()
	t.Cleanup(func() {
		if err := shutdown(s); err != nil {
			t.Errorf("Shutdown: %v", err)
		}
		if err := await(t, done); err != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	return s
}

func shutdown(s *Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return s.Shutdown(ctx)
}

func dial(t testing.TB, address string) *net.TCPConn {
	c := must(net.Dial("tcp", address)).(*net.TCPConn)
	t.Cleanup(func() { _ = c.Close() })
	_ = c.SetDeadline(time.Now().Add(patience))
	return c
}

func loopback(s *Server) string { return fmt.Sprint("127.0.0.1:", s.Port()) }

func needIPv6(t *testing.T) {
	l, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback")
	}
	_ = l.Close()
}

var client = &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}

func setHeaders(r *http.Request, headers []string) {
	for _, h := range headers {
		if name, value, _ := strings.Cut(h, ": "); name == "Host" {
			r.Host = value
		} else if name != "" {
			r.Header.Add(name, value)
		}
	}
}

// fetch calls over a real connection.
func fetch(method, url string, headers ...string) (status int, body string) {
	r := must(http.NewRequest(method, url, nil))
	setHeaders(r, headers)
	reply := must(client.Do(r))
	defer func() { _ = reply.Body.Close() }()
	return reply.StatusCode, string(must(io.ReadAll(reply.Body)))
}

// A visitor is a made-up connection, from any address and user.
type visitor struct {
	net.Conn
	address string
	uid     int
	err     error
}

var (
	us        = visitor{address: "127.0.0.1", uid: os.Geteuid()}
	otherUser = visitor{address: "127.0.0.1", uid: os.Geteuid() + 1}
	faraway   = visitor{address: "192.0.2.7", uid: os.Geteuid()}
)

func tcpAddr(ip string) net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(ip), 3284))
}

func (v visitor) RemoteAddr() net.Addr { return tcpAddr(v.address) }
func (v visitor) LocalAddr() net.Addr  { return tcpAddr("192.0.2.1") }

// guarded is the routes behind the guards, with no socket.
func guarded(cfg Config) http.Handler {
	return must(newGuard(must(cfg.checked()), must(resolveBind(cfg.Bind)))).wrap(routes())
}

// ask calls h in-process with a request line such as "GET /status".
func (v visitor) ask(h http.Handler, line string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(line, " ")
	ctx := withPeer(context.Background(), v, func(net.Conn) (int, error) { return v.uid, v.err })
	r := httptest.NewRequestWithContext(ctx, method, target, nil)
	r.Host = "localhost:3284"
	setHeaders(r, headers)
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func bearer(secret string) string { return "Authorization: Bearer " + secret }
