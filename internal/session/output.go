package session

import (
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/schema"
)

const maxRepairs = 2

// shaped asks for the answer in the shape of the turn's schema, if it has one.
func (s *Session) shaped(prompt func() agent.Prompt) func() agent.Prompt {
	t, native := s.turn.terms, s.capabilities.Schema
	if t == nil || t.Schema == nil {
		return prompt
	}
	return func() agent.Prompt {
		p := prompt()
		if native {
			p.Schema = t.Schema
		} else {
			p.Text = agent.AskingForJSON(p.Text, t.Schema)
		}
		return p
	}
}

// lastText is the last thing that the agent has said since it was last spoken to.
func (s *Session) lastText() string {
	if n := len(s.replies); n > 0 && s.isLast(s.replies[n-1]) {
		parts := s.replies[n-1].parts
		return parts[len(parts)-1].Text
	}
	return ""
}

// endReplyWith makes an answer that came apart from the agent's text the end of its reply.
func (s *Session) endReplyWith(answer string) {
	if !strings.Contains(s.lastText(), strings.TrimSpace(answer)) {
		s.putItem(agent.Item{ID: uuid.NewString(), Kind: agent.ItemText, Text: answer, Done: true})
	}
}

// turnEnded ends the task, unless its answer needs a repair.
func (s *Session) turnEnded(end agent.TurnEnded) {
	t := s.turn
	if t.planned {
		t.deadline.stop()
		t.planned, t.interrupted, end.Cancelled = false, false, false
	}
	if t.terms == nil || t.terms.Schema == nil || t.verdict != nil || end.Cancelled || end.Failure != nil {
		s.endTurn(end)
		return
	}
	answer := end.Output
	if s.endReplyWith(answer); answer == "" {
		answer = s.lastText()
	}
	shape, err := schema.Compile(t.terms.Schema)
	if err == nil {
		t.task.value.Output, err = shape.Output(answer)
	}
	switch {
	case err == nil:
	case t.interrupted:
		end.Cancelled = true
	case t.repairs < maxRepairs && s.up():
		s.repair(err)
		return
	default:
		t.verdict = &verdict{Outcome: InvalidOutput, Reason: fmt.Sprintf("The agent's answer cannot be used, since %v", err)}
	}
	s.endTurn(end)
}

// repair has the agent answer again, as part of the same task.
func (s *Session) repair(fault error) {
	t := s.turn
	s.closeRequests(true)
	s.closeItems()
	t.repairs++
	t.promptID, t.sent = uuid.NewString(), false
	prompt := agent.Prompt{ID: t.promptID, Literal: true, Text: fmt.Sprintf("Your answer cannot be used, since %v\n\nGive the corrected answer. Do no more work.", fault)}
	t.task.value.Steered = append(t.task.value.Steered, s.addPrompt(prompt.ID, prompt.Text, t.task.Num))
	t.task.save(s.w)
	s.hand(func() agent.Prompt { return prompt })
}
