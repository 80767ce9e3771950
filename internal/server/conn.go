package server

import (
	"context"
	"net"
	"time"
)

// stallLimit is how long one write may wait for its client once the server is shutting down.
const stallLimit = time.Second

// listener accepts connections that cannot hold up a shutdown.
type listener struct {
	*net.TCPListener
	life context.Context
}

func (l listener) Accept() (net.Conn, error) {
	tcp, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	// Cancelling a context wakes no handler that is stuck in a read or a write.
	release := context.AfterFunc(l.life, func() {
		_ = tcp.CloseRead()
		_ = tcp.SetWriteDeadline(time.Now().Add(stallLimit))
	})
	return &conn{tcp, l.life, release}, nil
}

type conn struct {
	*net.TCPConn
	life    context.Context
	release func() bool
}

// Write renews the limit, so that a handler that is slow to finish can still reply, and a stream
// that lifts its deadline late cannot escape it.
func (c *conn) Write(p []byte) (int, error) {
	if c.life.Err() != nil {
		_ = c.SetWriteDeadline(time.Now().Add(stallLimit))
	}
	return c.TCPConn.Write(p)
}

func (c *conn) Close() error {
	c.release()
	return c.TCPConn.Close()
}
