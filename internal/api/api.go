// Package api assembles the HTTP APIs into one handler with one OpenAPI document.
package api

import (
	"encoding/json"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/conversation"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/metrics"
	"github.com/agentapi/agentapi/internal/server"
)

func init() { huma.DefaultArrayNullable = false }

// API is every route that the server has.
type API struct {
	http.Handler
	version string
	parts   []func(huma.API)
}

const description = "Drive a coding agent over HTTP. Each route of a conversation also answers under `/s/{id}/`, " +
	"where `id` is the `session_id` of `GET /status` or the `id` of `GET /v1/sessions`."

// Deps is what the routes show.
type Deps struct {
	conversation.Deps
	Models  sessions.ListModels
	Tokens  *access.Tokens
	Trail   *access.Trail
	Metrics *metrics.Metrics
	// Directory is the server's working directory.
	Directory string
	// Mode is the permission mode that the server was started with.
	Mode       agent.Mode
	Delegation Delegation
	// Home answers / and Chat all of /chat. Both may be nil.
	Home, Chat http.Handler
}

// New builds the routes. They cost time and memory, so those that many servers never need wait for their first call.
func New(deps Deps) *API {
	basics := func(routes huma.API) { conversation.RegisterBasics(routes, deps.Deps) }
	rest := func(routes huma.API) {
		conversation.RegisterRest(routes, deps.Deps)
		server.RegisterAuth(routes)
	}
	v1 := func(routes huma.API) {
		sessions.Register(routes, sessions.Deps{
			Sessions: deps.Sessions, Prices: deps.Prices, Models: deps.Models, Tokens: deps.Tokens, Trail: deps.Trail,
			Version: deps.Version, Directory: deps.Directory, WorkspaceURL: deps.WorkspaceURL, Mode: deps.Mode,
		})
	}
	running := func(routes huma.API) {
		conversation.RegisterWebhook(routes, deps.Webhook)
		registerMetrics(routes, deps.Metrics)
	}
	a := &API{version: deps.Version}
	bridges := func(routes huma.API) {
		a.registerBridges(routes, deps.Delegation, func() string {
			config, _ := deps.Webhook.Config()
			return config.PublicURL
		})
	}
	a.parts = []func(huma.API){basics, rest, v1, running, bridges}
	mux := http.NewServeMux()
	a.build(mux, basics)
	later := func(part func(huma.API)) func() { return sync.OnceFunc(func() { a.build(mux, part) }) }
	a.Handler = router{
		idOf: func(name string) string {
			if s, err := deps.Sessions.Get(name); err == nil {
				return s.ID()
			}
			return ""
		},
		enter: func(r *http.Request, name string) (*http.Request, error) {
			s, err := deps.Sessions.Get(name)
			return conversation.WithSession(r, s), err
		},
		trail: deps.Trail, mux: mux,
		addRest: later(rest), addV1: later(v1), addOperations: later(running), addBridges: later(bridges),
	}
	a.addPages(mux, deps.Home, deps.Chat)
	return a
}

func (a *API) addPages(mux *http.ServeMux, home, chat http.Handler) {
	for pattern, handler := range map[string]http.Handler{"GET /{$}": home, "GET /chat": chat, "GET /chat/": chat} {
		if handler != nil {
			mux.Handle(pattern, handler)
		}
	}
	mux.Handle("GET /docs", server.Docs(a.OpenAPI))
	mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		spec, err := a.OpenAPI()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(spec)
	})
}

func (a *API) build(mux *http.ServeMux, parts ...func(huma.API)) *huma.OpenAPI {
	config := huma.DefaultConfig("agentapi", a.version)
	config.Info.Description = description
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.Formats = map[string]huma.Format{"application/json": jsonFormat, "json": jsonFormat}
	config.Transformers = []huma.Transformer{withoutEcho}
	held := heldRoutes{mux, map[string]http.HandlerFunc{}}
	routes := humago.New(held, config)
	for _, register := range parts {
		register(routes)
	}
	for pattern, handler := range held.handlers {
		mux.Handle(pattern, handler)
	}
	return routes.OpenAPI()
}

// heldRoutes keeps routes from a mux that may be serving. A handler reads the schemas that each
// later route writes, and huma does not lock them.
type heldRoutes struct {
	http.Handler
	handlers map[string]http.HandlerFunc
}

func (h heldRoutes) HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request)) {
	h.handlers[pattern] = handler
}

// OpenAPI makes the document. Few servers are ever asked for it, so it is not kept.
func (a *API) OpenAPI() ([]byte, error) {
	document := a.build(http.NewServeMux(), a.parts...)
	describeScopes(document)
	spec, err := json.MarshalIndent(document, "", "  ")
	return append(spec, '\n'), err
}
