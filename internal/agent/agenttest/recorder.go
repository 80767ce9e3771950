// Package agenttest holds what the tests of any driver share: a Recorder that checks events
// against the contract, a Run that drives a Conn, and scripted stand-in agents.
package agenttest

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// Patience bounds every wait. It is long, because a loaded machine must not fail a test.
const Patience = 2 * time.Minute

// T is the part of testing.T, and of rapid.T, that a Recorder needs.
type T interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// A Recorder is an Emit sink. It fails the test on any event that breaks the contract.
type Recorder struct {
	t T

	mu      sync.Mutex
	state   state
	events  []agent.Event
	awaited map[int]bool // positions in events that Await has returned
	turns   int          // how many turns AwaitTurnEnd has returned
	changed chan struct{}
}

// NewRecorder returns an empty Recorder.
func NewRecorder(t T) *Recorder {
	return &Recorder{t: t, state: newState(), awaited: map[int]bool{}, changed: make(chan struct{})}
}

// Emit records an event. Use it as Launch.Emit.
func (r *Recorder) Emit(event agent.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.state.apply(event); err != nil {
		r.t.Errorf("contract broken: %v: %s", err, describe(event))
	}
	r.events = append(r.events, event)
	close(r.changed)
	r.changed = make(chan struct{})
}

// Expect announces a Send, before it is made. Run.Send does this by itself.
func (r *Recorder) Expect(promptID string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.promptID = promptID
}

// Await returns the first event of type E that matches and that no Await has returned before.
// A nil match takes any.
func Await[E agent.Event](r *Recorder, match func(E) bool) (found E) {
	r.t.Helper()
	next := 0
	r.wait(fmt.Sprintf("a matching %T", found), func() bool {
		for ; next < len(r.events); next++ {
			if e, ok := r.events[next].(E); ok && !r.awaited[next] && (match == nil || match(e)) {
				found, r.awaited[next] = e, true
				return true
			}
		}
		return false
	})
	return found
}

// All returns the events of type E so far. All[agent.Event] returns every one.
func All[E agent.Event](r *Recorder) []E {
	r.mu.Lock()
	defer r.mu.Unlock()
	var all []E
	for _, event := range r.events {
		if e, ok := event.(E); ok {
			all = append(all, e)
		}
	}
	return all
}

// AwaitTurnEnd returns the next turn to end, each one once.
func (r *Recorder) AwaitTurnEnd() (turn Turn) {
	r.t.Helper()
	r.wait("the end of a turn", func() bool {
		if r.turns == len(r.state.ended) {
			return false
		}
		turn = r.state.ended[r.turns]
		r.turns++
		return true
	})
	return turn
}

// AwaitRequest returns the next request to open, each one once.
func (r *Recorder) AwaitRequest() agent.Request {
	r.t.Helper()
	return Await[agent.RequestOpened](r, nil).Request
}

// AwaitItem waits until an item of the running turn matches, with its deltas folded in.
func (r *Recorder) AwaitItem(match func(agent.Item) bool) (item agent.Item) {
	r.t.Helper()
	r.wait("a matching item", func() bool {
		i := slices.IndexFunc(r.state.turn.Items, match)
		if i >= 0 {
			item = r.state.turn.Items[i]
		}
		return i >= 0
	})
	return item
}

// Current returns what has been reported so far, with later events laid over earlier ones.
func (r *Recorder) Current() Current {
	r.mu.Lock()
	defer r.mu.Unlock()
	current := r.state.current
	current.Items = slices.Clone(r.state.turn.Items)
	return current
}

// wait calls done under the lock, now and after each event, until it returns true.
func (r *Recorder) wait(what string, done func() bool) {
	r.t.Helper()
	deadline := time.NewTimer(Patience)
	defer deadline.Stop()
	for {
		r.mu.Lock()
		ok, exited, changed := done(), r.state.current.Exited, r.changed
		r.mu.Unlock()
		if ok {
			return
		}
		if exited {
			r.t.Fatalf("the agent exited before %s. Last events:\n%s", what, r.tail())
		}
		select {
		case <-changed:
		case <-deadline.C:
			r.t.Fatalf("gave up waiting for %s. Last events:\n%s", what, r.tail())
		}
	}
}

func (r *Recorder) tail() string {
	events := All[agent.Event](r)
	var lines []string
	for _, event := range events[max(0, len(events)-30):] {
		lines = append(lines, describe(event))
	}
	return strings.Join(lines, "\n")
}
