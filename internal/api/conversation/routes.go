// Package conversation is the API of one conversation: a view that gives a session's records and
// commands their names and shapes on the wire.
package conversation

import (
	"context"
	"errors"
	"iter"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/cost"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/shell"
	"github.com/agentapi/agentapi/internal/store"
	"github.com/agentapi/agentapi/internal/webhook"
)

// Deps is what the routes show.
type Deps struct {
	Sessions *session.Manager
	Version  string
	// ServerID is new at every start.
	ServerID string
	Port     int
	// WorkspaceURL is the Coder workspace that the server runs in, if any.
	WorkspaceURL string
	// Shells is nil if sessions get no shell.
	Shells *shell.Set
	// Prices is nil for the built-in ones.
	Prices *cost.Prices
	// Webhook also knows the instance's identity.
	Webhook *webhook.Webhook
}

type routes struct {
	Deps
	api huma.API
	tag string
}

// RegisterBasics adds the routes that every client uses to an API.
func RegisterBasics(api huma.API, deps Deps) {
	routes{deps, api, "Conversation"}.messages()
	routes{deps, api, "Conversation"}.events()
	routes{deps, api, "Status"}.status()
}

// RegisterRest adds the others.
func RegisterRest(api huma.API, deps Deps) {
	routes{deps, api, "Conversation"}.details()
	routes{deps, api, "Conversation"}.tasks()
	routes{deps, api, "Conversation"}.transcript()
	routes{deps, api, "Queue"}.queue()
	routes{deps, api, "Requests"}.requests()
	routes{deps, api, "Agent"}.control()
	routes{deps, api, "MCP"}.mcp()
	routes{deps, api, "Uploads"}.uploads()
	routes{deps, api, "Files"}.files()
	routes{deps, api, "Checkpoints"}.checkpoints()
	routes{deps, api, "History"}.history()
	routes{deps, api, "History"}.cost()
	routes{deps, api, "History"}.subagents()
	routes{deps, api, "Terminal"}.terminal()
}

type sessionKey struct{}

// WithSession makes the routes serve a request from this session instead of the default one.
func WithSession(r *http.Request, s *session.Session) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), sessionKey{}, s))
}

// operation describes a route given as "METHOD /path".
func (r routes) operation(route, id, summary string) huma.Operation {
	return wire.Operation(r.tag, route, id, summary)
}

// serve registers a handler that works on the request's session.
func serve[In, Out any](r routes, op huma.Operation, handler func(context.Context, *session.Session, *In) (*Out, error)) {
	huma.Register(r.api, op, func(ctx context.Context, in *In) (*Out, error) {
		s, named := ctx.Value(sessionKey{}).(*session.Session)
		if !named {
			var err error
			if s, err = r.Sessions.Get(session.DefaultID); err != nil {
				return nil, problem(err)
			}
		}
		out, err := handler(ctx, s, in)
		return out, problem(err)
	})
}

type body[T any] struct{ Body T }

// reply is serve for a handler whose result is the JSON body.
func reply[In, Out any](r routes, op huma.Operation, handler func(context.Context, *session.Session, *In) (Out, error)) {
	serve(r, op, func(ctx context.Context, s *session.Session, in *In) (*body[Out], error) {
		out, err := handler(ctx, s, in)
		return &body[Out]{out}, err
	})
}

// OK is the reply of a command with no result.
type OK struct {
	OK bool `json:"ok"`
}

// command is serve for a handler with no result.
func command[In any](r routes, op huma.Operation, handler func(context.Context, *session.Session, *In) error) {
	reply(r, op, func(ctx context.Context, s *session.Session, in *In) (OK, error) {
		return OK{true}, handler(ctx, s, in)
	})
}

// list is serve for a reply {field: [...]} of any length, which is written as it is read.
func list[In, T any](r routes, op huma.Operation, field string, source func(*session.Session, *In) iter.Seq2[T, error]) {
	op.Responses = wire.ListResponses[T](r.api, field)
	serve(r, op, func(_ context.Context, s *session.Session, in *In) (*huma.StreamResponse, error) {
		return wire.List(field, source(s, in)), nil
	})
}

// scan renders the session's records of one kind from a number on.
func scan[T any](s *session.Session, kind store.Kind, from int64, render func(store.Record) (*T, error)) iter.Seq2[*T, error] {
	head, _ := s.Log().Head()
	return rendered(s.Log().Scan(store.Query{Kind: kind, FromNum: from, At: head}), render)
}

// rendered leaves out the records that render as nil.
func rendered[T any](records iter.Seq2[store.Record, error], render func(store.Record) (*T, error)) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for record, err := range records {
			var value *T
			if err == nil {
				value, err = render(record)
			}
			if (value != nil || err != nil) && !yield(value, err) {
				return
			}
		}
	}
}

// Tolerant lets a request body carry the "$schema" key that some clients add.
type Tolerant struct {
	Schema string `json:"$schema,omitempty" hidden:"true"`
}

func problem(err error) error {
	if _, ready := errors.AsType[huma.StatusError](err); ready || err == nil {
		return err
	}
	return huma.NewError(wire.StatusOf(err), err.Error())
}
