// Package conversation is the API of one conversation: a view that gives a session's records and
// commands their names and shapes on the wire.
package conversation

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"log/slog"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/shell"
	"github.com/agentapi/agentapi/internal/store"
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
}

type routes struct {
	Deps
	api huma.API
	tag string
}

// Register adds the routes to an API.
func Register(api huma.API, deps Deps) {
	routes{deps, api, "Conversation"}.messages()
	routes{deps, api, "Conversation"}.details()
	routes{deps, api, "Conversation"}.tasks()
	routes{deps, api, "Conversation"}.events()
	routes{deps, api, "Queue"}.queue()
	routes{deps, api, "Requests"}.requests()
	routes{deps, api, "Agent"}.control()
	routes{deps, api, "Uploads"}.uploads()
	routes{deps, api, "Files"}.files()
	routes{deps, api, "Checkpoints"}.checkpoints()
	routes{deps, api, "Terminal"}.terminal()
	routes{deps, api, "Status"}.status()
}

type sessionKey struct{}

// WithSession makes the routes serve a request from this session instead of the default one.
func WithSession(r *http.Request, s *session.Session) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), sessionKey{}, s))
}

// operation describes a route given as "METHOD /path".
func (r routes) operation(route, id, summary string) huma.Operation {
	method, path, _ := strings.Cut(route, " ")
	return huma.Operation{
		Method: method, Path: path, OperationID: id, Summary: summary, Tags: []string{r.tag},
		// The server's own read timeout applies.
		BodyReadTimeout: -1, MaxBodyBytes: 1 << 20,
	}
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
	element := r.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
	op.Responses = success("application/json", &huma.Schema{
		Type: huma.TypeObject, Required: []string{field},
		Properties: map[string]*huma.Schema{field: {Type: huma.TypeArray, Items: element}},
	})
	serve(r, op, func(_ context.Context, s *session.Session, in *In) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			ctx.SetHeader("Content-Type", "application/json")
			if err := writeList(bufio.NewWriter(ctx.BodyWriter()), field, source(s, in)); err != nil {
				slog.Debug("a reply was cut short", "path", op.Path, "error", err)
				panic(http.ErrAbortHandler) // so that no client takes a part for the whole
			}
		}}, nil
	})
}

func writeList[T any](w *bufio.Writer, field string, elements iter.Seq2[T, error]) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_, _ = w.WriteString(`{"` + field + `":[`) // a bufio.Writer reports its first error again at Flush
	separator := ""
	for element, err := range elements {
		if errors.Is(err, store.ErrNewEpoch) {
			break // the rest was cleared meanwhile
		} else if err != nil {
			return err
		}
		_, _ = w.WriteString(separator)
		separator = ","
		if err := encoder.Encode(element); err != nil {
			return err
		}
	}
	_, _ = w.WriteString("]}\n")
	return w.Flush()
}

// scan renders the session's records of one kind from a number on, leaving out those that render
// as nil.
func scan[T any](s *session.Session, kind store.Kind, from int64, render func(store.Record) (*T, error)) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		head, _ := s.Log().Head()
		for record, err := range s.Log().Scan(store.Query{Kind: kind, FromNum: from, At: head}) {
			var rendered *T
			if err == nil {
				rendered, err = render(record)
			}
			if (rendered != nil || err != nil) && !yield(rendered, err) {
				return
			}
		}
	}
}

func success(contentType string, schema *huma.Schema) map[string]*huma.Response {
	return map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{contentType: {Schema: schema}}}}
}

// Tolerant lets a request body carry the "$schema" key that some clients add.
type Tolerant struct {
	Schema string `json:"$schema,omitempty" hidden:"true"`
}

var statusOf = []struct {
	kind   error
	status int
}{
	{session.ErrInvalid, http.StatusBadRequest},
	{store.ErrBadName, http.StatusBadRequest},
	{session.ErrNotFound, http.StatusNotFound},
	{session.ErrConflict, http.StatusConflict},
	{shell.ErrNotRunning, http.StatusConflict},
	{session.ErrKeyReused, http.StatusUnprocessableEntity},
	{session.ErrQueueFull, http.StatusTooManyRequests},
	{session.ErrStorage, http.StatusInsufficientStorage},
	{session.ErrClosed, http.StatusServiceUnavailable},
	{context.Canceled, http.StatusServiceUnavailable},
}

func problem(err error) error {
	if _, ready := errors.AsType[huma.StatusError](err); ready || err == nil {
		return err
	}
	for _, s := range statusOf {
		if errors.Is(err, s.kind) {
			return huma.NewError(s.status, err.Error())
		}
	}
	return huma.Error500InternalServerError(err.Error())
}
