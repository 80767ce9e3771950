package e2e

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A value is decoded JSON. Tests name its keys as the wire does, never through the server's types.
type value struct {
	t    testing.TB
	what string
	v    any
}

// Patterns, which also serve as request bodies. An obj names some of an object's keys, an arr all
// of an array's elements, and a value exactly itself. Anything else is compared as JSON.
type (
	obj = map[string]any
	arr = []any
	// A rule is a pattern that judges by itself.
	rule struct {
		name   string
		passes func(any) bool
	}
)

var (
	// absent is the pattern of a key that must not be there. A null is not absent.
	absent  = rule{"nothing", func(v any) bool { return v == missing{} }}
	present = rule{"something", func(v any) bool { return v != missing{} && v != nil && v != "" }}
)

type missing struct{}

func matching(expression string) rule {
	pattern := regexp.MustCompile(expression)
	return rule{"text that matches " + expression, func(v any) bool {
		text, ok := v.(string)
		return ok && pattern.MatchString(text)
	}}
}

// containing matches text that has all the parts.
func containing(parts ...string) rule {
	return rule{fmt.Sprintf("text with %q", parts), func(v any) bool {
		text, ok := v.(string)
		return ok && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
	}}
}

// including matches an array in which some element fits.
func including(pattern any) rule {
	return rule{"an array with " + show(pattern), func(v any) bool {
		list, _ := v.(arr)
		return slices.ContainsFunc(list, func(element any) bool { return mismatch("", element, pattern) == "" })
	}}
}

func not(pattern any) rule {
	return rule{"anything but " + show(pattern), func(v any) bool { return mismatch("", v, pattern) != "" }}
}

func (r rule) MarshalJSON() ([]byte, error)  { return []byte(show("<" + r.name + ">")), nil }
func (v value) MarshalJSON() ([]byte, error) { return []byte(show(v.v)), nil }

func show(v any) string {
	if v == (missing{}) {
		return "nothing"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func asJSON(v any) (decoded any) {
	if err := json.Unmarshal([]byte(show(v)), &decoded); err != nil {
		panic(err)
	}
	return decoded
}

// mismatch says where got departs from the pattern, or nothing if it fits.
func mismatch(path string, got, pattern any) string {
	switch want := pattern.(type) {
	case rule:
		if want.passes(got) {
			return ""
		}
	case obj:
		if object, ok := got.(obj); ok {
			for key := range want {
				if why := mismatch(path+"."+key, child(object, key), want[key]); why != "" {
					return why
				}
			}
			return ""
		}
	case arr:
		if list, ok := got.(arr); ok && len(list) == len(want) {
			for i := range want {
				if why := mismatch(fmt.Sprint(path, ".", i), list[i], want[i]); why != "" {
					return why
				}
			}
			return ""
		}
	case value:
		if reflect.DeepEqual(got, want.v) {
			return ""
		}
		if why := mismatch(path, got, want.v); why != "" {
			return why
		}
	default:
		if reflect.DeepEqual(got, asJSON(want)) {
			return ""
		}
	}
	return fmt.Sprintf("%s is %.2000s, want %.2000s", path, show(got), show(pattern))
}

func child(parent any, key string) any {
	switch parent := parent.(type) {
	case obj:
		if v, ok := parent[key]; ok {
			return v
		}
	case arr:
		if i, err := strconv.Atoi(key); err == nil && i >= -len(parent) && i < len(parent) {
			return parent[(i+len(parent))%len(parent)]
		}
	}
	return missing{}
}

// expect is value.is for a Go value.
func expect(t testing.TB, what string, got, pattern any) {
	t.Helper()
	value{t, what, asJSON(got)}.is(pattern)
}

// is ends the test unless the value fits the pattern.
func (v value) is(pattern any) value {
	v.t.Helper()
	if why := mismatch(v.what, v.v, pattern); why != "" {
		v.t.Fatalf("%s\nin %.4000s", why, show(v.v))
	}
	return v
}

func (v value) fits(pattern any) bool { return mismatch("", v.v, pattern) == "" }

// at follows keys and indexes, as in "messages.-1.content". A negative index counts from the end.
func (v value) at(path string) value {
	for key := range strings.SplitSeq(path, ".") {
		v = value{v.t, v.what + "." + key, child(v.v, key)}
	}
	return v
}

func as[T any](v value) T {
	v.t.Helper()
	typed, ok := v.v.(T)
	if !ok {
		v.t.Fatalf("%s is %.2000s, want a %T", v.what, show(v.v), typed)
	}
	return typed
}

func (v value) str() string { v.t.Helper(); return as[string](v) }
func (v value) int() int    { v.t.Helper(); return int(as[float64](v)) }

func (v value) list() (elements []value) {
	v.t.Helper()
	for i := range as[arr](v) {
		elements = append(elements, v.at(strconv.Itoa(i)))
	}
	return elements
}

// each is the array of what the path leads to in each element.
func (v value) each(path string) value {
	v.t.Helper()
	picked := arr{}
	for _, element := range v.list() {
		picked = append(picked, element.at(path).v)
	}
	return value{v.t, v.what + ".*." + path, picked}
}

// where is the array of the elements that fit.
func (v value) where(pattern any) value {
	v.t.Helper()
	v.v = slices.DeleteFunc(slices.Clone(as[arr](v)), func(element any) bool { return mismatch("", element, pattern) != "" })
	return v
}

// Every other test is only as strict as the patterns are.
func TestPatterns(t *testing.T) {
	v := value{t, "v", asJSON(obj{"n": 0, "s": "ab", "null": nil, "list": arr{1, obj{"a": 1, "b": 2}}})}
	for _, pattern := range []obj{
		{"n": 0, "s": containing("a", "b"), "gone": absent}, {"list": arr{1, obj{"a": 1}}}, {"list": including(obj{"b": 2})},
		{"list": v.at("list"), "n": not(1)},
	} {
		v.is(pattern)
	}
	for _, pattern := range []obj{
		{"n": 1}, {"n": "0"}, {"n": absent}, {"null": absent}, {"null": present}, {"gone": present}, {"gone": nil}, {"gone": obj{}},
		{"s": containing("a", "c")}, {"s": matching("^b")}, {"list": arr{1}}, {"null": arr{}}, {"list": including(2)},
		{"list": arr{1, value{v: asJSON(obj{"a": 1})}}},
	} {
		if v.fits(pattern) {
			t.Errorf("%s fits %s", show(v), show(pattern))
		}
	}
}
