// Package server is the HTTP edge: the listener, the guards that decide who gets in, the event
// stream writer, the chat's files and the API reference page. It knows nothing of agents or sessions.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"github.com/agentapi/agentapi/internal/server/reference"
)

// A Server holds its port from Listen until Shutdown or Close.
type Server struct {
	http      http.Server
	listeners []*net.TCPListener
	guard     *guard
	sockets   *sockets
	tls       *tls.Config
	host      string
	generated string
	ownerOf   ownerLookup

	// life is the parent of every request's context.
	life context.Context
	end  context.CancelFunc
}

// Listen checks cfg and opens the port. Clients that connect before Serve wait for it.
func Listen(cfg Config) (*Server, error) {
	cfg, err := cfg.checked()
	if err != nil {
		return nil, err
	}
	bind, err := resolveBind(cfg.Bind)
	if err != nil {
		return nil, err
	}
	s := &Server{host: bind.host, ownerOf: socketOwner}
	// An API key already shuts other machines out, and a token beside it would be a second way in.
	if bind.wide() && cfg.Token == "" && cfg.APIKey == "" && !cfg.NoAuth {
		s.generated = NewToken()
		cfg.Token = s.generated
	}
	if s.guard, err = newGuard(cfg, bind); err != nil {
		return nil, err
	}
	if s.listeners, err = bind.open(cfg.Port); err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.sockets = newSockets(s.life)
	s.http = http.Server{
		ReadHeaderTimeout: cfg.ReadHeaderTimeout,
		ReadTimeout:       cfg.ReadTimeout,
		WriteTimeout:      cfg.WriteTimeout,
		IdleTimeout:       cfg.IdleTimeout,
		BaseContext:       func(net.Listener) context.Context { return s.life },
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			if secure, ok := c.(*tls.Conn); ok {
				c = secure.NetConn()
			}
			return withPeer(ctx, c.(*conn).TCPConn, s.ownerOf)
		},
	}
	if cfg.Certificate != nil {
		s.tls = &tls.Config{Certificates: []tls.Certificate{*cfg.Certificate}, MinVersion: tls.VersionTLS12}
	}
	return s, nil
}

// GeneratedToken is the token made for a wide bind, or "" if none was made.
func (s *Server) GeneratedToken() string { return s.generated }

// Port is the port in use, also when Config.Port was 0.
func (s *Server) Port() int { return portOf(s.listeners[0]) }

// URL reaches the server from this machine. It has no trailing slash.
func (s *Server) URL() string {
	scheme := "http"
	if s.tls != nil {
		scheme = "https"
	}
	return (&url.URL{Scheme: scheme, Host: net.JoinHostPort(s.host, strconv.Itoa(s.Port()))}).String()
}

// Serve answers requests with h, behind the guards. Call it once. It returns nil as soon as
// Shutdown or Close is called; Shutdown is what waits for the requests.
func (s *Server) Serve(h http.Handler) error {
	s.http.Handler = s.guard.wrap(s.sockets.wrap(h))
	results := make(chan error)
	for _, l := range s.listeners {
		var accepting net.Listener = listener{l, s.life}
		if s.tls != nil {
			accepting = tls.NewListener(accepting, s.tls)
		}
		go func() { results <- s.http.Serve(accepting) }()
	}
	var first error
	for range s.listeners {
		if err := <-results; first == nil && !errors.Is(err, http.ErrServerClosed) {
			first = err
			s.closeListeners()
		}
	}
	return first
}

// Shutdown frees the port, cancels every request's context and waits for the handlers. Their
// replies still go out, except to a client that has stopped reading. If ctx ends first, it drops
// the connections that remain and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	defer s.Close()
	s.end()
	if err := s.http.Shutdown(ctx); err != nil {
		return err
	}
	return s.sockets.wait(ctx)
}

// Close frees the port and drops every connection without waiting. It may be called repeatedly.
func (s *Server) Close() {
	s.end()
	s.sockets.giveUp()
	_ = s.http.Close()
	s.closeListeners()
}

func (s *Server) closeListeners() {
	for _, l := range s.listeners {
		_ = l.Close()
	}
}

// Docs serves the API reference. spec returns the OpenAPI document as JSON, and is called for
// each request. The page links to openapi.json beside it.
func Docs(spec func() ([]byte, error)) http.Handler { return reference.Handler(spec) }
