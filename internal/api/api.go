// Package api assembles the HTTP APIs into one handler with one OpenAPI document.
package api

import (
	"encoding/json"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/agentapi/agentapi/internal/access"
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
	// Home answers / and Chat all of /chat. Both may be nil.
	Home, Chat http.Handler
}

// New builds the routes. They cost time and memory, so those that many servers never need wait for their first call.
func New(deps Deps) *API {
	root := func(routes huma.API) {
		conversation.Register(routes, deps.Deps)
		server.RegisterAuth(routes)
	}
	v1 := func(routes huma.API) {
		sessions.Register(routes, sessions.Deps{
			Sessions: deps.Sessions, Prices: deps.Prices, Models: deps.Models, Tokens: deps.Tokens, Trail: deps.Trail,
			Version: deps.Version, Directory: deps.Directory, WorkspaceURL: deps.WorkspaceURL,
		})
	}
	operations := func(routes huma.API) {
		conversation.RegisterWebhook(routes, deps.Webhook)
		registerMetrics(routes, deps.Metrics)
	}
	a := &API{version: deps.Version, parts: []func(huma.API){root, v1, operations}}
	mux, _ := a.build(root)
	a.Handler = router{sessions: deps.Sessions, trail: deps.Trail, root: mux, v1: a.lazily(v1), operations: a.lazily(operations)}
	for pattern, handler := range map[string]http.Handler{"GET /{$}": deps.Home, "GET /chat": deps.Chat, "GET /chat/": deps.Chat} {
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
	return a
}

func (a *API) lazily(part func(huma.API)) func() *http.ServeMux {
	return sync.OnceValue(func() *http.ServeMux {
		mux, _ := a.build(part)
		return mux
	})
}

func (a *API) build(parts ...func(huma.API)) (*http.ServeMux, *huma.OpenAPI) {
	config := huma.DefaultConfig("agentapi", a.version)
	config.Info.Description = description
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.Formats = map[string]huma.Format{"application/json": jsonFormat, "json": jsonFormat}
	config.Transformers = []huma.Transformer{withoutEcho}
	mux := http.NewServeMux()
	routes := humago.New(mux, config)
	for _, register := range parts {
		register(routes)
	}
	return mux, routes.OpenAPI()
}

// OpenAPI makes the document. Few servers are ever asked for it, so it is not kept.
func (a *API) OpenAPI() ([]byte, error) {
	_, document := a.build(a.parts...)
	describeScopes(document)
	spec, err := json.MarshalIndent(document, "", "  ")
	return append(spec, '\n'), err
}
