package demo

import (
	"encoding/json"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// effect is what a tool would do, which decides whether it needs approval.
type effect int

const (
	reads effect = iota
	edits
	runs // a command that changes files
)

var (
	optionAllow  = agent.Option{ID: "allow", Label: "Allow", Kind: agent.OptionAllow}
	optionAlways = agent.Option{ID: "always", Label: "Always allow", Kind: agent.OptionAllowAlways, Description: "Until the agent restarts"}
	optionDeny   = agent.Option{ID: "deny", Label: "Deny", Kind: agent.OptionDeny}
	optionCancel = agent.Option{ID: "cancel", Label: "Deny and stop", Kind: agent.OptionCancel}

	optionApprove      = agent.Option{ID: "approve", Label: "Approve", Kind: agent.OptionAllow}
	optionApproveEdits = agent.Option{ID: "approve_edits", Label: "Approve and accept edits", Kind: agent.OptionAllowAlways}
	optionKeepPlanning = agent.Option{ID: "keep_planning", Label: "Keep planning", Kind: agent.OptionDeny}
)

// permit applies the mode to a tool call, and says why if it may not run.
func (t *turn) permit(call tool, useID string) (refusal string) {
	var trusted bool
	t.locked(func(c *conn) { trusted = c.trusted[call.name] })
	switch mode := t.mode(); {
	case call.effect == reads, trusted, mode == agent.ModeBypass, mode == agent.ModeAcceptEdits && call.effect == edits:
		return ""
	case mode == agent.ModeAuto:
		t.note("The automatic review allowed " + call.name + ".")
		return ""
	case mode == agent.ModeDontAsk:
		return "Denied: this needs approval, and the mode is dontAsk."
	}
	answer := t.ask(agent.Request{
		Kind: agent.RequestApproval, Title: "Allow the simulated " + call.name + " call?", Detail: call.detail,
		ToolName: call.name, ToolUseID: useID, Input: json.RawMessage(call.input), Feedback: true,
		Options: []agent.Option{optionAllow, optionAlways, optionDeny, optionCancel},
	})
	switch answer.OptionID {
	case optionAlways.ID:
		t.locked(func(c *conn) { c.trusted[call.name] = true })
		return ""
	case optionAllow.ID:
		return ""
	}
	return strings.TrimSpace("You denied it." + quote(answer.Text))
}

const plan = `## A simulated plan

1. Let ` + "`greet`" + ` take a name.
2. Add a test for an empty name.
3. Run the tests.

Approving it changes no file.`

// proposePlan asks for a plan's approval, which ends plan mode.
func (t *turn) proposePlan() agent.Answer {
	answer := t.ask(agent.Request{
		Kind: agent.RequestPlan, Title: "Go ahead with this simulated plan?", Detail: plan, Feedback: true,
		Options: []agent.Option{optionApprove, optionApproveEdits, optionKeepPlanning},
	})
	if answer.OptionID == optionApproveEdits.ID {
		t.setMode(agent.ModeAcceptEdits)
	} else if approved(answer) && t.mode() == agent.ModePlan {
		t.setMode(agent.ModeAsk)
	}
	return answer
}

func approved(answer agent.Answer) bool {
	return answer.OptionID == optionApprove.ID || answer.OptionID == optionApproveEdits.ID
}
