package claude

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
)

// exitGrace is how long an agent that has closed a pipe gets to exit with its own status.
const exitGrace = 2 * time.Second

var errEnded = errors.New("claude has ended")

// conn joins a translator to a process. Frames for the agent wait in an outbox, which keeps their
// order and lets neither the reader nor a caller block on an agent that does not read.
type conn struct {
	process *proc.Process
	workers sync.WaitGroup
	// ctx ends when the agent has exited or Close has been called.
	ctx    context.Context
	cancel context.CancelFunc
	wake   chan struct{}

	mu      sync.Mutex
	t       *translator
	outbox  []any
	started bool // Start has succeeded, so Exited is owed
}

func newConn(process *proc.Process, emit func(agent.Event), setup setup) *conn {
	c := &conn{process: process, wake: make(chan struct{}, 1)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.t = newTranslator(setup, emit, c.post)
	c.workers.Go(c.read)
	c.workers.Go(c.write)
	return c
}

// post is called with mu held.
func (c *conn) post(frame any) {
	c.outbox = append(c.outbox, frame)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *conn) write() {
	for {
		select {
		case <-c.wake:
		case <-c.ctx.Done():
			return
		}
		c.mu.Lock()
		frames := c.outbox
		c.outbox = nil
		c.mu.Unlock()
		for _, frame := range frames {
			if c.process.WriteJSON(c.ctx, frame) == nil {
				continue
			}
			if c.ctx.Err() == nil {
				c.process.Stop(exitGrace) // it would never answer
			}
			return
		}
	}
}

func (c *conn) read() {
	for {
		frame, err := c.process.Next()
		if err != nil {
			break
		}
		c.mu.Lock()
		c.t.receive(frame.Data, frame.Truncated)
		c.mu.Unlock()
	}
	c.process.Stop(exitGrace)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancel()
	if c.started {
		c.t.emit(agent.Exited{Reason: c.process.Wait().String()})
	}
}

// do runs a step of the translator, unless the agent has ended.
func (c *conn) do(ctx context.Context, step func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return errEnded
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return step()
}

// await begins an exchange with the agent, and waits until that calls done.
func (c *conn) await(ctx context.Context, begin func(done func(error))) error {
	result := make(chan error, 1)
	err := c.do(ctx, func() error {
		begin(func(err error) { result <- err })
		return nil
	})
	if err != nil {
		return err
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.ctx.Done():
		return errEnded
	}
}

// handshake returns once the agent can take a prompt. After an error the agent has ended.
func (c *conn) handshake(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, agent.HandshakeTimeout)
	defer cancel()
	err := c.await(limited, c.t.handshake)
	if err == nil {
		err = c.do(ctx, func() error {
			c.started = true
			c.t.announce()
			return nil
		})
	}
	if err == nil {
		return nil
	}

	c.Close(0)
	switch {
	case c.t.refusal != nil:
		return c.t.refusal
	case errors.Is(err, errEnded):
		exit := c.process.Wait()
		exit.Stderr = "" // Diagnostics has it
		err = fmt.Errorf("claude ended before it answered: %s", exit)
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("claude did not answer in time: %w", err)
	default:
		return err
	}
	if output := c.process.Diagnostics(); output != "" {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return err
}

func (c *conn) Send(ctx context.Context, prompt agent.Prompt) error {
	return c.do(ctx, func() error { return c.t.prompt(prompt) })
}

func (c *conn) Steer(ctx context.Context, prompt agent.Prompt) error {
	return c.do(ctx, func() error { return c.t.steer(prompt) })
}

func (c *conn) Interrupt(ctx context.Context) error {
	return c.do(ctx, func() error {
		c.t.interrupt()
		return nil
	})
}

func (c *conn) Respond(ctx context.Context, requestID string, answer agent.Answer) error {
	err := c.do(ctx, func() error { return c.t.respond(requestID, answer) })
	if errors.Is(err, errEnded) {
		return agent.ErrNotPending
	}
	return err
}

func (c *conn) Configure(ctx context.Context, settings agent.Settings) error {
	return c.await(ctx, func(done func(error)) { c.t.configure(settings, done) })
}

func (c *conn) Compact(ctx context.Context) error { return c.await(ctx, c.t.compact) }

func (c *conn) Close(grace time.Duration) {
	c.cancel()
	c.process.Stop(grace)
	c.workers.Wait()
}
