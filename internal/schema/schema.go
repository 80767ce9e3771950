// Package schema finds the JSON in an agent's answer, and checks it against a user's JSON Schema.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// MaxSize bounds a schema, which some agents take on their command line.
const MaxSize = 64 << 10

// patience bounds a check, since some schemas take exponential time on deep values.
const patience = 30 * time.Second

// A Schema is one that can be checked against.
type Schema struct {
	// JSON is its text, with no spare white space.
	JSON     json.RawMessage
	resolved *jsonschema.Resolved
}

// Compile reads a schema of draft 2020-12 or draft-07. It never fetches anything.
func Compile(text []byte) (*Schema, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	if compact.Len() > MaxSize {
		return nil, fmt.Errorf("it is over the limit of %d KiB", MaxSize>>10)
	}
	if compact.Bytes()[0] != '{' {
		return nil, errors.New("it must be a JSON object")
	}
	var parsed jsonschema.Schema
	if err := json.Unmarshal(compact.Bytes(), &parsed); err != nil {
		return nil, fmt.Errorf("it is not a JSON Schema: %w", err)
	}
	switch draft := strings.TrimSuffix(parsed.Schema, "#"); draft {
	case "":
	case "https://json-schema.org/draft/2020-12/schema":
		parsed.Schema = draft
	case "http://json-schema.org/draft-07/schema", "https://json-schema.org/draft-07/schema":
		parsed.Schema = draft + "#"
	default:
		return nil, fmt.Errorf("its $schema is %.100q: use draft 2020-12 or draft-07", parsed.Schema)
	}
	if err := vet(&parsed); err != nil {
		return nil, err
	}
	resolved, err := parsed.Resolve(nil)
	return &Schema{compact.Bytes(), resolved}, err
}

var fenced = regexp.MustCompile("(?ism)^ *```(?:json)?[ \t\r]*\n(.*?)^ *```[ \t\r]*$")

// Output is the JSON of an answer, if it fits. That is all of the answer, or its one block of code.
func (s *Schema) Output(answer string) (json.RawMessage, error) {
	if blocks := fenced.FindAllStringSubmatch(answer, 2); len(blocks) == 1 {
		answer = blocks[0][1]
	}
	var value any
	if err := json.Unmarshal([]byte(answer), &value); err != nil {
		return nil, fmt.Errorf("it is not one JSON value: %w", err)
	}
	verdict := make(chan error, 1)
	go func() { verdict <- s.resolved.Validate(value) }()
	select {
	case err := <-verdict:
		if err != nil {
			return nil, fmt.Errorf("it does not fit the schema: %s", abridged(err.Error()))
		}
	case <-time.After(patience):
		return nil, fmt.Errorf("checking it took over %v", patience)
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, []byte(answer))
	return compact.Bytes(), err
}

// abridged drops the middle of a long message, which quotes the value.
func abridged(message string) string {
	const half = 500
	if len(message) <= 2*half {
		return message
	}
	return strings.ToValidUTF8(message[:half]+" … "+message[len(message)-half:], "")
}
