// Package wire is the plumbing that the APIs share: describing routes, the statuses of errors, and
// replies that are written as they are read.
package wire

import (
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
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
