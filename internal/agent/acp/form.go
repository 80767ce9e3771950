package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// form is an elicitation: a flat JSON schema for the user to fill in.
type form struct {
	Mode       string     `json:"mode"`
	Message    string     `json:"message"`
	ToolCallID string     `json:"toolCallId"`
	Schema     agent.Form `json:"requestedSchema"`
}

// questions has the required fields first, as the agent lists them.
func (f *form) questions() []agent.Question {
	place := map[string]int{}
	for i, name := range f.Schema.Required {
		place[name] = i - len(f.Schema.Required)
	}
	questions, lines := f.Schema.Questions(), strings.Split(f.Message, "\n")
	slices.SortStableFunc(questions, func(a, b agent.Question) int { return cmp.Compare(place[a.ID], place[b.ID]) })
	for i, q := range questions {
		if f.Schema.Properties[q.ID].Description == "" && len(lines) == len(questions) && lines[i] != "" {
			questions[i].Question = lines[i] // Kimi's questions are the lines of the message
		}
	}
	return questions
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
	if r.Questions = f.questions(); len(r.Questions) == 0 {
		r.Options = slices.Insert(r.Options, 0, agent.Option{ID: "accept", Label: "Accept", Kind: agent.OptionAllow})
	}
	r.reply = f.fill
	return r, nil
}

func (f *form) fill(answer agent.Answer) (object, error) {
	if answer.OptionID == "decline" {
		return object{"action": "decline"}, nil
	}
	content, err := f.Schema.Content(answer.Answers)
	return object{"action": "accept", "content": content}, err
}
