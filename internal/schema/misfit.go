package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// samples are tried in order, to learn from the library what a keyword takes.
var samples = []struct {
	kind  string
	value any
}{
	{"a number", 0.5}, {"a whole number", 1}, {"a string", ""}, {"an object", map[string]any{}},
	{"a list", []any{true}}, {"a list of strings", []any{""}}, {"true or false", true},
}

func takes(keyword string, value any) bool {
	text, _ := json.Marshal(map[string]any{keyword: value}) // it came from JSON
	return json.Unmarshal(text, new(jsonschema.Schema)) == nil
}

// misfit finds a value of the wrong kind. The library's own error names Go types, and no place.
func misfit(path string, value any) error {
	node, ok := value.(map[string]any)
	if _, constant := value.(bool); !ok && !constant {
		return fmt.Errorf(`the value at #%.200s must be a schema, such as {"type": "string"}`, path)
	}
	holders := slices.Concat(inPlace, within)
	for _, keyword := range slices.Sorted(maps.Keys(node)) {
		own := node[keyword]
		if slices.Contains(holders, keyword) {
			own = emptied(own)
		}
		if takes(keyword, own) {
			continue
		}
		for _, sample := range samples {
			if takes(keyword, sample.value) {
				return fmt.Errorf("the %s at #%.200s must be %s", keyword, path, sample.kind)
			}
		}
	}
	children := below(path, node, holders)
	for _, at := range slices.Sorted(maps.Keys(children)) {
		if _, names := children[at].([]any); names && strings.HasPrefix(at, path+"/dependencies/") {
			continue
		}
		if err := misfit(at, children[at]); err != nil {
			return err
		}
	}
	return nil
}

// emptied keeps a deep schema from being parsed again at each of its levels.
func emptied(value any) any {
	switch value.(type) {
	case map[string]any:
		return map[string]any{}
	case []any:
		return []any{}
	}
	return value
}
