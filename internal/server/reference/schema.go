package reference

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
)

// schema is the part of JSON Schema that the page shows. Values stay as the document spells them.
type schema struct {
	Ref                  string `json:"$ref"`
	Type                 typeNames
	Title, Description   string
	Format, Pattern      string
	Deprecated           bool
	Required             []string
	Properties           map[string]schema
	Items                *schema
	AdditionalProperties *schema
	OneOf, AnyOf, AllOf  []schema
	Enum, Examples       []json.RawMessage
	Const, Default       json.RawMessage
	Minimum, Maximum     json.RawMessage
	ExclusiveMinimum     json.RawMessage
	ExclusiveMaximum     json.RawMessage
	MinLength, MaxLength json.RawMessage
	MinItems, MaxItems   json.RawMessage
	forbidden            bool
}

// UnmarshalJSON also takes the schemas true and false.
func (s *schema) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		s.forbidden = string(data) == "false"
		return nil
	}
	type plain schema
	return json.Unmarshal(data, (*plain)(s))
}

// typeNames is written as one name or as a list.
type typeNames []string

func (t *typeNames) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(t))
}

// A label reads like "array of Task or null", where Link is the name of a schema.
type label struct{ Before, Link, After string }

func (s schema) Label() label {
	var l label
	switch element := s.element(); {
	case s.Ref != "":
		return label{Link: path.Base(s.Ref)}
	case element != nil:
		l = element.Label()
		if s.Items != nil {
			l.Before = "array of " + l.Before
		} else {
			l.Before = "map of " + l.Before
		}
		if slices.Contains(s.Type, "null") {
			l.After += " or null"
		}
	case len(s.AllOf) > 0:
		l.Before = "all of these"
	case len(s.Variants()) > 0:
		l.Before = "one of these"
	default:
		l.Before = cmp.Or(strings.Join(s.Type, " or "), "any")
		if s.Format != "" && !slices.Contains(s.Type, "integer") && !slices.Contains(s.Type, "number") {
			l.After = " (" + s.Format + ")"
		}
	}
	return l
}

// element is the schema of an array's items or a map's values.
func (s schema) element() *schema {
	if values := s.AdditionalProperties; values != nil && !values.forbidden && len(s.Properties) == 0 {
		return values
	}
	return s.Items
}

// Inner is the schema inside any arrays and maps, whose fields or variants are worth listing.
func (s schema) Inner() schema {
	if element := s.element(); element != nil {
		return element.Inner()
	}
	return s
}

func (s schema) Variants() []schema { return slices.Concat(s.OneOf, s.AnyOf, s.AllOf) }

// Fields lists the properties, the required ones first.
func (s schema) Fields() []field {
	var required, optional []field
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		f := field{Name: name, Description: s.Properties[name].Description, Schema: s.Properties[name]}
		if f.Required = slices.Contains(s.Required, name); f.Required {
			required = append(required, f)
		} else if name != "$schema" { // the same link in every body tells a reader nothing
			optional = append(optional, f)
		}
	}
	return append(required, optional...)
}

// A fact is one constraint, such as "Default" with its value.
type fact struct {
	Name   string
	Values []string
}

func (s schema) Facts() []fact {
	var facts []fact
	add := func(name string, values ...json.RawMessage) {
		f := fact{Name: name}
		for _, v := range values {
			if len(v) > 0 {
				f.Values = append(f.Values, string(v))
			}
		}
		if f.Values != nil {
			facts = append(facts, f)
		}
	}
	add("Always", s.Const)
	add("Values", s.Inner().Enum...)
	add("Default", s.Default)
	add("At least", s.Minimum)
	add("Above", s.ExclusiveMinimum)
	add("At most", s.Maximum)
	add("Below", s.ExclusiveMaximum)
	add("Min length", s.MinLength, s.MinItems)
	add("Max length", s.MaxLength, s.MaxItems)
	add("Pattern", []byte(s.Pattern))
	add("Example", s.Examples...)
	return facts
}
