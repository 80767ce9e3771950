package pi

import (
	"errors"
	"fmt"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func withdrawn(t *testing.T, run *agenttest.Run, request agent.Request) {
	t.Helper()
	agenttest.Await(run.Recorder, func(e agent.RequestWithdrawn) bool { return e.RequestID == request.ID })
	err := run.Conn.Respond(t.Context(), request.ID, agent.Answer{OptionID: request.Options[0].ID})
	equal(t, "a late answer is refused", errors.Is(err, agent.ErrNotPending), true)
}

func TestRealApprovals(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{}, extension(t, "gate.ts"), "--tools", "+codemode")

	run.Send("[[run touch allowed]]")
	request := run.AwaitRequest()
	equal(t, "request", []string{string(request.Kind), request.Title, request.Detail, request.ToolName, options(request)},
		[]string{"approval", "Run it?", "Run it?\ntouch allowed", "bash", "Allow=allow; Always allow=allow_always; Block=deny"})
	equal(t, "ran before the answer", exists(l.Dir, "allowed"), false)
	run.Respond(request, agent.Answer{OptionID: "Allow"})
	equal(t, "call", request.ToolUseID, only(t, completed(t, run.AwaitTurnEnd(), "done"), agent.ItemToolCall).ToolUseID)
	equal(t, "ran once allowed", exists(l.Dir, "allowed"), true)

	run.Send("[[run touch refused]]")
	run.Respond(run.AwaitRequest(), agent.Answer{OptionID: "Block"})
	result := only(t, completed(t, run.AwaitTurnEnd(), "done"), agent.ItemToolResult)
	equal(t, "result", []any{result.Text, result.IsError}, []any{"blocked by the gate", true})

	run.Send("[[run touch refused]]")
	request = run.AwaitRequest()
	run.Interrupt()
	cancelled(t, run.AwaitTurnEnd())
	withdrawn(t, run, request)

	run.Send("[[run touch refused # hurry]]")
	request = run.AwaitRequest()
	equal(t, "result", only(t, completed(t, run.AwaitTurnEnd(), "done"), agent.ItemToolResult).Text, "too late")
	withdrawn(t, run, request)
	equal(t, "ran when blocked, interrupted or timed out", exists(l.Dir, "refused"), false)

	run.Send(`[[tool codemode {"code":"await tools.bash({command: 'touch nested'})"}]]`)
	request = run.AwaitRequest()
	equal(t, "the nested call", request.ToolName+string(request.Input), `bash{"command":"touch nested"}`)
	run.Respond(request, agent.Answer{OptionID: "Allow"})
	call := only(t, completed(t, run.AwaitTurnEnd(), "done"), agent.ItemToolCall)
	equal(t, "the call shown", []any{call.ToolName, call.ToolUseID, exists(l.Dir, "nested")}, []any{"codemode", request.ToolUseID, true})
}

func TestRealQuestions(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{}, extension(t, "commands.ts"))
	dismissal := agent.Answer{OptionID: "cancel"}

	run.Send("/ask")
	for _, step := range []struct {
		kind            agent.RequestKind
		detail, options string
		answer          agent.Answer
	}{
		{agent.RequestApproval, "It cannot be undone.", "yes=allow; no=deny", agent.Answer{OptionID: "yes"}},
		{agent.RequestQuestion, "", "cancel=cancel", answer("choice", "cancel")},
		{agent.RequestQuestion, "a hint", "cancel=cancel", answer("value", "Ada")},
		{agent.RequestQuestion, "a draft", "cancel=cancel", answer("value", "a\nb")},
	} {
		request := run.AwaitRequest()
		equal(t, request.Title, []any{request.Kind, request.Detail, options(request)}, []any{step.kind, step.detail, step.options})
		run.Respond(request, step.answer)
	}
	completed(t, run.AwaitTurnEnd(), `[true,"cancel","Ada","a\nb"]`)

	run.Send("/ask")
	for _, a := range []agent.Answer{{OptionID: "no"}, dismissal, dismissal, dismissal} {
		run.Respond(run.AwaitRequest(), a)
	}
	completed(t, run.AwaitTurnEnd(), `[false,null,null,null]`)

	run.Send("/ask")
	request := run.AwaitRequest()
	run.Interrupt()
	cancelled(t, run.AwaitTurnEnd())
	withdrawn(t, run, request)
	equal(t, "requests, with none after the interrupt", len(agenttest.All[agent.RequestOpened](run.Recorder)), 9)
	equal(t, "model calls", len(l.Model.Requests()), 0)
}

