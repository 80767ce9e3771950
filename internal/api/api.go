// Package api assembles the HTTP APIs into one handler with one OpenAPI document.
package api

import (
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/agentapi/agentapi/internal/api/conversation"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/server"
)

func init() { huma.DefaultArrayNullable = false }

// API is every route that the server has.
type API struct {
	http.Handler
	spec *huma.OpenAPI
}

const description = "Drive a coding agent over HTTP. Each route of a conversation also answers under `/s/{id}/`, " +
	"where `id` is the `session_id` of `GET /status` or the `id` of `GET /v1/sessions`."

// New builds the routes.
func New(deps conversation.Deps, models sessions.ListModels) *API {
	config := huma.DefaultConfig("agentapi", deps.Version)
	config.Info.Description = description
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.Formats = map[string]huma.Format{"application/json": jsonFormat, "json": jsonFormat}
	config.Transformers = []huma.Transformer{withoutEcho}

	mux := http.NewServeMux()
	routes := humago.New(mux, config)
	conversation.Register(routes, deps)
	sessions.Register(routes, sessions.Deps{Sessions: deps.Sessions, Prices: deps.Prices, Models: models})
	server.RegisterAuth(routes)

	a := &API{Handler: router{mux, deps.Sessions}, spec: routes.OpenAPI()}
	mux.Handle("GET /{$}", http.RedirectHandler("docs", http.StatusTemporaryRedirect))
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

// OpenAPI serialises the document. Few servers are ever asked for it, so it is not kept.
func (a *API) OpenAPI() ([]byte, error) {
	spec, err := json.MarshalIndent(a.spec, "", "  ")
	return append(spec, '\n'), err
}
