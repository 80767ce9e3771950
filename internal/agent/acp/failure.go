package acp

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/jsonrpc"
)

// maxCause bounds an agent's account of an error, which can hold a provider's whole reply.
const maxCause = 2000

// failureIn returns nil for a turn whose result is a success.
func (t *translator) failureIn(turn *turn) *agent.Failure {
	fail := func(kind agent.FailureKind, what string) *agent.Failure {
		return &agent.Failure{Kind: kind, Message: t.profile.name + " " + what}
	}
	switch reason := cmp.Or(turn.stopReason, turn.result.StopReason); {
	case turn.failure != nil:
		return turn.failure
	case turn.result.cancelled():
		return fail(agent.FailureProtocol, "cancelled the turn without being asked to.")
	case turn.result.err != nil:
		return t.failureOf(turn.result.err)
	case reason == "refusal":
		return fail(agent.FailureProvider, "refused to go on with this prompt.")
	case reason == "max_tokens":
		return fail(agent.FailureProvider, "stopped at the model's limit of tokens.")
	case reason == "max_turn_requests":
		return fail(agent.FailureProtocol, "stopped at its limit of model requests for one turn.")
	case reason != "end_turn":
		return fail(agent.FailureProtocol, fmt.Sprintf("stopped for the unknown reason %q.", agent.Excerpt(reason, maxTitle)))
	case !turn.answered:
		return fail(agent.FailureProvider, "ended the turn without a reply or a tool call. Its model request may have failed.")
	case t.profile.hiddenFailure != nil:
		if message := t.profile.hiddenFailure(turn); message != "" {
			return &agent.Failure{Kind: agent.FailureProvider, Message: agent.Excerpt(message, maxCause)}
		}
	}
	return nil
}

func (t *translator) failureOf(err *jsonrpc.Error) *agent.Failure {
	message := providerMessage(err.Message)
	data := agent.Decode[struct{ Details, Message string }](err.Data)
	if more := cmp.Or(data.Details, data.Message, agent.Decode[string](err.Data)); !strings.Contains(message, more) {
		message += ": " + more
	}
	if err.Code >= 400 && err.Code <= 599 { // Gemini CLI passes on the provider's status
		message = fmt.Sprintf("HTTP %d: %s", err.Code, message)
	}
	kind := agent.FailureProvider
	switch code := err.Code; {
	case code == codeAuthRequired || code == http.StatusUnauthorized:
		kind = agent.FailureLogin
	case code == codeNotFound || slices.Contains([]int{-32700, -32600, jsonrpc.MethodNotFound, jsonrpc.InvalidParams}, code):
		kind = agent.FailureProtocol
	}
	return t.failure(kind, message)
}

// providerMessage unwraps the body of a provider's error, which some agents pass on whole.
func providerMessage(text string) string {
	return cmp.Or(agent.Decode[struct{ Error struct{ Message string } }]([]byte(text)).Error.Message, text)
}

func (t *translator) failure(kind agent.FailureKind, message string) *agent.Failure {
	f := &agent.Failure{Kind: kind, Message: cmp.Or(agent.Excerpt(message, maxCause), t.profile.name+" failed without saying why.")}
	if t.profile.classify != nil {
		t.profile.classify(f)
	}
	if f.Kind == agent.FailureLogin {
		f.LoginCommand = t.loginCommand()
	}
	return f
}

type authMethod struct {
	Meta struct {
		Terminal struct {
			Command string   `json:"command"`
			Args    []string `json:"args"`
		} `json:"terminal-auth"`
	} `json:"_meta"`
}

// loginCommand is for a shell, so an unknown agent's own advice is taken only in plain words.
// With none, it is the program, which usually offers a login when run in a terminal.
func (t *translator) loginCommand() string {
	words := append([]string{t.program}, t.profile.login...)
	for _, method := range t.greeting.AuthMethods {
		advice := append([]string{method.Meta.Terminal.Command}, method.Meta.Terminal.Args...)
		if !t.profile.known() && agent.Plain(advice...) {
			return strings.Join(advice, " ")
		}
	}
	return strings.Join(words, " ")
}
