// Package sessions is the /v1 API of many sessions: a view that gives the manager and its sessions
// the names and shapes of GabrielMassara/AgentCore.
package sessions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/cost"
	"github.com/agentapi/agentapi/internal/session"
)

// Deps is what the routes show.
type Deps struct {
	// A server has Sessions, and a hub a Fleet.
	Sessions *session.Manager
	Fleet    Fleet
	Prices   *cost.Prices
	Models   ListModels
	Tokens   *access.Tokens
	Trail    *access.Trail
	// These describe the server.
	Version, Directory, WorkspaceURL string
	Mode                             agent.Mode
}

// ListModels asks a runtime for its models. It is called for several at once.
type ListModels func(ctx context.Context, runtime string) ([]agent.ModelOption, error)

type routes struct {
	Deps
	api huma.API
	tag string
}

// Register adds the routes to an API.
func Register(api huma.API, deps Deps) {
	routes{deps, api, "Runtimes"}.server()
	routes{deps, api, "Runtimes"}.runtimes()
	routes{deps, api, "One-call tasks"}.tasks()
	routes{deps, api, "Sessions"}.sessions()
	routes{deps, api, "Sessions"}.usage()
	routes{deps, api, "Sessions"}.watch()
	routes{deps, api, "Session turns"}.turns()
	routes{deps, api, "Session turns"}.permissions()
	routes{deps, api, "Session turns"}.history()
	routes{deps, api, "Session turns"}.events()
	routes{deps, api, "Session settings"}.settings()
	routes{deps, api, "Session settings"}.claudeSettings()
	routes{deps, api, "Session settings"}.codexSettings()
	routes{deps, api, "Access"}.tokens()
	routes{deps, api, "Fleet"}.nodes()
}

// Refusal is the body of every error.
type Refusal struct {
	Error string `json:"error"`
}

// operation describes a route.
type operation struct {
	huma.Operation
	// runtime, if set, is the only one whose sessions it serves.
	runtime string
	// strict refuses unknown fields, where a misspelt one would drop a limit.
	strict bool
}

const sessionPath = "/v1/sessions/{sessionId}"

