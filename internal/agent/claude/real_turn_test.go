package claude

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
	"github.com/agentapi/agentapi/internal/lab/model"
)

func TestRealItems(t *testing.T) {
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{})

	turn := completed(t, run.Ask("[[think hmm]] [[say é<b>\u2028😀]] [[run echo out]] [[words 3 0]]"), "é<b>\u2028😀\nw0 w1 w2 ")
	var got []string
	for _, item := range turn.Items {
		got = append(got, fmt.Sprint(item.Kind, " ", item.Done, " ", item.Text, item.StopReason, string(item.ToolInput)))
	}
	// The tool can finish before the model call that asked for it is accounted for.
	slices.Sort(got[3:5])
	equal(t, "items", got, []string{
		"thinking true hmm", "text true é<b>\u2028😀", `tool_call true {"command":"echo out","description":"scripted command"}`,
		"tool_result true out", "usage true tool_use", "text true w0 w1 w2 ", "usage true end_turn",
	})
	usage := turn.Of(agent.ItemUsage)
	equal(t, "tokens", *usage[0].Tokens, agent.Tokens{Input: model.TokensIn, Output: model.TokensOut})
	equal(t, "steps", []string{turn.Items[0].Step, turn.Items[2].Step, turn.Items[5].Step}, []string{usage[0].Step, usage[0].Step, usage[1].Step})
	contains(t, "model", usage[0].Model, "claude-")
	equal(t, "deltas", len(agenttest.All[agent.Delta](run.Recorder)), 5)
	equal(t, "calls that ask for readable thinking", modelSaw(l, `"display":"summarized"`), 2)

	context := agenttest.Await(run.Recorder, func(e agent.UsageChanged) bool { return e.Usage.Context != nil }).Usage.Context
	if context.Used <= 0 || context.Used >= context.Size {
		t.Errorf("context: %+v", context)
	}
	equal(t, "cache lifetime with an API key", run.Current().Usage.PromptCache.TTLSeconds, 300)

	result := only(t, run.Ask("[[run ls missing]]"), agent.ItemToolResult)
	equal(t, "a failed command is an error", result.IsError, true)

	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	sent := agent.Image{MediaType: "image/png", Data: picture.Bytes()}
	completed(t, run.Ask("[[say seen]]", sent), "seen")
	equal(t, "calls with the picture", modelSaw(l, base64.StdEncoding.EncodeToString(sent.Data)), 1)

	must(t, os.WriteFile(filepath.Join(l.Dir, "p.png"), sent.Data, 0o600))
	equal(t, "pictures", only(t, run.Ask(`[[tool Read {"file_path":"p.png"}]]`), agent.ItemToolResult).Images, []agent.Image{sent})
}

func TestRealSteer(t *testing.T) {
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{})

	// Between two model calls a steer joins at once; during the last one it gets a result of its own.
	for hold, script := range map[string]string{"a": "[[say one]] [[hold a]] [[run echo x]]", "b": "[[say one]] [[hold b]]"} {
		run.Send(script)
		l.Model.AwaitHold(hold)
		id := run.Steer("[[say two]]")
		l.Model.Release(hold)
		turn := run.AwaitTurnEnd()
		if reply := turn.Reply(); !turn.Completed() || !strings.HasPrefix(reply, "one\n") || !strings.HasSuffix(reply, "\ntwo") {
			t.Fatalf("%s: %v", script, turn)
		}
		equal(t, "steered", turn.Steered, []string{id})
	}
	equal(t, "steering an idle agent", run.Conn.Steer(t.Context(), agenttest.Prompt("late")), agent.ErrNoTurn)

	// Steers that cross the end of the turn are either refused or answered within it.
	for i := range 10 {
		first := fmt.Sprint("first", i)
		run.Send("[[say " + first + "]]")
		agenttest.Await(run.Recorder, func(item agent.Item) bool { return item.Text == first })
		time.Sleep(time.Duration(i) * time.Millisecond) // moves the steer across the end
		want := first + "\nsecond"
		if err := run.Conn.Steer(t.Context(), agenttest.Prompt("[[say second]]")); errors.Is(err, agent.ErrNoTurn) {
			want = first
		}
		completed(t, run.AwaitTurnEnd(), want)
	}
	equal(t, "unprompted turns", len(agenttest.All[agent.TurnStarted](run.Recorder)), 0)
}

