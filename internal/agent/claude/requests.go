package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
)

const (
	optionAllow  = "allow"
	optionAlways = "allow_always"
	optionDeny   = "deny"

	maxRequestTitle = 200
)

// toolRequest is a control request from the agent.
type toolRequest struct {
	Subtype        string          `json:"subtype"`
	ToolName       string          `json:"tool_name"`
	ToolUseID      string          `json:"tool_use_id"`
	Input          json.RawMessage `json:"input"`
	Reason         string          `json:"decision_reason"`
	Suggestions    []permission    `json:"permission_suggestions"`
	SuppressAlways bool            `json:"suppress_always_allow_rule"`
}

// permission is a change to what runs without asking.
type permission struct {
	Type  string `json:"type"`
	Rules []struct {
		ToolName    string `json:"toolName"`
		RuleContent string `json:"ruleContent,omitempty"`
	} `json:"rules,omitempty"`
	Behavior    string   `json:"behavior,omitempty"`
	Directories []string `json:"directories,omitempty"`
	Mode        string   `json:"mode,omitempty"`
	Destination string   `json:"destination"`
}

// thisSession is the only destination used. Claude Code suggests ones that write settings files.
const thisSession = "session"

// toolInput has the parts of a tool's input that a request shows.
type toolInput struct {
	Command   string `json:"command"`
	FilePath  string `json:"file_path"`
	Notebook  string `json:"notebook_path"`
	URL       string `json:"url"`
	Plan      string `json:"plan"`
	Questions []struct {
		Question    string                 `json:"question"`
		Header      string                 `json:"header"`
		MultiSelect bool                   `json:"multiSelect"`
		Options     []agent.QuestionOption `json:"options"`
	} `json:"questions"`
}

// request is one that the agent waits on.
type request struct {
	agent.Request
	wireID string
	// grants holds what each option permits beyond this one call.
	grants map[string][]permission
}

func (t *translator) onRequest(f *frame) {
	asked := f.Request
	if asked.Subtype != "can_use_tool" {
		t.reply(f.RequestID, object{"subtype": "error", "error": fmt.Sprintf("agentapi does not support %q requests", asked.Subtype)})
		t.warn(asked.Subtype, fmt.Sprintf("Claude Code made a request of the unknown kind %q, which was refused.", asked.Subtype))
		return
	}
	r := &request{wireID: f.RequestID, grants: map[string][]permission{}, Request: agent.Request{
		ID: t.newID(), ToolName: asked.ToolName, ToolUseID: asked.ToolUseID, Input: asked.Input,
	}}
	switch input := agent.Decode[toolInput](asked.Input); {
	case asked.ToolName == "AskUserQuestion" && len(input.Questions) > 0:
		r.asQuestions(input)
	case asked.ToolName == "ExitPlanMode":
		r.asPlan(input.Plan, t.bypassArmed)
	default:
		r.asApproval(asked, input)
	}
	if f.truncated {
		r.Detail = strings.TrimSpace("This request is too large to show in full.\n\n" + r.Detail)
	}
	t.working().requests[r.ID] = r
	t.emit(agent.RequestOpened{Request: r.Request})
}

func (r *request) asQuestions(input toolInput) {
	r.Kind, r.Title = agent.RequestQuestion, cmp.Or(agent.Excerpt(input.Questions[0].Question, maxRequestTitle), "Question")
	for i, q := range input.Questions {
		r.Questions = append(r.Questions, agent.Question{
			ID: fmt.Sprintf("q%d", i+1), Question: q.Question, Header: q.Header,
			Options: q.Options, MultiSelect: q.MultiSelect, FreeText: true,
		})
	}
}

// asPlan lists the narrowest approval first, for clients that take the first of a kind.
func (r *request) asPlan(plan string, bypass bool) {
	r.Kind, r.Title, r.Detail, r.Feedback = agent.RequestPlan, "Go ahead with this plan?", plan, true
	approve := func(mode agent.Mode, label string) {
		name := modeNames[mode]
		r.Options = append(r.Options, agent.Option{ID: name, Label: label, Kind: agent.OptionAllow})
		r.grants[name] = []permission{{Type: "setMode", Mode: name, Destination: thisSession}}
	}
	approve(agent.ModeAsk, "Yes, and ask before edits")
	approve(agent.ModeAcceptEdits, "Yes, and accept edits")
	if bypass {
		approve(agent.ModeBypass, "Yes, and bypass permissions")
	}
	r.Options = append(r.Options, agent.Option{ID: optionDeny, Label: "No, keep planning", Kind: agent.OptionDeny})
}

