package codex

import (
	"fmt"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

func patch(body string) string { return tool(patchTool, "*** Begin Patch\n"+body+"\n*** End Patch") }

func TestCommandApprovals(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, inMode(agent.ModeAsk))
	request, turn := decide(run, "[[run touch a]]", pick(decline))
	equal(t, "title", request.Title, "Run: touch a")
	equal(t, "options", optionIDs(request), "accept acceptForSession acceptWithExecpolicyAmendment decline cancel")
	equal(t, "call", request.ToolUseID, only(t, turn, agent.ItemToolCall).ToolUseID)
	equal(t, "refused", only(t, completed(t, turn, "done"), agent.ItemToolResult).IsError, true)
	equal(t, "a second answer", run.Conn.Respond(t.Context(), request.ID, pick(accept)), agent.ErrNotPending)

	_, turn = decide(run, "[[run touch a]]", pick(cancel))
	cancelled(t, turn)

	run.Send("[[run touch a]]")
	request = run.AwaitRequest()
	run.Interrupt()
	cancelled(t, run.AwaitTurnEnd())
	equal(t, "withdrawn", agenttest.All[agent.RequestWithdrawn](run.Recorder), []agent.RequestWithdrawn{{RequestID: request.ID}})
	equal(t, "file made", exists(l.Dir, "a"), false)

	_, turn = decide(run, "[[run touch a]] [[run touch a]]", pick(acceptSession))
	equal(t, "calls", len(completed(t, turn, "done").Of(agent.ItemToolResult)), 2)
	equal(t, "file made, rule saved", []bool{exists(l.Dir, "a"), exists(l.Home, ".codex/rules")}, []bool{true, false})

	request, _ = decide(run, "[[run touch b]]", pick(acceptRule))
	rule, _ := request.Option(acceptRule)
	contains(t, "description", rule.Description, `["touch" "b"]. The rule is saved`)
	contains(t, "rules", read(t, l.Home, ".codex/rules/default.rules"), `"touch", "b"`)

	// Codex's reading of this command leaves out both of its ends.
	request, _ = decide(run, "[[run cd . && cat a | head -1]]", pick(accept))
	equal(t, "title", request.Title, "Run: cd . && cat a | head -1")
	contains(t, "detail", request.Detail, "Reads ")
}

func TestFileChangeAndPermissionApprovals(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, inMode(agent.ModeAsk), "--enable", "request_permissions_tool")
	request, turn := decide(run, patch("*** Add File: a\n+x"), pick(decline))
	equal(t, "diff", request.Detail, "--- /dev/null\n+++ "+l.Dir+"/a\n+x\n")
	equal(t, "refused, file made", []bool{only(t, turn, agent.ItemToolResult).IsError, exists(l.Dir, "a")}, []bool{true, false})
	decide(run, patch("*** Add File: a\n+x"), pick(accept))

	request, turn = decide(run, patch("*** Update File: a\n*** Move to: b\n@@\n-x\n+y"), pick(accept))
	equal(t, "diff", request.Detail, fmt.Sprintf("--- %s/a\n+++ %[1]s/b\n@@ -1 +1 @@\n-x\n+y\n", l.Dir))
	equal(t, "result", only(t, turn, agent.ItemToolResult).Text, fmt.Sprintf("update %s/a to %[1]s/b", l.Dir))
	equal(t, "file", read(t, l.Dir, "b"), "y\n")

	run.Close()
	run = startReal(t, l, agent.Launch{}, "-s", "read-only", "--enable", "request_permissions_tool")
	script := tool("request_permissions", object{"reason": "to build", "permissions": object{"file_system": object{"write": []string{l.Dir}}}}) + "[[run touch c]]"
	request, _ = decide(run, script, pick(decline))
	equal(t, "detail", request.Detail, "to build\nwrite "+l.Dir)
	equal(t, "written when denied", exists(l.Dir, "c"), false)
	decide(run, script, pick(accept))
	equal(t, "written when granted", exists(l.Dir, "c"), true)
	run.Ask("[[run touch d]]")
	equal(t, "written in the next turn", exists(l.Dir, "d"), false)
}

func TestQuestions(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, inMode(agent.ModePlan), "-m", "gpt-6.2-sol")
	options := []agent.QuestionOption{{Label: "A", Description: "a"}, {Label: "B", Description: "b"}}
	request, turn := decide(run, tool("request_user_input", object{"questions": []object{{"id": "q", "header": "H", "question": "Which?", "options": options}}}),
		agent.Answer{Answers: map[string][]string{"q": {"my-own"}}})
	completed(t, turn, "done")
	equal(t, "questions", request.Questions, []agent.Question{{ID: "q", Header: "H", Question: "Which?", Options: options, FreeText: true}})
	equal(t, "requests with the answer", modelSaw(l, "my-own"), 1)

	// These are asked without waiting.
	run.Configure(agent.Settings{Mode: agent.ModeAsk})
	async := tool("request_user_input_async", object{"questions": []object{{"title": "Colour?", "options": []string{"red", "blue"}}}})
	run.Send(async + "[[hold h]]")
	request = run.AwaitRequest()
	equal(t, "questions", request.Questions, []agent.Question{
		{ID: "q1", Question: "Colour?", Options: []agent.QuestionOption{{Label: "red"}, {Label: "blue"}}, FreeText: true},
	})
	run.Respond(request, agent.Answer{Answers: map[string][]string{"q1": {"[[say heard]]"}}})
	l.Model.Release("h")
	contains(t, "reply", run.AwaitTurnEnd().Reply(), "heard")

	completed(t, run.Ask(async), "Colour?\n- red\n- blue\ndone")
	equal(t, "an answer after the turn", run.Conn.Respond(t.Context(), run.AwaitRequest().ID, agent.Answer{}), agent.ErrNotPending)
}

func proposes(plan string) string { return "[[say <proposed_plan>\n" + plan + "\n</proposed_plan>]]" }

func TestPlanIsRevisedAndImplementedInOneTurn(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, inMode(agent.ModeBypass))
	run.Configure(agent.Settings{Mode: agent.ModePlan})
	run.Send("[[run touch early]]" + proposes("first"))
	request := run.AwaitRequest()
	equal(t, "request", []string{request.Title, request.Detail, optionIDs(request)},
		[]string{"Implement this plan?", "first\n", "implement_bypass implement_ask implement_auto keep_planning"})
	equal(t, "written while planning", exists(l.Dir, "early"), false)

	run.Respond(request, agent.Answer{OptionID: keepPlanning, Text: proposes("second")})
	equal(t, "revised plan", run.AwaitRequest().Detail, "second\n")
	run.Steer(proposes("third"))
	request = run.AwaitRequest()
	equal(t, "plans withdrawn by the steer", len(agenttest.All[agent.RequestWithdrawn](run.Recorder)), 1)

	run.Respond(request, agent.Answer{OptionID: "implement_ask", Text: "[[run touch built]]"})
	run.Respond(run.AwaitRequest(), pick(accept))
	completed(t, run.AwaitTurnEnd(), "first\n\nsecond\n\nthird\n\ndone")
	equal(t, "mode, file", []any{run.Current().Settings.Mode, exists(l.Dir, "built")}, []any{agent.ModeAsk, true})

	run.Configure(agent.Settings{Mode: agent.ModePlan})
	_, turn := decide(run, proposes("unwanted"), pick(keepPlanning))
	completed(t, turn, "unwanted\n")
	run.Send(proposes("left open"))
	run.AwaitRequest()
	run.Interrupt()
	cancelled(t, run.AwaitTurnEnd())
	equal(t, "mode", run.Current().Settings.Mode, agent.ModePlan)
}
