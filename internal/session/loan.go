package session

import (
	"cmp"

	"github.com/agentapi/agentapi/internal/agent"
)

// A loan is how a run differs from the session's own settings, for the sake of one task. The agent
// is restarted to take it and to give it back, since no agent can return to its own defaults.
type loan struct {
	agent.Settings
	schema string
}

// usualSettings were in force before a loan. Their JSON is file format.
type usualSettings struct {
	agent.Settings
	ModeLent bool `json:"mode_lent,omitempty"`
}

// lent says whether there is a run, and it has a task's settings.
func (s *Session) lent() bool { return s.run != nil && s.run.loan.Settings != agent.Settings{} }

// nextLoan is what the head of the queue needs.
func (s *Session) nextLoan() (l loan) {
	t := s.nextTerms()
	if t == nil {
		return l
	}
	if own := s.launchSettings(); own.With(t.Settings) != own {
		l.Settings = t.Settings
	}
	if _, ok := s.config.Driver.(agent.SchemaLauncher); ok {
		l.schema = string(t.Schema)
	}
	return l
}

// suits says whether the agent can take the head of the queue as it is.
func (s *Session) suits() bool {
	need, has := s.nextLoan(), s.run.loan
	inForce := s.settings.With(need.Settings) == s.settings
	if s.lent() {
		return need == has && (inForce || !s.run.served) // an approved plan changes the mode
	}
	return need.schema == has.schema && inForce
}

// noteUsual is for just before a loan. A resumed conversation goes on with its last settings, so
// the session must know what to put back.
func (s *Session) noteUsual() {
	if !s.lent() && s.nextLoan().Settings != (agent.Settings{}) {
		s.state.Usual = &usualSettings{Settings: s.settings}
	}
}

// lend makes a launch that of the head of the queue. It lends no settings before the usual ones
// have been seen, so an agent that was parked starts twice.
func (s *Session) lend(r *run, launch *agent.Launch) {
	if r.loan = s.nextLoan(); r.loan.schema != "" {
		launch.Schema = []byte(r.loan.schema)
	}
	usual := s.state.Usual
	if usual == nil {
		r.loan.Settings = agent.Settings{}
		return
	}
	launch.Settings, s.stateDirty = launch.Settings.With(r.loan.Settings), true
	if usual.ModeLent = usual.ModeLent || r.loan.Mode != ""; usual.ModeLent {
		launch.UsualMode = new(usual.Mode)
	}
	if s.capabilities.Settings && cmp.Or(launch.Settings.Model, usual.Model) == usual.Model {
		launch.Settings = agent.Settings{Model: usual.Model, Effort: usual.Effort}.With(launch.Settings)
		launch.Options.DefaultModel = launch.Options.DefaultModel || usual.Model == ""
	}
}

// ownMode is the mode of the session's plain messages, or empty if that is not known.
func (s *Session) ownMode() agent.Mode {
	mode := s.settings.Mode
	if s.lent() && s.state.Usual != nil {
		mode = s.state.Usual.Mode
	}
	return cmp.Or(s.launchSettings().Mode, mode)
}

// returnLoan keeps a task's mode from outlasting it.
func (s *Session) returnLoan() {
	if s.up() && s.lent() && len(s.queue) == 0 && !s.working() {
		s.apply(func() { s.stop(exitGrace) })
	}
}

// repaid follows a completed turn, whose settings the agent has stored with its conversation.
func (s *Session) repaid() {
	if s.run != nil && !s.lent() {
		s.state.Usual = nil
	}
}

// forgetUsual lets the user's newer choices win over what was in force before a loan, also where
// they choose the agent's default.
func (s *Session) forgetUsual(chosen agent.Settings) {
	usual := s.state.Usual
	if usual == nil {
		return
	}
	if chosen.Mode != s.state.Chosen.Mode {
		usual.Mode = ""
	}
	if chosen.Model != s.state.Chosen.Model {
		usual.Model = ""
	}
	if chosen.Model != s.state.Chosen.Model || chosen.Effort != s.state.Chosen.Effort {
		usual.Effort = ""
	}
}