func (r *request) asApproval(asked toolRequest, input toolInput) {
	r.Kind, r.Detail, r.Feedback = agent.RequestApproval, asked.Reason, true
	// The title shows what would happen, not the model's own description of it.
	r.Title = cmp.Or(asked.ToolName, "Tool")
	if target := agent.Excerpt(cmp.Or(input.Command, input.FilePath, input.Notebook, input.URL), maxRequestTitle); target != "" {
		r.Title += ": " + strings.ReplaceAll(target, "\n", " ⏎ ")
	}
	r.Options = []agent.Option{{ID: optionAllow, Label: "Allow", Kind: agent.OptionAllow}}
	if grants, covered := lastingGrants(asked.Suggestions); grants != nil && !asked.SuppressAlways {
		r.grants[optionAlways] = grants
		r.Options = append(r.Options, agent.Option{
			ID: optionAlways, Label: "Always allow", Kind: agent.OptionAllowAlways,
			Description: "For this session: " + strings.Join(covered, ", "),
		})
	}
	r.Options = append(r.Options, agent.Option{ID: optionDeny, Label: "Deny", Kind: agent.OptionDeny})
}

// lastingGrants picks the suggested rules and the directories that they need, and names them. It
// returns nil without a rule. A suggested change of mode is left out: it would allow other tools.
func lastingGrants(suggestions []permission) (grants []permission, covered []string) {
	isRule := func(p permission) bool { return p.Type == "addRules" && p.Behavior == "allow" && len(p.Rules) > 0 }
	if !slices.ContainsFunc(suggestions, isRule) {
		return nil, nil
	}
	for _, p := range suggestions {
		if !isRule(p) && p.Type != "addDirectories" {
			continue
		}
		p.Destination = thisSession
		grants = append(grants, p)
		for _, rule := range p.Rules {
			covered = append(covered, strings.TrimSuffix(rule.ToolName+"("+rule.RuleContent+")", "()"))
		}
		for _, dir := range p.Directories {
			covered = append(covered, "access to "+dir)
		}
	}
	return grants, covered
}

func (t *translator) withdraw(wireID string) {
	if t.turn == nil {
		return
	}
	for id, r := range t.turn.requests {
		if r.wireID == wireID {
			delete(t.turn.requests, id)
			t.emit(agent.RequestWithdrawn{RequestID: id})
		}
	}
}

// denyOpen answers the requests that outlive their turn, which nobody can answer any more.
func (t *translator) denyOpen() {
	for _, r := range t.turn.requests {
		t.reply(r.wireID, object{"subtype": "success", "response": object{"behavior": "deny", "message": "The turn ended before the user answered."}})
	}
}

func (t *translator) Respond(id string, answer agent.Answer) error {
	// After an interrupt the withdrawal is on its way, and the agent would ignore the answer.
	if t.turn == nil || t.turn.requests[id] == nil || t.turn.interrupted {
		return agent.ErrNotPending
	}
	r := t.turn.requests[id]
	delete(t.turn.requests, id)
	feedback := strings.TrimSpace(answer.Text)
	decision := object{"behavior": "allow"}
	switch {
	case r.Kind == agent.RequestQuestion:
		decision["updatedInput"] = r.answered(answer)
	case answer.OptionID == optionDeny:
		decision = object{"behavior": "deny", "message": r.denial(feedback)}
	default:
		if grants := r.grants[answer.OptionID]; grants != nil {
			decision["updatedPermissions"] = grants
		}
		if feedback != "" {
			// An approval has no place for text. Sent first, a message joins at the tool's result.
			t.say(agent.Prompt{ID: uuid.NewString(), Text: "A note with my approval: " + feedback})
		}
	}
	t.reply(r.wireID, object{"subtype": "success", "response": decision})
	return nil
}

// answered returns the tool's input with the answers added, keyed by the text of their questions.
func (r *request) answered(answer agent.Answer) object {
	answers := map[string]string{}
	for _, q := range r.Questions {
		answers[q.Question] = strings.Join(answer.Answers[q.ID], ", ")
	}
	input := agent.Decode[object](r.Input)
	input["answers"] = answers
	return input
}

func (r *request) denial(feedback string) string {
	message := "The user denied this tool call."
	if r.Kind == agent.RequestPlan {
		message = "The user did not approve the plan. Keep planning."
	}
	if feedback != "" {
		message += " The user said: " + feedback
	}
	return message
}

func (t *translator) reply(wireID string, body object) {
	body["request_id"] = wireID
	t.post(object{"type": "control_response", "response": body})
}
