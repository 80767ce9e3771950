package demo

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/agentapi/agentapi/internal/agent"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// run is a demo agent on a fake clock, and the events that it has emitted.
type run struct {
	*testing.T
	conn agent.Conn
	sent int

	mu     sync.Mutex
	events []agent.Event
}

// simulate starts an agent, runs a test on it, closes it and checks its events.
func simulate(t *testing.T, launch agent.Launch, test func(*run)) {
	synctest.Test(t, func(t *testing.T) {
		r := &run{T: t}
		launch.Emit = func(e agent.Event) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.events = append(r.events, e)
		}
		d, err := New(agent.Config{Argv: []string{"native-demo"}})
		r.ok(err)
		r.conn, err = d.Start(t.Context(), launch)
		r.ok(err)
		defer r.checkContract()
		defer r.conn.Close(0)
		test(r)
	})
}

func (r *run) checkContract() {
	open, used, steps := map[string]string{}, map[string]bool{}, map[string]bool{}
	turns := 0
	for i, event := range r.events {
		_, exited := event.(agent.Exited)
		bad := exited != (i == len(r.events)-1)
		switch e := event.(type) {
		case agent.Delta:
			text, isOpen := open[e.ItemID]
			open[e.ItemID], bad = text+e.Text, bad || !isOpen
		case agent.Item:
			text, isOpen := open[e.ID]
			bad = bad || used[e.ID] && !isOpen || isOpen && e.Text != text || steps[e.Step] ||
				e.Kind == agent.ItemText && e.Done && !strings.HasPrefix(e.Text, label) ||
				e.Kind == agent.ItemToolCall && (e.Done || !json.Valid(e.ToolInput))
			used[e.ID], steps[e.Step] = true, e.Kind == agent.ItemUsage
			delete(open, e.ID)
			if !e.Done && e.Kind != agent.ItemToolCall {
				open[e.ID] = e.Text
			}
		case agent.RequestOpened:
			bad = bad || used[e.Request.ID]
			used[e.Request.ID] = true
		case agent.TurnEnded:
			turns++
			bad = bad || e.PromptID != fmt.Sprint("p", turns) || !e.Cancelled && len(open) > 0
			clear(open)
		}
		if bad {
			r.Fatalf("event %d breaks the contract: %#v", i, event)
		}
	}
}

func all[E agent.Event](r *run) (found []E) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range r.events {
		if e, ok := event.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// last is the zero E if there is none.
func last[E agent.Event](r *run) (e E) {
	if found := all[E](r); len(found) > 0 {
		return found[len(found)-1]
	}
	return e
}

func (r *run) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// wait lets fake time pass, and then the agent do all that it can without more.
func (r *run) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *run) trySend(text string, images ...agent.Image) error {
	err := r.conn.Send(r.Context(), agent.Prompt{ID: fmt.Sprint("p", r.sent+1), Text: text, Images: images})
	if err == nil {
		r.sent++
	}
	return err
}

func (r *run) send(text string, images ...agent.Image) {
	r.Helper()
	r.ok(r.trySend(text, images...))
	r.wait(0)
}

// answer answers the latest request, and waits for what follows.
func (r *run) answer(answer agent.Answer) {
	r.Helper()
	request := last[agent.RequestOpened](r).Request
	r.ok(request.Check(answer))
	r.ok(r.conn.Respond(r.Context(), request.ID, answer))
	r.wait(time.Minute)
}

func (r *run) reply() (text string) {
	for _, item := range all[agent.Item](r) {
		if item.Kind == agent.ItemText {
			text += item.Text
		}
	}
	return text
}

func (r *run) wantReply(parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(r.reply(), part) {
			r.Errorf("no %q in %q", part, r.reply())
		}
	}
}

func (r *run) wantEnd(want agent.TurnEnded) {
	r.Helper()
	if got := last[agent.TurnEnded](r); got != want {
		r.Errorf("the last turn ended with %+v; want %+v", got, want)
	}
}
