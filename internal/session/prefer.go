package session

import (
	"context"
	"os"
	"path/filepath"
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
		before, after := s.preferences(), s.preferencesWith(change)
		if err := s.checkPreferences(ctx, before, after); err != nil {
			reply(false, err)
			return
		}
		// Only a running agent's settings can change live, and only to values that it offers.
		resets := before.With(after.Settings) != after.Settings
		if after.DefaultModel = before.DefaultModel; !s.up() || resets || after.Settings == (agent.Settings{}) ||
			!reflect.DeepEqual(before.Options, after.Options) || s.choices.Check(s.settings, after.Settings) != nil {
			reply(false, s.preferLater(change))
			return
		}
		s.call(s.run, func(ctx context.Context, conn agent.Conn) error { return conn.Configure(ctx, after.Settings) }, func(err error) {
			if err != nil {
				reply(false, s.preferLater(change))
				return
			}
			s.choose(s.preferencesWith(change).Settings)
			reply(true, nil)
		})
	})
}

// AllowDirs replaces the directories that the agent may write besides its own, from the next task on.
func (s *Session) AllowDirs(ctx context.Context, dirs []string) error {
	for _, dir := range dirs {
		if info, err := os.Stat(dir); !filepath.IsAbs(dir) || err != nil || !info.IsDir() {
			return refuse(ErrInvalid, "%.300q is not the absolute path of a directory", dir)
		}
	}
	_, err := s.Prefer(ctx, func(p *Preferences) { p.ExtraDirs = dirs })
	return err
}

func (s *Session) preferencesWith(change func(*Preferences)) Preferences {
	p := s.preferences()
	if change(&p); p.Model != s.state.Chosen.Model {
		p.DefaultModel = p.Model == ""
	}
	// An empty list in place of none would count as a change, and restart the agent.
	for _, list := range []*[]string{&p.DeniedTools, &p.ExtraDirs} {
		if len(*list) == 0 {
			*list = nil
		}
	}
	return p
}

func (s *Session) checkPreferences(ctx context.Context, before, after Preferences) error {
	if noteSettings(ctx, after.Settings); after.Mode != before.Mode {
		if err := s.mayChoose(ctx, after.Mode); err != nil {
			return err
		}
	}
	if after.Model != before.Model && !s.capabilities.Settings {
		return s.cannot("be given a model")
	}
	if after.Mode != before.Mode && after.Mode != "" && s.config.CheckMode != nil {
		if err := s.config.CheckMode(after.Mode); err != nil {
			return refuse(ErrInvalid, "%v", err)
		}
	}
	return nil
}

func (s *Session) preferLater(change func(*Preferences)) error {
	after := s.preferencesWith(change)
	if s.run != nil && !reflect.DeepEqual(s.preferences(), after) {
		if !s.canRestart() {
			return refuse(ErrConflict, "the agent must restart to take this setting, and would forget the conversation")
		}
		s.run.stale = true
	}
	s.forgetUsual(after.Settings)
	s.state.Chosen, s.state.Options, s.stateDirty = after.Settings, after.Options, true
	return nil
}
