package stdio

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
)

// ExitGrace is how long an agent that has closed a pipe or a connection gets to exit with its own
// status.
const ExitGrace = 2 * time.Second

// ErrEnded is the error of a call to an agent that is gone.
var ErrEnded = errors.New("the agent has ended")

// A Gate runs the steps of a protocol one at a time, until the run ends. It also serves a driver
// whose frames travel by other ways than pipes.
type Gate struct {
	ctx context.Context
	end context.CancelCauseFunc

	mu      sync.Mutex
	started bool // so Exited is owed
}

// NewGate returns the Gate of a run that is starting.
func NewGate() *Gate {
	ctx, end := context.WithCancelCause(context.Background())
	return &Gate{ctx: ctx, end: end}
}

// Context ends with the run.
func (g *Gate) Context() context.Context { return g.ctx }

// End ends the run. The first cause counts, and is ErrEnded where the agent's exit tells all.
func (g *Gate) End(cause error) { g.end(cause) }

// Do runs a step, unless the run or ctx has ended.
func (g *Gate) Do(ctx context.Context, step func() error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return ErrEnded
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return step()
}

// Run is Do for a step that nobody waits for.
func (g *Gate) Run(step func()) {
	_ = g.Do(g.ctx, func() error {
		step()
		return nil
	})
}

// Await begins an exchange with the agent, and waits until that calls done.
func (g *Gate) Await(ctx context.Context, begin agent.Step) error {
	result := make(chan error, 1)
	err := g.Do(ctx, func() error {
		begin(func(err error) { result <- err })
		return nil
	})
	if err != nil {
		return err
	}
	return g.Wait(ctx, result)
}

// Wait returns what comes on a buffered channel before the run or ctx ends.
func (g *Gate) Wait(ctx context.Context, result <-chan error) error {
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-g.ctx.Done():
		if len(result) > 0 {
			return <-result
		}
		return ErrEnded
	}
}

// Handshake awaits the run's first exchange. If it returns nil, the run has started.
func (g *Gate) Handshake(ctx context.Context, begin agent.Step) error {
	if err := g.Await(ctx, begin); err != nil {
		return err
	}
	return g.Do(ctx, func() error {
		g.started = true
		return nil
	})
}

// Exit ends the run of a process that has stopped, and emits Exited if it had started.
func (g *Gate) Exit(process *proc.Process, emit func(agent.Event)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.end(ErrEnded)
	if g.started {
		emit(agent.Exited{Reason: g.reason(process.Wait())})
	}
}

func (g *Gate) reason(exit proc.Exit) string {
	if cause := context.Cause(g.ctx); !errors.Is(cause, ErrEnded) {
		return fmt.Sprintf("%v; %s", cause, exit)
	}
	return exit.String()
}

// StartError adds what a stopped process said to the error of a handshake that it never answered.
func (g *Gate) StartError(name string, process *proc.Process, err error) error {
	switch {
	case errors.Is(err, ErrEnded):
		exit := process.Wait()
		exit.Stderr = "" // Diagnostics has it
		err = fmt.Errorf("%s ended before it answered: %s", name, g.reason(exit))
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("%s did not answer in time: %w", name, err)
	default:
		return err
	}
	if output := process.Diagnostics(); output != "" {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return err
}
