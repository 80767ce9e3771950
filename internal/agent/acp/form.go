package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// form is an elicitation: a flat JSON schema for the user to fill in.
type form struct {
	Mode       string `json:"mode"`
	Message    string `json:"message"`
	ToolCallID string `json:"toolCallId"`
	Schema     struct {
		Fields   map[string]field `json:"properties"`
		Required []string         `json:"required"`
	} `json:"requestedSchema"`
}

type field struct {
	Type        string `json:"type"`
	Title       string `json:"title"`
	Description string `json:"description"`
	enum
	Items enum `json:"items"`
}

type enum struct {
	Values []string    `json:"enum"`
	OneOf  []enumValue `json:"oneOf"`
	AnyOf  []enumValue `json:"anyOf"`
}

type enumValue struct {
	Value       string `json:"const"`
	Title       string `json:"title"`
	Description string `json:"description"`
}

func (v enumValue) label() string { return cmp.Or(v.Title, v.Value) }

func (f field) values() []enumValue {
	if f.Type == "boolean" {
		return []enumValue{{Value: "true", Title: "Yes"}, {Value: "false", Title: "No"}}
	}
	values := slices.Concat(f.OneOf, f.Items.AnyOf)
	for _, value := range slices.Concat(f.Values, f.Items.Values) {
		values = append(values, enumValue{Value: value})
	}
	return values
}

// read turns labels or typed text into a value of the field's type.
func (f field) read(answers []string) (any, error) {
	values := f.values()
	texts := slices.Clone(answers)
	for i, answer := range answers {
		if at := slices.IndexFunc(values, func(v enumValue) bool { return v.label() == answer }); at >= 0 {
			texts[i] = values[at].Value
		}
	}
	switch text := strings.TrimSpace(texts[0]); f.Type {
	case "array":
		return texts, nil
	case "boolean":
		return text == "true", nil
	case "integer":
		return strconv.ParseInt(text, 10, 64)
	case "number":
		var number float64
		return &number, json.Unmarshal([]byte(text), &number) // unlike ParseFloat, it refuses NaN
	}
	return texts[0], nil
}

// order has the required fields first, as the agent lists them.
func (f *form) order() []string {
	place := map[string]int{}
	for i, name := range f.Schema.Required {
		place[name] = i - len(f.Schema.Required)
	}
	return slices.SortedFunc(maps.Keys(f.Schema.Fields), func(a, b string) int {
		return cmp.Or(cmp.Compare(place[a], place[b]), cmp.Compare(a, b))
	})
}

func question(params json.RawMessage) (*request, error) {
	f := agent.Decode[form](params)
	if f.Mode != "form" {
		return nil, fmt.Errorf("only forms can be filled in, and this asks for %q", f.Mode)
	}
	r := &request{cancelled: object{"action": "cancel"}, Request: agent.Request{
		Kind: agent.RequestQuestion, Title: cmp.Or(agent.Excerpt(f.Message, maxTitle), "The agent has a question"), ToolUseID: f.ToolCallID,
		Options: []agent.Option{{ID: "decline", Label: "Decline", Kind: agent.OptionDeny}},
	}}
	if r.Title != f.Message {
		r.Detail = f.Message
	}
	names, lines := f.order(), strings.Split(f.Message, "\n")
	for i, name := range names {
		field := f.Schema.Fields[name]
		q := agent.Question{
			ID: name, Question: cmp.Or(field.Description, field.Title, name), Header: field.Title,
			MultiSelect: field.Type == "array", Optional: !slices.Contains(f.Schema.Required, name),
		}
		if field.Description == "" && len(lines) == len(names) && lines[i] != "" {
			q.Question = lines[i] // Kimi's questions are the lines of the message
		}
		for _, value := range field.values() {
			q.Options = append(q.Options, agent.QuestionOption{Label: value.label(), Description: value.Description})
		}
		r.Questions = append(r.Questions, q)
	}
	if len(names) == 0 {
		r.Options = slices.Insert(r.Options, 0, agent.Option{ID: "accept", Label: "Accept", Kind: agent.OptionAllow})
	}
	r.reply = f.fill
	return r, nil
}

func (f *form) fill(answer agent.Answer) (object, error) {
	if answer.OptionID == "decline" {
		return object{"action": "decline"}, nil
	}
	content := object{}
	for name, answers := range answer.Answers {
		if len(answers) == 0 {
			continue
		}
		value, err := f.Schema.Fields[name].read(answers)
		if err != nil {
			return nil, fmt.Errorf("question %q takes a value of type %s", name, f.Schema.Fields[name].Type)
		}
		content[name] = value
	}
	return object{"action": "accept", "content": content}, nil
}
