package claude

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// The lifetimes of the prompt cache, in seconds.
const (
	shortCache = 5 * 60
	longCache  = 60 * 60
)

var windowLabels = map[string]string{
	"five_hour":        "5-hour limit",
	"seven_day":        "Weekly limit",
	"seven_day_opus":   "Weekly Opus limit",
	"seven_day_sonnet": "Weekly Sonnet limit",
}

type window struct {
	Utilization *float64 `json:"utilization"` // from 0 to 1
	ResetsAt    float64  `json:"resetsAt"`
}

// rateLimitInfo gives the status of the window that matters most now, and the fill of all.
type rateLimitInfo struct {
	window
	Type    string            `json:"rateLimitType"`
	Status  string            `json:"status"`
	Windows map[string]window `json:"unifiedWindows"`
}

func (t *translator) onRateLimits(info rateLimitInfo) {
	windows := map[string]window{}
	if info.Type != "" {
		windows[info.Type] = info.window
	}
	maps.Copy(windows, info.Windows)
	var limits []agent.RateLimit
	for _, id := range slices.Sorted(maps.Keys(windows)) {
		w := windows[id]
		limit := agent.RateLimit{ID: id, Label: cmp.Or(windowLabels[id], strings.ReplaceAll(id, "_", " ")), ResetsAt: agent.UnixTime(w.ResetsAt)}
		if w.Utilization != nil {
			limit.UsedPercent = new(math.Round(min(max(*w.Utilization, 0), 1)*1000) / 10)
		}
		if id == info.Type {
			limit.Status = info.Status
		}
		limits = append(limits, limit)
	}
	if limits != nil {
		t.emit(agent.UsageChanged{Usage: agent.Usage{RateLimits: limits}})
	}
}

func (t *translator) refreshContext(then func()) {
	// Any other detail makes dozens of API calls to count tokens.
	t.call(object{"subtype": "get_context_usage", "detail": "summary"}, func(r response) {
		if c := agent.Decode[struct{ TotalTokens, MaxTokens int }](r.Body); c.MaxTokens > 0 {
			t.emit(agent.UsageChanged{Usage: agent.Usage{Context: &agent.ContextUsage{Used: c.TotalTokens, Size: c.MaxTokens}}})
		}
		then()
	})
}

// cacheTTL is what Claude Code asks for by default: an hour only on a subscription.
func (a account) cacheTTL() int {
	if a.APIKeySource == "" && (a.Subscription != "" || strings.HasPrefix(a.TokenSource, "CLAUDE_CODE_OAUTH_TOKEN")) {
		return longCache
	}
	return shortCache
}

// learnCacheTTL prefers what the provider says it wrote.
func (t *translator) learnCacheTTL(u callUsage) {
	if u.CacheCreation.Minutes > 0 {
		t.cacheTTL = shortCache
	} else if u.CacheCreation.Hour > 0 {
		t.cacheTTL = longCache
	}
}

func (t *translator) reportCache(lastUse time.Time) {
	cache := &agent.PromptCache{TTLSeconds: t.cacheTTL, ExpiresAt: lastUse.Add(time.Duration(t.cacheTTL) * time.Second)}
	t.emit(agent.UsageChanged{Usage: agent.Usage{PromptCache: cache}})
}
