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
	snapshotted bool
	interrupted bool
	deadline    timer
	// promptID names the prompt that the agent works on: the task's own, or a repair.
	promptID string

	terms *terms
	// verdict, if set, is how it ends. denied is how it does if the agent gives up.
	verdict, denied *verdict
	// planned is set if it was interrupted only because its plan is all that it was asked for.
	planned bool
	// calledTool is set once the model has, which shows that it exists.
	calledTool bool
	repairs    int
	usd        float64
}

func (t *turn) key() string {
	if t.task == nil {
		return ""
	}
	return t.task.Key
}

func (s *Session) beginTurn(task *held[Task]) {
	s.turn = &turn{task: task, sent: task == nil, steers: map[string]*held[receipt]{}}
	s.lastTask, s.unpromptedOutcome = task, ""
	s.state.Turn++
}

// openTask puts an accepted message into the conversation as the start of a task.
func (s *Session) openTask(r *held[receipt]) *held[Task] {
	id := s.state.Next[store.KindMessage]
	s.addPrompt(r.Key, r.Text, id, r.value.Attachments...)
	task := add(s.w, store.Record{Kind: store.KindTask, Num: id, Key: r.Key, Open: true},
		Task{Prompt: StartOf(r.Text), StartedAt: s.now()})
	s.closeReceipt(r)
	s.state.Tasks++
	s.tell(TaskStarted{ID: id, Key: r.Key, Task: task.value, Waited: max(0, time.Since(r.value.Time))})
	return task
}

// StartOf is what a Task has of its prompt. It is a copy, so that a task does not keep a long prompt in memory.
func StartOf(prompt string) string {
	return strings.Clone(strings.ToValidUTF8(prompt[:min(len(prompt), promptExcerpt)], ""))
}

func (s *Session) closeReceipt(r *held[receipt]) {
	r.value.Steering = false
	if t := r.value.Terms; t != nil {
		r.value.Terms = &terms{Deny: t.Deny} // a receipt outlives the conversation, and its texts must not
	}
	s.w.SetText(r.Entry, "")
	r.finish(s.w)
}

func (s *Session) closeTask(task *held[Task], outcome Outcome, reason string) {
	task.value.Outcome, task.value.EndedAt = outcome, s.now()
	if reason != "" {
		task.value.Errors = append(task.value.Errors, reason)
	}
	task.finish(s.w)
	s.tellTaskEnded(task)
}

// send starts a task on an idle agent.
func (s *Session) send(r *held[receipt]) {
	s.closeItems()
	prompt, terms := s.prompter(r), r.value.Terms
	s.beginTurn(s.openTask(r))
	s.turn.promptID, s.turn.terms, s.run.served = r.Key, terms, true
	s.latestTask, s.state.HasContext, s.spent = s.turn.task, true, true
	s.hand(prompt)
}

// hand gives the agent a prompt of the running task, once that is on disk.
func (s *Session) hand(prompt func() agent.Prompt) {
	t, run, key, first := s.turn, s.run, s.turn.key(), s.turn.repairs == 0
	prompt = s.shaped(prompt)
	s.onceSaved = append(s.onceSaved, func() {
		if s.turn != t {
			return
		}
		t.sent = true
		s.call(run, func(ctx context.Context, conn agent.Conn) error {
			if first {
				s.snapshotBefore(ctx, t, key)
			}
			return conn.Send(ctx, prompt())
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

	outcome, reason := outcomeOf(end)
	switch outcome {
	case Completed:
		s.repaid()
		if s.failures = 0; s.modelAnswered {
			s.login, s.loginExpired = nil, false
		}
	case Cancelled:
		if s.closing {
			outcome, reason = Interrupted, "The server was stopped during this task."
		}
	default:
		s.failed(end.Failure, t)
	}
	if outcome == Cancelled && !t.interrupted && t.verdict == nil {
		t.verdict = t.denied
	}
	if v := t.verdict; v != nil {
		outcome, reason, t.task.value.FailureKind = v.Outcome, v.Reason, v.Kind
	}
	s.modelAnswered = false
	if t.task != nil {
		t.task.value.Bookmark = end.Bookmark
		s.snapshotAfter(t, outcome, reason)
	} else {
		s.unpromptedOutcome = outcome
	}
	if s.loginExpired && s.login != nil {
		s.failForLogin()
	}
	if s.closing && s.run != nil {
		s.stop(exitGrace)
	}
}

func outcomeOf(end agent.TurnEnded) (outcome Outcome, reason string) {
	switch {
	case end.Cancelled:
		return Cancelled, ""
	case end.Failure == nil:
		return Completed, ""
	case end.Failure.Kind == agent.FailureLimit:
		return Limited, end.Failure.Message
	}
	return Failed, end.Failure.Message
}

// failed takes the consequences of a turn's failure.
func (s *Session) failed(failure *agent.Failure, t *turn) {
	s.notify(agent.LevelError, failure.Message)
	var stop *LimitStop
	switch failure.Kind {
	case agent.FailureLogin:
		s.login, s.loginExpired = s.loginRequired(failure), true
	case agent.FailureLimit:
		s.stopForLimit(failure, s.config.AutoContinue && t.terms == nil) // a continuation would have no terms
		stop = s.state.Limit
	default:
		if failure.NoSuchModel && !t.calledTool { // agents take a proxy's 404 for that too
			s.dropModel(t.terms)
		}
	}
	if task := t.task; task != nil {
		task.value.FailureKind, task.value.Limit = failure.Kind, stop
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

// Cancel is Interrupt for all the session's work: it empties the queue too.
func (s *Session) Cancel(ctx context.Context) error {
	return s.do(ctx, func() error {
		if s.turn == nil && len(s.queue) == 0 {
			return refuse(ErrConflict, "the session is not running")
		}
		// Each becomes a task, so that whoever follows the session sees it end.
		for len(s.queue) > 0 {
			r, err := s.take(0)
			if err != nil {
				return err
			}
			task := s.openTask(r)
			if s.closeTask(task, Cancelled, ""); s.turn == nil {
				s.latestTask = task
			}
		}
		if s.turn != nil {
			s.interrupt(interruptGrace)
		}
		return nil
	})
}

func (s *Session) interrupt(grace time.Duration) {
	t := s.turn
	again := t.interrupted
	t.interrupted, t.planned = true, false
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
