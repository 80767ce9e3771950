package session

import (
	"context"
	"errors"
	"iter"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/cost"
	"github.com/agentapi/agentapi/internal/store"
)

// A tally is the cost of an epoch's stored calls that were born before a change. It never changes.
type tally struct {
	epoch  string
	before int64
	cost   cost.Cost
}

// Bill is what Calls have cost, and those calls one at a time. Of stored calls it adds up only the
// ones that are new since it was last asked.
func (s *Session) Bill(ctx context.Context) (cost.Cost, iter.Seq2[agent.Call, error], error) {
	if s.config.Archive != nil {
		calls, err := s.Calls(ctx)
		return s.config.Prices.Total(calls), func(yield func(agent.Call, error) bool) {
			for i := 0; i < len(calls) && yield(calls[i], nil); i++ {
			}
		}, err
	}
	for {
		kept := s.tally.Load() // first, so that it is not ahead
		head, _ := s.log.Head()
		if total, err := s.storedCost(kept, head); !errors.Is(err, store.ErrNewEpoch) {
			return total, s.eachStoredCall(Window{At: head}), err
		}
	}
}

func (s *Session) storedCost(kept *tally, head store.Cursor) (cost.Cost, error) {
	known := tally{epoch: head.Epoch, before: 1}
	if kept != nil && kept.epoch == head.Epoch {
		known = *kept
	}
	// An open item may still change, so the tally stops short of it.
	open, err := s.log.Unfinished(store.KindItem)
	if err != nil {
		return cost.Cost{}, err
	}
	settled := head.Seq + 1
	if len(open) > 0 {
		settled = min(settled, open[0].Born)
	}
	if settled > known.before {
		if known.cost, err = s.addCalls(known.cost, Window{At: head, Born: store.Range{From: known.before, Before: settled}}); err != nil {
			return cost.Cost{}, err
		}
		known.before = settled
		s.tally.Store(&known)
	}
	return s.addCalls(known.cost, Window{At: head, Born: store.Range{From: known.before}})
}

// callsAtOnce bounds the memory that adding up takes.
const callsAtOnce = 1024

func (s *Session) addCalls(total cost.Cost, w Window) (cost.Cost, error) {
	var calls []agent.Call
	for call, err := range s.eachStoredCall(w) {
		if err != nil {
			return total, err
		}
		if calls = append(calls, call); len(calls) == callsAtOnce {
			total, calls = s.config.Prices.Add(total, calls), calls[:0]
		}
	}
	return s.config.Prices.Add(total, calls), nil
}
