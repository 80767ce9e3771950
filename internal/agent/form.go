package agent

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Form is the flat JSON schema of an elicitation, in MCP and in ACP: what the user is to fill in.
type Form struct {
	Properties map[string]field
	Required   []string
}

type field struct {
	Type, Title, Description string
	enum
	Items enum

	Minimum, Maximum                         *float64
	MinLength, MaxLength, MinItems, MaxItems *float64
}

// enum has the three ways in which MCP lists values.
type enum struct {
	Enum, EnumNames []string
	OneOf, AnyOf    []struct{ Const, Title, Description string }
}

// Questions has one for each field, in the order of their names.
func (f Form) Questions() (questions []Question) {
	for _, name := range slices.Sorted(maps.Keys(f.Properties)) {
		field := f.Properties[name]
		q := Question{
			ID: name, Header: field.Title, Question: cmp.Or(field.Description, field.Title, name),
			MultiSelect: field.Type == "array", Optional: !slices.Contains(f.Required, name),
		}
		q.Options, _ = field.options()
		q.FreeText = q.Options == nil
		questions = append(questions, q)
	}
	return questions
}

// options returns what the user picks from, and what each label stands for.
func (f field) options() (options []QuestionOption, values map[string]any) {
	if f.Type == "boolean" {
		return []QuestionOption{{Label: "Yes"}, {Label: "No"}}, map[string]any{"Yes": true, "No": false}
	}
	values = map[string]any{}
	add := func(value, title, description string) {
		label := cmp.Or(title, value)
		if values[label] != nil {
			label += " (" + value + ")"
		}
		options, values[label] = append(options, QuestionOption{label, description}), value
	}
	for _, c := range []enum{f.enum, f.Items} {
		for i, value := range c.Enum {
			if i < len(c.EnumNames) {
				add(value, c.EnumNames[i], "")
			} else {
				add(value, "", "")
			}
		}
		for _, option := range slices.Concat(c.OneOf, c.AnyOf) {
			add(option.Const, option.Title, option.Description)
		}
	}
	return options, values
}

// Content gives each answer its field's type. An agent passes it on unchecked, and a server that
// gets a wrong one fails the call, so the user is told first.
func (f Form) Content(answers map[string][]string) (map[string]any, error) {
	content := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(answers)) {
		if len(answers[name]) == 0 {
			continue
		}
		value, err := f.Properties[name].value(answers[name])
		if err != nil {
			return nil, fmt.Errorf("question %q takes %w", name, err)
		}
		content[name] = value
	}
	return content, nil
}

func (f field) value(answer []string) (any, error) {
	_, values := f.options()
	switch text := answer[0]; {
	case f.Type == "array":
		picked := make([]any, len(answer))
		for i, label := range answer {
			picked[i] = cmp.Or(values[label], any(label))
		}
		return picked, within(float64(len(picked)), f.MinItems, f.MaxItems, " answers")
	case values[text] != nil:
		return values[text], nil
	case f.Type == "integer":
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("a whole number, not %q", text)
		}
		return n, within(float64(n), f.Minimum, f.Maximum, "")
	case f.Type == "number":
		n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return nil, fmt.Errorf("a number, not %q", text)
		}
		return n, within(n, f.Minimum, f.Maximum, "")
	default:
		return text, within(float64(utf8.RuneCountInString(text)), f.MinLength, f.MaxLength, " characters")
	}
}

func within(n float64, least, most *float64, unit string) error {
	switch {
	case least != nil && n < *least:
		return fmt.Errorf("at least %v%s", *least, unit)
	case most != nil && n > *most:
		return fmt.Errorf("at most %v%s", *most, unit)
	}
	return nil
}
