package agent

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// A SchemaLauncher is a Driver whose agent takes a schema only as it starts. The session restarts it
// whenever the next prompt's schema is not Launch.Schema.
type SchemaLauncher interface{ TakesSchemaAtLaunch() }

// AskingForJSON is the text for an agent that cannot be given the schema itself.
func AskingForJSON(text string, schema json.RawMessage) string {
	return text + "\n\nWhen you have finished, make your last message one JSON value that fits this JSON Schema, " +
		"with no other text:\n" + string(schema)
}

// ToolSchema returns a valid JSON Schema as the input schema of a tool, or nil if an agent or a
// provider might refuse it or read it in another way. It takes an object whose keywords mean the
// same in every draft.
func ToolSchema(schema json.RawMessage) json.RawMessage { return portable(schema, false) }

// StrictSchema is ToolSchema for OpenAI's strict mode, in which every value has a type, and every
// object requires all its properties and allows no others.
func StrictSchema(schema json.RawMessage) json.RawMessage { return portable(schema, true) }

// These are well within what strict mode takes. Its limits on names and enums are on their sum, which
// the size bounds.
const (
	maxSchemaDepth  = 10
	maxStrictSchema = 15_000
	maxStrictEnums  = 1000
)

type schemaNode = map[string]json.RawMessage

func portable(schema json.RawMessage, strict bool) json.RawMessage {
	root := Decode[schemaNode](schema)
	// Claude Code drops a schema that names a draft other than its own.
	delete(root, "$schema")
	if Decode[string](root["type"]) != "object" || root["anyOf"] != nil || root["enum"] != nil || strict && len(schema) > maxStrictSchema {
		return nil
	}
	walk := schemaWalk{strict: strict}
	if !walk.takes(root, 1) {
		return nil
	}
	plain, _ := json.Marshal(root) // it was just decoded
	return plain
}

type schemaWalk struct {
	strict bool
	enums  int
}

func (w *schemaWalk) takes(node schemaNode, depth int) bool {
	if node == nil || depth > maxSchemaDepth {
		return false
	}
	var inner []schemaNode
	for keyword, value := range node {
		switch keyword {
		case "type", "required", "title", "description", "minimum", "maximum", "minItems", "maxItems":
		case "minLength", "maxLength":
			if w.strict {
				return false
			}
		case "enum":
			if w.enums += len(Decode[[]json.RawMessage](value)); w.strict && w.enums > maxStrictEnums {
				return false
			}
		case "additionalProperties":
			if string(value) != "false" && string(value) != "true" {
				return false
			}
		case "properties":
			inner = slices.AppendSeq(inner, maps.Values(Decode[map[string]schemaNode](value)))
		case "anyOf":
			inner = append(inner, Decode[[]schemaNode](value)...)
		case "items":
			inner = append(inner, Decode[schemaNode](value))
		default:
			return false
		}
	}
	return w.complete(node) && !slices.ContainsFunc(inner, func(n schemaNode) bool { return !w.takes(n, depth+1) })
}

// complete reports whether a node says all that providers want said.
func (w *schemaWalk) complete(node schemaNode) bool {
	types := string(node["type"]) // a name, or a list of them
	switch {
	case strings.Contains(types, `"array"`) && node["items"] == nil:
		return false
	case !w.strict:
		return true
	case node["anyOf"] != nil:
		return types == ""
	case strings.Contains(types, `"object"`):
		properties := slices.Sorted(maps.Keys(Decode[schemaNode](node["properties"])))
		required := slices.Sorted(slices.Values(Decode[[]string](node["required"])))
		return len(properties) > 0 && slices.Equal(properties, required) && string(node["additionalProperties"]) == "false"
	}
	return types != ""
}
