package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
)

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// After this many failures in a row the agent is started only when a message needs it.
	maxIdleFailures = 5
	// An agent that ran this long before it died is not in a crash loop.
	healthyRun = time.Minute
	// exitGrace is how long an agent may take to leave by itself, and shutdownGrace how long to
	// end its turn first, so that its log does not end in a tool call with no result.
	exitGrace     = 3 * time.Second
	shutdownGrace = 2 * time.Second
)

// supervisor keeps an agent running.
type supervisor struct {
	// run is nil while no agent is starting, running or stopping.
	run *run
	// downAs is the lifecycle to report while the agent is not up.
	downAs      Lifecycle
	failures    int
	lastFailure string
	// heldElsewhere is set while starts fail because another process has the conversation open.
	heldElsewhere bool
	restartTimer  timer
	// onStarted are told how the next start goes. restarting is set if one of them asked for it.
	onStarted   []func(error)
	restarting  bool
	updateFirst bool
}

// run is one life of the agent's process.
type run struct {
	ctx    context.Context
	cancel context.CancelFunc
	// conn is nil until Start has returned.
	conn  agent.Conn
	began time.Time
	// lastCall is closed when the latest call in line has returned.
	lastCall chan struct{}
	calls    int
	// unready is set while the agent runs but cannot take a prompt.
	unready bool
	// stale is set if the preferences have changed since the launch.
	stale bool
	loan  loan
	// served is set once it has been given a task.
	served        bool
	firstToolCall time.Time
	stopping      bool
	// muted drops the events of an agent whose conversation is gone.
	muted bool
	exit  *agent.Exited
}

func (s *Session) up() bool { return s.run != nil && s.run.conn != nil && !s.run.stopping }

func (s *Session) launchSettings() agent.Settings {
	return agent.Settings{Mode: s.config.Mode}.With(s.state.Chosen)
}

func (s *Session) start() {
	s.restartTimer.stop()
	r := &run{}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	s.run = r
	launch := agent.Launch{
		Dir:      s.config.Dir,
		Env:      s.config.Env,
		Settings: s.launchSettings(),
		Options:  s.state.Options,
		Emit:     func(e agent.Event) { s.post(func() { s.receive(r, e) }) },
		Spawned: func(child proc.Identity) {
			s.post(func() { s.state.Children, s.stateDirty = append(s.state.Children, child), true })
		},
	}
	s.lend(r, &launch)
	if f := s.state.Fork; f != nil {
		launch.Resume, launch.Fork = f.From, &f.Fork
	} else if s.state.Resumable {
		launch.Resume = s.state.AgentSessionID
	} else if s.state.HasContext {
		s.notify(agent.LevelWarning, "The agent cannot resume this conversation, so it starts again without the earlier context.")
		s.state.HasContext, s.state.AgentSessionID = false, ""
	}
	leftovers, update := slices.Clone(s.state.Children), s.updateFirst
	s.updateFirst, s.settings = false, agent.Settings{}
	s.workers.Go(func() {
		for _, child := range leftovers {
			proc.Reap(child)
		}
		if update {
			if err := s.config.Update(r.ctx); err != nil {
				launch.Emit(agent.Notice{Level: agent.LevelWarning, Message: fmt.Sprintf("The agent was not updated: %v", err)})
			}
		}
		conn, err := s.config.Driver.Start(r.ctx, launch)
		s.post(func() {
			s.state.Children = s.state.Children[len(leftovers):]
			s.started(r, conn, err)
		})
	})
}

func (s *Session) started(r *run, conn agent.Conn, err error) {
	r.conn, r.began = conn, time.Now()
	switch {
	case r.stopping && err == nil:
		s.closeAgent(r, exitGrace)
	case r.stopping:
		s.stopped(r)
	case err != nil:
		s.release(r)
		s.turn = nil // it can only be unprompted
		s.startFailed(r, err)
	default:
		if s.login != nil {
			s.failures = 0
		}
		s.login, s.loginExpired, s.lastFailure, s.heldElsewhere = nil, false, "", false
		if s.downAs != Restarting {
			s.downAs = Starting
		}
		s.restarted(nil)
		if r.exit != nil {
			s.stop(0)
		}
	}
}

func (s *Session) restarted(err error) {
	waiting := s.onStarted
	s.onStarted, s.restarting = nil, false
	for _, done := range waiting {
		done(err)
	}
}

func (s *Session) startFailed(r *run, err error) {
	if s.heldElsewhere = errors.Is(err, agent.ErrSessionBusy); s.heldElsewhere {
		err = fmt.Errorf(`%w. Close it there, or go on in a copy: POST {"fork": true} to /s/%s/sessions/%s/resume`, err, s.id, s.state.AgentSessionID)
	}
	if errors.Is(err, agent.ErrSessionGone) && (s.state.Resumable || s.state.Fork != nil) {
		s.state.Resumable, s.state.Fork, s.state.HasContext = false, nil, true
		s.start()
		return
	}
	s.spent = true
	s.tell(AgentNotStarted{})
	defer s.restarted(err)
	if message := err.Error(); message != s.lastFailure {
		s.lastFailure = message
		s.notify(agent.LevelError, "The agent did not start: "+message)
	}
	if failure, ok := errors.AsType[*agent.Failure](err); ok && failure.Kind == agent.FailureLogin {
		s.awaitLogin(failure)
		return
	}
	// What one task's settings have caused is no fault of the next task, or of the session's own.
	busy, lent := s.heldElsewhere, r.loan.Settings != agent.Settings{}
	if (!busy || s.failures >= maxIdleFailures) && (!lent || r.loan == s.nextLoan()) {
		s.failNext(agent.FailureCrash, "The agent did not start: "+err.Error())
	}
	s.login, s.downAs = nil, StartFailed
	if lent && !busy {
		s.failures = 0
	} else if s.failures == maxIdleFailures-1 && !busy {
		s.dropChoices()
	}
	s.backOff()
}

