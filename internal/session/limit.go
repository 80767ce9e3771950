package session

import (
	"context"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// resetMargin covers a provider whose clock is not ours.
const resetMargin = time.Minute

const continuation = "The usage limit has reset. Continue the task where you left off."

func (s *Session) stopForLimit(failure *agent.Failure, continues bool) {
	stop := LimitStop{Message: failure.Message, StoppedAt: now(), ResetsAt: plausible(failure.ResetsAt)}
	if stop.ResetsAt.IsZero() {
		for _, limit := range s.usage.RateLimits {
			reached := limit.Status == "rejected" || limit.UsedPercent != nil && *limit.UsedPercent >= 100
			if reached && limit.ResetsAt.After(stop.ResetsAt) {
				stop.ResetsAt = limit.ResetsAt
			}
		}
	}
	if continues {
		stop.ContinueAt = stop.afterReset()
	}
	s.setLimit(&stop)
}

// afterReset is when the limit is surely over, or zero if nobody knows.
func (l LimitStop) afterReset() time.Time {
	switch {
	case l.ResetsAt.IsZero():
		return time.Time{}
	case l.ResetsAt.Before(l.StoppedAt):
		return l.StoppedAt.Add(resetMargin)
	}
	return l.ResetsAt.Add(resetMargin)
}

// blindHold is how long a stop with no reset time holds the account's other sessions. Then one of
// them finds out whether the limit is over.
const blindHold = time.Hour

func (l *LimitStop) holdsOthers() bool {
	return l != nil && (!l.ResetsAt.IsZero() || time.Since(l.StoppedAt) < blindHold)
}

// setLimit holds the queue until the stop is over, or with nil lets it go. A stop is never
// changed in place, because tasks and statuses share it.
func (s *Session) setLimit(stop *LimitStop) {
	s.state.Limit = stop
	s.limitTimer.stop()
	switch {
	case stop == nil || s.closing:
	case !stop.ContinueAt.IsZero():
		s.limitTimer.set(s, time.Until(stop.ContinueAt), s.continueTask)
	case stop.ResetsAt.After(stop.StoppedAt):
		s.limitTimer.set(s, time.Until(stop.ResetsAt), func() { s.setLimit(nil) })
	case !stop.ResetsAt.IsZero():
		// A reset in the past would let the queue fail one message after another.
		s.limitTimer.set(s, time.Until(stop.afterReset()), func() { s.setLimit(nil) })
	case s.gate != nil:
		s.limitTimer.set(s, time.Until(stop.StoppedAt.Add(blindHold)), func() {}) // the gate is told after any input
	}
}

func (s *Session) continueTask() {
	s.setLimit(nil)
	s.submitOwn(continuation)
}

func (s *Session) changeLimit(ctx context.Context, change func(LimitStop) error) error {
	return s.change(ctx, func() error {
		if s.state.Limit == nil {
			return refuse(ErrConflict, "no usage limit has stopped the agent")
		}
		return change(*s.state.Limit)
	})
}

// ContinueNow asks the agent to go on with the task that a usage limit stopped.
func (s *Session) ContinueNow(ctx context.Context) error {
	return s.changeLimit(ctx, func(LimitStop) error {
		s.continueTask()
		return nil
	})
}

// ContinueAtReset schedules that for just after the limit resets, or cancels the schedule.
func (s *Session) ContinueAtReset(ctx context.Context, scheduled bool) error {
	return s.changeLimit(ctx, func(stop LimitStop) error {
		stop.ContinueAt = time.Time{}
		if scheduled {
			if stop.ContinueAt = stop.afterReset(); stop.ContinueAt.IsZero() {
				return refuse(ErrConflict, "the agent did not say when its limit resets")
			}
		}
		s.setLimit(&stop)
		return nil
	})
}

// ForgetLimit lets the queue go on as if the limit had reset.
func (s *Session) ForgetLimit(ctx context.Context) error {
	return s.changeLimit(ctx, func(LimitStop) error {
		s.setLimit(nil)
		return nil
	})
}
