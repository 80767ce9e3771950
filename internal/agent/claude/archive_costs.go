package claude

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
)

// counts are input, output, cache reads, cache writes, and the one-hour part of those.
type counts [5]int

func countsOf(call agent.Call) counts {
	return counts{call.Tokens.Input, call.Tokens.Output, call.Tokens.CacheRead, call.Tokens.CacheWrite, call.CacheWriteHour}
}

func (c counts) plus(other counts, sign int) counts {
	for i := range c {
		c[i] += sign * other[i]
	}
	return c
}

// tally has counts by model.
type tally map[string]counts

func (t tally) add(model string, c counts, sign int) {
	model, _, _ = strings.Cut(model, "[") // only the totals name a context size
	t[model] = t[model].plus(c, sign)
}

func (t tally) sum() (all counts) {
	for _, c := range t {
		all = all.plus(c, 1)
	}
	return all
}

// A runTotal is what Claude Code logs when it exits. It goes on from the last total that it found,
// which for a fork is the original's, and keeps the start of that.
type runTotal struct {
	at     time.Time
	start  int64
	tokens tally
}

// readTotals reads Claude Code's totals by model.
func readTotals(modelUsage []byte) tally {
	totals := tally{}
	for model, u := range agent.Decode[map[string]struct {
		InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens, CacheCreationEphemeral1hInputTokens int
	}](modelUsage) {
		totals.add(model, counts{
			u.InputTokens, u.OutputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens, u.CacheCreationEphemeral1hInputTokens,
		}, 1)
	}
	return totals
}

func (s *logSummary) takeTotal(l *summaryLine) {
	total := runTotal{s.UpdatedAt, l.StartTime, readTotals(l.ModelUsage)}
	if n := len(s.totals); n == 0 || s.totals[n-1].start != total.start || !maps.Equal(s.totals[n-1].tokens, total.tokens) {
		s.totals = append(s.totals, total)
	}
}

// A ledger settles which of a directory's conversations each call belongs to.
type ledger struct {
	logs map[string]*storedLog
	// owners are for the calls that could be unmarked copies.
	owners map[uint64]string
	// byStart has the logs in which totals have that start.
	byStart map[int64][]*storedLog
}

func newLedger(logs []*storedLog) ledger {
	b := ledger{map[string]*storedLog{}, map[uint64]string{}, map[int64][]*storedLog{}}
	oldestFirst := func(x, y *storedLog) int {
		return cmp.Or(x.CreatedAt.Compare(y.CreatedAt), x.UpdatedAt.Compare(y.UpdatedAt), cmp.Compare(x.ID, y.ID))
	}
	for _, l := range slices.SortedFunc(slices.Values(logs), oldestFirst) {
		b.logs[l.ID] = l
		for _, call := range l.logged {
			if call.unsure && b.owners[call.key] == "" {
				b.owners[call.key] = l.ID
			}
		}
		for _, total := range l.totals {
			if !slices.Contains(b.byStart[total.start], l) {
				b.byStart[total.start] = append(b.byStart[total.start], l)
			}
		}
	}
	return b
}

// calls are those that a conversation made, each once.
func (b ledger) calls(l *storedLog, subagents []*storedLog) []agent.Call {
	calls := make([]agent.Call, 0, len(l.logged))
	place, copiedUntil := make(map[uint64]int, len(l.logged)), l.copiedUntil
	for _, log := range append([]*storedLog{l}, subagents...) {
		for _, call := range log.logged {
			if log != l {
				call.SubagentID = log.ID
			}
			i, repeated := place[call.key]
			switch owner := b.owners[call.key]; {
			case owner != "" && owner != l.ID:
				copiedUntil = call.Time
			case call.Tokens == agent.Tokens{}: // compaction blanks the usage of the lines that it keeps
			case !repeated:
				place[call.key], calls = len(calls), append(calls, call.Call)
			case calls[i].SubagentID == call.SubagentID:
				call.Time = calls[i].Time
				calls[i] = call.Call
			}
		}
	}
	logfile.OldestFirst(calls)
	return logfile.OldestFirst(append(calls, b.unitemized(l, calls, copiedUntil)...))
}

// unitemized gives what each run added to the total beyond the calls that it logged.
func (b ledger) unitemized(l *storedLog, calls []agent.Call, copiedUntil time.Time) (found []agent.Call) {
	for i, total := range l.totals {
		rest := maps.Clone(total.tokens)
		for ; len(calls) > 0 && (i >= len(l.nextAfter) || calls[0].Time.Before(l.nextAfter[i])); calls = calls[1:] {
			rest.add(calls[0].Model, countsOf(calls[0]), -1)
		}
		var base tally
		switch {
		case i > 0 && l.totals[i-1].start == total.start:
			base = l.totals[i-1].tokens
		case i == 0 && !copiedUntil.IsZero():
			var known bool
			if base, known = b.inherited(l, rest.sum(), copiedUntil); !known {
				continue
			}
		}
		for model, c := range base {
			rest.add(model, c, -1)
		}
		found = append(found, rest.asCalls(total.at)...)
	}
	return found
}

// inherited finds the total that a fork's first run began with, which is at most limit. No line
// says which it was, so this takes the largest that fits: a call may be missed, but never doubled.
func (b ledger) inherited(l *storedLog, limit counts, copiedUntil time.Time) (base tally, known bool) {
	first := l.totals[0]
	var largest counts
	for _, other := range b.byStart[first.start] {
		for _, total := range other.totals {
			sum := total.tokens.sum()
			left := limit.plus(sum, -1)
			if other.ID != l.ID && total.start == first.start && !total.at.After(first.at) &&
				slices.Min(left[:]) >= 0 && slices.Compare(sum[:], largest[:]) > 0 {
				base, largest = total.tokens, sum
			}
		}
	}
	// A fork of a conversation that had not yet logged a total starts one of its own.
	fresh := time.UnixMilli(first.start).After(copiedUntil)
	lost := slices.ContainsFunc(l.ancestors, func(id string) bool { return b.logs[id] == nil })
	return base, fresh || base != nil && !lost
}

// asCalls gives no more than the sum, since a total and a call may name one model in two ways.
func (t tally) asCalls(at time.Time) (calls []agent.Call) {
	left := t.sum()
	for _, model := range slices.Sorted(maps.Keys(t)) {
		var c counts
		for i := range c {
			c[i] = max(0, min(t[model][i], left[i]))
		}
		if tokens := (agent.Tokens{Input: c[0], Output: c[1], CacheRead: c[2], CacheWrite: c[3]}); tokens != (agent.Tokens{}) {
			calls = append(calls, agent.Call{Time: at, Model: model, Tokens: tokens, CacheWriteHour: min(c[3], c[4]), Unitemized: true})
			left = left.plus(c, -1)
		}
	}
	return calls
}
