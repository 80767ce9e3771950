package codex

import (
	"bytes"
	"image"
	"image/png"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func picture() []byte {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		panic(err)
	}
	return data.Bytes()
}

func TestReplyThinkingToolsAndUsage(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, agent.Launch{}, "-c", "tools.update_plan.enabled=true")
	equal(t, "settings", run.Current().Settings, agent.Settings{Model: "gpt-5.5", Effort: "medium"})

	const command = `cd . && echo "it's" '$HOME \' | head -1 # all`
	turn := completed(t, run.Ask("[[think hm]] [[say one]] [[run "+command+"]] [[say é😀\n  two]]"), "one\né😀\n  two")
	equal(t, "thinking", only(t, turn, agent.ItemThinking).Text, "hm")
	call, usage := only(t, turn, agent.ItemToolCall), turn.Of(agent.ItemUsage)
	equal(t, "command", agent.Decode[struct{ Command string }](call.ToolInput).Command, command)
	equal(t, "output", only(t, turn, agent.ItemToolResult).Text, "it's $HOME \\\n")
	equal(t, "model calls", len(usage), 2)
	equal(t, "usage", usage[0], agent.Item{
		ID: usage[0].ID, Kind: agent.ItemUsage, Step: call.Step, Done: true, Model: "gpt-5.5", Tokens: &agent.Tokens{Input: 1000, Output: 100},
	})
	equal(t, "requests for summaries", modelSaw(l, `"summary":"detailed"`), 2)
	current := run.Current().Usage
	equal(t, "context", *current.Context, agent.ContextUsage{Used: 1100, Size: 258400})
	equal(t, "windows", []any{current.RateLimits[0].ID, current.RateLimits[0].Label, *current.RateLimits[0].UsedPercent, current.RateLimits[1].Label},
		[]any{"primary", "5-hour limit", 42.0, "Weekly limit"})

	result := only(t, completed(t, run.Ask("[[run exit 3]]"), "done"), agent.ItemToolResult)
	equal(t, "a failed command", []any{result.IsError, result.Text}, []any{true, "Exit code 3."})

	turn = completed(t, run.Ask(`[[tool update_plan {"plan":[{"step":"look","status":"pending"}]}]]`), "done")
	equal(t, "plan", string(only(t, turn, agent.ItemToolCall).ToolInput), `{"plan":[{"step":"look","status":"pending"}]}`)

	completed(t, run.Ask("[[say seen]]", agent.Image{MediaType: "image/png", Data: picture()}), "seen")
	equal(t, "requests with the image", modelSaw(l, "data:image/png;base64,"), 1)
	equal(t, "warnings", warnings(run.Recorder), nil)
}

func TestOutputStreamsAndAServerOutlivesItsTurn(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, agent.Launch{})
	run.Send(tool(commandTool, object{"cmd": "while :; do echo tick; sleep 0.1; done", "yield_time_ms": 250}) + "[[hold h]]")
	run.AwaitItem(func(item agent.Item) bool {
		return item.Kind == agent.ItemToolResult && strings.Contains(item.Text, "tick")
	})
	l.Model.Release("h")
	result := only(t, completed(t, run.AwaitTurnEnd(), "done"), agent.ItemToolResult)
	equal(t, "failed", result.IsError, false)
	contains(t, "result", result.Text, "tick\n\n[still running")
	equal(t, "items of the next turn", len(completed(t, run.Ask("[[words 3 100]]"), "w0 w1 w2 ").Items), 2)
}

func TestSteerLetsTheReplyFinish(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, agent.Launch{})
	run.Send("[[say first]] [[hold h]] [[say second]]")
	l.Model.AwaitHold("h")
	id := run.Steer("[[say steered]]")
	l.Model.Release("h")
	equal(t, "steers", completed(t, run.AwaitTurnEnd(), "first\nsecond\nsteered").Steered, []string{id})
	equal(t, "a late steer", run.Conn.Steer(t.Context(), agenttest.Prompt("late")), agent.ErrNoTurn)
}

func TestInterruptLeavesNothing(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, inMode(agent.ModeBypass))
	run.Send("[[hold never]]")
	run.Interrupt() // before Codex has started the turn
	cancelled(t, run.AwaitTurnEnd())

	run.Send("[[run trap '' TERM; sleep 601 & sleep 602]]")
	lab.Eventually(t, "the command", func() bool { return runs(l, "sleep 602") })
	run.Steer("dropped-steer")
	run.Interrupt()
	cancelled(t, run.AwaitTurnEnd())
	lab.Eventually(t, "the command's end", func() bool { return !runs(l, "sleep 601") && !runs(l, "sleep 602") })
	completed(t, run.Ask("[[recall dropped-steer]]"), "forgotten")
}

func TestFailuresHaveKinds(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, agent.Launch{}, "-c", "model_providers.lab.stream_max_retries=2", "-c", "model_providers.lab.request_max_retries=0")
	login := failed(t, run.Ask("[[fail 401]]"), agent.FailureLogin, "401")
	equal(t, "login command", login.LoginCommand, l.Bin("codex")+" login --device-auth")
	equal(t, "warnings for two retries", len(warnings(run.Recorder)), 1)

	equal(t, "message", failed(t, run.Ask("[[fail 400]]"), agent.FailureProvider, "").Message, "scripted failure")
	equal(t, "no such model", failed(t, run.Ask("[[fail 429]]"), agent.FailureProvider, "429").NoSuchModel, false)
	for _, script := range []string{"[[fail 400 model_not_found]]", "[[fail 404]]"} {
		equal(t, script, failed(t, run.Ask(script), agent.FailureProvider, "").NoSuchModel, true)
	}
	before := time.Now()
	limit := failed(t, run.Ask("[[fail 429 usage_limit_reached]]"), agent.FailureLimit, "usage limit")
	if at := limit.ResetsAt.Add(-time.Hour); at.Before(before.Truncate(time.Second)) || at.After(time.Now().Add(time.Minute)) {
		t.Errorf("the limit resets at %v, not an hour after %v", limit.ResetsAt, before)
	}
	failed(t, run.Ask(strings.Repeat("x", 1<<20+1)), agent.FailureProtocol, "maximum length")
	completed(t, run.Ask("[[say fine]]"), "fine")
}

