package claude

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
)

// Side work is the model calls that are not streamed: those of subagents, workflows, compactions and
// the web tools. A subagent's messages lack their output tokens, so all of it is counted as what
// Claude Code's totals have beyond the calls that we have seen.

func (t *translator) onSideWork() {
	if t.turn == nil {
		return
	}
	t.turn.sideWork = true
	if t.asking {
		t.askAgain = true
		return
	}
	t.askForTotals(t.countRest)
}

func (t *translator) askForTotals(then func(modelUsage []byte)) {
	t.asking = true
	// The behaviors take a scan of all transcripts, and an interrupt would wait for it.
	t.call(object{"subtype": "get_usage", "skip_behaviors": true}, func(r response) {
		then(agent.Decode[struct {
			Session struct {
				ModelUsage json.RawMessage `json:"model_usage"`
			}
		}](r.Body).Session.ModelUsage)
		again := t.askAgain
		if t.asking, t.askAgain = false, false; again {
			t.onSideWork()
		}
	})
}

// takeRest returns what the totals have beyond what is counted, and counts it.
func (t *translator) takeRest(modelUsage []byte) tally {
	rest := readTotals(modelUsage)
	if t.turn != nil && t.turn.step != nil && !t.turn.step.counted {
		// The totals may have it already. If not, the next ones make up for this.
		rest.add(t.turn.step.model, countsOf(agent.Call{Tokens: t.turn.step.usage.Tokens}), -1)
	}
	for model, c := range rest {
		c = c.plus(t.counted[model], -1)
		for i := range c {
			c[i] = max(c[i], 0)
		}
		rest[model] = c
		t.counted.add(model, c, 1)
	}
	return rest
}

// passOver keeps what belongs to no turn, such as a title, from being charged to a later one.
func (t *translator) passOver(modelUsage []byte) { t.takeRest(modelUsage) }

func (t *translator) countRest(modelUsage []byte) {
	if t.turn == nil {
		return
	}
	rest := t.takeRest(modelUsage)
	for _, model := range slices.Sorted(maps.Keys(rest)) {
		c := rest[model]
		if tokens := (agent.Tokens{Input: c[0], Output: c[1], CacheRead: c[2], CacheWrite: c[3]}); tokens != (agent.Tokens{}) {
			t.emit(agent.Item{ID: t.newID(), Kind: agent.ItemUsage, Step: uuid.NewString(), Done: true, Model: model, Tokens: &tokens})
		}
	}
}
