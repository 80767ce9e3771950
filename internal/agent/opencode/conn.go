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

var listening = regexp.MustCompile(`server listening on (http://(\S+):\d+)$`)

// conn joins a translator to a server. The server cannot replay events, and a call that broke may
// or may not have been carried out, so any lost connection ends the run.
type conn struct {
	*stdio.Gate
	process    *proc.Process
	client     client
	workers    sync.WaitGroup
	translator *translator
}

func start(ctx context.Context, spec proc.Spec, password string, known setup, emit func(agent.Event)) (agent.Conn, error) {
	process, err := proc.Start(spec)
	if err != nil {
		return nil, err
	}
	c := &conn{Gate: stdio.NewGate(), process: process, client: client{password: password}}
	c.translator = newTranslator(known, emit, c.call)
	c.workers.Go(func() { c.supervise(emit) })

	limited, cancel := context.WithTimeout(ctx, agent.HandshakeTimeout)
	defer cancel()
	announced := make(chan []string, 1)
	c.workers.Go(func() { c.drain(announced) })
	connected := make(chan error, 1)
	c.workers.Go(func() { c.listen(announced, connected) })
	if err = c.Wait(limited, connected); err == nil {
		err = c.Handshake(limited, c.translator.handshake)
	}
	if err == nil {
		return c, nil
	}
	if errors.Is(err, stdio.ErrEnded) {
		c.workers.Wait() // for its own exit status
	}
	c.Close(0)
	return nil, c.StartError("opencode", process, err)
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
	case <-c.Context().Done():
		return
	}
	if err := c.client.checkLocked(c.Context()); err != nil {
		connected <- err
		return
	}
	stream, err := c.client.subscribe(c.Context())
	if connected <- err; err != nil {
		return
	}
	defer func() { _ = stream.Close() }() // it was only read
	for frames := eventFrames(stream); err == nil; {
		var frame proc.Frame
		if frame, err = frames.Next(); err == nil {
			c.Run(func() { c.translator.receive(agent.Redact(frame.Data, c.client.password), frame.Truncated) })
		}
	}
	c.End(fmt.Errorf("its event stream broke (%w)", err))
}

// call is the translator's way out. Calls run side by side, as some last for a whole turn.
func (c *conn) call(method, path string, body any, then func(reply)) {
	c.workers.Go(func() {
		r, err := c.client.call(c.Context(), method, path, body)
		if err != nil {
			c.End(fmt.Errorf("a call to it broke (%w)", err))
		}
		c.Run(func() { then(r) })
	})
}

func (c *conn) supervise(emit func(agent.Event)) {
	select {
	case <-c.process.Done():
	case <-c.Context().Done():
		c.process.Stop(stdio.ExitGrace)
	}
	c.Exit(c.process, emit)
}

func (c *conn) Send(ctx context.Context, prompt agent.Prompt) error {
	return c.Do(ctx, func() error { return c.translator.send(prompt) })
}

func (c *conn) Steer(ctx context.Context, prompt agent.Prompt) error {
	return c.Await(ctx, func(done func(error)) { c.translator.steer(prompt, done) })
}

func (c *conn) Interrupt(ctx context.Context) error { return c.Do(ctx, c.translator.interrupt) }

func (c *conn) Respond(ctx context.Context, requestID string, answer agent.Answer) error {
	err := c.Await(ctx, func(done func(error)) { c.translator.respond(requestID, answer, done) })
	if errors.Is(err, stdio.ErrEnded) {
		return agent.ErrNotPending
	}
	return err
}

func (c *conn) Configure(ctx context.Context, settings agent.Settings) error {
	return c.Await(ctx, func(done func(error)) { c.translator.configure(settings, done) })
}

func (c *conn) Compact(ctx context.Context) error { return c.Await(ctx, c.translator.compact) }

// Close spends the grace on tidying up. The server ignores its input, so only a signal ends it.
func (c *conn) Close(grace time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	_ = c.Await(ctx, c.translator.discardUnused) // at worst an empty session is left
	c.End(stdio.ErrEnded)
	c.process.Stop(0)
	c.workers.Wait()
}
