package session

import (
	"context"
	"os"
	"os/user"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// Each login check starts the agent, so after the first few minutes they become rare.
const (
	loginRetry       = 5 * time.Second
	eagerLoginChecks = 60
	lateLoginRetry   = time.Minute
)

func (s *Session) loginRequired(failure *agent.Failure) *LoginRequired {
	login := &LoginRequired{
		Agent: s.config.AgentName, Message: failure.Message, Command: failure.LoginCommand,
		Detail: "Log in on the machine that runs agentapi, as the user that runs it.",
	}
	login.Host, _ = os.Hostname()
	if me, err := user.Current(); err == nil {
		login.User = me.Username
	}
	return login
}

// awaitLogin keeps trying an agent that could not start for want of a login.
func (s *Session) awaitLogin(failure *agent.Failure) {
	s.login, s.downAs = s.loginRequired(failure), Starting
	s.failForLogin()
	delay := loginRetry
	if s.failures++; s.failures > eagerLoginChecks {
		delay = lateLoginRetry
	}
	if s.gate == nil || len(s.queue) > 0 {
		s.restartTimer.set(s, delay, s.startAgain)
	}
}

// RetryLogin starts the agent again on its conversation, since agents read a login at start.
func (s *Session) RetryLogin(ctx context.Context) error {
	return s.do(ctx, func() error {
		switch {
		case s.login == nil:
			return refuse(ErrConflict, "no login is needed")
		case s.working():
			return refuse(ErrConflict, "the agent is working; try again when its turn is over")
		case s.run == nil || s.up():
			s.restart(func(error) {})
		}
		return nil
	})
}
