package opencode

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/stdio"
	"github.com/agentapi/agentapi/internal/proc"
)

// exitGrace is how long a server that has dropped a connection gets to exit with its own status.
const exitGrace = 2 * time.Second

var listening = regexp.MustCompile(`server listening on (http://(\S+):\d+)$`)

// conn joins a translator to a server. The server cannot replay events, and a call that broke may
// or may not have been carried out, so any lost connection ends the run.
type conn struct {
	process *proc.Process
	client  client
	workers sync.WaitGroup
	// ctx ends with the run. Its cause is stdio.ErrEnded, or the error of a lost connection.
	ctx context.Context
	end context.CancelCauseFunc

	mu         sync.Mutex
	translator *translator
	started    bool // start has succeeded, so Exited is owed
}

func start(ctx context.Context, spec proc.Spec, password string, known setup, emit func(agent.Event)) (agent.Conn, error) {
	process, err := proc.Start(spec)
	if err != nil {
		return nil, err
	}
	c := &conn{process: process, client: client{password: password}}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	c.translator = newTranslator(known, emit, c.call)
	c.workers.Go(func() { c.supervise(emit) })

	limited, cancel := context.WithTimeout(ctx, agent.HandshakeTimeout)
	defer cancel()
	announced := make(chan []string, 1)
	c.workers.Go(func() { c.drain(announced) })
	connected := make(chan error, 1)
	c.workers.Go(func() { c.listen(announced, connected) })
	if err = c.wait(limited, connected); err == nil {
		err = c.await(limited, c.translator.handshake)
	}
	if err == nil {
		err = c.do(ctx, func() error {
			c.started = true
			return nil
		})
	}
	if err != nil {
		return nil, c.abandon(err)
	}
	return c, nil
}

// abandon ends a server that did not start, and adds what it said to the error.
func (c *conn) abandon(err error) error {
	if errors.Is(err, stdio.ErrEnded) {
		c.workers.Wait() // for its own exit status
	}
	c.Close(0)
	switch {
	case errors.Is(err, stdio.ErrEnded):
		exit := c.process.Wait()
		exit.Stderr = "" // Diagnostics has it
		err = fmt.Errorf("opencode ended before it answered: %s", c.reason(exit))
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("opencode did not answer in time: %w", err)
	default:
		return err
	}
	if output := c.process.Diagnostics(); output != "" {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return err
}

// drain reads stdout to its end, and passes on the line that says where the server listens. A
// request made before that line can hang.
func (c *conn) drain(announced chan<- []string) {
	for found := false; ; {
		line, err := c.process.NextLine()
		if err != nil {
			return
		}
		if match := listening.FindStringSubmatch(line); match != nil && !found {
			found = true
			announced <- match
		}
	}
}

// listen connects to the server, and feeds its events to the translator.
func (c *conn) listen(announced <-chan []string, connected chan<- error) {
	select {
	case match := <-announced:
		if match[2] != "127.0.0.1" {
			connected <- fmt.Errorf("opencode listens on %s, not on 127.0.0.1: a wrapper must pass its arguments on unchanged", match[2])
			return
		}
		c.client.url = match[1]
	case <-c.ctx.Done():
		return
	}
	if err := c.client.checkLocked(c.ctx); err != nil {
		connected <- err
		return
	}
	stream, err := c.client.subscribe(c.ctx)
	if connected <- err; err != nil {
		return
	}
	defer func() { _ = stream.Close() }() // it was only read
	for frames := eventFrames(stream); err == nil; {
		var frame proc.Frame
		if frame, err = frames.Next(); err == nil {
			err = c.do(c.ctx, func() error {
				c.translator.receive(frame.Data, frame.Truncated)
				return nil
			})
		}
	}
	c.end(fmt.Errorf("its event stream broke (%w)", err))
}

// call is the translator's way out. Calls run side by side, as some last for a whole turn.
func (c *conn) call(method, path string, body any, then func(reply)) {
	c.workers.Go(func() {
		r, err := c.client.call(c.ctx, method, path, body)
		if err != nil {
			c.end(fmt.Errorf("a call to it broke (%w)", err))
		}
		_ = c.do(c.ctx, func() error { // once the run has ended, nobody waits for the reply
			then(r)
			return nil
		})
	})
}

func (c *conn) supervise(emit func(agent.Event)) {
	select {
	case <-c.process.Done():
		c.end(stdio.ErrEnded)
	case <-c.ctx.Done():
		c.process.Stop(exitGrace)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.started {
		emit(agent.Exited{Reason: c.reason(c.process.Wait())})
	}
}

// reason says why the run has ended.
func (c *conn) reason(exit proc.Exit) string {
	if cause := context.Cause(c.ctx); !errors.Is(cause, stdio.ErrEnded) {
		return fmt.Sprintf("%v; %s", cause, exit)
	}
	return exit.String()
}

// do runs a step of the translator, unless the run has ended.
func (c *conn) do(ctx context.Context, step func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return stdio.ErrEnded
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return step()
}

// await begins an exchange with the server, and waits until that calls done.
func (c *conn) await(ctx context.Context, begin func(done func(error))) error {
	result := make(chan error, 1)
	err := c.do(ctx, func() error {
		begin(func(err error) { result <- err })
		return nil
	})
	if err != nil {
		return err
	}
	return c.wait(ctx, result)
}

func (c *conn) wait(ctx context.Context, result chan error) error {
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.ctx.Done():
		if len(result) > 0 {
			return <-result
		}
		return stdio.ErrEnded
	}
}

func (c *conn) Send(ctx context.Context, prompt agent.Prompt) error {
	return c.do(ctx, func() error { return c.translator.send(prompt) })
}

func (c *conn) Steer(ctx context.Context, prompt agent.Prompt) error {
	return c.await(ctx, func(done func(error)) { c.translator.steer(prompt, done) })
}

func (c *conn) Interrupt(ctx context.Context) error { return c.do(ctx, c.translator.interrupt) }

func (c *conn) Respond(ctx context.Context, requestID string, answer agent.Answer) error {
	err := c.await(ctx, func(done func(error)) { c.translator.respond(requestID, answer, done) })
	if errors.Is(err, stdio.ErrEnded) {
		return agent.ErrNotPending
	}
	return err
}

func (c *conn) Configure(ctx context.Context, settings agent.Settings) error {
	return c.await(ctx, func(done func(error)) { c.translator.configure(settings, done) })
}

func (c *conn) Compact(ctx context.Context) error { return c.await(ctx, c.translator.compact) }

// Close spends the grace on tidying up. The server ignores its input, so only a signal ends it.
func (c *conn) Close(grace time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	_ = c.await(ctx, c.translator.discardUnused) // at worst an empty session is left
	c.end(stdio.ErrEnded)
	c.process.Stop(0)
	c.workers.Wait()
}
