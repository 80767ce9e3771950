package agent

import (
	"encoding/json"
	"strings"
	"testing"
)

func closedObject(property string) string {
	return `{"type": "object", "properties": {"a": ` + property + `}, "required": ["a"], "additionalProperties": false}`
}

var schemaCases = []struct {
	schema       string
	tool, strict bool
}{
	{closedObject(`{"type": "boolean"}`), true, true},
	{closedObject(`{"type": "array", "items": ` + closedObject(`{"type": ["string", "null"], "enum": ["x", null]}`) + `}`), true, true},
	{closedObject(`{"anyOf": [{"type": "string"}, {"type": "null"}]}`), true, true},
	{closedObject(`{"type": "string", "minLength": 1}`), true, false},
	{closedObject(`{"type": "integer", "enum": [` + strings.Repeat("1,", maxStrictEnums) + `1]}`), true, false},
	{closedObject(`{"type": "object"}`), true, false},
	{closedObject(`{}`), true, false},
	{`{"type": "object", "properties": {"a": {"type": "string"}}, "additionalProperties": false}`, true, false},
	{`{"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}`, true, false},
	{closedObject(`true`), false, false},
	{closedObject(`{"type": "array"}`), false, false},
	{closedObject(`{"type": "array", "items": [{"type": "string"}]}`), false, false},
	{closedObject(`{"$ref": "#"}`), false, false},
	{closedObject(strings.Repeat(`{"type": "array", "items": `, maxSchemaDepth) + `{"type": "null"}` + strings.Repeat("}", maxSchemaDepth)), false, false},
	{`{"type": "object", "anyOf": [{"required": ["a"]}]}`, false, false},
	{`{"type": "array", "items": {"type": "string"}}`, false, false},
	{`true`, false, false},
	{``, false, false},
}

func TestWhichSchemasArePassedOn(t *testing.T) {
	for _, c := range schemaCases {
		if tool, strict := ToolSchema([]byte(c.schema)) != nil, StrictSchema([]byte(c.schema)) != nil; tool != c.tool || strict != c.strict {
			t.Errorf("%.200s: as a tool's %v, as strict %v", c.schema, tool, strict)
		}
	}
}

func TestSchemaLosesOnlyItsDraft(t *testing.T) {
	// A model writes the properties in their order.
	const want = `{"properties":{"z":{"maximum":9007199254740993},"a":{}},"type":"object"}`
	if got := ToolSchema([]byte(`{"$schema":"https://json-schema.org/draft/2020-12/schema",` + want[1:])); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func FuzzSchema(f *testing.F) {
	for _, c := range schemaCases {
		f.Add([]byte(c.schema))
	}
	f.Fuzz(func(t *testing.T, schema []byte) {
		tool, strict := ToolSchema(schema), StrictSchema(schema)
		if tool != nil && !json.Valid(tool) || strict != nil && string(strict) != string(tool) {
			t.Errorf("as a tool's %s, as strict %s", tool, strict)
		}
	})
}
