package sessions

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/wire"
)

// ClaudeUsage is what a session of Claude Code has used.
type ClaudeUsage struct {
	TotalCostUSD float64 `json:"totalCostUsd"`
	ClaudeTokens
	ModelUsage map[string]ClaudeModelUsage `json:"modelUsage"`
}

// ClaudeModelUsage is one model's part of that.
type ClaudeModelUsage struct {
	ClaudeTokens
	CostUSD float64 `json:"costUsd"`
}

// ClaudeTokens are counted as Anthropic does: the input is without the cache.
type ClaudeTokens struct {
	Input      int `json:"inputTokens"`
	Output     int `json:"outputTokens"`
	CacheRead  int `json:"cacheReadInputTokens"`
	CacheWrite int `json:"cacheCreationInputTokens"`
}

// CodexUsage is what a session of Codex has used.
type CodexUsage struct {
	Input      int `json:"inputTokens" doc:"With the cached ones."`
	CacheRead  int `json:"cachedInputTokens"`
	CacheWrite int `json:"cacheWriteInputTokens"`
	Output     int `json:"outputTokens" doc:"With the reasoning."`
	Reasoning  int `json:"reasoningOutputTokens"`
}

// OpenCodeUsage is what a session of OpenCode, or of any other runtime, has used.
type OpenCodeUsage struct {
	CostUSD    float64 `json:"costUsd"`
	Input      int     `json:"inputTokens"`
	Output     int     `json:"outputTokens" doc:"Without reasoningTokens."`
	Reasoning  int     `json:"reasoningTokens"`
	CacheRead  int     `json:"cacheReadTokens"`
	CacheWrite int     `json:"cacheWriteTokens"`
}

func (r routes) usage() {
	shapes := &huma.Schema{}
	for _, shape := range []any{ClaudeUsage{}, CodexUsage{}, OpenCodeUsage{}} {
		shapes.OneOf = append(shapes.OneOf, r.api.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(shape), true, ""))
	}
	op := r.op("GET S/usage", "getSessionUsage", "Get the tokens and cost so far, in the runtime's shape")
	op.Responses = wire.Success("application/json", shapes)
	serve(r, op, func(c call, _ none) (any, error) {
		runtime := c.session.Spec().Agent
		if c.session.Archive() == nil && runtime != claude && runtime != codex { // only an archive tells the reasoning apart
			total, _, err := c.session.Bill(c.Context())
			t := total.Tokens
			return OpenCodeUsage{total.USD, t.Input, t.Output, 0, t.CacheRead, t.CacheWrite + t.CacheWriteHour}, err
		}
		calls, err := c.session.Calls(c.Context())
		switch {
		case err != nil:
			return nil, huma.Error502BadGateway("the agent's records cannot be read: " + err.Error())
		case runtime == claude:
			return r.claudeUsage(calls), nil
		case runtime == codex:
			return r.codexUsage(calls), nil
		}
		return r.sum(calls), nil
	})
}

func (r routes) sum(calls []agent.Call) (u OpenCodeUsage) {
	for _, c := range calls {
		usd, _ := r.Prices.Price(c)
		u.CostUSD += usd
		u.Input += c.Tokens.Input
		u.Output += c.Tokens.Output - c.Reasoning
		u.Reasoning += c.Reasoning
		u.CacheRead += c.Tokens.CacheRead
		u.CacheWrite += c.Tokens.CacheWrite
	}
	return u
}

func (r routes) codexUsage(calls []agent.Call) *CodexUsage {
	u := r.sum(calls)
	return &CodexUsage{u.Input + u.CacheRead + u.CacheWrite, u.CacheRead, u.CacheWrite, u.Output + u.Reasoning, u.Reasoning}
}

func (r routes) claudeUsage(calls []agent.Call) *ClaudeUsage {
	of := func(calls []agent.Call) ClaudeModelUsage {
		u := r.sum(calls)
		return ClaudeModelUsage{ClaudeTokens{u.Input, u.Output + u.Reasoning, u.CacheRead, u.CacheWrite}, u.CostUSD}
	}
	byModel := map[string][]agent.Call{}
	for _, c := range calls {
		byModel[c.Model] = append(byModel[c.Model], c)
	}
	all := of(calls)
	usage := &ClaudeUsage{all.CostUSD, all.ClaudeTokens, map[string]ClaudeModelUsage{}}
	for model, calls := range byModel {
		usage.ModelUsage[model] = of(calls)
	}
	return usage
}
