package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/session"
)

// router serves /s/{id}/path as /path of that session, and lets each caller use only the routes that they may.
type router struct {
	mux *http.ServeMux
	// Each of these adds some routes to the mux, once.
	addRest, addV1, addOperations, addBridges func()
	// idOf gives the ID of the session with a name, or "". enter makes a request that session's.
	idOf  func(name string) string
	enter func(r *http.Request, name string) (*http.Request, error)
	trail *access.Trail
}

func (ro router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	escaped := r.URL.EscapedPath()
	rest, prefixed := strings.CutPrefix(escaped, "/s/")
	id, _, hasPath := strings.Cut(rest, "/")
	// The mux redirects a path such as /s/id//status to its clean form, which must keep the prefix.
	if clean := path.Clean(escaped); !prefixed || !hasPath || escaped != clean && escaped != clean+"/" {
		ro.route(w, r, session.DefaultID)
		return
	}
	r, err := ro.enter(r, id)
	if err != nil {
		writeProblem(w, http.StatusNotFound, err.Error())
		return
	}
	route := func(w http.ResponseWriter, r *http.Request) { ro.route(w, r, id) }
	http.StripPrefix("/s/"+id, http.HandlerFunc(route)).ServeHTTP(w, r)
}

// route serves a request whose conversation routes are those of the session with this id.
func (ro router) route(w http.ResponseWriter, r *http.Request, id string) {
	mux, add := ro.mux, ro.addRest
	if isBridge("POST "+r.URL.Path) || "GET "+r.URL.Path == cardRoute {
		add, id = ro.addBridges, ""
	} else if strings.HasPrefix(r.URL.Path, "/v1/") {
		add, id = ro.addV1, ""
	} else if r.URL.Path == "/metrics" || strings.HasPrefix(r.URL.Path, "/webhook") {
		add, id = ro.addOperations, "" // they are the server's, even under /s/{id}
	}
	_, route := mux.Handler(r)
	if route == "" {
		add()
		_, route = mux.Handler(r)
	}
	if route == "" {
		mux.ServeHTTP(&unrouted{ResponseWriter: w, request: r}, r)
		return
	}
	if strings.Contains(route, sessionPath) {
		id, _, _ = strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/v1/sessions/"), "/")
	}
	sessionID := ro.idOf(id)
	serve := mux.ServeHTTP
	if err := permit(access.From(r.Context()), route, sessionID); err != nil {
		serve = func(w http.ResponseWriter, r *http.Request) { writeRefusal(w, r, http.StatusForbidden, err.Error()) }
	}
	if strings.HasPrefix(route, "GET ") || unaudited(route) {
		serve(w, r)
	} else {
		ro.audited(w, r, route, sessionID, serve)
	}
}

// unrouted gives the mux's own 404 and 405 the shape of every other error.
type unrouted struct {
	http.ResponseWriter
	request *http.Request
}

func (u *unrouted) WriteHeader(status int) {
	if status < http.StatusBadRequest { // a redirect, which needs no body
		u.ResponseWriter.WriteHeader(status)
		return
	}
	detail := fmt.Sprintf("there is no route %s %.200s: see /docs", u.request.Method, u.request.URL.Path)
	writeRefusal(u.ResponseWriter, u.request, status, detail)
}

func (u *unrouted) Write(text []byte) (int, error) { return len(text), nil }

// writeRefusal answers in the shape of the API that was called.
func writeRefusal(w http.ResponseWriter, r *http.Request, status int, detail string) {
	if strings.HasPrefix(r.URL.Path, "/v1/") {
		writeError(w, status, detail)
		return
	}
	writeProblem(w, status, detail)
}

func writeError(w http.ResponseWriter, status int, detail string) {
	writeJSON(w, status, "application/json", sessions.Refusal{Error: wire.Brief(detail, wire.MaxError)})
}

func writeProblem(w http.ResponseWriter, status int, detail string) {
	writeJSON(w, status, "application/problem+json", huma.NewError(status, wire.Brief(detail, wire.MaxError)))
}

func writeJSON(w http.ResponseWriter, status int, contentType string, body any) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only when the client has left
}
