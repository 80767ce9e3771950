package server

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/coder/websocket"
)

// sockets carries event streams over WebSocket, since a browser opens only six HTTP/1.1 connections
// to a host. http.Server forgets a connection that is taken over, so sockets also ends them.
type sockets struct {
	// life ends when the server begins to shut down, and patience when it stops waiting.
	life, patience context.Context
	giveUp         context.CancelFunc
	handlers       sync.WaitGroup
}

func newSockets(life context.Context) *sockets {
	s := &sockets{life: life}
	s.patience, s.giveUp = context.WithCancel(context.Background())
	return s
}

func isHandshake(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.Contains(strings.ToLower(strings.Join(r.Header["Upgrade"], ",")), "websocket")
}

// wrap must be behind the guard, which judges a handshake's origin.
func (s *sockets) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isHandshake(r) {
			next.ServeHTTP(w, r)
			return
		}
		s.handlers.Add(1)
		defer s.handlers.Done()
		ctx, leave := context.WithCancel(r.Context())
		defer leave()
		reply := &socketReply{ResponseWriter: w, sockets: s, request: r, leave: leave}
		defer reply.close()
		next.ServeHTTP(reply, r.WithContext(ctx))
		reply.WriteHeader(http.StatusOK)
	})
}

// wait is for when http.Server has shut down, so that no handler can still begin.
func (s *sockets) wait(ctx context.Context) error {
	done := make(chan struct{})
	go func() {
		s.handlers.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A socketReply is the reply to a handshake. It stays plain HTTP unless it proves to be an event stream.
type socketReply struct {
	http.ResponseWriter
	sockets *sockets
	request *http.Request
	// leave ends the handler's context.
	leave context.CancelFunc

	begun bool
	conn  *websocket.Conn
	// err is that of a malformed handshake, which has had its reply.
	err     error
	reading sync.WaitGroup
	release func() bool
}

func (s *socketReply) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (s *socketReply) WriteHeader(status int) {
	if s.begun {
		return
	}
	s.begun = true
	if status != http.StatusOK || s.Header().Get("Content-Type") != eventStream {
		s.ResponseWriter.WriteHeader(status)
		return
	}
	s.Header().Del("Content-Type")
	s.conn, s.err = websocket.Accept(s.ResponseWriter, s.request, &websocket.AcceptOptions{
		InsecureSkipVerify: true, CompressionMode: websocket.CompressionDisabled,
	})
	if s.err != nil {
		s.leave()
		return
	}
	s.release = context.AfterFunc(s.sockets.patience, func() { _ = s.conn.CloseNow() })
	s.reading.Go(s.awaitClient)
}

// awaitClient answers pings until the client leaves, or sends a message, which it must not.
func (s *socketReply) awaitClient() {
	_, _, _ = s.conn.Reader(context.Background())
	s.leave()
	// A shutdown ends every read too, and the stream's last events are still to go out.
	if s.sockets.life.Err() == nil {
		_ = s.conn.CloseNow()
	}
}

func (s *socketReply) Write(p []byte) (int, error) {
	switch s.WriteHeader(http.StatusOK); {
	case s.err != nil:
		return 0, s.err
	case s.conn == nil:
		return s.ResponseWriter.Write(p)
	}
	if err := s.conn.Write(context.Background(), websocket.MessageBinary, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// FlushError is for http.ResponseController. A socket buffers nothing.
func (s *socketReply) FlushError() error {
	if s.WriteHeader(http.StatusOK); s.conn != nil || s.err != nil {
		return s.err
	}
	return http.NewResponseController(s.ResponseWriter).Flush()
}

func (s *socketReply) close() {
	if s.conn != nil {
		_ = s.conn.Close(websocket.StatusNormalClosure, "") // the client may have left
		s.reading.Wait()
		s.release()
	}
}
