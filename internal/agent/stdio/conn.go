// Package stdio runs an agent that speaks JSON lines on its standard input and output. A driver
// gives it a Protocol, which does no I/O, and gets an agent.Conn.
package stdio

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
)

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
	// Post sends a frame as JSON, after those before it.
	Post(frame any)
	// After runs f later, unless stop is called or the agent ends first.
	After(delay time.Duration, f func()) (stop func())
}

// conn joins a Protocol to a process. Frames that the pipe does not take at once wait in an outbox,
// which keeps their order and lets neither the reader nor a caller block on an agent that does not read.
type conn struct {
	*Gate
	process *proc.Process
	workers sync.WaitGroup
	wake    chan struct{}

	// The Gate guards these.
	protocol Protocol
	outbox   [][]byte
}

// Start runs an agent, and returns once its handshake is over. name is the agent's in errors.
func Start(ctx context.Context, name string, spec proc.Spec, emit func(agent.Event), protocol func(Link) Protocol) (agent.Conn, error) {
	process, err := proc.Start(spec)
	if err != nil {
		return nil, err
	}
	c := &conn{Gate: NewGate(), process: process, wake: make(chan struct{}, 1)}
	c.protocol = protocol(c)
	c.workers.Go(func() { c.read(emit) })
	c.workers.Go(c.write)
	limited, cancel := context.WithTimeout(ctx, agent.HandshakeTimeout)
	defer cancel()
	if err := c.Handshake(limited, c.protocol.Handshake); err != nil {
		c.Close(0)
		return nil, cmp.Or(c.protocol.Refusal(), c.StartError(name, process, err))
	}
	return c, nil
}

func (c *conn) After(delay time.Duration, f func()) (stop func()) {
	stopped := false // guarded by mu, so that stop also holds back a timer that has just fired
	timer := time.AfterFunc(delay, func() {
		c.Run(func() {
			if !stopped {
				f()
			}
		})
	})
	return func() {
		stopped = true
		timer.Stop()
	}
}

func (c *conn) Post(frame any) {
	line, err := proc.JSONLine(frame)
	if err != nil {
		c.End(err)
		go c.process.Stop(ExitGrace)
		return
	}
	if len(c.outbox) == 0 {
		if line = c.process.Offer(line); len(line) == 0 {
			return
		}
	}
	c.outbox = append(c.outbox, line)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *conn) write() {
	for written := 0; ; {
		// Lines stay in the outbox until they are written, so that Post lets none overtake them.
		c.mu.Lock()
		c.outbox = slices.Delete(c.outbox, 0, written)
		lines := c.outbox
		c.mu.Unlock()
		if written = len(lines); written == 0 {
			select {
			case <-c.wake:
			case <-c.ctx.Done():
				return
			}
		}
		for _, line := range lines {
			if c.process.Write(c.ctx, line) == nil {
				continue
			}
			if c.ctx.Err() == nil {
				c.process.Stop(ExitGrace) // it would never answer
			}
			return
		}
	}
}

func (c *conn) read(emit func(agent.Event)) {
	for {
		frame, err := c.process.Next()
		if err != nil {
			break
		}
		c.mu.Lock()
		c.protocol.Receive(frame.Data, frame.Truncated)
		c.mu.Unlock()
	}
	c.process.Stop(ExitGrace)
	c.Exit(c.process, emit)
}

func (c *conn) Send(ctx context.Context, prompt agent.Prompt) error {
	return c.Do(ctx, func() error { return c.protocol.Send(prompt) })
}

func (c *conn) Steer(ctx context.Context, prompt agent.Prompt) error {
	return c.Await(ctx, func(done func(error)) { c.protocol.Steer(prompt, done) })
}

func (c *conn) Interrupt(ctx context.Context) error {
	return c.Do(ctx, c.protocol.Interrupt)
}

func (c *conn) Respond(ctx context.Context, requestID string, answer agent.Answer) error {
	err := c.Do(ctx, func() error { return c.protocol.Respond(requestID, answer) })
	if errors.Is(err, ErrEnded) {
		return agent.ErrNotPending
	}
	return err
}

func (c *conn) Configure(ctx context.Context, settings agent.Settings) error {
	return c.Await(ctx, func(done func(error)) { c.protocol.Configure(settings, done) })
}

func (c *conn) Compact(ctx context.Context) error { return c.Await(ctx, c.protocol.Compact) }

func (c *conn) Close(grace time.Duration) {
	c.End(ErrEnded)
	c.process.Stop(grace)
	c.workers.Wait()
}