// op takes a route as "METHOD /path", in which a leading S stands for sessionPath.
func (r routes) op(route, id, summary string, params ...*huma.Param) operation {
	op := wire.Operation(r.tag, strings.Replace(route, " S", " "+sessionPath, 1), id, summary)
	for segment := range strings.SplitSeq(op.Path, "/") {
		if name := strings.Trim(segment, "{}"); name != segment {
			op.Parameters = append(op.Parameters, &huma.Param{Name: name, In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
		}
	}
	op.Parameters, op.DefaultStatus = append(op.Parameters, params...), http.StatusOK
	return operation{Operation: op}
}

func (op operation) answers(status int) operation {
	op.DefaultStatus = status
	return op
}

func (op operation) only(runtime string) operation {
	op.runtime = runtime
	return op
}

// call is a request, with the session that its path names.
type call struct {
	*http.Request
	session *session.Session
	reply   http.ResponseWriter
}

// none is the body of a route that takes none.
type none struct{}

// serve registers a handler, whose result is the JSON reply or a *huma.StreamResponse. huma.Register
// would judge the body before the session, and answer with 422 and problem details.
func serve[In, Out any](r routes, op operation, handler func(call, In) (Out, error)) {
	schemas := r.api.OpenAPI().Components.Schemas
	content := func(schema *huma.Schema) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{"application/json": {Schema: schema}}
	}
	var input *huma.Schema
	if t := reflect.TypeFor[In](); t != reflect.TypeFor[none]() {
		input = huma.SchemaFromType(schemas, t)
		input.AdditionalProperties = !op.strict
		op.RequestBody = &huma.RequestBody{Required: len(input.Required) > 0, Content: content(input)}
	}
	if op.Responses == nil {
		output := schemas.Schema(reflect.TypeFor[Out](), true, op.OperationID+"Reply")
		op.Responses = map[string]*huma.Response{strconv.Itoa(op.DefaultStatus): {Description: http.StatusText(op.DefaultStatus), Content: content(output)}}
	}
	op.Responses["default"] = &huma.Response{Description: "Error", Content: content(schemas.Schema(reflect.TypeFor[Refusal](), true, ""))}
	r.api.OpenAPI().AddOperation(&op.Operation)

	r.api.Adapter().Handle(&op.Operation, func(ctx huma.Context) {
		request, w := humago.Unwrap(ctx)
		var in In
		var out any
		s, err := r.sessionOf(request, op)
		if err == nil && input != nil {
			err = r.decode(w, request, op.MaxBodyBytes, input, &in)
		}
		if err == nil {
			out, err = handler(call{request, s, w}, in)
		}
		status := op.DefaultStatus
		if err != nil {
			if status, out = wire.StatusOf(err), (Refusal{wire.Brief(err.Error(), wire.MaxError)}); status == http.StatusUnprocessableEntity && !op.strict {
				status = http.StatusBadRequest
			}
		}
		if stream, ok := out.(*huma.StreamResponse); ok {
			stream.Body(ctx)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = r.api.Marshal(w, "application/json", out) // it fails only when the client has left
	})
}

func (r routes) sessionOf(request *http.Request, op operation) (*session.Session, error) {
	if !strings.HasPrefix(op.Path, sessionPath) || r.Fleet != nil {
		return nil, nil
	}
	s, err := r.Sessions.Get(request.PathValue("sessionId"))
	if err != nil {
		return nil, huma.Error404NotFound("Session not found")
	}
	// Only the agents' own protocols carry these settings.
	if spec := s.Spec(); op.runtime != "" && (spec.Agent != op.runtime || spec.Transport != "native") {
		return nil, invalid("this route is for %s over its native transport, and the session runs %s over %s", op.runtime, spec.Agent, spec.Transport)
	}
	return s, nil
}

// decode takes an absent body for an empty object.
func (r routes) decode(w http.ResponseWriter, request *http.Request, limit int64, schema *huma.Schema, into any) error {
	data, err := wire.ReadBody(w, request, limit)
	if err != nil {
		return err
	}
	if len(data) == 0 {
		data = []byte("{}")
	}
	var parsed any
	err = r.api.Unmarshal("application/json", data, &parsed)
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		return invalid("the body is not JSON: %v", err)
	} else if err != nil {
		return invalid("%v", err)
	}
	path, result := huma.NewPathBuffer(nil, 0), &huma.ValidateResult{}
	path.Push("body")
	if huma.Validate(r.api.OpenAPI().Components.Schemas, schema, path, huma.ModeWriteToServer, parsed, result); len(result.Errors) > 0 {
		// Its own text would repeat the value, which may be large.
		fault, _ := errors.AsType[*huma.ErrorDetail](result.Errors[0])
		return invalid("%s: %s", fault.Location, fault.Message)
	}
	if err := r.api.Unmarshal("application/json", data, into); err != nil {
		return invalid("%v", err)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return huma.Error400BadRequest(fmt.Sprintf(format, args...))
}

func numberParam(name, doc string, least float64) *huma.Param {
	return &huma.Param{Name: name, In: "query", Description: doc, Schema: &huma.Schema{Type: huma.TypeInteger, Minimum: &least}}
}

// pageParams are what page reads.
func pageParams(limitDoc string) []*huma.Param {
	return []*huma.Param{numberParam("limit", limitDoc, 1), numberParam("offset", "How many to skip.", 0)}
}

func (c call) page(defaultLimit int) (limit, offset int, err error) {
	if limit, err = c.number("limit", 1, defaultLimit); err == nil {
		offset, err = c.number("offset", 0, 0)
	}
	return limit, offset, err
}

func (c call) number(name string, least, fallback int) (int, error) {
	text := c.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least {
		return 0, invalid("%s must be a whole number of %d or more", name, least)
	}
	return n, nil
}
