// Package schema finds the JSON in an agent's answer, and checks it against a user's JSON Schema.
package schema

import (
	"bytes"
	"cmp"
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

// patience bounds a check, since a huge pattern is slow on a long text.
const patience = 10 * time.Second

// A Schema is one that can be checked against.
type Schema struct {
	// JSON is its text, with no spare white space.
	JSON     json.RawMessage
	resolved *jsonschema.Resolved
	vetted   *vetter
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
	var plain any
	_ = json.Unmarshal(compact.Bytes(), &plain) // what is wrong with it is found next
	if _, depth := measure(plain); depth > maxDepth {
		return nil, errTooDeep
	}
	var parsed jsonschema.Schema
	if err := json.Unmarshal(compact.Bytes(), &parsed); err != nil {
		return nil, fmt.Errorf("it is not a JSON Schema: %w", cmp.Or(misfit("", plain), err))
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
	vetted, err := vet(&parsed)
	if err != nil {
		return nil, err
	}
	resolved, err := parsed.Resolve(nil)
	return &Schema{compact.Bytes(), resolved, vetted}, err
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
	if _, depth := measure(value); depth > maxDepth {
		return nil, errTooDeep
	}
	if r := (rehearsal{vetter: s.vetted, patterns: map[string]*regexp.Regexp{}}); !r.affordable("", value, 0) {
		return nil, errors.New("checking it against this schema would be too much work: it must be shorter or less deeply nested")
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
