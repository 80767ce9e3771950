package api

import (
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/access"
)

// openRoutes need no scope. The server's guard decides who reaches them.
var openRoutes = []string{
	"GET /{$}", "GET /chat", "GET /chat/", "GET /health", "GET /auth/session", "POST /auth/session", "DELETE /auth/session",
}

// routesOf lists the routes that each scope opens. Any other read needs read, unless it is under
// adminPaths, and any other write needs admin. S stands for a session's path in /v1.
var routesOf = map[access.Scope][]string{
	access.Read: {mcpRoute, a2aRoute},
	access.Send: {
		"POST /message", "POST /upload", "POST /interrupt", "POST /compact", "POST /login/retry", "PUT /settings",
		"PUT /queue", "PUT /queue/{id}", "DELETE /queue/{id}", "POST /queue/{id}/steer",
		"POST /limit/continue", "DELETE /limit/continue", "DELETE /limit", "POST /handoff/reply",
		"POST /v1/tasks", "POST /v1/tasks/{key}/cancel", "POST S/messages", "POST S/cancel", "PATCH S", "POST S/tag", "POST S/permission-mode", "POST S/model",
		"POST S/claude-effort-level", "POST S/codex-reasoning-effort",
	},
	access.Approve: {
		"POST /requests/{id}/respond", "POST /handoff/reply",
		"POST S/permissions/{permissionId}/approve", "POST S/permissions/{permissionId}/reject",
	},
	access.Terminal: {"GET /terminal", "POST /terminal/input", "POST /terminal/resize", "GET /internal/screen", "POST /message"},
}

var adminPaths = []string{"/mcp", "/webhook", "/v1/tokens", "/v1/audit"}

const sessionPath = "/v1/sessions/{sessionId}"

// scopesOf gives the scopes of which a route needs one, or nil if it is open.
func scopesOf(route string) (scopes []access.Scope) {
	if slices.Contains(openRoutes, route) {
		return nil
	}
	for _, scope := range access.Scopes {
		if slices.Contains(routesOf[scope], strings.Replace(route, sessionPath, "S", 1)) {
			scopes = append(scopes, scope)
		}
	}
	method, path, _ := strings.Cut(route, " ")
	switch {
	case scopes != nil:
		return scopes
	case method != http.MethodGet || slices.ContainsFunc(adminPaths, func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }):
		return []access.Scope{access.Admin}
	}
	return []access.Scope{access.Read}
}

// sessionless are the routes of no one session that a token for one may use. The lists among them
// leave the other sessions out.
var sessionless = []string{
	"GET /version", "GET /docs", "GET /openapi.json", "GET /v1/server", "GET /v1/sessions", "GET /v1/events",
	mcpRoute, a2aRoute, cardRoute,
	"POST /v1/tasks", "GET /v1/tasks", "GET /v1/tasks/{key}", "POST /v1/tasks/{key}/cancel",
}

// acrossSessions tell of other sessions, though they are not under /v1.
var acrossSessions = []string{"GET /sessions", "GET /metrics"}

// permit refuses a caller who may not use a route of a session, which is "" if it has none.
func permit(c *access.Caller, route, sessionID string) error {
	scopes := scopesOf(route)
	switch {
	case scopes == nil:
		return nil
	case !c.Has(scopes...):
		return c.Need(scopes[0], "call "+route)
	case c.Session == "" || slices.Contains(sessionless, route):
		return nil
	case !c.Sees(sessionID) || slices.Contains(acrossSessions, route):
		return fmt.Errorf("%w: this token is only for the session %s", access.ErrDenied, c.Session)
	}
	return nil
}

func operations(document *huma.OpenAPI) iter.Seq[*huma.Operation] {
	return func(yield func(*huma.Operation) bool) {
		for _, item := range document.Paths {
			for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
				if op != nil && !yield(op) {
					return
				}
			}
		}
	}
}

// describeScopes writes each operation's scopes into the document.
func describeScopes(document *huma.OpenAPI) {
	for op := range operations(document) {
		for _, scope := range scopesOf(op.Method + " " + op.Path) {
			op.Security = append(op.Security, map[string][]string{"bearer": {string(scope)}})
		}
		op.Security = append(op.Security, map[string][]string{}) // a server with no token asks its own user for none
	}
}
