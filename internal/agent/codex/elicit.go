package codex

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agentapi/agentapi/internal/agent"
)

// form is what an MCP server asks the user to fill in.
type form struct {
	Properties map[string]field
	Required   []string
}

type field struct {
	Type, Title, Description string
	choices
	Items choices

	Minimum, Maximum                         *float64
	MinLength, MaxLength, MinItems, MaxItems *float64
}

// choices has the three ways in which MCP lists values.
type choices struct {
	Enum, EnumNames []string
	OneOf, AnyOf    []struct{ Const, Title string }
}

// asElicitation leaves a request that it cannot show with no options.
func (r *request) asElicitation(a *asking) {
	reply := func(action string) object { return object{"action": action} }
	accepted := func(content, meta object) object { return object{"action": accept, "content": content, "_meta": meta} }
	r.Title, r.refusal = a.ServerName+": "+a.Message, reply(cancel)
	switch {
	case a.Mode == "url":
		r.Detail = joinText(paragraph, a.Message, "Open this link, then allow: "+a.URL)
		r.offer(allowOnce, reply(accept))
	case a.Mode != "form":
		r.refusal = reply(decline)
		return
	case len(a.RequestedSchema.Properties) > 0:
		r.Kind, r.Detail, r.Questions = agent.RequestQuestion, a.Message, a.RequestedSchema.questions()
		r.fill = func(answers map[string][]string) (any, error) {
			content, err := a.RequestedSchema.content(answers)
			return accepted(content, nil), err
		}
		r.offer(agent.Option{ID: decline, Label: "Decline", Kind: agent.OptionDeny}, reply(decline))
		r.offer(agent.Option{ID: cancel, Label: "Cancel", Kind: agent.OptionCancel}, reply(cancel))
		return
	case a.Meta.Kind == "mcp_tool_call":
		r.Title, r.ToolName, r.Input = a.Message, mcpTool(a.ServerName, a.Meta.ToolName), a.Meta.ToolParams
		r.offer(allowOnce, accepted(object{}, nil))
		lasting := append(agent.Decode[[]string](a.Meta.Persist), agent.Decode[string](a.Meta.Persist))
		if slices.Contains(lasting, "session") {
			r.offer(allowSession, accepted(object{}, object{"persist": "session"}))
		}
		if slices.Contains(lasting, "always") {
			r.offer(agent.Option{ID: acceptAlways, Label: "Always allow, and save that", Kind: agent.OptionAllowAlways,
				Description: "Saved in Codex's config, where it holds in all later sessions."}, accepted(object{}, object{"persist": "always"}))
		}
	default:
		r.Detail = a.Message
		r.offer(allowOnce, accepted(object{}, nil))
	}
	r.offer(deny, reply(decline))
	r.offer(denyAndStop, reply(cancel))
}

// questions are in the order of their names, since Codex does not keep the server's.
func (f form) questions() (questions []agent.Question) {
	for _, name := range slices.Sorted(maps.Keys(f.Properties)) {
		field := f.Properties[name]
		q := agent.Question{
			ID: name, Header: field.Title, Question: cmp.Or(field.Description, field.Title, name),
			MultiSelect: field.Type == "array", Optional: !slices.Contains(f.Required, name),
		}
		labels, _ := field.options()
		for _, label := range labels {
			q.Options = append(q.Options, agent.QuestionOption{Label: label})
		}
		q.FreeText = labels == nil
		questions = append(questions, q)
	}
	return questions
}

// options returns what the user picks from, and what each label stands for.
func (f field) options() (labels []string, values map[string]any) {
	if f.Type == "boolean" {
		return []string{"Yes", "No"}, map[string]any{"Yes": true, "No": false}
	}
	values = map[string]any{}
	add := func(value, title string) {
		label := cmp.Or(title, value)
		if values[label] != nil {
			label += " (" + value + ")"
		}
		labels, values[label] = append(labels, label), value
	}
	for _, c := range []choices{f.choices, f.Items} {
		for i, value := range c.Enum {
			if i < len(c.EnumNames) {
				add(value, c.EnumNames[i])
			} else {
				add(value, "")
			}
		}
		for _, option := range slices.Concat(c.OneOf, c.AnyOf) {
			add(option.Const, option.Title)
		}
	}
	return labels, values
}

// content gives each answer its field's type. Codex passes it on unchecked, and a server that gets
// a wrong one fails the call, so the user is told first.
func (f form) content(answers map[string][]string) (object, error) {
	content := object{}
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
