// Package wire is the plumbing that the APIs share: describing routes, the statuses of errors, and
// replies that are written as they are read.
package wire

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/shell"
	"github.com/agentapi/agentapi/internal/store"
)

// Operation describes a route given as "METHOD /path".
func Operation(tag, route, id, summary string) huma.Operation {
	method, path, _ := strings.Cut(route, " ")
	return huma.Operation{
		Method: method, Path: path, OperationID: id, Summary: summary, Tags: []string{tag},
		// The server's own read timeout applies.
		BodyReadTimeout: -1, MaxBodyBytes: MaxBody,
	}
}

// Success describes a reply with the status 200.
func Success(contentType string, schema *huma.Schema) map[string]*huma.Response {
	return map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{contentType: {Schema: schema}}}}
}

// ListResponses describes what List writes.
func ListResponses[T any](api huma.API, field string) map[string]*huma.Response {
	element := api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
	return Success("application/json", &huma.Schema{
		Type: huma.TypeObject, Required: []string{field},
		Properties: map[string]*huma.Schema{field: {Type: huma.TypeArray, Items: element}},
	})
}

// Frame is one kind of server-sent event, with a value of its data's type.
type Frame struct {
	Name string
	Data any
}

// StreamResponses describes a stream of these events.
func StreamResponses(api huma.API, frames ...Frame) map[string]*huma.Response {
	schema := &huma.Schema{}
	for _, f := range frames {
		schema.OneOf = append(schema.OneOf, &huma.Schema{
			Title: f.Name, Type: huma.TypeObject, Required: []string{"event", "data"},
			Properties: map[string]*huma.Schema{
				"event": {Type: huma.TypeString, Enum: []any{f.Name}},
				"data":  api.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(f.Data), true, ""),
			},
		})
	}
	return Success("text/event-stream", schema)
}

var statuses = []struct {
	kind   error
	status int
}{
	{session.ErrInvalid, http.StatusBadRequest},
	{store.ErrBadName, http.StatusBadRequest},
	{access.ErrBadToken, http.StatusBadRequest},
	{access.ErrDenied, http.StatusForbidden},
	{access.ErrNoToken, http.StatusNotFound},
	{session.ErrNotFound, http.StatusNotFound},
	{session.ErrConflict, http.StatusConflict},
	{store.ErrNewEpoch, http.StatusConflict},
	{shell.ErrNotRunning, http.StatusConflict},
	{session.ErrKeyReused, http.StatusUnprocessableEntity},
	{session.ErrQueueFull, http.StatusTooManyRequests},
	{session.ErrStorage, http.StatusInsufficientStorage},
	{session.ErrClosed, http.StatusServiceUnavailable},
	{context.Canceled, http.StatusServiceUnavailable},
}

// StatusOf is the HTTP status that reports an error.
func StatusOf(err error) int {
	if ready, ok := errors.AsType[huma.StatusError](err); ok {
		return ready.GetStatus()
	}
	for _, s := range statuses {
		if errors.Is(err, s.kind) {
			return s.status
		}
	}
	return http.StatusInternalServerError
}
