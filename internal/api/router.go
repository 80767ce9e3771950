package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/api/conversation"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/session"
)

// router serves /s/{id}/path as /path of that session.
type router struct {
	root     *http.ServeMux
	v1       func() *http.ServeMux
	sessions *session.Manager
}

func (ro router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	escaped := r.URL.EscapedPath()
	rest, prefixed := strings.CutPrefix(escaped, "/s/")
	id, _, hasPath := strings.Cut(rest, "/")
	// The mux redirects a path such as /s/id//status to its clean form, which must keep the prefix.
	if clean := path.Clean(escaped); !prefixed || !hasPath || escaped != clean && escaped != clean+"/" {
		ro.route(w, r)
		return
	}
	s, err := ro.sessions.Get(id)
	if err != nil {
		writeProblem(w, http.StatusNotFound, err.Error())
		return
	}
	http.StripPrefix("/s/"+id, http.HandlerFunc(ro.route)).ServeHTTP(w, conversation.WithSession(r, s))
}

func (ro router) route(w http.ResponseWriter, r *http.Request) {
	mux := ro.root
	if strings.HasPrefix(r.URL.Path, "/v1/") {
		mux = ro.v1()
	}
	if _, pattern := mux.Handler(r); pattern == "" {
		w = &unrouted{ResponseWriter: w, request: r}
	}
	mux.ServeHTTP(w, r)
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
	if strings.HasPrefix(u.request.URL.Path, "/v1/") {
		writeJSON(u.ResponseWriter, status, "application/json", sessions.Refusal{Error: detail})
		return
	}
	writeProblem(u.ResponseWriter, status, detail)
}

func (u *unrouted) Write(text []byte) (int, error) { return len(text), nil }

func writeProblem(w http.ResponseWriter, status int, detail string) {
	writeJSON(w, status, "application/problem+json", huma.NewError(status, detail))
}

func writeJSON(w http.ResponseWriter, status int, contentType string, body any) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only when the client has left
}
