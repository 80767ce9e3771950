package mcpconfig

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// An object is a JSON object or a TOML table. Its numbers are json.Number, which loses no digits.
type object = map[string]any

func decode(data []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// encode leaves & and < alone, since people read these files. It is given only what JSON can hold.
func encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // see above
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// same compares values, whatever the order of their keys and the spelling of their numbers.
func same(a, b any) bool {
	switch a := a.(type) {
	case object:
		b, ok := b.(object)
		return ok && maps.EqualFunc(a, b, same)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, same)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && spelling(a) == spelling(b)
	}
	return a == b
}

func sameJSON(a, b json.RawMessage) bool {
	x, errX := decode(a)
	y, errY := decode(b)
	return errX == nil && errY == nil && same(x, y)
}

// maxDepth bounds what is saved, since indenting takes space by the square of the depth.
const maxDepth = 32

func checkDepth(entry json.RawMessage) error {
	if value, _ := decode(entry); depthOf(value) > maxDepth { // what is not JSON fails later
		return refuse(ErrInvalid, "an entry is over the limit of %d levels of nesting", maxDepth)
	}
	return nil
}

func depthOf(value any) (depth int) {
	inner, _ := value.([]any)
	if members, ok := value.(object); ok {
		inner = slices.Collect(maps.Values(members))
	}
	for _, v := range inner {
		depth = max(depth, 1+depthOf(v))
	}
	return depth
}

func whole(n json.Number) bool { return !strings.ContainsAny(string(n), ".eE") }

// spelling is the same for 5 and 5.0, which a client in JavaScript cannot tell apart.
func spelling(n json.Number) string {
	switch f, err := n.Float64(); {
	case f == 0:
		return "0"
	case whole(n) || err != nil:
		return string(n)
	default:
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
}
