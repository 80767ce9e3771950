package opencode

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func write(name string) string { return tool("write", object{"filePath": name, "content": "text\n"}) }

func TestRealRequests(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	configure(t, l, `{
		"permission": {"bash": {"*": "allow", "touch forbidden*": "deny", "touch trusted": "allow", "mkdir *": "ask"}, "webfetch": "deny"}
	}`)
	run := startReal(t, l, agent.Launch{})

	// With no mode, the config stands.
	completed(t, run.Ask("[[run touch free]]"), "done")
	run.Send("[[run mkdir asked]]")
	request := run.AwaitRequest()
	errorHas(t, run.Conn.Configure(t.Context(), agent.Settings{Mode: agent.ModeAsk}), "in the middle of a turn")
	run.Respond(request, option(optionAllow))
	completed(t, run.AwaitTurnEnd(), "done")
	equal(t, "both ran", exists(l, "free") && exists(l, "asked"), true)

	run.Configure(agent.Settings{Mode: agent.ModeAsk})
	checkApprovals(t, l, run)
	checkQuestions(t, l, run)
	checkSubagents(t, l, run)
	checkModes(t, l, run)
	checkPlan(t, l, run)
	equal(t, "warnings", notices(run.Recorder), "")
}

// unasked runs a turn that must open no request, and returns its tool's result.
func unasked(t *testing.T, run *agenttest.Run, script string) agent.Item {
	t.Helper()
	before := len(agenttest.All[agent.RequestOpened](run.Recorder))
	turn := completed(t, run.Ask(script), "done")
	equal(t, "requests", len(agenttest.All[agent.RequestOpened](run.Recorder)), before)
	return only(t, turn, agent.ItemToolResult)
}

func checkApprovals(t *testing.T, l *lab.Lab, run *agenttest.Run) {
	run.Send("[[run touch a]]")
	request := run.AwaitRequest()
	equal(t, "title", request.Title, "bash: touch a")
	equal(t, "ran before its approval", exists(l, "a"), false)
	run.Respond(request, agent.Answer{OptionID: optionAllow, Text: "mind-the-gap"})
	turn := run.AwaitTurnEnd()
	equal(t, "call", request.ToolUseID, only(t, turn, agent.ItemToolCall).ToolUseID)
	equal(t, "ran", turn.Completed() && exists(l, "a"), true)
	contains(t, "request", lastRequest(l), "mind-the-gap")
	lacks(t, "the tools on offer", lastRequest(l), `"name":"webfetch"`)
	equal(t, "a second answer", run.Conn.Respond(t.Context(), request.ID, option(optionAllow)), agent.ErrNotPending)

	for _, text := range []string{"", "use-another-name"} {
		run.Send("[[run touch b]] [[say went on]]")
		run.Respond(run.AwaitRequest(), agent.Answer{OptionID: optionDeny, Text: text})
		result := only(t, completed(t, run.AwaitTurnEnd(), "went on"), agent.ItemToolResult)
		equal(t, "is an error", result.IsError, true)
		contains(t, "result", result.Text, text)
	}
	run.Send("[[run touch b]] [[say never]]")
	run.Respond(run.AwaitRequest(), option(optionCancel))
	equal(t, "reply", cancelled(t, run.AwaitTurnEnd()).Reply(), "")

	run.Send("[[run touch b]]")
	request = run.AwaitRequest()
	run.Interrupt()
	cancelled(t, run.AwaitTurnEnd())
	equal(t, "withdrawn", agenttest.Await[agent.RequestWithdrawn](run.Recorder, nil).RequestID, request.ID)
	pending, err := run.Conn.(*conn).client.call(t.Context(), "GET", "/permission", nil)
	must(t, err)
	equal(t, "left pending in OpenCode", string(pending.body), "[]")
	equal(t, "a refused command ran", exists(l, "b"), false)

	// The config's own rules for certain commands stand, and no approval lifts a denial.
	equal(t, "trusted fails", unasked(t, run, "[[run touch trusted]]").IsError, false)
	equal(t, "forbidden fails", unasked(t, run, "[[run touch c && touch forbidden]]").IsError, true)
	run.Send("[[run touch d]]")
	run.Respond(run.AwaitRequest(), option(optionAlways))
	completed(t, run.AwaitTurnEnd(), "done")
	unasked(t, run, "[[run touch e]]")
	unasked(t, run, "[[run touch forbidden]]")
	equal(t, "files", []bool{exists(l, "c"), exists(l, "e"), exists(l, "forbidden")}, []bool{false, true, false})
}

