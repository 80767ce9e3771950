package opencode

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// OpenCode's own pauses between retries stay under ownBackoff, so a longer one is the provider's.
// Nobody waits out one of longPause inside a turn.
const (
	ownBackoff = time.Minute
	longPause  = 10 * time.Minute
)

// usageLimit matches the errors of OpenCode's own plans, of ChatGPT's, and of an empty OpenAI account.
var usageLimit = regexp.MustCompile(`UsageLimitError|usage_limit_reached|insufficient_quota|(?i:usage limit)`)

// outcome says how the turn went, once nothing is running.
func (t *translator) outcome() agent.TurnEnded {
	u := t.turn
	end, last, unread := agent.TurnEnded{PromptID: u.promptID}, u.step, u.unread()
	answered := last != nil && last.completed() && last.Error == nil
	switch {
	case u.gaveUp != nil:
		end.Failure = u.gaveUp
	case u.interrupted || u.declined:
		// An interrupt that came too late changes nothing.
		end.Cancelled = !answered || last.calledTools || last.isSummary() || len(unread) > 0 || u.declined
	case last != nil && last.Error != nil && last.Error.Name == "MessageAbortedError":
		end.Cancelled = true
	case last != nil && last.Error != nil:
		end.Failure = t.modelFailure(last.Error)
	case u.problem != nil && (u.refusal != nil || !answered):
		end.Failure = protocolFailure(u.problem.text())
	case u.refusal != nil:
		end.Failure = protocolFailure(u.refusal.Error())
	case len(unread) > 0:
		if unread[len(unread)-1].nudged {
			end.Failure = protocolFailure("")
		}
	case !answered && (last != nil || u.compacted != nil):
		end.Failure = protocolFailure("")
	case answered && last.Finish == "length" && u.compacted == nil:
		end.Failure = agent.CutOff()
	case answered && last.Finish == "error":
		end.Failure = t.modelFailure(&problem{})
	}
	return end
}

func protocolFailure(message string) *agent.Failure {
	return &agent.Failure{Kind: agent.FailureProtocol, Message: cmp.Or(message, "OpenCode stopped without an answer.")}
}

func (t *translator) loginFailure(message string) *agent.Failure {
	return &agent.Failure{Kind: agent.FailureLogin, Message: message, LoginCommand: t.command.login}
}

// refusal is the error of a reply to a message.
func refusal(r reply) error {
	if r.status == http.StatusBadRequest { // it gives no reason
		return fmt.Errorf("%w. It does so for an image that it cannot read or shrink", r.err())
	}
	return r.err()
}

func (t *translator) modelFailure(p *problem) *agent.Failure {
	message := cmp.Or(p.text(), "The model call failed.")
	if p.Data.Status != 0 {
		message = fmt.Sprintf("%s (HTTP %d)", message, p.Data.Status)
	}
	switch {
	case p.Name == "ProviderAuthError" || p.Data.Status == http.StatusUnauthorized:
		return t.loginFailure(message)
	case usageLimit.MatchString(p.Data.Body):
		return &agent.Failure{Kind: agent.FailureLimit, Message: message, ResetsAt: resetOf(p)}
	}
	return &agent.Failure{Kind: agent.FailureProvider, Message: message}
}

func resetOf(p *problem) time.Time {
	body := agent.Decode[struct {
		Error struct {
			ResetsAt float64 `json:"resets_at"`
		}
	}]([]byte(p.Data.Body))
	header, _ := strconv.ParseFloat(p.Data.Headers["anthropic-ratelimit-unified-reset"], 64) // 0 is none
	return agent.UnixTime(cmp.Or(body.Error.ResetsAt, header))
}

// onRetry warns of a model call that is tried again. OpenCode would also sit out a usage limit
// that way, for hours; that ends the turn.
func (t *translator) onRetry(s status) {
	next, message := agent.UnixTime(s.Next/1000), agent.Excerpt(s.Message, maxErrorText)
	pause := time.Until(next)
	if s.Action.Reason == "free_tier_limit" || s.Action.Reason == "account_rate_limit" || pause > longPause && usageLimit.MatchString(message) {
		limit := &agent.Failure{Kind: agent.FailureLimit, Message: cmp.Or(message, "The usage limit is reached.")}
		if pause > ownBackoff {
			limit.ResetsAt = next
		}
		t.giveUp(limit)
		return
	}
	when := ""
	if pause > ownBackoff {
		when = " in " + pause.Round(time.Minute).String()
	}
	t.warn("retry", fmt.Sprintf("A model request failed (%s). OpenCode tries again%s.", message, when))
}
