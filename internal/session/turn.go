package session

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// interruptGrace is how long an agent may take to end an interrupted turn before it is ended.
const interruptGrace = 10 * time.Second

const promptExcerpt = 1 << 10

// turn is a stretch of the agent's work.
type turn struct {
	// task is nil for work that no prompt asked for.
	task *held[Task]
	// steers are the messages on their way into the turn, by task key.
	steers map[string]*held[receipt]
	// sent is set once the prompt is in line for the agent.
	sent        bool
	interrupted bool
	deadline    timer
}

func (t *turn) key() string {
	if t.task == nil {
		return ""
	}
	return t.task.Key
}

func (s *Session) beginTurn(task *held[Task]) {
	s.turn = &turn{task: task, sent: task == nil, steers: map[string]*held[receipt]{}}
	s.lastTask = task
	s.state.Turn++
}

// openTask puts an accepted message into the conversation as the start of a task.
func (s *Session) openTask(r *held[receipt]) *held[Task] {
	id := s.state.Next[store.KindMessage]
	s.addPrompt(r.Key, r.Text, id)
	task := add(s.w, store.Record{Kind: store.KindTask, Num: id, Key: r.Key, Open: true},
		Task{Prompt: startOf(r.Text), StartedAt: now()})
	s.closeReceipt(r)
	return task
}

// startOf is a copy, so that a task does not keep a long prompt in memory.
func startOf(prompt string) string {
	return strings.Clone(strings.ToValidUTF8(prompt[:min(len(prompt), promptExcerpt)], ""))
}

func (s *Session) closeReceipt(r *held[receipt]) {
	r.value.Steering = false
	s.w.SetText(r.Entry, "")
	r.finish(s.w)
}

func (s *Session) closeTask(task *held[Task], outcome Outcome, reason string) {
	task.value.Outcome, task.value.EndedAt = outcome, now()
	if reason != "" {
		task.value.Errors = append(task.value.Errors, reason)
	}
	task.finish(s.w)
}

// send starts a task on an idle agent.
func (s *Session) send(r *held[receipt]) {
	s.closeItems()
	key, text, images := r.Key, r.Text, s.capabilities.Images
	s.beginTurn(s.openTask(r))
	s.state.HasContext = true
	t, run := s.turn, s.run
	s.onceSaved = append(s.onceSaved, func() {
		if s.turn != t {
			return
		}
		t.sent = true
		s.call(run, func(ctx context.Context, conn agent.Conn) error {
			return conn.Send(ctx, s.prompt(key, text, images))
		}, func(err error) {
			if err != nil && s.turn == t {
				s.sendFailed(err)
			}
		})
	})
}

func (s *Session) sendFailed(err error) {
	if s.run.stopping {
		return
	}
	if failure, ok := errors.AsType[*agent.Failure](err); ok {
		s.endTurn(agent.TurnEnded{Failure: failure})
		return
	}
	// A broken pipe is usually an exit about to be reported, which tells more.
	s.turn.deadline.set(s, time.Second, func() {
		if !s.run.stopping {
			s.endTurn(agent.TurnEnded{Cancelled: s.turn.interrupted,
				Failure: &agent.Failure{Kind: agent.FailureProtocol, Message: "The agent did not take the message: " + err.Error()}})
		}
	})
}

func (s *Session) endTurn(end agent.TurnEnded) {
	t := s.turn
	t.deadline.stop()
	s.closeRequests(true)
	s.closeItems()
	s.turn = nil

	outcome, reason := Completed, ""
	switch failure := end.Failure; {
	case end.Cancelled && s.closing:
		outcome, reason = Interrupted, "The server was stopped during this task."
	case end.Cancelled:
		outcome = Cancelled
	case failure != nil:
		outcome, reason = Failed, failure.Message
		s.notify(agent.LevelError, failure.Message)
		if failure.Kind == agent.FailureLogin {
			s.login = s.loginRequired(failure)
		}
		if failure.Kind == agent.FailureLimit {
			outcome = Limited
			s.stopForLimit(failure)
		}
		if t.task != nil {
			t.task.value.FailureKind = failure.Kind
		}
	default:
		s.failures = 0
		if s.modelAnswered {
			s.login = nil
		}
	}
	s.modelAnswered = false
	if t.task != nil {
		if outcome == Limited {
			t.task.value.Limit = s.state.Limit
		}
		s.closeTask(t.task, outcome, reason)
	}
	if s.closing && s.run != nil {
		s.stop(exitGrace)
	}
}

// Interrupt asks the agent to stop its turn. The queue goes on afterwards.
func (s *Session) Interrupt(ctx context.Context) error {
	return s.do(ctx, func() error {
		if !s.capabilities.Interrupt {
			return s.cannot("be interrupted")
		}
		switch {
		case s.turn != nil:
			s.interrupt(interruptGrace)
		case s.compacting && s.up():
			s.stop(0) // a compaction has no gentler end
		default:
			return refuse(ErrConflict, "no turn is running")
		}
		return nil
	})
}

func (s *Session) interrupt(grace time.Duration) {
	t := s.turn
	again := t.interrupted
	t.interrupted = true
	if !t.sent {
		s.endTurn(agent.TurnEnded{Cancelled: true})
		return
	}
	if !s.up() {
		return
	}
	if !again || s.closing {
		t.deadline.set(s, grace, func() { s.stop(0) })
	}
	s.call(s.run, func(ctx context.Context, conn agent.Conn) error { return conn.Interrupt(ctx) }, func(err error) {
		if err != nil && !errors.Is(err, agent.ErrNoTurn) && s.turn == t {
			s.stop(0)
		}
	})
}

// canSteer says whether there is a task that a message can still join.
func (s *Session) canSteer() bool {
	return s.up() && s.turn != nil && s.turn.task != nil && !s.turn.interrupted
}

// steer offers a message to the running turn. If the turn ends first, done gets agent.ErrNoTurn
// and must queue the message.
func (s *Session) steer(r *held[receipt], done func(error)) {
	t, run := s.turn, s.run
	key, text, images := r.Key, r.Text, s.capabilities.Images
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
			r.value.Removed = true
			s.closeReceipt(r)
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
			return conn.Steer(ctx, s.prompt(key, text, images))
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
	task.value.Steered = append(task.value.Steered, s.addPrompt(key, r.Text, task.Num))
	task.save(s.w)
	r.value.JoinedTask = task.Key
	s.closeReceipt(r)
}
