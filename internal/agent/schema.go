package agent

import "encoding/json"

// A SchemaLauncher is a Driver whose agent takes a schema only as it starts. The session restarts it
// whenever the next prompt's schema is not Launch.Schema.
type SchemaLauncher interface{ TakesSchemaAtLaunch() }

// AskingForJSON is the text for an agent that cannot be given the schema itself.
func AskingForJSON(text string, schema json.RawMessage) string {
	return text + "\n\nWhen you have finished, make your last message one JSON value that fits this JSON Schema, " +
		"with no other text:\n" + string(schema)
}
