package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/api/conversation"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/internal/session"
)

// Fleet is a running hub.
type Fleet interface {
	sessions.Fleet
	access.Ledger
	// Forward has the node of a session answer a request. An error says that nothing was written.
	Forward(w http.ResponseWriter, r *http.Request, sessionID, target string) error
	Token() (token string, isNew bool)
	Tokens() *access.Tokens
	Address() string
	Ready() bool
	Close()
}

// HubDeps is what a hub's routes show.
type HubDeps struct {
	Fleet              Fleet
	Version, PublicURL string
	Delegation         Delegation
	Home, Chat         http.Handler
}

type prefixKey struct{}

// NewHub has the routes of a server, and judges and audits calls as a server does. It passes those
// of one session on to its node.
func NewHub(deps HubDeps) *API {
	f, trail := deps.Fleet, access.NewTrail(deps.Fleet)
	a := &API{version: deps.Version, parts: New(Deps{Deps: conversation.Deps{Version: deps.Version}}).parts}
	mux := http.NewServeMux()
	own := a.build(mux, server.RegisterAuth, func(routes huma.API) {
		sessions.RegisterHub(routes, sessions.Deps{Fleet: f, Tokens: f.Tokens(), Trail: trail, Version: deps.Version})
		a.registerBridges(routes, deps.Delegation, func() string { return deps.PublicURL })
	})
	answered := map[string]http.HandlerFunc{
		"GET /health": func(w http.ResponseWriter, _ *http.Request) {
			writeJSON(w, http.StatusOK, "application/json", conversation.Health{Status: "ok", Version: deps.Version})
		},
		"GET /version": func(w http.ResponseWriter, _ *http.Request) {
			writeJSON(w, http.StatusOK, "application/json", conversation.Version{Version: deps.Version})
		},
		"GET /ready": func(w http.ResponseWriter, r *http.Request) {
			if r.Context().Value(prefixKey{}) != nil {
				forward(f, w, r)
			} else if f.Ready() {
				writeJSON(w, http.StatusOK, "application/json", conversation.Readiness{Ready: true})
			} else {
				writeJSON(w, http.StatusServiceUnavailable, "application/json", conversation.Readiness{})
			}
		},
	}
	handlers := map[string]http.HandlerFunc{}
	for op := range operations(a.build(http.NewServeMux(), a.parts...)) {
		route := op.Method + " " + op.Path
		if handlers[route] = answered[route]; answered[route] == nil {
			handlers[route] = func(w http.ResponseWriter, r *http.Request) { forward(f, w, r) }
		}
	}
	for op := range operations(own) {
		delete(handlers, op.Method+" "+op.Path)
	}
	for route, handler := range handlers {
		mux.Handle(route, handler)
	}
	a.addPages(mux, deps.Home, deps.Chat)
	nothing := func() {}
	a.Handler = router{
		mux: mux, trail: trail, addRest: nothing, addV1: nothing, addOperations: nothing, addBridges: nothing,
		idOf: func(id string) string {
			if id == session.DefaultID {
				return ""
			}
			return id
		},
		enter: func(r *http.Request, id string) (*http.Request, error) {
			return r.WithContext(context.WithValue(r.Context(), prefixKey{}, id)), nil
		},
	}
	return a
}

func forward(f Fleet, w http.ResponseWriter, r *http.Request) {
	id, target := r.PathValue("sessionId"), r.URL.RequestURI()
	if !strings.HasPrefix(r.URL.Path, "/v1/") {
		if id, _ = r.Context().Value(prefixKey{}).(string); id == "" {
			writeProblem(w, http.StatusNotFound, "a hub has no session of its own: call this route under /s/{id}/")
			return
		}
		target = "/s/" + id + target
	}
	if err := f.Forward(w, r, id, target); err != nil {
		writeRefusal(w, r, wire.StatusOf(err), err.Error())
	}
}
