package session

import (
	"context"
	"reflect"

	"github.com/agentapi/agentapi/internal/agent"
)

// Preferences are all that the user has chosen for the agent. An empty field is its own default.
type Preferences struct {
	agent.Settings
	agent.Options
}

func (s *Session) preferences() Preferences { return Preferences{s.state.Chosen, s.state.Options} }

// Prefer changes the preferences whether or not an agent runs, and does not check a model or an
// effort against those on offer. It returns true if a running agent took the change. Otherwise the
// change holds from the next task. change must replace a list, not alter it.
func (s *Session) Prefer(ctx context.Context, change func(*Preferences)) (live bool, err error) {
	return ask(ctx, s, func(reply func(bool, error)) {
		before := s.preferences()
		after := before
		change(&after)
		if after.Mode != before.Mode && after.Mode != "" && s.config.CheckMode != nil {
			if err := s.config.CheckMode(after.Mode); err != nil {
				reply(false, refuse(ErrInvalid, "%v", err))
				return
			}
		}
		if after.Model != before.Model {
			if !s.capabilities.Settings {
				reply(false, s.cannot("be given a model"))
				return
			}
			after.DefaultModel = after.Model == ""
		}
		later := func() {
			if s.run != nil && !s.canRestart() && !s.working() {
				reply(false, refuse(ErrConflict, "the agent must restart to take this setting, and would forget the conversation"))
				return
			}
			s.state.Chosen, s.state.Options, s.stateDirty = after.Settings, after.Options, true
			if s.run != nil && !reflect.DeepEqual(before, after) {
				s.run.stale = true
			}
			reply(false, nil)
		}
		options := before.Options
		options.DefaultModel = after.DefaultModel
		resets := before.With(after.Settings) != after.Settings
		if !s.up() || resets || after.Settings == (agent.Settings{}) || !reflect.DeepEqual(options, after.Options) ||
			s.choices.Check(s.settings, after.Settings) != nil {
			later()
			return
		}
		s.call(s.run, func(ctx context.Context, conn agent.Conn) error { return conn.Configure(ctx, after.Settings) }, func(err error) {
			if err != nil {
				later()
				return
			}
			s.choose(after.Settings)
			reply(true, nil)
		})
	})
}

// refresh replaces an agent that was launched with older preferences, before it gets a task.
func (s *Session) refresh() {
	if s.run.stale = false; s.canRestart() {
		s.restart(func(error) {})
	} else {
		s.notify(agent.LevelWarning, "The agent keeps its earlier settings, because a restart would lose the conversation.")
	}
}
