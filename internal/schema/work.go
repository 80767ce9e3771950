package schema

import (
	"errors"
	"regexp"
	"strconv"
)

// maxDepth keeps JSON far from the depth at which a record that holds it could not be read back.
const maxDepth = 1000

// maxWork is roughly the bytes of error messages that a check may make.
const maxWork = 1 << 28

var errTooDeep = errors.New("it is nested too deeply")

// measure gives about the length of a value's JSON, and how deeply it is nested.
func measure(value any) (size, depth int) {
	add := func(part any) {
		s, d := measure(part)
		size, depth = size+s, max(depth, d+1)
	}
	switch value := value.(type) {
	case string:
		size = len(value)
	case []any:
		for _, part := range value {
			add(part)
		}
	case map[string]any:
		for name, part := range value {
			size += len(name)
			add(part)
		}
	}
	return size + 4, depth
}

// A rehearsal walks a value as a check could at worst. The library cannot be stopped, and with a
// schema that refers to itself in two ways its time and memory double at each level of the value.
type rehearsal struct {
	*vetter
	work     int
	patterns map[string]*regexp.Regexp
}

// affordable counts the schema at path, if there is one, and those that it leads to. An error may
// quote the value and the keyword, and is copied by each schema above it.
func (r *rehearsal) affordable(path string, value any, above int) bool {
	node, found := r.nodes[path]
	if !found {
		return true
	}
	above++
	quoted, _ := measure([]any{value, path, node["enum"], node["const"], node["required"], node["pattern"]})
	if r.work += above * quoted; r.work > maxWork {
		return false
	}
	ok := true
	visit := func(at string, part any) { ok = ok && r.affordable(at, part, above) }
	for _, at := range r.same[path] {
		visit(at, value)
	}
	switch value := value.(type) {
	case []any:
		for i, part := range value {
			n := strconv.Itoa(i)
			for _, keyword := range []string{"items", "items/" + n, "prefixItems/" + n, "additionalItems", "unevaluatedItems", "contains"} {
				visit(path+"/"+keyword, part)
			}
		}
	case map[string]any:
		named, _ := node["properties"].(map[string]any)
		patterned, _ := node["patternProperties"].(map[string]any)
		for name, part := range value {
			visit(path+"/propertyNames", name)
			_, claimed := named[name]
			visit(path+"/properties/"+escaper.Replace(name), part)
			for pattern := range patterned {
				if r.matches(pattern, name) {
					claimed = true
					visit(path+"/patternProperties/"+escaper.Replace(pattern), part)
				}
			}
			if !claimed {
				visit(path+"/additionalProperties", part)
				visit(path+"/unevaluatedProperties", part)
			}
		}
	}
	return ok && r.work <= maxWork
}

func (r *rehearsal) matches(pattern, name string) bool {
	if r.patterns[pattern] == nil {
		r.patterns[pattern] = regexp.MustCompile(pattern) // the library has compiled it
	}
	r.work += len(pattern) + len(name)
	return r.work <= maxWork && r.patterns[pattern].MatchString(name)
}
