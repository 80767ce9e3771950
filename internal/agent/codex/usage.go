package codex

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/agentapi/agentapi/internal/agent"
)

type tokenUsage struct {
	Total, Last        tokenCount
	ModelContextWindow int
}

// tokenCount has the cache's share within InputTokens.
type tokenCount struct{ TotalTokens, InputTokens, CachedInputTokens, CacheWriteInputTokens, OutputTokens int }

type rateLimits struct {
	LimitID, LimitName string
	Primary, Secondary *window
}

type window struct {
	UsedPercent, ResetsAt float64
	WindowDurationMins    int
}

// newCall returns the tokens of a call if the thread's total has moved. Codex repeats the last report
// after a resume, a compaction and some errors.
func (th *thread) newCall(usage tokenUsage) *agent.Tokens {
	last, before := usage.Last, th.total
	if th.total = usage.Total; usage.Total == before || last.InputTokens+last.OutputTokens <= 0 {
		return nil
	}
	return &agent.Tokens{
		Input:  max(0, last.InputTokens-last.CachedInputTokens-last.CacheWriteInputTokens),
		Output: last.OutputTokens, CacheRead: last.CachedInputTokens, CacheWrite: last.CacheWriteInputTokens,
	}
}

func (t *translator) onSubagentTokens(n *notification) {
	th := t.thread(n.ThreadID)
	if tokens := th.newCall(n.TokenUsage); tokens != nil && t.turn != nil && n.TurnID == th.turnID {
		id := t.newID()
		t.emit(agent.Item{ID: id, Kind: agent.ItemUsage, Step: th.turnID + "/" + id, Model: cmp.Or(th.model, t.inForce.model), Done: true, Tokens: tokens})
	}
}

func (t *translator) onTokens(n *notification) {
	usage := n.TokenUsage
	if tokens := t.main.newCall(usage); tokens != nil && t.inTurn(n.TurnID) {
		t.emit(agent.Item{ID: t.newID(), Kind: agent.ItemUsage, Step: t.step(), Model: t.turn.model, Done: true, Tokens: tokens})
		t.turn.step = ""
	}
	if usage.ModelContextWindow > 0 {
		t.emit(agent.UsageChanged{Usage: agent.Usage{Context: &agent.ContextUsage{Used: usage.Last.TotalTokens, Size: usage.ModelContextWindow}}})
	}
}

// onRateLimits merges an update, which may leave out windows. Some models have limits of their own.
func (t *translator) onRateLimits(update rateLimits) {
	for id, w := range map[string]*window{"primary": update.Primary, "secondary": update.Secondary} {
		if w == nil {
			continue
		}
		label := w.label()
		if update.LimitID != "" && update.LimitID != "codex" {
			id, label = update.LimitID+"_"+id, label+" ("+cmp.Or(update.LimitName, update.LimitID)+")"
		}
		t.limits[id] = agent.RateLimit{ID: id, Label: label, UsedPercent: new(min(max(w.UsedPercent, 0), 100)), ResetsAt: agent.UnixTime(w.ResetsAt)}
	}
	limits := slices.SortedFunc(maps.Values(t.limits), func(a, b agent.RateLimit) int { return cmp.Compare(a.ID, b.ID) })
	if len(limits) > 0 {
		t.emit(agent.UsageChanged{Usage: agent.Usage{RateLimits: limits}})
	}
}

func (w *window) label() string {
	const hour, day = 60, 24 * 60
	switch minutes := w.WindowDurationMins; {
	case minutes <= 0:
		return "Usage limit"
	case minutes == 7*day:
		return "Weekly limit"
	case minutes%day == 0:
		return fmt.Sprintf("%d-day limit", minutes/day)
	case minutes%hour == 0:
		return fmt.Sprintf("%d-hour limit", minutes/hour)
	default:
		return fmt.Sprintf("%d-minute limit", minutes)
	}
}
