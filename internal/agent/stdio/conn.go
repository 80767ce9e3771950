// Package stdio runs an agent that speaks JSON lines on its standard input and output. A driver
// gives it a Protocol, which does no I/O, and gets an agent.Conn.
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

// exitGrace is how long an agent that has closed a pipe gets to exit with its own status.
const exitGrace = 2 * time.Second

// ErrEnded is the error of a call to an agent that is gone.
var ErrEnded = errors.New("the agent has ended")

// A Protocol turns an agent's frames into events, and commands into frames. Its methods, and the
// functions that it gives to Link.After, run one at a time and must not block. One that takes done
// calls it once, at once or later. The commands mean what they do in agent.Conn.
type Protocol interface {
	// Receive takes a JSON object, which is valid only during the call.
	Receive(frame []byte, truncated bool)
	// Handshake calls done when the agent can take a prompt.
	Handshake(done func(error))
	// Refusal is why the agent would not start, if it said so before it exited.
	Refusal() error

	Send(prompt agent.Prompt) error
	Steer(prompt agent.Prompt, done func(error))
	Interrupt() error
	Respond(requestID string, answer agent.Answer) error
	Configure(settings agent.Settings, done func(error))
	Compact(done func(error))
}

// A Link is a Protocol's way out. It may be used only from the Protocol's own calls.
type Link interface {
	// Post sends a frame as JSON, after those before it. The frame must not change afterwards.
	Post(frame any)
	// After runs f later, unless stop is called or the agent ends first.
	After(delay time.Duration, f func()) (stop func())
}

// conn joins a Protocol to a process. Frames for the agent wait in an outbox, which keeps their
// order and lets neither the reader nor a caller block on an agent that does not read.
type conn struct {
	process *proc.Process
	workers sync.WaitGroup
	// ctx ends when the agent has exited or Close has been called.
	ctx    context.Context
	cancel context.CancelFunc
	wake   chan struct{}

	emit func(agent.Event)

	mu       sync.Mutex
	protocol Protocol
	outbox   []any
	started  bool // Start has succeeded, so Exited is owed
}

// Start runs an agent, and returns once its handshake is over. name is the agent's in errors.
func Start(ctx context.Context, name string, spec proc.Spec, emit func(agent.Event), protocol func(Link) Protocol) (agent.Conn, error) {
	process, err := proc.Start(spec)
	if err != nil {
		return nil, err
	}
	c := &conn{process: process, emit: emit, wake: make(chan struct{}, 1)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.protocol = protocol(c)
	c.workers.Go(c.read)
	c.workers.Go(c.write)
	if err := c.handshake(ctx, name); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *conn) After(delay time.Duration, f func()) (stop func()) {
	stopped := false // guarded by mu, so that stop also holds back a timer that has just fired
	timer := time.AfterFunc(delay, func() {
		_ = c.do(c.ctx, func() error {
			if !stopped {
				f()
			}
			return nil
		})
	})
	return func() {
		stopped = true
		timer.Stop()
	}
}

func (c *conn) Post(frame any) {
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
		c.protocol.Receive(frame.Data, frame.Truncated)
		c.mu.Unlock()
	}
	c.process.Stop(exitGrace)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancel()
	if c.started {
		c.emit(agent.Exited{Reason: c.process.Wait().String()})
	}
}

// do runs a step of the protocol, unless the agent has ended.
func (c *conn) do(ctx context.Context, step func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return ErrEnded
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
		if len(result) > 0 {
			return <-result
		}
		return ErrEnded
	}
}

// handshake returns once the agent can take a prompt. After an error the agent has ended.
func (c *conn) handshake(ctx context.Context, name string) error {
	limited, cancel := context.WithTimeout(ctx, agent.HandshakeTimeout)
	defer cancel()
	err := c.await(limited, c.protocol.Handshake)
	if err == nil {
		err = c.do(ctx, func() error {
			c.started = true
			return nil
		})
	}
	if err == nil {
		return nil
	}

	c.Close(0)
	switch {
	case c.protocol.Refusal() != nil:
		return c.protocol.Refusal()
	case errors.Is(err, ErrEnded):
		exit := c.process.Wait()
		exit.Stderr = "" // Diagnostics has it
		err = fmt.Errorf("%s ended before it answered: %s", name, exit)
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("%s did not answer in time: %w", name, err)
	default:
		return err
	}
	if output := c.process.Diagnostics(); output != "" {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return err
}

func (c *conn) Send(ctx context.Context, prompt agent.Prompt) error {
	return c.do(ctx, func() error { return c.protocol.Send(prompt) })
}

func (c *conn) Steer(ctx context.Context, prompt agent.Prompt) error {
	return c.await(ctx, func(done func(error)) { c.protocol.Steer(prompt, done) })
}

func (c *conn) Interrupt(ctx context.Context) error {
	return c.do(ctx, c.protocol.Interrupt)
}

func (c *conn) Respond(ctx context.Context, requestID string, answer agent.Answer) error {
	err := c.do(ctx, func() error { return c.protocol.Respond(requestID, answer) })
	if errors.Is(err, ErrEnded) {
		return agent.ErrNotPending
	}
	return err
}

func (c *conn) Configure(ctx context.Context, settings agent.Settings) error {
	return c.await(ctx, func(done func(error)) { c.protocol.Configure(settings, done) })
}

func (c *conn) Compact(ctx context.Context) error { return c.await(ctx, c.protocol.Compact) }

func (c *conn) Close(grace time.Duration) {
	c.cancel()
	c.process.Stop(grace)
	c.workers.Wait()
}