func TestRealCommands(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{}, extension(t, "commands.ts"))

	completed(t, run.Ask("/tell"), "shown")
	equal(t, "notices", agenttest.All[agent.Notice](run.Recorder),
		[]agent.Notice{{Level: agent.LevelWarning, Message: "careful"}, {Level: agent.LevelError, Message: "oops"}})
	equal(t, "title", run.Current().Title, "window")
	equal(t, "resumable with no prompt stored", run.Current().Identified.Resumable, false)
	run.Ask("/rename chosen")
	run.Ask("/tell")
	equal(t, "title", run.Current().Title, "chosen")
	failed(t, run.Ask("/throw"), agent.FailureProtocol, "it broke")
	completed(t, run.Ask("/say [[words 2 0]]"), "w0 w1 ")

	completed(t, run.Ask("/later [[say unprompted]]"), "")
	write(t, l.Dir, "later", "")
	equal(t, "prompt", completed(t, run.AwaitTurnEnd(), "unprompted").PromptID, "")

	run.Send("[[hold never]]")
	l.Model.AwaitHold("never")
	run.Steer("never taken")
	catchUp(run)
	run.Steer("/stop")
	cancelled(t, run.AwaitTurnEnd())
	completed(t, run.Ask("[[say next]]"), "next")
	equal(t, "the model saw the stranded steer", modelSaw(l, "never taken"), false)

	before := run.Current().Identified
	run.Send("[[hold fresh]]")
	l.Model.AwaitHold("fresh")
	run.Steer("/fresh")
	cancelled(t, run.AwaitTurnEnd())
	if now := run.Current().Identified; now.ID == before.ID || now.Resumable {
		t.Fatalf("want a new, empty conversation after %v, got %v", before, now)
	}
	completed(t, run.Ask("[[recall unprompted]]"), "forgotten")
}

func TestRealInterruptBeforeTheRunBegins(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{}, extension(t, "commands.ts"))
	run.Send("slowly [[hold never]]")
	equal(t, "the note's kind", run.AwaitItem(hasText("reading")).Kind, agent.ItemSystem)
	run.Interrupt()
	catchUp(run)
	write(t, l.Dir, "read", "")
	cancelled(t, run.AwaitTurnEnd())
}

func TestRealPromptWaitsForAnExtensionsCompaction(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{}, extension(t, "commands.ts"))
	for _, prompt := range []string{"[[say a]]", "[[words 100 0]]", "/squash"} {
		run.Ask(prompt)
	}
	write(t, l.Dir, "squash", "")
	request := run.AwaitRequest()
	run.Send("[[say after]]")
	catchUp(run)
	run.Respond(request, agent.Answer{OptionID: "yes"})
	contains(t, "note", only(t, completed(t, run.AwaitTurnEnd(), "after"), agent.ItemSystem).Text, "Context compacted")
}

func TestRealCallsOfAnExtensionAreCounted(t *testing.T) {
	run := startReal(t, lab.New(t), agent.Launch{}, extension(t, "delegate.ts"))
	var calls []string
	for _, call := range completed(t, run.Ask("[[tool delegate {}]]"), "done").Of(agent.ItemUsage) {
		calls = append(calls, fmt.Sprintf("%s %d %.4f", call.Model, call.Tokens.Input, *call.USD))
	}
	equal(t, "calls", calls, []string{"scripted 1000 0.0045", "helper 7 0.2500", "scripted 9 0.5000", "scripted 1000 0.0045"})

	for _, m := range run.Current().Choices.Models {
		if m.Description == "lab" {
			equal(t, m.ID+" has a price", m.OwnPrice, m.Billed == "scripted")
		}
	}
	run.Configure(agent.Settings{Model: "lab/plain"})
	equal(t, "the cost with no price", only(t, run.Ask("hi"), agent.ItemUsage).USD, nil)
}
