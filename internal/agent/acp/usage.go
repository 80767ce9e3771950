package acp

import (
	"cmp"

	"github.com/agentapi/agentapi/internal/agent"
)

type usage struct {
	Input      int `json:"inputTokens"`
	Output     int `json:"outputTokens"`
	Thoughts   int `json:"thoughtTokens"`
	CacheRead  int `json:"cachedReadTokens"`
	CacheWrite int `json:"cachedWriteTokens"`
}

func (t *translator) tokensOf(u usage) agent.Tokens {
	tokens := agent.Tokens{Input: u.Input, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite}
	if t.profile.cacheInInput {
		tokens.Input -= u.CacheRead + u.CacheWrite
	}
	if !t.profile.thoughtsInOutput {
		tokens.Output += u.Thoughts
	}
	return tokens
}

// countTurn accounts for the model calls of a turn that were not counted one by one.
func (t *translator) countTurn(result *promptResult) {
	tokens, model := t.tokensOf(result.Usage), ""
	if t.profile.runningTotals {
		tokens = addTokens(tokens, t.counted, -1)
	}
	if models := result.Meta.Quota.Models; len(models) == 1 {
		model = models[0].Model // where Gemini says what "auto" chose
	}
	t.count(tokens, model, result.StopReason)
}

func (t *translator) count(tokens agent.Tokens, model, stopReason string) {
	if tokens = addTokens(tokens, agent.Tokens{}, 1); tokens == (agent.Tokens{}) {
		return
	}
	t.closeText()
	t.counted = addTokens(t.counted, tokens, 1)
	t.emit(agent.Item{
		ID: t.newID(), Kind: agent.ItemUsage, Done: true,
		Model: cmp.Or(model, t.config.model().Current), StopReason: stopReason, Tokens: &tokens,
	})
}

// addTokens returns a + sign*b, with no count below zero.
func addTokens(a, b agent.Tokens, sign int) agent.Tokens {
	return agent.Tokens{
		Input: max(0, a.Input+sign*b.Input), Output: max(0, a.Output+sign*b.Output),
		CacheRead: max(0, a.CacheRead+sign*b.CacheRead), CacheWrite: max(0, a.CacheWrite+sign*b.CacheWrite),
	}
}