func checkQuestions(t *testing.T, l *lab.Lab, run *agenttest.Run) {
	options := []object{{"label": "A", "description": "a"}, {"label": "B", "description": "b"}}
	script := tool("question", object{"questions": []object{
		{"question": "Which?", "header": "H", "multiple": true, "options": options},
		{"question": "Why?", "header": "W", "options": options},
	}})
	run.Send(script)
	request := run.AwaitRequest()
	equal(t, "question", request.Questions[0], agent.Question{
		ID: "q1", Question: "Which?", Header: "H", MultiSelect: true, FreeText: true,
		Options: []agent.QuestionOption{{Label: "A", Description: "a"}, {Label: "B", Description: "b"}},
	})
	run.Respond(request, agent.Answer{Answers: map[string][]string{"q1": {"A", "B"}, "q2": {"own-words"}}})
	result := only(t, completed(t, run.AwaitTurnEnd(), "done"), agent.ItemToolResult)
	contains(t, "result", result.Text, `"Which?"="A, B", "Why?"="own-words"`)
	contains(t, "request", lastRequest(l), "own-words")

	run.Send(script)
	run.Respond(run.AwaitRequest(), option(optionCancel))
	cancelled(t, run.AwaitTurnEnd())
}

func checkSubagents(t *testing.T, l *lab.Lab, run *agenttest.Run) {
	run.Send(subagent("[[run mkdir kid]] [[say from the kid]]") + " [[say from the parent]]")
	request := run.AwaitRequest()
	equal(t, "title", request.Title, "task: general")
	contains(t, "detail", request.Detail, "without asking")
	run.Respond(request, option(optionAllow))
	request = run.AwaitRequest()
	equal(t, "the subagent's request", request.Title, "bash: mkdir kid")
	run.Respond(request, option(optionAllow))
	turn := completed(t, run.AwaitTurnEnd(), "from the parent")
	contains(t, "result", only(t, turn, agent.ItemToolResult).Text, "from the kid")
	equal(t, "ran", exists(l, "kid"), true)
}

func checkModes(t *testing.T, l *lab.Lab, run *agenttest.Run) {
	run.Send(write("edited"))
	request := run.AwaitRequest()
	contains(t, "diff", request.Detail, "+text")
	run.Respond(request, option(optionDeny))
	completed(t, run.AwaitTurnEnd(), "done")

	run.Configure(agent.Settings{Mode: agent.ModeDontAsk})
	unasked(t, run, write("edited"))
	equal(t, "written in dontAsk", exists(l, "edited"), false)

	run.Configure(agent.Settings{Mode: agent.ModeAcceptEdits})
	unasked(t, run, write("edited"))
	equal(t, "written in acceptEdits", exists(l, "edited"), true)
	run.Send("[[run rm edited]]")
	run.Respond(run.AwaitRequest(), option(optionDeny))
	completed(t, run.AwaitTurnEnd(), "done")

	run.Configure(agent.Settings{Mode: agent.ModeBypass})
	unasked(t, run, "[[run mkdir bypassed]]")
	unasked(t, run, subagent("[[run mkdir bypassed-kid]]"))
	unasked(t, run, "[[run touch forbidden]]")
	equal(t, "files", []bool{exists(l, "bypassed"), exists(l, "bypassed-kid"), exists(l, "forbidden")}, []bool{true, true, false})
}

func checkPlan(t *testing.T, l *lab.Lab, run *agenttest.Run) {
	run.Configure(agent.Settings{Mode: agent.ModePlan})
	unasked(t, run, write("early"))
	equal(t, "written in plan mode", exists(l, "early"), false)
	run.Send("[[run rm edited]]")
	run.Respond(run.AwaitRequest(), option(optionDeny))
	completed(t, run.AwaitTurnEnd(), "done")

	planFile := regexp.MustCompile(`/[\w./-]+/plans/[\w-]+\.md`).FindString(lastRequest(l))
	unasked(t, run, tool("write", object{"filePath": planFile, "content": "# The plan\n"}))
	exit := tool("plan_exit", object{})
	run.Send(exit)
	request := run.AwaitRequest()
	equal(t, "request", string(request.Kind)+" "+request.Detail, "plan # The plan\n")
	run.Respond(request, option(optionDeny))
	completed(t, run.AwaitTurnEnd(), "")

	// A refusal stops the loop, so what waits to be read needs another.
	run.Send(exit)
	run.Respond(run.AwaitRequest(), agent.Answer{OptionID: optionDeny, Text: "[[say revised]]"})
	completed(t, run.AwaitTurnEnd(), "revised")
	equal(t, "mode", run.Current().Settings.Mode, agent.ModePlan)

	run.Send(exit + write("built"))
	run.Respond(run.AwaitRequest(), option(string(agent.ModeAcceptEdits)))
	completed(t, run.AwaitTurnEnd(), "done")
	equal(t, "mode", run.Current().Settings.Mode, agent.ModeAcceptEdits)
	must(t, os.Remove(filepath.Join(l.Dir, "built")))
	unasked(t, run, write("built"))
	equal(t, "written after the plan", exists(l, "built"), true)
}
