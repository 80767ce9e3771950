package pi

import (
	"cmp"
	"regexp"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// How much of a provider's error, which can be a whole web page, goes into a warning or a failure.
const (
	maxCause   = 300
	maxFailure = 4000
)

// Pi gives errors no code, so their kinds are read from its wording and the providers'.
var (
	loginError = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^401\b|API error \(401\)|No API key|No model selected|Authentication failed for "|` +
			`OAuth refresh failed|Provider is not configured|authentication_error|invalid.api.key|API key not valid|token (is|has) expired`)
	})
	limitError = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)usage.?limit|quota exceeded|insufficient_quota|out of budget|(available|credit) balance|` +
			`reached (your monthly|today's)|allowance reached|"code"\s*:\s*"?1308\b`)
	})
	resetDelay = regexp.MustCompile(`(?i)(?:try again|retry) in ~?([\d.]+) ?(m|s)(?:in|ec|\b)`)
)

// failureOf gives an error its kind, which is otherwise if its text names none.
func (t *translator) failureOf(text, provider string, otherwise agent.FailureKind) *agent.Failure {
	text = cmp.Or(agent.Excerpt(text, maxFailure), "Pi failed without saying why.")
	failure := &agent.Failure{Kind: otherwise, Message: text}
	switch {
	case loginError().MatchString(text):
		failure.Kind, failure.LoginCommand = agent.FailureLogin, t.command.loginCommand(provider)
	case limitError().MatchString(text):
		failure.Kind = agent.FailureLimit
		if m := resetDelay.FindStringSubmatch(text); m != nil {
			if delay, err := time.ParseDuration(m[1] + m[2]); err == nil {
				failure.ResetsAt = time.Now().Add(delay)
			}
		}
	}
	return failure
}