func TestRealInterrupt(t *testing.T) {
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{}, "--allowedTools", "Bash")

	run.Send("[[say part]] [[hold stream]]")
	run.AwaitItem(hasText("part"))
	run.Steer("unwanted [[say never]]")
	run.Interrupt()
	equal(t, "reply", cancelled(t, run.AwaitTurnEnd()).Reply(), "part")

	sleeping := func() bool {
		return slices.ContainsFunc(l.Processes(), func(p lab.Process) bool { return p.Command == "tail -f /dev/null" })
	}
	run.Send("[[run tail -f /dev/null]]")
	lab.Eventually(t, "the command to run", sleeping)
	run.Interrupt()
	cancelled(t, run.AwaitTurnEnd())
	lab.Eventually(t, "the command to end", func() bool { return !sleeping() })

	for i := range 8 {
		run.Send("[[hold early]]")
		time.Sleep(time.Duration(i*i) * time.Millisecond / 4) // moves the interrupt across the start
		run.Interrupt()
		cancelled(t, run.AwaitTurnEnd())
	}

	run.Interrupt() // with no turn
	completed(t, run.Ask("[[say fine]]"), "fine")
	equal(t, "calls with the cancelled steer", modelSaw(l, "unwanted"), 0)
	equal(t, "notices", agenttest.All[agent.Notice](run.Recorder), nil)

	run.Send("[[run tail -f /dev/null]]")
	lab.Eventually(t, "the command to run", sleeping)
	run.Conn.Close(0)
	equal(t, "processes after Close", len(l.Processes()), 0)
}

// delegate is a directive that hands a script to a subagent.
func delegate(script string, background bool) string {
	escaped := strings.NewReplacer("[[", `\u005b[`, "]]", `]\u005d`).Replace(script)
	return fmt.Sprintf(`[[tool Agent {"description":"d","run_in_background":%t,"prompt":"%s"}]]`, background, escaped)
}

func TestRealSubagents(t *testing.T) {
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{})

	// The title's call is then behind us.
	run.Ask("[[say a first turn]]")
	agenttest.Await(run.Recorder, func(agent.Titled) bool { return true })
	billed := only(t, run.Ask("hi"), agent.ItemUsage).Model
	equal(t, "the default model is billed as", run.Current().Choices.Models[0].Billed, billed)

	run.Send(delegate("[[say inner]] [[run echo x]] [[hold counted]] [[say report]]", false) + " [[say outer]]")
	lab.Eventually(t, "the subagent's first call to be counted", func() bool { return agenttest.Spent(run.Current().Items).Output == 2*model.TokensOut })
	l.Model.Release("counted")
	turn := completed(t, run.AwaitTurnEnd(), "outer")
	equal(t, "tool", only(t, turn, agent.ItemToolCall).ToolName, "Agent")
	contains(t, "result", only(t, turn, agent.ItemToolResult).Text, "report")
	equal(t, "tokens", agenttest.Spent(turn.Items), agent.Tokens{Input: 4 * model.TokensIn, Output: 4 * model.TokensOut})

	// The parent has finished by the time that its subagent asks.
	run.Send(delegate("[[hold sub]] [[run git init -q z]] [[say report]]", true) + " [[say outer]]")
	run.AwaitItem(func(item agent.Item) bool { return item.StopReason == "end_turn" })
	l.Model.Release("sub")
	request := run.AwaitRequest()
	equal(t, "request", request.Title, "Bash: git init -q z")
	equal(t, "the call is done early", only(t, agenttest.Turn{Items: run.Current().Items}, agent.ItemToolCall).Done, false)
	run.Respond(request, agent.Answer{OptionID: "allow"})
	turn = completed(t, run.AwaitTurnEnd(), "outer\nouter") // the report wakes the parent
	equal(t, "result", only(t, turn, agent.ItemToolResult).Text, "report")

	run.Send(delegate("[[hold forever]]", true) + " [[say outer]]")
	run.AwaitItem(func(item agent.Item) bool { return item.StopReason == "end_turn" })
	l.Model.AwaitHold("forever")
	run.Interrupt()
	equal(t, "a stopped subagent is an error", only(t, cancelled(t, run.AwaitTurnEnd()), agent.ItemToolResult).IsError, true)
}

