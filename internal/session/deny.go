package session

import (
	"fmt"
	"slices"

	"github.com/agentapi/agentapi/internal/agent"
)

const denial = "Nobody is here to approve or answer this. Go on without it, or say what you could not do."

// unattended deals with a request that the terms leave nobody to answer.
func (s *Session) unattended(r *openRequest) {
	t := s.turn
	unanswered := verdict{Outcome: Failed, Reason: fmt.Sprintf("The agent could not go on without an answer to %.200q, and the task denies requests.", r.value.Title)}
	switch {
	case t == nil:
		if next := s.nextTerms(); next != nil && next.Deny && r.value.Screen != "" {
			s.failNext(agent.FailureRefused, unanswered.Reason) // a dialog holds the queue
		}
		return
	case t.terms == nil || !t.terms.Deny || !s.up():
		return
	case r.value.Kind == agent.RequestPlan && s.launchSettings().With(t.terms.Settings).Mode == agent.ModePlan && !t.interrupted:
		// The plan is what was asked for. Refused, the agent would only make another.
		s.closeRequest(r, Expired, true)
		s.endReplyWith(r.value.Detail)
		s.interrupt(interruptGrace)
		t.planned = true
		return
	}
	option, ok := r.value.FirstOption(agent.OptionDeny, agent.OptionCancel)
	if !ok {
		s.halt(unanswered)
		return
	}
	answer := agent.Answer{OptionID: option.ID}
	if r.value.Feedback {
		answer.Text = denial
	}
	t.denied = &unanswered
	s.respond(r, answer, func(error) {
		if s.turn == t && slices.Contains(s.requests, r) {
			s.halt(unanswered)
		}
	})
}
