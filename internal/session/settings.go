package session

import (
	"context"
	"errors"

	"github.com/agentapi/agentapi/internal/agent"
)

// Configuration is the settings in force, and the values that they can take.
type Configuration struct {
	Settings agent.Settings
	Choices  agent.Choices
}

func (s *Session) settingsChanged(e agent.SettingsChanged) {
	// The agent changes its own mode, as after a plan's approval, and a restart must keep that.
	if s.run.conn != nil && e.Settings.Mode != s.settings.Mode && e.Settings.Mode != "" && s.run.loan.Mode == "" {
		s.state.Chosen.Mode = e.Settings.Mode
	}
	s.settings = e.Settings
	if e.Choices != nil {
		s.choices = *e.Choices
	}
}

// Configure changes the non-empty settings, for this run of the agent and all later ones.
func (s *Session) Configure(ctx context.Context, change agent.Settings) (Configuration, error) {
	return ask(ctx, s, func(reply func(Configuration, error)) {
		s.withAgent(func() {
			if noteSettings(ctx, change); change.Mode != "" {
				if err := s.mayChoose(ctx, change.Mode); err != nil {
					reply(Configuration{}, err)
					return
				}
			}
			s.configure(change, func(err error) { reply(Configuration{s.settings, s.choices}, err) })
		})
	})
}

func (s *Session) configure(change agent.Settings, done func(error)) {
	if !s.capabilities.Settings {
		done(s.cannot("change its settings"))
		return
	}
	if err := s.needAgent(); err != nil || change == (agent.Settings{}) {
		done(err)
		return
	}
	if err := s.choices.Check(s.settings, change); err != nil {
		done(refuse(ErrInvalid, "%v", err))
		return
	}
	run := s.run
	s.call(run, func(ctx context.Context, conn agent.Conn) error { return conn.Configure(ctx, change) }, func(err error) {
		switch {
		case err == nil:
			s.choose(change)
			done(nil)
		case s.run != run || !s.up():
			done(refuse(ErrConflict, "the agent stopped before it took the settings; try again shortly"))
		case errors.Is(err, agent.ErrNeedsRestart):
			s.restartWith(change, done)
		default:
			done(refuse(ErrInvalid, "the agent refused the settings: %v", err))
		}
	})
}

func (s *Session) choose(change agent.Settings) {
	chosen := s.state.Chosen.With(change)
	if s.choices.Check(s.settings, agent.Settings{Model: chosen.Model, Effort: chosen.Effort}) != nil {
		chosen.Effort = "" // it was chosen for another model
	}
	s.state.Chosen, s.stateDirty = chosen, true
}

func (s *Session) restartWith(change agent.Settings, done func(error)) {
	switch {
	case s.working():
		done(refuse(ErrConflict, "the agent must restart to take this setting; try again when its turn is over"))
		return
	case !s.canRestart():
		done(refuse(ErrConflict, "the agent must restart to take this setting, and would forget the conversation"))
		return
	}
	before := s.state.Chosen
	s.choose(change)
	s.restart(func(err error) {
		if err != nil {
			s.state.Chosen = before
			err = refuse(ErrConflict, "the agent did not start with these settings: %v", err)
		}
		done(err)
	})
}

// Compact shrinks the context of an idle agent. Messages wait in the queue meanwhile.
func (s *Session) Compact(ctx context.Context) error {
	return s.await(ctx, func(reply func(error)) { s.withAgent(func() { s.compact(reply) }) })
}

func (s *Session) compact(reply func(error)) {
	switch err := s.needAgent(); {
	case !s.capabilities.Compact:
		reply(s.cannot("compact its context"))
	case err != nil:
		reply(err)
	case s.working():
		reply(refuse(ErrConflict, "the agent is working; try again when its turn is over"))
	default:
		if err := s.takePlace(); err != nil {
			reply(err)
			return
		}
		s.closeItems()
		s.compacting, s.lastTask = true, nil
		s.call(s.run, func(ctx context.Context, conn agent.Conn) error { return conn.Compact(ctx) }, func(err error) {
			s.compacting = false
			if err != nil {
				err = refuse(ErrConflict, "the agent did not compact its context: %v", err)
			}
			reply(err)
		})
	}
}

// dropChoices gives an agent that keeps failing to start a try without the stored settings, which
// nobody could change otherwise. A mode stays unless dropping it can only narrow the policy.
func (s *Session) dropChoices() {
	kept := agent.Settings{}
	if s.state.Chosen.Mode != agent.ModeBypass {
		kept.Mode = s.state.Chosen.Mode
	}
	if usual := s.state.Usual; usual != nil {
		usual.Model, usual.Effort = "", ""
	}
	if kept != s.state.Chosen {
		s.forgetUsual(kept)
		s.state.Chosen = kept
		s.notify(agent.LevelWarning, "The agent keeps failing to start, so it is tried without the settings chosen earlier.")
	}
}