func (s *Session) backOff() {
	if s.failures++; s.failures <= maxIdleFailures && s.gate == nil || len(s.queue) > 0 {
		s.restartTimer.set(s, min(firstBackoff<<min(s.failures-1, 10), maxBackoff), s.startAgain)
	} else if s.downAs == Restarting {
		s.downAs = Exited
	}
}

// wake starts an agent that was given up on.
func (s *Session) wake() {
	if s.run == nil && s.restartTimer.pending == nil {
		s.downAs = Restarting
		s.start()
	}
}

// restart replaces the agent now, and tells done how the new one started.
func (s *Session) restart(done func(error)) {
	s.downAs, s.failures, s.restarting, s.onStarted = Restarting, 0, true, append(s.onStarted, done)
	if s.run == nil {
		s.start()
	} else {
		s.stop(exitGrace)
	}
}

// stop ends the run. Its turn stays open until stopped, when nothing of it is left running.
func (s *Session) stop(grace time.Duration) {
	r := s.run
	if r.stopping {
		return
	}
	r.stopping, s.downAs = true, Restarting
	if r.conn == nil {
		r.cancel()
	} else {
		s.closeAgent(r, grace)
	}
}

func (s *Session) closeAgent(r *run, grace time.Duration) {
	calls := r.lastCall
	s.workers.Go(func() {
		r.conn.Close(grace)
		r.cancel()
		if calls != nil {
			<-calls
		}
		s.post(func() { s.stopped(r) })
	})
}

func (s *Session) release(r *run) {
	r.cancel()
	r.muted = true
	if usual := s.state.Usual; s.lent() && usual != nil {
		s.settings = usual.Settings // rights are judged by these while the agent is down
	}
	s.run, s.state.Children, s.stateDirty = nil, nil, true
	s.closeRequests(false)
	s.closeItems()
}

func (s *Session) stopped(r *run) {
	s.release(r)
	s.tellExit(r)
	crashed := r.exit != nil
	switch t := s.turn; {
	case t != nil && t.interrupted:
		s.turnEnded(agent.TurnEnded{Cancelled: true})
	case t != nil && crashed:
		s.endTurn(agent.TurnEnded{Failure: &agent.Failure{Kind: agent.FailureCrash, Message: "The agent exited: " + r.exit.Reason}})
	case t != nil:
		s.endTurn(agent.TurnEnded{Failure: &agent.Failure{Kind: agent.FailureCrash, Message: "The agent was restarted."}})
	case crashed && !s.closing:
		if s.notify(agent.LevelError, "The agent exited: "+r.exit.Reason); r.unready || s.failures >= maxIdleFailures {
			s.failNext(agent.FailureCrash, "The agent exited: "+r.exit.Reason)
		}
	}
	switch {
	case s.closing:
	case len(s.onStarted) > 0:
		s.downAs = Restarting
		s.start()
	case crashed:
		if time.Since(r.began) > healthyRun {
			s.failures = 0
		}
		s.backOff()
	case s.gate != nil:
		s.downAs, s.choices = Parked, agent.Choices{}
	default:
		s.start()
	}
}

func (s *Session) shutDown() {
	if s.closing {
		return
	}
	s.closing = true
	s.restartTimer.stop()
	s.limitTimer.stop()
	switch {
	case s.run == nil:
	case s.up() && s.turn != nil:
		s.interrupt(shutdownGrace)
	default:
		s.stop(exitGrace)
	}
}

// call runs f on the agent after the calls before it, and gives its result to the owner.
func (s *Session) call(r *run, f func(context.Context, agent.Conn) error, then func(error)) {
	before, mine := r.lastCall, make(chan struct{})
	r.lastCall = mine
	r.calls++
	s.workers.Go(func() {
		defer close(mine)
		if before != nil {
			<-before
		}
		err := r.ctx.Err()
		if err == nil {
			err = f(r.ctx, r.conn)
		}
		s.post(func() {
			r.calls--
			then(err)
		})
	})
}

// needAgent refuses a command while no agent can take it.
func (s *Session) needAgent() error {
	switch {
	case s.up():
		return nil
	case s.login != nil:
		return refuse(ErrConflict, "the agent waits for a login: run `%s`", s.login.Command)
	case s.lastFailure != "":
		return refuse(ErrConflict, "the agent did not start: %s", s.lastFailure)
	}
	return refuse(ErrConflict, "the agent is not running now (%s); try again shortly", s.downAs)
}

func (s *Session) cannot(what string) error {
	return refuse(ErrInvalid, "%s cannot %s over the %s transport", s.config.AgentName, what, s.config.Transport)
}
