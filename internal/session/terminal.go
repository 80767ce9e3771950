package session

import (
	"context"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
)

// HasTerminal says whether the agent runs in a terminal.
func (s *Session) HasTerminal() bool { return s.config.Columns > 0 }

// Columns is the width of the agent's terminal, or 0.
func (s *Session) Columns() int { return s.config.Columns }

// Terminal is the terminal of the agent that runs now.
func (s *Session) Terminal(ctx context.Context) (agent.Terminal, error) {
	return s.terminal(ctx, func() error { return nil })
}

// terminal is Terminal with one more check, which the owner makes.
func (s *Session) terminal(ctx context.Context, check func() error) (agent.Terminal, error) {
	if !s.HasTerminal() {
		return nil, refuse(ErrInvalid, "the agent has no terminal over the %s transport; start the server with --transport pty", s.config.Transport)
	}
	return ask(ctx, s, func(reply func(agent.Terminal, error)) {
		if err := s.needAgent(); err != nil {
			reply(nil, err)
		} else if terminal, ok := s.run.conn.(agent.Terminal); ok {
			reply(terminal, check())
		} else {
			reply(nil, s.cannot("show a terminal"))
		}
	})
}

// Type sends keys to the agent's terminal as they are.
func (s *Session) Type(ctx context.Context, keys string) error {
	access.Typed(ctx)
	if err := access.From(ctx).Need(access.Terminal, "type into the agent's terminal"); err != nil {
		return err
	}
	terminal, err := s.terminal(ctx, s.admitKeys)
	if err != nil {
		return err
	}
	if err := terminal.Type(ctx, keys); err != nil {
		return refuse(ErrConflict, "the agent did not take the keys: %v", err)
	}
	return nil
}

// dialog is the text of the dialog that the agent's terminal shows, if any.
func (s *Session) dialog() string {
	for _, r := range s.requests {
		if r.value.Screen != "" && !r.answering {
			return r.value.Screen
		}
	}
	return ""
}
