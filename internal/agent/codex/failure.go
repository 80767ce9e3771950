package codex

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// resetProse matches "Try again at 3:04 PM" and "try again at Jan 2nd, 2006 3:04 PM".
var resetProse = regexp.MustCompile(`(?i)try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)`)

func (t *translator) failureOf(e turnError) *agent.Failure {
	// Some errors are the provider's JSON, as it came.
	inner := agent.Decode[struct{ Error struct{ Message string } }]([]byte(e.Message)).Error.Message
	message := joinText(" ", cmp.Or(inner, e.Message), e.AdditionalDetails)
	failure := &agent.Failure{Kind: agent.FailureProvider, Message: cmp.Or(message, "Codex failed without saying why.")}
	cause := variant(e.CodexErrorInfo)
	status := agent.Decode[map[string]struct{ HTTPStatusCode int }](e.CodexErrorInfo)[cause].HTTPStatusCode
	switch {
	case cause == "unauthorized" || status == http.StatusUnauthorized:
		failure.Kind, failure.LoginCommand = agent.FailureLogin, t.command.loginCommand()
	case cause == "usageLimitExceeded" || strings.HasSuffix(cause, "SpendLimitExceeded"):
		failure.Kind, failure.ResetsAt = agent.FailureLimit, resetTime(e.Message, time.Now())
	case cause == "sandboxError" || cause == "sessionBudgetExceeded" || cause == "tooManyDenials" || cause == "inferenceHookDenied":
		failure.Kind = agent.FailureProtocol
	case status == http.StatusNotFound || strings.Contains(e.Message, "model_not_found"):
		failure.NoSuchModel = true
	}
	return failure
}

// resetTime reads when a limit ends from Codex's prose, which is all that tells which limit was hit.
// The time is local and cut to the minute, so the end of that minute is returned.
func resetTime(message string, now time.Time) time.Time {
	match := resetProse.FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	day := cmp.Or(joinText(" ", match[1], match[2]), now.Format("Jan 2 2006"))
	at, err := time.ParseInLocation("Jan 2 2006 3:04 PM", day+" "+match[3], now.Location())
	if err != nil {
		return time.Time{}
	}
	return at.Add(time.Minute)
}

// onError leaves a turn's last error to its end, which repeats it.
func (t *translator) onError(n *notification) {
	e, ours := agent.Decode[turnError](n.Error), t.inTurn(n.TurnID)
	if !ours && t.compaction == nil {
		t.warn(e.Message)
	}
	if !ours || !n.WillRetry {
		return
	}
	if t.takeBack(); !t.turn.retried {
		t.turn.retried = true
		t.warn("A model request failed, and Codex retries it: " + cmp.Or(e.AdditionalDetails, e.Message))
	}
}

// onHook tells of the user's hooks. Codex calls a turn completed even if one kept the prompt from
// the model.
func (t *translator) onHook(n *notification) {
	var said string
	for _, entry := range n.Run.Entries {
		if entry.Kind != "context" {
			said = joinText(" ", said, entry.Text)
		}
	}
	halted := n.Run.Status == "blocked" || n.Run.Status == "stopped"
	switch {
	case halted && (n.Run.EventName == "userPromptSubmit" || n.Run.EventName == "sessionStart") && t.inTurn(n.TurnID):
		t.turn.failure = &agent.Failure{Kind: agent.FailureProtocol, Message: joinText(" ", "A hook of Codex's stopped the message.", said)}
	case said != "":
		t.warn("Codex's " + n.Run.EventName + " hook says: " + said)
	}
}
