package claude

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

const planScript = `[[tool Write {"file_path":"$PLAN","content":"# P"}]] [[tool ExitPlanMode {}]]`

func exists(l *lab.Lab, name string) bool {
	_, err := os.Stat(filepath.Join(l.Dir, name))
	return err == nil
}

func TestRealApprovals(t *testing.T) {
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{})
	equal(t, "mode", run.Current().Settings.Mode, agent.ModeAsk)

	request, turn := decide(run, "[[run git init -q a]]", agent.Answer{OptionID: "deny", Text: "use hg"})
	equal(t, "options", optionIDs(request), "allow allow_always deny")
	equal(t, "tool use", request.ToolUseID, only(t, turn, agent.ItemToolCall).ToolUseID)
	equal(t, "refused", only(t, completed(t, turn, "done"), agent.ItemToolResult).IsError && !exists(l, "a"), true)
	equal(t, "calls with the feedback", modelSaw(l, "use hg"), 1)
	equal(t, "a second answer", run.Conn.Respond(t.Context(), request.ID, agent.Answer{OptionID: "allow"}), agent.ErrNotPending)

	_, turn = decide(run, "[[run git init -q a]]", agent.Answer{OptionID: "allow", Text: "only this once"})
	completed(t, turn, "done")
	equal(t, "allowed", exists(l, "a"), true)
	equal(t, "calls with the note", modelSaw(l, "only this once"), 1)

	run.Send("[[run git init -q b]]")
	request = run.AwaitRequest()
	run.Interrupt()
	equal(t, "withdrawn", agenttest.Await[agent.RequestWithdrawn](run.Recorder, nil).RequestID, request.ID)
	cancelled(t, run.AwaitTurnEnd())
	equal(t, "a late answer", run.Conn.Respond(t.Context(), request.ID, agent.Answer{OptionID: "allow"}), agent.ErrNotPending)

	request, _ = decide(run, "[[run git init -q c]] [[run git init -q d]]", agent.Answer{OptionID: "allow_always"})
	equal(t, "what is allowed", request.Options[1].Description, "For this session: Bash(git init *)")
	equal(t, "both ran", exists(l, "c") && exists(l, "d"), true)

	// Claude Code suggests accepting all edits along with this rule.
	decide(run, "[[run touch e]]", agent.Answer{OptionID: "allow_always"})
	request, _ = decide(run, `[[tool Write {"file_path":"f","content":""}]]`, agent.Answer{OptionID: "deny"})
	equal(t, "options with no rule", optionIDs(request), "allow deny")

	run.Close()
	equal(t, "settings were written", exists(l, ".claude") || exists(l, "../.claude/settings.json"), false)
	decide(startReal(t, l, agent.Launch{}), "[[run git init -q g]]", agent.Answer{OptionID: "deny"})
}

func TestRealQuestionsAndPlans(t *testing.T) {
	l := lab.New(t)
	run := startReal(t, l, inMode(agent.ModePlan))

	const options = `"options":[{"label":"A","description":"a"},{"label":"B","description":"b"}]`
	request, turn := decide(run,
		`[[tool AskUserQuestion {"questions":[{"question":"One?","header":"H","multiSelect":true,`+options+`},{"question":"Two?","header":"I","multiSelect":false,`+options+`}]}]]`,
		agent.Answer{Answers: map[string][]string{"q1": {"A", "B"}, "q2": {"my own"}}})
	equal(t, "question", request.Questions[0], agent.Question{
		ID: "q1", Question: "One?", Header: "H", MultiSelect: true, FreeText: true,
		Options: []agent.QuestionOption{{Label: "A", Description: "a"}, {Label: "B", Description: "b"}},
	})
	contains(t, "result", only(t, turn, agent.ItemToolResult).Text, `"One?"="A, B", "Two?"="my own"`)

	request, _ = decide(run, planScript, agent.Answer{OptionID: "deny", Text: "add tests"})
	equal(t, "plan", []string{string(request.Kind), request.Detail, optionIDs(request)}, []string{"plan", "# P", "default acceptEdits deny"})
	equal(t, "calls with the feedback", modelSaw(l, "add tests"), 1)
	equal(t, "mode", run.Current().Settings.Mode, agent.ModePlan)

	for option, want := range map[string]agent.Mode{"acceptEdits": agent.ModeAcceptEdits, "default": agent.ModeAsk} {
		run.Configure(agent.Settings{Mode: agent.ModePlan})
		decide(run, "[[tool ExitPlanMode {}]]", agent.Answer{OptionID: option})
		equal(t, "mode", run.Current().Settings.Mode, want)
	}
}

