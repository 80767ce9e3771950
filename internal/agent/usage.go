package agent

import "time"

// Usage is how full the context and the account's limits are.
type Usage struct {
	Context     *ContextUsage `json:"context,omitempty"`
	RateLimits  []RateLimit   `json:"rate_limits,omitempty"`
	PromptCache *PromptCache  `json:"prompt_cache,omitempty"`
}

// ContextUsage is the fill of the context window, in tokens.
type ContextUsage struct {
	Used int `json:"used"`
	Size int `json:"size"`
}

// RateLimit is one of the account's usage windows.
type RateLimit struct {
	ID          string    `json:"id"`
	Label       string    `json:"label"`
	UsedPercent *float64  `json:"used_percent,omitempty"`
	ResetsAt    time.Time `json:"resets_at,omitzero"`
	Status      string    `json:"status,omitempty"`
}

// PromptCache says how long the provider keeps the conversation cached.
type PromptCache struct {
	TTLSeconds int       `json:"ttl_seconds"`
	ExpiresAt  time.Time `json:"expires_at"`
}
