package conversation

import (
	"context"
	"errors"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/internal/session"
)

// screenInterval keeps an animation from sending a whole screen for each of its frames.
const screenInterval = 25 * time.Millisecond

// Screen is the agent's terminal.
type Screen struct {
	Screen string `json:"screen" doc:"Plain text, or with styled ANSI."`
}

type screenInput struct {
	Styled bool `query:"styled" doc:"Send ANSI, for a blank terminal of the same width to draw from its top left."`
}

// ShellOutput is what the shell wrote.
type ShellOutput struct {
	Data []byte `json:"data"`
}

// ShellExit ends a shell's stream.
type ShellExit struct {
	Reason string `json:"reason"`
}

// ShellInput is keys for the shell.
type ShellInput struct {
	Tolerant
	Data string `json:"data" doc:"Plain text, not base64."`
}

// ShellSize is the size of the shell's terminal.
type ShellSize struct {
	Tolerant
	Cols int `json:"cols" minimum:"1" maximum:"1000"`
	Rows int `json:"rows" minimum:"1" maximum:"1000"`
}

const noShell = "this session has no shell: it was turned off, or the agent has a terminal of its own"

func (d Deps) hasShell(s *session.Session) bool { return d.Shells != nil && !s.HasTerminal() }

func (r routes) terminal() {
	op := r.operation("GET /internal/screen", "streamScreen", "Follow the agent's own terminal")
	op.Responses = wire.StreamResponses(r.api, wire.Frame{Name: "screen", Data: Screen{}})
	serve(r, op, func(ctx context.Context, s *session.Session, in *screenInput) (*huma.StreamResponse, error) {
		if _, err := s.Terminal(ctx); errors.Is(err, session.ErrInvalid) {
			return nil, err
		}
		render := agent.Terminal.Screen
		if in.Styled {
			render = agent.Terminal.StyledScreen
		}
		return wire.Stream(func(out *server.Stream) error { return followScreen(ctx, s, render, out) }), nil
	})

	op = r.operation("GET /terminal", "streamShell", "Follow the shared shell, and start it if it does not run")
	op.Responses = wire.StreamResponses(r.api, wire.Frame{Name: "output", Data: ShellOutput{}}, wire.Frame{Name: "exit", Data: ShellExit{}})
	serve(r, op, func(ctx context.Context, s *session.Session, _ *struct{}) (*huma.StreamResponse, error) {
		return wire.Stream(func(out *server.Stream) error {
			if reason := r.followShell(ctx, s, out); reason != "" {
				out.Event(0, "exit", ShellExit{reason})
			}
			return out.Flush()
		}), nil
	})
	command(r, r.operation("POST /terminal/input", "typeIntoShell", "Type into the shell"),
		func(ctx context.Context, s *session.Session, in *body[ShellInput]) error {
			if !r.hasShell(s) {
				return huma.Error404NotFound(noShell)
			}
			return r.Shells.Type(ctx, s.ID(), in.Body.Data)
		})
	command(r, r.operation("POST /terminal/resize", "resizeShell", "Resize the shell"),
		func(_ context.Context, s *session.Session, in *body[ShellSize]) error {
			if !r.hasShell(s) {
				return huma.Error404NotFound(noShell)
			}
			r.Shells.Resize(s.ID(), in.Body.Cols, in.Body.Rows)
			return nil
		})
}

// followScreen follows the agent through its restarts, each of which changes the log.
func followScreen(ctx context.Context, s *session.Session, render func(agent.Terminal) (string, <-chan struct{}), out *server.Stream) error {
	var shown *string
	for {
		head, _ := s.Log().Head()
		var redrawn <-chan struct{}
		terminal, err := s.Terminal(ctx)
		if err == nil {
			var screen string
			if screen, redrawn = render(terminal); shown == nil || screen != *shown {
				shown = &screen
				out.Event(0, "screen", Screen{screen})
			}
		} else if !errors.Is(err, session.ErrConflict) {
			return err
		}
		next := time.Now().Add(screenInterval)
		if err := wire.WaitQuietly(ctx, out, redrawn, s.Log().Reshaped(head)); err != nil {
			return err
		}
		time.Sleep(time.Until(next))
	}
}

// followShell returns why the shell ended, or nothing if the client left first.
func (r routes) followShell(ctx context.Context, s *session.Session, out *server.Stream) (reason string) {
	if !r.hasShell(s) {
		return noShell
	}
	shell, err := r.Shells.Open(s.ID(), s.Spec().Dir)
	if err != nil {
		return err.Error()
	}
	for offset := int64(0); ; {
		select {
		case <-shell.Ended():
			reason = "the shell exited: " + shell.Exit()
		default:
		}
		output, end, more := shell.Since(offset)
		if offset = end; len(output) > 0 {
			out.Event(0, "output", ShellOutput{output})
		}
		if reason != "" || wire.WaitQuietly(ctx, out, more, shell.Ended()) != nil {
			return reason
		}
	}
}
