package api

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/agentapi/agentapi/internal/access"
)

// unaudited writes change nothing of the server's.
func unaudited(route string) bool {
	return scopesOf(route) == nil || route == "POST /terminal/resize" || isBridge(route)
}

// statusOf remembers the status of a reply.
type statusOf struct {
	http.ResponseWriter
	status int
}

func (s *statusOf) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (s *statusOf) WriteHeader(status int) {
	s.status = status
	s.ResponseWriter.WriteHeader(status)
}

// audited serves a write, and puts it in the trail.
func (ro router) audited(w http.ResponseWriter, r *http.Request, route, sessionID string, serve http.HandlerFunc) {
	reply := &statusOf{ResponseWriter: w}
	if route == "POST /terminal/input" {
		access.Typed(r.Context())
	}
	defer ro.record(reply, r, route, sessionID) // also if the reply is aborted, as a node can have a hub's be
	serve(reply, r)
}

func (ro router) record(reply *statusOf, r *http.Request, route, sessionID string) {
	for segment := range strings.SplitSeq(route, "/") {
		if name := strings.Trim(segment, "{}"); name != segment && name != "sessionId" {
			access.Note(r.Context(), name, r.PathValue(name))
		}
	}
	entry := access.AuditEntry{Action: route, SessionID: sessionID, Status: cmp.Or(reply.status, http.StatusOK)}
	ro.trail.Record(access.From(r.Context()), entry, reply.status == http.StatusForbidden)
}
