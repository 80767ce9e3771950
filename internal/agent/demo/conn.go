package demo

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// The simulated context, in tokens.
const (
	contextSize   = 200_000
	systemTokens  = 1200
	resumedTokens = 800
)

var (
	errClosed = errors.New("the demo agent has stopped")
	errBusy   = errors.New("a turn is running")
)

type conn struct {
	emit    func(agent.Event)
	id      string
	playing sync.WaitGroup
	closing sync.Once

	mu       sync.Mutex
	settings agent.Settings
	begun    bool            // the conversation has had a prompt
	history  int             // tokens of conversation in the context
	trusted  map[string]bool // tools that are always allowed
	turn     *turn           // nil while idle
	steers   []agent.Prompt
	pending  string // the ID of the open request
	closed   bool
}

// do runs a command under the lock, unless it comes too late.
func (c *conn) do(ctx context.Context, command func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return command()
}

func (c *conn) Send(ctx context.Context, prompt agent.Prompt) error {
	return c.do(ctx, func() error {
		if c.turn != nil {
			return errBusy
		}
		if !c.begun {
			c.begun = true
			c.emit(agent.Identified{ID: c.id, Resumable: true})
			c.emit(agent.Titled{Title: strings.Join(strings.Fields("Demo: "+agent.Excerpt(prompt.Text, 50)), " ")})
		}
		t := newTurn(c, prompt.ID)
		c.turn = t
		c.playing.Go(func() {
			for more := true; more; prompt, more = c.nextOrEnd(t) {
				t.play(prompt)
			}
		})
		return nil
	})
}

// nextOrEnd takes the next steer or ends the turn, in one move, so that no steer falls between.
func (c *conn) nextOrEnd(t *turn) (steer agent.Prompt, more bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.steers) > 0 && !t.stopped() {
		steer, c.steers = c.steers[0], c.steers[1:]
		return steer, true
	}
	// The size of the conversation is all that the demo remembers of it.
	end := agent.TurnEnded{PromptID: t.id, Cancelled: t.stopped(), Bookmark: strconv.Itoa(c.history)}
	if !end.Cancelled {
		end.Failure, end.Output = t.failure, t.structured
	}
	c.turn, c.steers = nil, nil
	if !c.closed {
		c.emit(end)
	}
	return agent.Prompt{}, false
}

func (c *conn) Steer(ctx context.Context, prompt agent.Prompt) error {
	return c.do(ctx, func() error {
		if c.turn == nil || c.turn.stopped() {
			return agent.ErrNoTurn
		}
		c.steers = append(c.steers, prompt)
		c.emit(agent.Steered{PromptID: prompt.ID})
		return nil
	})
}

func (c *conn) Interrupt(ctx context.Context) error {
	return c.do(ctx, func() error {
		c.stopTurn()
		return nil
	})
}

// stopTurn needs the lock.
func (c *conn) stopTurn() {
	if c.turn == nil {
		return
	}
	c.turn.stop()
	if c.pending != "" {
		c.emit(agent.RequestWithdrawn{RequestID: c.pending})
		c.pending = ""
	}
}

func (c *conn) Respond(ctx context.Context, requestID string, answer agent.Answer) error {
	err := c.do(ctx, func() error {
		if c.pending == "" || c.pending != requestID {
			return agent.ErrNotPending
		}
		c.pending = ""
		c.turn.answer <- answer
		return nil
	})
	if errors.Is(err, errClosed) {
		return agent.ErrNotPending
	}
	return err
}

func (c *conn) Configure(ctx context.Context, change agent.Settings) error {
	return c.do(ctx, func() error {
		if err := choices.Check(c.settings, change); err != nil {
			return err
		}
		c.settings = fitEffort(c.settings.With(change))
		c.emit(agent.SettingsChanged{Settings: c.settings})
		return nil
	})
}

func (c *conn) Compact(ctx context.Context) error {
	return c.do(ctx, func() error {
		if c.turn != nil {
			return errBusy
		}
		if !c.begun {
			return errors.New("there is nothing to compact yet")
		}
		c.history /= 10
		c.reportContext()
		return nil
	})
}

func (c *conn) Close(time.Duration) {
	c.closing.Do(func() {
		c.mu.Lock()
		c.closed = true
		c.stopTurn()
		c.mu.Unlock()
		c.playing.Wait()
		c.emit(agent.Exited{Reason: errClosed.Error()})
	})
}

// reportContext needs the lock.
func (c *conn) reportContext() {
	c.emit(agent.UsageChanged{Usage: agent.Usage{Context: &agent.ContextUsage{Used: systemTokens + c.history, Size: contextSize}}})
}
