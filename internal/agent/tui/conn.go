package tui

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
	"github.com/agentapi/agentapi/internal/vt"
)

var errEnded = errors.New("the agent has ended")

// maxAnswers bounds the replies to queries that wait for a program that does not read them.
const maxAnswers = 1024

// conn joins a machine to a process and a clock.
type conn struct {
	terminal *proc.Terminal
	report   func(agent.Event)
	workers  sync.WaitGroup
	// ctx ends when the agent has exited or Close has been called.
	ctx    context.Context
	cancel context.CancelFunc
	queued chan struct{}

	mu      sync.Mutex
	machine *machine
	timer   *time.Timer
	alarm   time.Time // when timer fires, or zero
	outbox  []string
	changed chan struct{} // nil while nobody watches the screen
}

func start(spec proc.Spec, profile *Profile, size agent.TerminalConfig, journal agent.Journal, emit func(agent.Event)) (*conn, error) {
	terminal, err := proc.StartTerminal(spec, size.Columns, size.Rows)
	if err != nil {
		return nil, err
	}
	c := &conn{terminal: terminal, report: emit, queued: make(chan struct{}, 1)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.timer = time.NewTimer(time.Hour)
	c.timer.Stop()
	c.machine = newMachine(profile, size, journal, c, time.Now())
	return c, nil
}

func (c *conn) run() {
	_ = c.do(func(*machine) error { return nil }) // sets the first alarm
	c.workers.Go(c.readOutput)
	c.workers.Go(c.writeInput)
	c.workers.Go(c.keepTime)
}

// do makes a call on the machine, and lets it act on it.
func (c *conn) do(call func(*machine) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return errEnded
	}
	now := time.Now()
	wake, err := c.machine.at(now, call)
	// An alarm that is too early only costs a look, so a stream of output need not move it.
	if wake.IsZero() {
		c.timer.Stop()
		c.alarm = wake
	} else if !c.alarm.After(now) || wake.Before(c.alarm) {
		c.timer.Reset(wake.Sub(now))
		c.alarm = wake
	}
	return err
}

func (c *conn) readOutput() {
	buffer := make([]byte, 32<<10)
	var pace trickle
	for {
		n, err := c.terminal.Read(buffer)
		if err != nil {
			break
		}
		var pause time.Duration
		_ = c.do(func(m *machine) error { // after Close, what it prints is of no use
			m.output(buffer[:n])
			c.tellWatchers()
			if t := m.turn; t != nil && t.phase >= entered && !t.boxed { // an agent with a box paces its own frames
				pause = pace.after(buffer[:n], m.now)
			}
			return nil
		})
		time.Sleep(pause)
	}
	exit := c.terminal.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancel()
	c.machine.exited(exit, time.Now())
	c.tellWatchers()
}

func (c *conn) writeInput() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-c.queued:
		}
		c.mu.Lock()
		batch := c.outbox
		c.outbox = nil
		c.mu.Unlock()
		for _, keys := range batch {
			if _, err := c.terminal.Write(c.ctx, []byte(keys)); err != nil {
				return
			}
		}
	}
}

func (c *conn) keepTime() {
	defer c.timer.Stop()
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-c.timer.C:
			_ = c.do(func(*machine) error { return nil })
		}
	}
}

func (c *conn) tellWatchers() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

func (c *conn) emit(event agent.Event) { c.report(event) }

func (c *conn) press(keys string) {
	c.outbox = append(c.outbox, keys)
	select {
	case c.queued <- struct{}{}:
	default:
	}
}

func (c *conn) answer(reply []byte) {
	if len(c.outbox) < maxAnswers {
		c.press(string(reply))
	}
}

func (c *conn) inputMode() proc.InputMode {
	mode, _ := c.terminal.InputMode() // fails only after the hang-up
	return mode
}

func (c *conn) Send(_ context.Context, prompt agent.Prompt) error {
	return c.do(func(m *machine) error { return m.send(prompt) })
}

func (c *conn) Interrupt(context.Context) error { return c.do((*machine).interrupt) }

func (c *conn) Respond(ctx context.Context, requestID string, answer agent.Answer) error {
	result := make(chan error, 1)
	if err := c.do(func(m *machine) error {
		return m.respond(requestID, answer.OptionID, func(err error) { result <- err })
	}); errors.Is(err, errEnded) {
		return agent.ErrNotPending
	} else if err != nil {
		return err
	}
	select {
	case err := <-result:
		return err
	case <-c.ctx.Done():
		return agent.ErrNotPending
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *conn) Type(ctx context.Context, keys string) error {
	if err := c.do(func(m *machine) error {
		m.typed(keys)
		return nil
	}); err != nil {
		return err
	}
	_, err := c.terminal.Write(ctx, []byte(keys))
	return err
}

func (c *conn) Screen() (string, <-chan struct{})       { return c.watch((*vt.Emulator).Text) }
func (c *conn) StyledScreen() (string, <-chan struct{}) { return c.watch((*vt.Emulator).Styled) }

func (c *conn) watch(render func(*vt.Emulator) string) (string, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return render(c.machine.screen), c.ctx.Done()
	}
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return render(c.machine.screen), c.changed
}

func (c *conn) Steer(context.Context, agent.Prompt) error       { return agent.ErrUnsupported }
func (c *conn) Configure(context.Context, agent.Settings) error { return agent.ErrUnsupported }
func (c *conn) Compact(context.Context) error                   { return agent.ErrUnsupported }

func (c *conn) Close(grace time.Duration) {
	c.cancel()
	c.terminal.Stop(grace)
	c.workers.Wait()
}
