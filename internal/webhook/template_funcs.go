package webhook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
	texttemplate "text/template"
	"time"
)

// function takes any values: an event that lacks a field, or has a short one, must still go out.
type function struct {
	// most is -1 for any number of arguments.
	least, most int
	run         func(args []any) any
}

var functions = map[string]function{
	"and": {1, -1, func(a []any) any { return firstThatIs(false, a) }},
	"or":  {1, -1, func(a []any) any { return firstThatIs(true, a) }},
	"not": {1, 1, func(a []any) any { return !truth(a[0]) }},
	"eq": {2, -1, func(a []any) any {
		return slices.ContainsFunc(a[1:], func(other any) bool { return compare(a[0], other) == 0 })
	}},
	"ne":       {2, 2, func(a []any) any { return compare(a[0], a[1]) != 0 }},
	"lt":       ordering(-1),
	"le":       ordering(-1, 0),
	"gt":       ordering(1),
	"ge":       ordering(1, 0),
	"len":      {1, 1, func(a []any) any { return float64(length(a[0])) }},
	"index":    {1, -1, index},
	"slice":    {1, 3, slice},
	"print":    {0, -1, func(a []any) any { return fmt.Sprint(printable(a)...) }},
	"println":  {0, -1, func(a []any) any { return fmt.Sprintln(printable(a)...) }},
	"printf":   {1, -1, printf},
	"json":     {1, 1, func(a []any) any { return json.RawMessage(encode(a[0])) }},
	"html":     escaping(html.EscapeString),
	"js":       escaping(texttemplate.JSEscapeString),
	"urlquery": escaping(url.QueryEscape),
}

func call(name string, args []any, inJSON bool) (any, error) {
	if name == "js" && inJSON {
		name = "print" // the output escapes it, and only once
	}
	f := functions[name]
	if len(args) < f.least || f.most >= 0 && len(args) > f.most {
		return nil, fmt.Errorf("%s cannot take %d arguments", name, len(args))
	}
	return bounded(f.run(args))
}

// bounded stops a text that a loop doubles.
func bounded(v any) (any, error) {
	if length(v) > maxBodyBytes {
		return nil, errTooLarge
	}
	return v, nil
}

func firstThatIs(wanted bool, args []any) any {
	for _, arg := range args {
		if truth(arg) == wanted {
			return arg
		}
	}
	return args[len(args)-1]
}

func truth(v any) bool {
	switch v := v.(type) {
	case bool:
		return v
	case float64:
		return v != 0
	case time.Time, record:
		return true
	}
	return length(v) > 0
}

func length(v any) int {
	switch v := v.(type) {
	case string:
		return len(v)
	case json.RawMessage:
		return len(v)
	case []any:
		return len(v)
	case map[string]any:
		return len(v)
	}
	return 0
}

// unordered is what compare gives for a number and something else.
const unordered = 2

func compare(a, b any) int {
	x, xIsNumber := a.(float64)
	y, yIsNumber := b.(float64)
	switch {
	case xIsNumber && yIsNumber:
		return cmp.Compare(x, y)
	case xIsNumber || yIsNumber:
		return unordered
	}
	return strings.Compare(textOf(a), textOf(b))
}

func ordering(results ...int) function {
	return function{2, 2, func(a []any) any { return slices.Contains(results, compare(a[0], a[1])) }}
}

func escaping(escape func(string) string) function {
	return function{0, -1, func(a []any) any { return escape(fmt.Sprint(printable(a)...)) }}
}

func index(args []any) any {
	value := args[0]
	for _, key := range args[1:] {
		list, _ := value.([]any)
		if i, ok := key.(float64); ok && i >= 0 && i < float64(len(list)) {
			value = list[int(i)]
		} else {
			object, _ := value.(map[string]any)
			value = object[textOf(key)]
		}
	}
	return value
}

// slice counts a text in characters, and takes bounds that are too wide.
func slice(args []any) any {
	within := func(n int) (from, to int) {
		bounds := []int{0, n}
		for i, arg := range args[1:] {
			bound, _ := arg.(float64)
			bounds[i] = int(max(0, min(bound, float64(n))))
		}
		return min(bounds[0], bounds[1]), bounds[1]
	}
	switch v := args[0].(type) {
	case nil:
		return nil
	case []any:
		from, to := within(len(v))
		return v[from:to]
	}
	text := []rune(textOf(args[0]))
	from, to := within(len(text))
	return string(text[from:to])
}

func printf(args []any) any {
	format := textOf(args[0])
	if format == "%q" && len(args) == 2 {
		// With text/template this is how a text is put into JSON, so it must not be quoted again.
		return json.RawMessage(encode(textOf(args[1])))
	}
	return fmt.Sprintf(format, printable(args[1:])...)
}

func printable(args []any) []any {
	values := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case bool:
			values[i] = arg
		case float64:
			values[i] = number(arg)
		case nil:
			values[i] = nothing("")
		default:
			values[i] = textOf(arg)
		}
	}
	return values
}

// nothing prints as that with any verb.
type nothing string

func (nothing) Format(fmt.State, rune) {}

// number suits any verb, since JSON does not say which numbers are whole.
type number float64

func (n number) Format(f fmt.State, verb rune) {
	var value any = float64(n)
	switch verb {
	case 'd', 'x', 'X', 'o', 'b':
		value = int64(n)
	case 'v', 's', 'q':
		value = textOf(float64(n))
	}
	_, _ = fmt.Fprintf(f, fmt.FormatString(f, verb), value)
}

func textOf(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case json.RawMessage:
		return string(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	}
	return string(encode(v))
}