func TestRealUnpromptedTurn(t *testing.T) {
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{}, "--allowedTools", "Bash")
	const script = `[[tool Bash {"command":"until test -e go; do sleep 0.1; done","run_in_background":true}]] [[say noted]]`
	completed(t, run.Ask(script), "noted")
	must(t, os.WriteFile(filepath.Join(l.Dir, "go"), nil, 0o600))
	agenttest.Await[agent.TurnStarted](run.Recorder, nil)
	equal(t, "prompt", completed(t, run.AwaitTurnEnd(), "noted").PromptID, "")
}

func TestRealLocalCommandsAndCompaction(t *testing.T) {
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{})
	errorHas(t, run.Conn.Compact(t.Context()), "to compact")

	completed(t, run.Ask("[[run echo a]] [[say one]]"), "one")
	turn := run.Ask("/cost")
	contains(t, "reply", only(t, turn, agent.ItemText).Text, "cost")
	equal(t, "items", len(turn.Items), 1)

	// A compaction repeats the output of /cost on the wire.
	contains(t, "note", only(t, completed(t, run.Ask("/compact"), ""), agent.ItemSystem).Text, "compacted")

	completed(t, run.Ask("[[say two]]"), "two")
	must(t, run.Conn.Compact(t.Context()))
	notes := slices.DeleteFunc(agenttest.All[agent.Item](run.Recorder), func(i agent.Item) bool { return i.Kind != agent.ItemSystem })
	equal(t, "notes", len(notes), 2)
	completed(t, run.Ask("[[say three]]"), "three")
	equal(t, "turns", len(agenttest.All[agent.TurnEnded](run.Recorder)), 5)
	equal(t, "unprompted turns", len(agenttest.All[agent.TurnStarted](run.Recorder)), 0)
}

func TestRealSchema(t *testing.T) {
	l := lab.New(t)
	const schema = agenttest.OKSchema
	run := startReal(t, l, agent.Launch{Schema: []byte(schema), Settings: agent.Settings{Mode: agent.ModePlan}})
	equal(t, "output", completed(t, run.AskFor(schema, `[[tool StructuredOutput {"ok":true}]]`), "").Output, `{"ok":true}`)
	agenttest.Answered(t, run.AskFor(schema, `[[say {"ok":false}]]`), `{"ok":false}`)
	agenttest.Answered(t, run.AskFor(schema, "[[say no json]]"), "no json")
	agenttest.Answered(t, run.AskFor(schema, strings.Repeat(`[[tool StructuredOutput {"ok":1}]]`, 9)), `{"ok":1}`)
	equal(t, "requests that ask in words", modelSaw(l, "fits this JSON Schema"), 0)
	run.Close()

	// The calls of the first run are not charged to this one.
	run = startReal(t, l, agent.Launch{Schema: []byte(agenttest.ListSchema), Resume: run.Current().Identified.ID, Settings: agent.Settings{Mode: agent.ModeAsk}})
	turn := run.AskFor(agenttest.ListSchema, delegate("[[say report]]", false)+"[[say [1] ]]")
	agenttest.Answered(t, turn, "[1] ")
	equal(t, "output tokens", agenttest.Spent(turn.Items).Output, 3*model.TokensOut)
	equal(t, "requests that ask in words", modelSaw(l, "fits this JSON Schema"), 2)
}
