package api

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"slices"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/api/a2a"
	"github.com/agentapi/agentapi/internal/api/mcp"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/delegate"
	"github.com/agentapi/agentapi/internal/inproc"
	"github.com/agentapi/agentapi/internal/server"
)

// The routes of MCP and A2A. They do nothing but call other routes, each of which is judged and
// audited as if the caller had called it.
const mcpRoute, a2aRoute, cardRoute = "POST /v1/mcp", "POST " + a2a.Path, "GET " + a2a.CardPath

func isBridge(route string) bool { return route == mcpRoute || route == a2aRoute }

type bridgedKey struct{}

// bridged is a client that has the rights of whoever called a bridge.
func (a *API) bridged(protocol string) *client.Client {
	return inproc.Client(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, ok := r.Context().Value(bridgedKey{}).(*access.Caller)
		if !ok { // a context with no caller would pass for the server's own
			writeRefusal(w, r, http.StatusInternalServerError, "the call has lost its caller")
			return
		}
		// A copy, since each write has its own notes for the trail.
		ctx := access.With(r.Context(), &access.Caller{Name: c.Name, TokenID: c.TokenID, Scopes: c.Scopes, Session: c.Session})
		access.Note(ctx, "via", protocol)
		a.ServeHTTP(w, r.WithContext(ctx))
	}))
}

func (a *API) registerBridges(routes huma.API, delegation Delegation, publicURL func() string) {
	object := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeObject}}
	events := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	refusal := &huma.MediaType{Schema: routes.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[sessions.Refusal](), true, "")}
	mount := func(route, id, summary string, build func() http.Handler) {
		op := wire.Operation("Delegation", route, id, summary)
		op.Responses = wire.Success("application/json", object.Schema)
		op.Responses["default"] = &huma.Response{Description: "Error", Content: map[string]*huma.MediaType{
			"application/json": refusal, "application/problem+json": object, "text/plain": events,
		}}
		if op.Method == http.MethodPost {
			op.Description = "The body is a JSON-RPC message. Starting or cancelling a task and answering a request take their usual scopes too."
			op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/json": object}}
			op.Responses["200"].Content["text/event-stream"] = events
		}
		routes.OpenAPI().AddOperation(&op)
		handler := sync.OnceValue(build)
		routes.Adapter().Handle(&op, func(call huma.Context) {
			r, w := humago.Unwrap(call)
			handler().ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), bridgedKey{}, access.From(r.Context()))))
		})
	}
	mount(mcpRoute, "callMCP", "Delegate tasks over MCP's streamable HTTP", func() http.Handler {
		return wholeBody(perDirs(delegation.Dirs, func(dirs []string) http.Handler {
			limits := delegate.Limits{Dirs: dirs, InTerminal: delegation.InTerminal}
			return mcp.Handler(mcp.Config{Client: a.bridged("mcp"), Version: a.version, Limits: limits}, delegation.ChainOf)
		}))
	})
	mount(a2aRoute, "callA2A", "Send and follow tasks over A2A 1.0", func() http.Handler {
		return wholeBody(a2a.Handler(a.bridged("a2a"), delegation.ChainOf))
	})
	mount(cardRoute, "getAgentCard", "Get the A2A agent card", func() http.Handler {
		// The SDK's own handler would let a page of any origin read the card.
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			info, err := delegate.Describe(r.Context(), a.bridged("a2a"))
			if err != nil {
				writeError(w, http.StatusServiceUnavailable, err.Error())
				return
			}
			writeJSON(w, http.StatusOK, "application/json", a2a.Card(info, a.version, cmp.Or(publicURL(), server.URLOf(r))))
		})
	})
}

// perDirs makes a handler anew when the directories have changed, as a hub's do with its nodes.
func perDirs(dirs func() []string, build func([]string) http.Handler) http.Handler {
	var mu sync.Mutex
	var built []string
	var handler http.Handler
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		if now := dirs(); handler == nil || !slices.Equal(now, built) {
			built, handler = now, build(now)
		}
		current := handler
		mu.Unlock()
		current.ServeHTTP(w, r)
	})
}

// Delegation is what bounds the callers of MCP and A2A.
type Delegation struct {
	Dirs       func() []string
	ChainOf    delegate.ChainOf
	InTerminal func(runtime string) (bool, error)
}
