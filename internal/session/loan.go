package session

import "github.com/agentapi/agentapi/internal/agent"

// A loan is how a run differs from the session's own settings, for the sake of one task. The agent
// is restarted to take it and to give it back, since no agent can return to its own defaults.
type loan struct {
	agent.Settings
	schema string
}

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
	return need == has || has.Settings == agent.Settings{} && need.schema == has.schema && s.settings.With(need.Settings) == s.settings
}

// lend makes a launch that of the head of the queue.
func (s *Session) lend(r *run, launch *agent.Launch) {
	r.loan = s.nextLoan()
	if launch.Settings = launch.Settings.With(r.loan.Settings); r.loan.schema != "" {
		launch.Schema = []byte(r.loan.schema)
	}
	if r.loan.Model != "" && s.state.Chosen.Model == "" {
		s.state.Options.DefaultModel = true // or the conversation would go on with the lent one
	}
}

// returnLoan keeps a task's mode from outlasting it.
func (s *Session) returnLoan() {
	if s.up() && s.run.loan.Settings != (agent.Settings{}) && len(s.queue) == 0 && !s.working() {
		s.apply(func() { s.stop(exitGrace) })
	}
}
