package codex

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/jsonrpc"
)

// sweepTimeout bounds the wait for word of a killed command's end.
const sweepTimeout = 3 * time.Second

// sweep is the ending of the commands, which Codex's own interrupt leaves running.
type sweep struct {
	// dying holds the item IDs of the commands that have not yet ended.
	dying   map[string]bool
	expired bool
	stop    func()
}

func (s *sweep) abandon() {
	if s != nil {
		s.stop()
	}
}

func (t *translator) Interrupt() error {
	turn := t.turn
	if turn == nil || turn.interrupted {
		return nil
	}
	turn.interrupted = true
	turn.cancelled = turn.cancelled || slices.ContainsFunc(t.requests, isPlan)
	for _, th := range t.threads() {
		t.interrupt(th)
	}
	t.refuseAll()
	t.settle()
	return nil
}

// interrupt stops a turn that has started. Codex refuses to stop one any earlier.
func (t *translator) interrupt(th *thread) {
	if th.turnID != "" {
		t.rpc.Call("turn/interrupt", object{"threadId": th.id, "turnId": th.turnID}, nil)
	}
}

// swept begins the sweep if need be, and reports whether it is over.
func (t *translator) swept() bool {
	turn := t.turn
	if s := turn.sweep; s != nil {
		return len(s.dying) == 0 || s.expired
	}
	s := &sweep{dying: map[string]bool{}}
	s.stop = t.link.After(sweepTimeout, func() {
		s.expired = true
		t.settle()
	})
	turn.sweep = s
	for _, th := range t.threads() {
		params := object{"threadId": th.id}
		turn.calls += 2
		t.rpc.Call("thread/backgroundTerminals/list", params, func(result json.RawMessage, _ *jsonrpc.Error) {
			for _, command := range agent.Decode[struct{ Data []struct{ ItemID string } }](result).Data {
				s.dying[command.ItemID] = true
			}
			turn.calls--
			t.settle()
		})
		t.rpc.Call("thread/backgroundTerminals/clean", params, func(_ json.RawMessage, err *jsonrpc.Error) {
			if err != nil && th == t.main {
				t.warn("Codex may have left commands running: " + err.Message)
			}
			turn.calls--
			t.settle()
		})
	}
	return false
}

func (t *translator) commandEnded(itemID string) {
	if t.turn != nil && t.turn.sweep != nil {
		delete(t.turn.sweep.dying, itemID)
		t.settle()
	}
}