func TestRealBypass(t *testing.T) {
	l := lab.New(t)
	l.Setenv("IS_SANDBOX", "1")
	run := startReal(t, l, agent.Launch{})
	before := run.Current()
	equal(t, "on offer", slices.Contains(before.Choices.Modes, agent.ModeBypass), true)
	equal(t, "switching", run.Conn.Configure(t.Context(), agent.Settings{Mode: agent.ModeBypass, Model: "haiku"}), agent.ErrNeedsRestart)
	equal(t, "settings", run.Configure(agent.Settings{}), before.Settings)
	run.Close()

	run = startReal(t, l, inMode(agent.ModeBypass))
	completed(t, run.Ask("[[run git init -q a]]"), "done")
	equal(t, "ran unasked", exists(l, "a"), true)

	// A process launched for bypass does ask in the other modes.
	run.Configure(agent.Settings{Mode: agent.ModeAsk})
	decide(run, "[[run git init -q b]]", agent.Answer{OptionID: "deny"})
	run.Configure(agent.Settings{Mode: agent.ModePlan})
	decide(run, `[[tool Write {"file_path":"b","content":""}]]`, agent.Answer{OptionID: "deny"})
	equal(t, "ran though denied", exists(l, "b"), false)

	decide(run, planScript, agent.Answer{OptionID: "bypassPermissions"})
	equal(t, "mode", run.Current().Settings.Mode, agent.ModeBypass)
	run.Configure(agent.Settings{Mode: agent.ModeDontAsk})
	equal(t, "mode", run.Configure(agent.Settings{Mode: agent.ModeBypass}).Mode, agent.ModeBypass)
	run.Close()

	// The user's later choice wins over a flag that wins over --permission-mode.
	run = startReal(t, l, inMode(agent.ModeAsk), "--dangerously-skip-permissions")
	equal(t, "mode", run.Current().Settings.Mode, agent.ModeAsk)
	decide(run, "[[run git init -q b]]", agent.Answer{OptionID: "deny"})
	run.Close()

	run = startReal(t, l, inMode(agent.ModeBypass), "--settings", `{"permissions":{"disableBypassPermissionsMode":"disable"}}`)
	equal(t, "mode under a policy", run.Current().Settings.Mode, agent.ModeAsk)
	equal(t, "on offer", slices.Contains(run.Current().Choices.Modes, agent.ModeBypass), false)
	contains(t, "notice", agenttest.Await[agent.Notice](run.Recorder, nil).Message, "not bypass")
}

func TestRealLiteralPromptNamesNoFile(t *testing.T) {
	l := lab.New(t)
	private := filepath.Join(l.Home, "private.txt")
	must(t, os.WriteFile(private, []byte("walrus"), 0o600))
	run := startReal(t, l, inMode(agent.ModeAsk))
	for i, form := range []string{"@%s", `see @"%s"`, "see\u3002@%s", "see\u00a0@%s", `see \@%s a@%[1]s`} {
		prompt := agenttest.Prompt(fmt.Sprintf(form, private))
		prompt.Literal = true
		run.Expect(prompt.ID)
		must(t, run.Conn.Send(t.Context(), prompt))
		completed(t, run.AwaitTurnEnd(), "ok")
		equal(t, fmt.Sprint("requests with the file after prompt ", i), modelSaw(l, "walrus"), 0)
	}
	run.Ask("see @" + private)
	equal(t, "a plain prompt reads it", modelSaw(l, "walrus") > 0, true)
}
