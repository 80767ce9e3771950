package pi

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func TestRealTurn(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{})

	run.Send("[[think hmm]] [[say a\u2028b]] [[run echo early; until test -e go; do sleep 0.01; done; exit 3]] [[words 3 0]]")
	equal(t, "the streamed output is done", run.AwaitItem(hasText("early\n")).Done, false)
	write(t, l.Dir, "go", "")
	turn := completed(t, run.AwaitTurnEnd(), "a\u2028b\nw0 w1 w2 ")
	equal(t, "thinking", only(t, turn, agent.ItemThinking).Text, "hmm")
	call, result := only(t, turn, agent.ItemToolCall), only(t, turn, agent.ItemToolResult)
	contains(t, "input", call.ToolName+string(call.ToolInput), `bash{"command":"echo early`)
	equal(t, "the result is a closed error", result.Done && result.IsError, true)
	usage := turn.Of(agent.ItemUsage)
	equal(t, "model calls", len(usage), 2)
	equal(t, "the first call", []any{usage[0].Step, usage[0].Model, *usage[0].Tokens}, []any{call.Step, "scripted", agent.Tokens{Input: 1000, Output: 100}})
	agenttest.Await(run.Recorder, func(e agent.UsageChanged) bool {
		return *e.Usage.Context == agent.ContextUsage{Used: 1100, Size: 200_000}
	})

	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	write(t, l.Dir, "p.png", picture.String())
	sent := agent.Image{MediaType: "image/png", Data: picture.Bytes()}
	completed(t, run.Ask("[[say seen]]", sent), "seen")
	equal(t, "the model saw the picture", modelSaw(l, base64.StdEncoding.EncodeToString(sent.Data)), true)
	equal(t, "images read", only(t, run.Ask(`[[tool read {"path":"p.png"}]]`), agent.ItemToolResult).Images, []agent.Image{sent})

	contains(t, "a command that Pi ships with", run.Ask("/mcp").Reply(), "MCP")

	var kept []string
	for line := range strings.Lines(only(t, run.Ask("[[run env | grep -E '^(PI|AI)_' | sort]]"), agent.ItemToolResult).Text) {
		if name, value, _ := strings.Cut(line, "="); !Marker(name, value) {
			kept = append(kept, name)
		}
	}
	equal(t, "variables that are no markers", kept, []string{"PI_OFFLINE", "PI_SKIP_VERSION_CHECK"})
	equal(t, "notices", agenttest.All[agent.Notice](run.Recorder), nil)
}

func TestRealSteerAndInterrupt(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{})

	run.Send("[[say first]] [[hold steer]]")
	l.Model.AwaitHold("steer")
	steer := run.Steer("[[say second]]")
	l.Model.Release("steer")
	equal(t, "steers", completed(t, run.AwaitTurnEnd(), "first\nsecond").Steered, []string{steer})
	equal(t, "a late steer is refused", errors.Is(run.Conn.Steer(t.Context(), agenttest.Prompt("late")), agent.ErrNoTurn), true)

	sleeping := func() bool {
		return slices.ContainsFunc(l.Processes(), func(p lab.Process) bool { return p.Command == "sleep 987" })
	}
	run.Send("[[run sleep 987; true]]")
	lab.Eventually(t, "the command to run", sleeping)
	run.Steer("never taken")
	catchUp(run)
	run.Interrupt()
	equal(t, "model calls", len(cancelled(t, run.AwaitTurnEnd()).Of(agent.ItemUsage)), 1)
	lab.Eventually(t, "the command to end", func() bool { return !sleeping() })
	completed(t, run.Ask("[[say next]]"), "next")
	equal(t, "the model saw the dropped steer", modelSaw(l, "never taken"), false)

	run.Send("[[say partial]] [[hold never]]")
	run.AwaitItem(hasText("partial"))
	run.Interrupt()
	equal(t, "reply", cancelled(t, run.AwaitTurnEnd()).Reply(), "partial")

	run.Send("[[hold never]]")
	run.Interrupt()
	cancelled(t, run.AwaitTurnEnd())
	completed(t, run.Ask("[[say well]]"), "well")
	equal(t, "notices", agenttest.All[agent.Notice](run.Recorder), nil)
}

func TestRealFailures(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	run := startWith(t, l, `{"retry": {"baseDelayMs": 1}}`)

	turn := run.Ask("[[fail 429]]")
	failed(t, turn, agent.FailureProvider, "429")
	equal(t, "items", turn.Items, nil)
	equal(t, "requests", len(l.Model.Requests()), 4)
	notices := agenttest.All[agent.Notice](run.Recorder)
	equal(t, "notices", len(notices), 1)
	contains(t, "notice", notices[0].Message, "retries up to 3 times")

	equal(t, "login command", failed(t, run.Ask("[[fail 401]]"), agent.FailureLogin, "401").LoginCommand, l.Bin("pi")+" auth login lab")
	failed(t, run.Ask("[[limit 600]]"), agent.FailureLimit, "usage limit")
}

func TestRealRetryEndsInOneCompletedTurn(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	run := startWith(t, l, `{"retry": {"baseDelayMs": 1}}`)

	// The steer gives the retry a script that succeeds.
	run.Send("[[hold first]] [[fail 503]]")
	l.Model.AwaitHold("first")
	run.Steer("[[say recovered]]")
	catchUp(run)
	l.Model.Release("first")
	completed(t, run.AwaitTurnEnd(), "recovered")
	notices := agenttest.All[agent.Notice](run.Recorder)
	equal(t, "notices", len(notices), 1)
	contains(t, "notice", notices[0].Message, "Pi retries")
}

func TestRealInterruptBetweenRetries(t *testing.T) {
	t.Parallel()
	run := startWith(t, lab.New(t), `{"retry": {"baseDelayMs": 600000}}`)
	run.Send("[[fail 500]]")
	agenttest.Await[agent.Notice](run.Recorder, nil)
	run.Interrupt()
	cancelled(t, run.AwaitTurnEnd())
}
