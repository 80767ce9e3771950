package schema

import (
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// The keywords that hold schemas, by whether those apply to the same value or to parts of it.
var (
	inPlace = strings.Fields("allOf anyOf oneOf not if then else dependentSchemas dependencies")
	within  = strings.Fields("properties patternProperties additionalProperties unevaluatedProperties propertyNames " +
		"items prefixItems additionalItems unevaluatedItems contains contentSchema $defs definitions")
	byName = strings.Fields("properties patternProperties dependentSchemas dependencies $defs definitions")
	types  = []any{"object", "array", "string", "number", "integer", "boolean", "null"}
)

// maxApplied bounds how many schemas may apply to one value.
const maxApplied = 10_000

// vet refuses what the library would take and then fail on: a misspelt type fits nothing, and
// references in a circle overflow the stack, which ends the process.
func vet(parsed *jsonschema.Schema) (*vetter, error) {
	text, err := json.Marshal(parsed) // as the library has understood it
	if err != nil {
		return nil, fmt.Errorf("it is not a JSON Schema: %w", err)
	}
	var root any
	if err := json.Unmarshal(text, &root); err != nil {
		return nil, err
	}
	v := &vetter{nodes: map[string]map[string]any{}, applied: map[string]int{}, same: map[string][]string{}}
	if err := v.collect("", root); err != nil {
		return nil, err
	}
	for _, path := range v.paths {
		if _, err := v.count(path); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// A vetter knows each schema by its JSON Pointer.
type vetter struct {
	paths   []string
	nodes   map[string]map[string]any
	applied map[string]int
	// same lists the schemas that each one applies to its own value.
	same map[string][]string
}

var escaper = strings.NewReplacer("~", "~0", "/", "~1")

func below(path string, node map[string]any, keywords []string) map[string]any {
	children := map[string]any{}
	for _, keyword := range keywords {
		at := path + "/" + keyword
		if named, ok := node[keyword].(map[string]any); ok && slices.Contains(byName, keyword) {
			for name, child := range named {
				children[at+"/"+escaper.Replace(name)] = child
			}
		} else if list, ok := node[keyword].([]any); ok {
			for i, child := range list {
				children[at+"/"+strconv.Itoa(i)] = child
			}
		} else if node[keyword] != nil {
			children[at] = node[keyword]
		}
	}
	return children
}

func (v *vetter) collect(path string, value any) error {
	if len(path) > 2000 {
		return errTooDeep
	}
	node, _ := value.(map[string]any) // true and false have no keywords
	v.paths, v.nodes[path] = append(v.paths, path), node
	named, several := node["type"].([]any)
	if !several && node["type"] != nil {
		named = []any{node["type"]}
	}
	for _, name := range named {
		if !slices.Contains(types, name) {
			return fmt.Errorf("the type %.100q at #%s is none of %q", name, path, types)
		}
	}
	// The library divides floats, and finds 19.99 no multiple of 0.01.
	if step, ok := node["multipleOf"].(float64); ok && (step <= 0 || math.Mod(step*1024, 1) != 0) {
		return fmt.Errorf("the multipleOf %v at #%s cannot be checked exactly: use a positive whole number, or a half, a quarter and so on", step, path)
	}
	if node["$dynamicRef"] != nil || path != "" && node["$id"] != nil {
		return fmt.Errorf(`$dynamicRef and inner $id are not supported (at #%s): refer as in "$ref": "#/$defs/name"`, path)
	}
	for at, child := range below(path, node, slices.Concat(inPlace, within)) {
		if err := v.collect(at, child); err != nil {
			return err
		}
	}
	return nil
}

// count is how many schemas apply to a value that the one at path does.
func (v *vetter) count(path string) (int, error) {
	const counting = -1
	if n := v.applied[path]; n == counting {
		return 0, fmt.Errorf("the schema at #%s refers to itself for the same value", path)
	} else if n > 0 {
		return n, nil
	}
	v.applied[path] = counting
	next := below(path, v.nodes[path], inPlace)
	if ref, ok := v.nodes[path]["$ref"].(string); ok {
		pointer, local := strings.CutPrefix(ref, "#")
		pointer, err := url.PathUnescape(pointer)
		if _, found := v.nodes[pointer]; !local || err != nil || !found {
			return 0, fmt.Errorf(`the $ref %.200q is not a place in this schema, such as "#/$defs/name"; nothing is fetched`, ref)
		}
		next[pointer] = nil
	}
	total := 1
	for at := range next {
		v.same[path] = append(v.same[path], at)
		n, err := v.count(at)
		if err != nil {
			return 0, err
		}
		if total += n; total > maxApplied {
			return 0, fmt.Errorf("over %d schemas apply to the value at #%s", maxApplied, path)
		}
	}
	v.applied[path] = total
	return total, nil
}
