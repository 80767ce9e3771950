package session

import (
	"context"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// Clear removes the conversation and the queue, and returns how many messages that was. With
// newAgent it also replaces the agent with one that remembers nothing; settings are kept.
func (s *Session) Clear(ctx context.Context, newAgent bool) (int64, error) {
	var count int64
	err := s.change(ctx, func() error {
		switch {
		case s.restarting:
			return refuse(ErrConflict, "the agent is restarting; try again shortly")
		case !newAgent && (s.working() || len(s.requests) > 0):
			return refuse(ErrConflict, "the agent is working: interrupt it first, or clear with a new session")
		}
		count = s.state.Next[store.KindMessage]
		return s.clear(newAgent)
	})
	if err != nil {
		return 0, err
	}
	return count, nil
}

func (s *Session) clear(newAgent bool) error {
	working := s.working()
	if err := s.wipe(); err != nil || !newAgent {
		return err
	}
	s.forgetAgent()
	s.updateFirst = s.config.Update != nil
	if s.run != nil && working {
		// Given time, an agent would go on with work that nobody can see any more.
		s.stop(0)
	}
	if s.gate == nil {
		s.restart(func(error) {})
	} else if s.run != nil {
		s.stop(exitGrace)
	}
	s.promptInitially()
	return nil
}

// wipe removes the conversation and the queue.
func (s *Session) wipe() error {
	for len(s.queue) > 0 {
		if err := s.remove(len(s.queue) - 1); err != nil {
			return err
		}
	}
	if s.turn != nil {
		s.turn.deadline.stop()
	}
	// No reader sees these ends, but the observers do.
	for len(s.requests) > 0 {
		s.closeRequest(s.requests[0], Expired, false)
	}
	for _, task := range []*held[Task]{s.latestTask, s.lastTask} { // either may wait for its snapshot
		if task != nil && task.Open {
			s.cutShort(task, Cancelled, "The conversation was cleared.")
		}
	}
	s.w.Clear()
	s.turn, s.lastTask, s.latestTask, s.requests, s.order = nil, nil, noTask, nil, nil
	s.transcript = transcript{conversation: s.conversation + 1}
	s.state.Next[store.KindMessage], s.state.Tasks = 0, 0
	s.status = Status{} // so that the new epoch has one
	s.setLimit(nil)
	return nil
}

// noTask is the latest task of a conversation that has none. It is never changed.
var noTask = &held[Task]{Entry: &store.Entry{}}

// forgetAgent cuts the ties to the agent's own conversation. The caller replaces the agent.
func (s *Session) forgetAgent() {
	s.state.Prompted, s.state.HasContext, s.state.Resumable, s.state.Borrowed, s.restored = false, false, false, false, false
	s.state.AgentSessionID, s.state.Title, s.state.Fork = "", "", nil
	s.heldElsewhere = false
	s.usage = agent.Usage{RateLimits: s.usage.RateLimits}
	if s.run != nil {
		s.run.muted = true
	}
}

// SetInitialPrompt gives Config.InitialPrompt late, as when it comes from a slow pipe.
func (s *Session) SetInitialPrompt(text string) {
	s.post(func() {
		if s.closing {
			return
		}
		if s.run == nil && s.failures == 0 {
			s.start()
		}
		if text != "" {
			s.config.InitialPrompt = text
			s.promptInitially()
		}
	})
}

func (s *Session) promptInitially() {
	text := s.config.InitialPrompt
	if text != "" && (!s.restored || s.config.RepromptIfChanged && digestOf(text) != s.state.InitialPrompt) {
		s.state.InitialPrompt = digestOf(text)
		s.submitOwn(text)
	}
}
