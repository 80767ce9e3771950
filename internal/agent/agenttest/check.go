package agenttest

import (
	"reflect"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// Must ends the test at an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Equal ends the test unless the values are deeply equal.
func Equal[V any](t T, what string, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// Contains ends the test unless got holds want.
func Contains(t T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Fatalf("%s: %q is not in %.2000q", what, want, got)
	}
}

// ErrorHas ends the test unless there is an error that holds want.
func ErrorHas(t T, err error, want string) {
	t.Helper()
	if err == nil {
		t.Fatalf("want an error with %q, got none", want)
		return
	}
	Contains(t, "error", err.Error(), want)
}

// Completed returns the turn if it completed with exactly this reply.
func Completed(t T, turn Turn, reply string) Turn {
	t.Helper()
	if !turn.Completed() || turn.Reply() != reply {
		t.Fatalf("want a completed turn with the reply %.200q, got %v", reply, turn)
	}
	return turn
}

// Cancelled returns the turn if it was cancelled and did not fail.
func Cancelled(t T, turn Turn) Turn {
	t.Helper()
	if !turn.Cancelled || turn.Failure != nil {
		t.Fatalf("want a cancelled turn, got %v", turn)
	}
	return turn
}

// Failed returns the failure of a turn with no reply, if it has the kind and holds the message.
func Failed(t T, turn Turn, kind agent.FailureKind, message string) agent.Failure {
	t.Helper()
	if turn.Cancelled || turn.Failure == nil || turn.Failure.Kind != kind || turn.Reply() != "" {
		t.Fatalf("want a %s failure and no reply, got %v", kind, turn)
	}
	Contains(t, "failure", turn.Failure.Message, message)
	return *turn.Failure
}

// Only returns the turn's one item of a kind.
func Only(t T, turn Turn, kind agent.ItemKind) agent.Item {
	t.Helper()
	items := turn.Of(kind)
	if len(items) != 1 {
		t.Fatalf("want one %s item, got %v", kind, turn)
	}
	return items[0]
}

// HasText matches an item with exactly this text.
func HasText(text string) func(agent.Item) bool {
	return func(item agent.Item) bool { return item.Text == text }
}

// OptionIDs lists the IDs of a request's options, with spaces between.
func OptionIDs(request agent.Request) string {
	var ids []string
	for _, option := range request.Options {
		ids = append(ids, option.ID)
	}
	return strings.Join(ids, " ")
}

// Notices gives the messages of the notices so far, a line for each.
func Notices(r *Recorder) string {
	var messages []string
	for _, notice := range All[agent.Notice](r) {
		messages = append(messages, notice.Message)
	}
	return strings.Join(messages, "\n")
}

// InMode is a launch with a permission mode chosen.
func InMode(mode agent.Mode) agent.Launch { return agent.Launch{Settings: agent.Settings{Mode: mode}} }

// Decide sends a prompt, answers its one request, and returns that and the turn.
func Decide(run *Run, prompt string, answer agent.Answer) (agent.Request, Turn) {
	run.t.Helper()
	run.Send(prompt)
	request := run.AwaitRequest()
	run.Respond(request, answer)
	return request, run.AwaitTurnEnd()
}

// Tool is the scripted model's directive for a call. Brackets are escaped, so that the input can
// hold a subagent's script.
func Tool(name string, input any) string {
	return "[[tool " + name + " " + strings.NewReplacer("[[", `\u005b[`, "]]", `]\u005d`).Replace(JSON(input)) + "]]"
}

// Schemas of an answer: one that every agent can pass on, and one that none can.
const (
	OKSchema = `{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object",` +
		`"properties":{"ok":{"type":"boolean"}},"required":["ok"],"additionalProperties":false}`
	ListSchema = `{"type":"array","items":{"type":"integer"}}`
)

// Answered ends the test unless the turn completed with this answer to a schema: its Output, or else
// its last text.
func Answered(t T, turn Turn, want string) {
	t.Helper()
	got := turn.Output
	if texts := turn.Of(agent.ItemText); got == "" && len(texts) > 0 {
		got = texts[len(texts)-1].Text
	}
	if !turn.Completed() || got != want {
		t.Fatalf("want a completed turn with the answer %q, got %v", want, turn)
	}
}

// Spent adds up the input and output tokens of model calls among items.
func Spent(items []agent.Item) (sum agent.Tokens) {
	for _, item := range items {
		if item.Tokens != nil {
			sum.Input += item.Tokens.Input
			sum.Output += item.Tokens.Output
		}
	}
	return sum
}
