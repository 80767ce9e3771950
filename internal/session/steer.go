package session

import (
	"context"
	"errors"

	"github.com/agentapi/agentapi/internal/agent"
)

// canSteer says whether there is a task that a message can still join.
func (s *Session) canSteer() bool {
	return s.up() && s.turn != nil && s.turn.task != nil && !s.turn.interrupted
}

// steer offers a message to the running turn. If the turn ends first, done gets agent.ErrNoTurn
// and must queue the message.
func (s *Session) steer(r *held[receipt], done func(error)) {
	t, run := s.turn, s.run
	key, prompt := r.Key, s.prompter(r)
	r.value.Steering = true
	r.save(s.w)
	t.steers[key] = r
	s.steering++
	epoch := s.conversation
	finish := func(err error) {
		s.steering--
		switch {
		case !r.Open:
			err = nil
		case epoch != s.conversation:
			s.discard(r, nil)
			err = refuse(ErrConflict, "the conversation was cleared")
		case errors.Is(err, agent.ErrNoTurn):
			r.value.Steering = false
		default:
			// The agent may have it, so it cannot be sent again.
			task := s.openTask(r)
			task.value.FailureKind = agent.FailureProtocol
			s.closeTask(task, Failed, "The agent did not confirm this message: "+describe(err))
			err = refuse(ErrConflict, "the agent did not confirm the message: %s", describe(err))
		}
		done(err)
	}
	s.onceSaved = append(s.onceSaved, func() {
		if s.turn != t || !s.canSteer() {
			s.workers.Go(func() { s.post(func() { finish(agent.ErrNoTurn) }) })
			return
		}
		s.call(run, func(ctx context.Context, conn agent.Conn) error {
			return conn.Steer(ctx, prompt())
		}, finish)
	})
}

func describe(err error) string {
	if err == nil {
		return "it gave no sign of it"
	}
	return err.Error()
}

func (s *Session) steered(key string) {
	if s.turn == nil || s.turn.steers[key] == nil {
		return
	}
	r, task := s.turn.steers[key], s.turn.task
	delete(s.turn.steers, key)
	task.value.Steered = append(task.value.Steered, s.addPrompt(key, r.Text, task.Num, r.value.Attachments...))
	task.save(s.w)
	r.value.JoinedTask = task.Key
	s.closeReceipt(r)
}
