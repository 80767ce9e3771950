package session

import (
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/proc"
)

// onDemand runs a hosted session's agent only while it is needed. A session with no gate keeps its
// agent running, and is always admitted.
type onDemand struct {
	gate     *gate
	idlePark time.Duration
	stance   stance
	admitted bool
	// spent is set once the place that the gate gave has been used for a task, or a failed start.
	spent bool
	// stays is set once the gate has asked for the agent's room, so that it does not ask for ever.
	stays     bool
	wait      Wait
	idleTimer timer
	// loginExpired holds the queue after a task failed for its login, even while the agent is parked.
	loginExpired bool
}

// crowdedRetry is how soon an agent that could not make room is asked again. What kept it is often
// a short job of its own, just after a turn.
const crowdedRetry = 5 * time.Second

// nudge makes the owner look at its situation again. With a full inbox it is about to anyway.
func (s *Session) nudge() {
	s.nudged.Store(true)
	select {
	case s.inbox <- func() {}:
		s.needOwner()
	default:
	}
}

// schedule tells the gate how the session stands, and starts or parks the agent to match.
func (s *Session) schedule() {
	if s.gate == nil {
		return
	}
	if s.crowdedOut.Swap(false) && !s.admitted {
		s.stays = true
		if s.park(); s.up() && s.canRestart() {
			s.idleTimer.set(s, crowdedRetry, func() { s.stays = false })
		}
	}
	var st stance
	backingOff := s.run == nil && s.restartTimer.pending != nil
	if len(s.queue) > 0 && !s.closing && !s.working() && !backingOff && s.state.Limit == nil && !s.loginExpired {
		st.wantsSince = s.queue[0].since
	}
	// An agent on its way out still counts, so that there are never more than the gate allows.
	st.keeps = s.admitted && (s.working() || s.run != nil && s.run.stopping) || !s.spent && !st.wantsSince.IsZero()
	st.resting = s.atRest() && (!s.admitted || !st.keeps) && !s.stays
	st.stopped = s.state.Limit.holdsOthers() && !s.closing
	if s.nudged.Swap(false) || st != s.stance {
		s.stance = st
		s.admitted, s.wait = s.gate.update(s, st)
		s.spent = s.spent && st.keeps
	}

	resting := s.atRest() && !s.admitted
	switch {
	case s.admitted && s.run == nil && !st.wantsSince.IsZero():
		s.downAs = Starting
		s.start()
	case !resting:
		s.idleTimer.stop()
		s.stays = false
	case s.idleTimer.pending == nil && s.idlePark > 0 && s.canRestart():
		s.idleTimer.set(s, s.idlePark, s.park)
	}
}

// atRest says whether the agent runs and nothing at all is asked of it.
func (s *Session) atRest() bool {
	return s.up() && !s.working() && len(s.requests) == 0 && s.run.calls == 0
}

// takePlace gets a place at once for work that is no task, or refuses it.
func (s *Session) takePlace() error {
	if s.gate == nil || s.admitted {
		return nil
	}
	if s.admitted = s.gate.enter(s); !s.admitted {
		return refuse(ErrConflict, "other sessions take all the capacity, or have hit the usage limit; try again later")
	}
	s.spent = true
	return nil
}

// canRestart says whether a new agent would know all that this one does.
func (s *Session) canRestart() bool {
	return s.state.Resumable || s.state.Fork != nil || !s.state.HasContext
}

func (s *Session) park() {
	if s.atRest() && s.canRestart() && !s.worksInBackground() {
		s.stop(exitGrace)
		s.downAs = Parked
	}
}

// toolSlack allows for a tool that started before we heard of its call.
const toolSlack = 2 * time.Second

// worksInBackground looks for a process that a tool call may have left. Those from before the first
// call, such as MCP servers, are part of the agent.
func (s *Session) worksInBackground() bool {
	r := s.run
	if r.firstToolCall.IsZero() {
		return false
	}
	since := r.firstToolCall.Add(-toolSlack)
	if since.Before(r.began) {
		since = r.began
	}
	return slices.ContainsFunc(s.state.Children, func(child proc.Identity) bool { return proc.StartedSince(child, since) })
}

// startAgain is what follows a pause after a failure. A hosted session goes through the gate.
func (s *Session) startAgain() {
	if s.gate == nil {
		s.start()
	}
}

// withAgent runs a command that needs the agent, and first starts one that is parked.
func (s *Session) withAgent(command func()) {
	switch {
	case s.gate == nil || s.up() || s.closing:
		command()
	case s.run == nil:
		s.downAs = Starting
		s.start()
		fallthrough
	default:
		s.onStarted = append(s.onStarted, func(error) { command() })
	}
}

// trim lets go of what a parked session needs no longer.
func (s *Session) trim() {
	s.w.Trim()
	if len(s.items) == 0 {
		s.items, s.calls = nil, nil
	}
	if len(s.queue) == 0 {
		s.queue = nil
	}
}
