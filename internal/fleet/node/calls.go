package node

import (
	"encoding/json"
	"net"
	"net/http"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/fleet"
)

// asCaller gives a request the rights that the hub has found its sender to have.
func asCaller(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var sent fleet.Caller
		_ = json.Unmarshal([]byte(r.Header.Get(fleet.CallerHeader)), &sent) // without one there are no scopes
		caller := &access.Caller{Name: sent.Name, TokenID: sent.TokenID, Session: sent.Session}
		for _, scope := range sent.Scopes {
			caller.Scopes = append(caller.Scopes, access.Scope(scope))
		}
		ctx := access.With(r.Context(), caller)
		access.Note(ctx, "via", "hub")
		api.ServeHTTP(w, r.WithContext(ctx))
	})
}

// calls is a net.Listener for the tunnel's connections.
type calls struct {
	opened chan net.Conn
	closed chan struct{}
}

func (c calls) offer(conn net.Conn) {
	select {
	case c.opened <- conn:
	case <-c.closed:
		_ = conn.Close()
	}
}

func (c calls) Accept() (net.Conn, error) {
	select {
	case conn := <-c.opened:
		return conn, nil
	case <-c.closed:
		return nil, net.ErrClosed
	}
}

func (c calls) Close() error {
	close(c.closed)
	return nil
}

func (calls) Addr() net.Addr { return &net.UnixAddr{Name: "fleet"} }