func TestPromptThatAHookStopsIsAFailure(t *testing.T) {
	l := newLab(t)
	hooks := filepath.Join(l.Home, ".codex/hooks.json")
	note(hooks, `{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"echo not today >&2; exit 2"}]}]}}`)
	run := startTapped(t, l, func(_ *translator, frame object) {
		if frame["method"] == "thread/start" {
			frame["params"].(object)["config"].(object)["bypass_hook_trust"] = true
		}
	})
	failed(t, run.Ask("hello"), agent.FailureProtocol, "not today")
	equal(t, "resumable", run.Current().Identified.Resumable, false)
}

func TestCompact(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, agent.Launch{})
	completed(t, run.Ask("[[say one]]"), "one")
	must(t, run.Conn.Compact(t.Context()))
	equal(t, "note", agenttest.Await(run.Recorder, func(item agent.Item) bool { return item.Kind == agent.ItemSystem }).Text, "Context compacted.")
	equal(t, "turns", len(agenttest.All[agent.TurnEnded](run.Recorder))+len(agenttest.All[agent.TurnStarted](run.Recorder)), 1)

	failed(t, run.Ask("[[fail 400]]"), agent.FailureProvider, "scripted failure")
	errorHas(t, run.Conn.Compact(t.Context()), "scripted failure")
	only(t, completed(t, run.Ask("[[say two]]"), "two"), agent.ItemUsage)
}

// Codex has two sets of tools for subagents, and the model decides which is used.
var spawns = map[string]func(task, script string) string{
	"gpt-5.5": func(_, script string) string { return tool("multi_agent_v1.spawn_agent", object{"message": script}) },
	"gpt-6.2-sol": func(task, script string) string {
		return tool("collaboration.spawn_agent", object{"message": script, "task_name": task, "fork_turns": "none"})
	},
}

func TestSubagents(t *testing.T) {
	for model, spawn := range spawns {
		t.Run(model, func(t *testing.T) {
			l := newLab(t)
			run := startReal(t, l, inMode(agent.ModeAsk), "-m", model)

			// The subagent ends first.
			run.Send(spawn("a", "[[say report]]") + "[[hold parent]] [[say parent]]")
			run.AwaitItem(hasText("report"))
			l.Model.Release("parent")
			turn := run.AwaitTurnEnd()
			equal(t, "completed, tool", []any{turn.Completed(), only(t, turn, agent.ItemToolCall).ToolName}, []any{true, spawnTool})
			// Word of the subagent's end can make Codex call the model once more.
			equal(t, "reply", strings.TrimSuffix(turn.Reply(), "\nparent"), "parent")
			equal(t, "calls counted", len(turn.Of(agent.ItemUsage)), len(l.Model.Requests()))
			for _, call := range turn.Of(agent.ItemUsage) {
				equal(t, "model", call.Model, model)
			}

			// The parent ends first, and then the subagent asks.
			run.Send(spawn("b", "[[hold child]] [[run touch made]] [[say made it]]") + "[[say parent]]")
			run.AwaitItem(hasText("parent"))
			l.Model.Release("child")
			request := run.AwaitRequest()
			equal(t, "title", request.Title, "Subagent: Run: touch made")
			run.Respond(request, pick(accept))
			turn = run.AwaitTurnEnd()
			equal(t, "completed, result", []any{turn.Completed(), only(t, turn, agent.ItemToolResult).Text}, []any{true, "made it"})
			equal(t, "file made", exists(l.Dir, "made"), true)

			run.Send(spawn("c", "[[run sleep 603]] [[hold never]]") + "[[say parent]]")
			run.Respond(run.AwaitRequest(), pick(accept))
			lab.Eventually(t, "the command", func() bool { return runs(l, "sleep 603") })
			run.Interrupt()
			cancelled(t, run.AwaitTurnEnd())
			lab.Eventually(t, "the command's end", func() bool { return !runs(l, "sleep 603") })
		})
	}
}

func TestSchema(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, agent.Launch{})
	const format, words = `"type":"json_schema"`, "fits this JSON Schema"
	run.Expect("shaped")
	must(t, run.Conn.Send(t.Context(), agent.Prompt{ID: "shaped", Text: "[[hold steer]] [[say first]]", Schema: []byte(agenttest.OKSchema)}))
	l.Model.AwaitHold("steer")
	run.Steer(`[[say {"ok":true}]]`)
	l.Model.Release("steer")
	agenttest.Answered(t, run.AwaitTurnEnd(), `{"ok":true}`)
	agenttest.Answered(t, run.AskFor(agenttest.OKSchema, "[[say no json]]"), "no json")
	equal(t, "requests with a format, and in words", []int{modelSaw(l, format), modelSaw(l, words)}, []int{3, 0})

	agenttest.Answered(t, run.AskFor(`{"type":"object"}`, "[[say {}]]"), "{}")
	equal(t, "requests with a format, and in words", []int{modelSaw(l, format), modelSaw(l, words)}, []int{3, 1})
}
