package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/proc"
)

func report(state string) string { return "\x1b]7501;state=" + state + "\x1b\\" }

// claudeScreen has the layout of Claude Code.
func claudeScreen(conversation []string, draft string, busy bool) []string {
	footer := "  ? for shortcuts"
	if busy {
		footer = "  esc to interrupt"
	}
	return slices.Concat([]string{""}, conversation, []string{"", edge("", ""), indented("❯ ", "  ", draft), edge("", ""), footer})
}

func claudeDialog(conversation []string, command string, selected int) []string {
	rows := slices.Concat([]string{""}, conversation, []string{"", edge("", ""), " " + command, " Proceed?"})
	for i, label := range []string{"Yes", "Yes, always", "No"} {
		rows = append(rows, fmt.Sprintf(" %s %d. %s", map[bool]string{true: "❯", false: " "}[i == selected], i+1, label))
	}
	return rows
}

func idleClaude(t *testing.T) *bench {
	b := newBench(t, Claude)
	b.print(report("idle"))
	b.draw(claudeScreen(nil, "", false)...)
	b.pass(time.Second)
	return b
}

// workingClaude has a log, and has taken the prompt "hi".
func workingClaude(t *testing.T) *bench {
	b := idleClaude(t)
	b.machine.log.journal = benchLog{b}
	b.send("hi")
	b.draw(claudeScreen(nil, "hi", false)...)
	b.wantKeys(pasteStart + "hi" + pasteEnd + enter)
	b.print(report("working"))
	b.shows(true)
	return b
}

func (b *bench) shows(busy bool, rows ...string) {
	b.draw(claudeScreen(append([]string{"❯ hi", ""}, rows...), "", busy)...)
}

func logText(id, text string) agent.Item {
	return agent.Item{ID: id, Kind: agent.ItemText, Text: text, Done: true}
}

func TestLogReplacesTheScreensText(t *testing.T) {
	b := workingClaude(t)
	b.log = append(b.log, agent.Prompted{Text: "hi"})
	b.shows(true, "● First")
	b.shows(true, "● First part")
	agenttest.Equal(t, "deltas", agenttest.All[agent.Delta](b.Recorder), []agent.Delta{{ItemID: "screen-0", Text: " part"}})
	b.log = append(b.log, logText("a", "**First** part"))
	b.shows(true, "● First part", "", "● Second")
	b.AwaitItem(agenttest.HasText("Second"))
	b.print(report("done"))
	b.shows(false, "● First part", "", "● Second part")
	b.pass(time.Second)
	agenttest.Equal(t, "turns ended before the log did", b.ended, 0)
	b.log = append(b.log, logText("b", "`Second` part"), agent.TurnEnded{})
	agenttest.Completed(t, b.ends(promptly), "**First** part\n`Second` part")
}

func TestALogAheadOfTheTerminalGivesOneTurn(t *testing.T) {
	b := idleClaude(t)
	b.machine.log.journal = benchLog{b}
	b.send("hi")
	b.draw(claudeScreen(nil, "hi", false)...)
	b.log = append(b.log, agent.Prompted{Text: "hi"}, logText("a", "Quick"), agent.TurnEnded{})
	b.shows(false)
	b.pass(promptly)
	b.print(report("working"))
	b.print(report("done"))
	b.shows(false, "● Quick")
	b.pass(time.Minute)
	agenttest.Equal(t, "ended turns", b.ended, 1)
	agenttest.Completed(t, b.AwaitTurnEnd(), "Quick")
}

func TestScreenStandsInForTheLog(t *testing.T) {
	for name, logged := range map[string][]agent.Event{"missing": nil, "stalled": {agent.Prompted{}}} {
		t.Run(name, func(t *testing.T) {
			b := workingClaude(t)
			b.log = logged
			b.print(report("done"))
			b.shows(false, "● Seen")
			agenttest.Completed(t, b.ends(logLimit+promptly), "Seen")

			b.send("hi")
			b.draw(claudeScreen([]string{"❯ hi", "", "● Seen"}, "hi", false)...)
			if logged != nil {
				b.log = []agent.Event{logText("late", "Seen"), agent.TurnEnded{}, agent.Prompted{}, logText("b", "Again"), agent.TurnEnded{}}
			}
			b.print(report("working") + report("done"))
			b.shows(false, "● Seen", "", "❯ hi", "", "● Again")
			agenttest.Completed(t, b.ends(promptly), "Again")
		})
	}
}

func TestFailureKinds(t *testing.T) {
	for message, kind := range map[string]agent.FailureKind{
		"API Error: 500 oops": agent.FailureProvider, "API Error: 401 who?": agent.FailureLogin, "API Error: usage limit reached": agent.FailureLimit,
	} {
		b := workingClaude(t)
		b.print(report("error"))
		b.shows(false, "∷ "+message)
		agenttest.Failed(t, b.ends(newLogLimit+promptly), kind, message)
	}
}

func TestEnterIsRepeatedOnlyWhileTheBoxHoldsThePrompt(t *testing.T) {
	b := idleClaude(t)
	b.send("hi")
	b.draw(claudeScreen(nil, "hi", false)...)
	b.pass(2 * enterAgain)
	b.wantKeys(pasteStart + "hi" + pasteEnd + enter)
	b.draw(claudeScreen(nil, "hi\n", false)...)
	b.wantKeys(enter)
	b.draw(claudeDialog(nil, "rm", 0)...)
	b.goesOn()
	b.wantKeys("")

	b = idleClaude(t)
	b.send("hi")
	b.draw(claudeScreen(nil, "hi", false)...)
	agenttest.Failed(t, b.ends(time.Minute), agent.FailureProtocol, "❯ hi")
}

func TestEnterIsNotRepeatedBlindAfterACommand(t *testing.T) {
	for _, command := range []string{"/model", " /model"} {
		b := idleClaude(t)
		b.send(command)
		b.draw(claudeScreen(nil, command, false)...)
		agenttest.Failed(t, b.ends(keyLimit), agent.FailureProtocol, "did not react to Enter")
		agenttest.Equal(t, "presses of Enter", strings.Count(b.keys(), enter), 1)
	}

	b := idleClaude(t)
	b.send("/mod")
	b.draw(claudeScreen(nil, "/mod", false)...)
	b.keys()
	b.draw(claudeScreen(nil, "/model", false)...) // Enter took a completion
	b.pass(enterAgain)
	b.wantKeys(enter)
}

func TestDialogThatSwallowsThePasteGetsNoEnter(t *testing.T) {
	b := idleClaude(t)
	b.send("hi")
	b.keys()
	b.draw(claudeDialog(nil, "update", 0)...)
	request := b.request()
	b.goesOn()
	b.wantKeys("")
	agenttest.Must(t, <-b.respond(request, agent.OptionAllow))
	b.draw(claudeScreen(nil, "", false)...)
	b.wantKeys(enter + pasteStart + "hi" + pasteEnd)
}

func TestAnswerIsNotGivenToAnotherDialog(t *testing.T) {
	b := workingClaude(t)
	b.draw(claudeDialog(nil, "ls", 0)...)
	first := b.request()
	result := b.respond(first, agent.OptionAllowAlways)
	b.draw(claudeDialog(nil, "rm -r", 1)...)
	agenttest.Equal(t, "the answer", <-result, agent.ErrNotPending)
	second := b.request()
	b.wantKeys(esc + "[B")

	result = b.respond(second, agent.OptionDeny)
	b.pass(time.Minute)
	agenttest.ErrorHas(t, <-result, "does not move")
	b.wantKeys(esc + "[B")
}

func TestProgramsThatNeverGetReady(t *testing.T) {
	for _, p := range []*Profile{Custom, Claude, Aider} {
		b := newBench(t, p)
		for i := 0; b.machine.asked == nil; i++ {
			if b.print(fmt.Sprint("\rloading ", i)); i > 400 {
				t.Fatalf("%s: an endless animation is not reported", p.name)
			}
			b.pass(100 * time.Millisecond)
		}
		agenttest.Contains(t, "screen", b.request().Screen, "loading")
		b.send("hi")
		b.do((*machine).interrupt)
		agenttest.Cancelled(t, b.AwaitTurnEnd())
		agenttest.Equal(t, "ready", b.ready, false)
		b.wantKeys("")
	}
}

func TestProgramThatDoesNotEcho(t *testing.T) {
	b := newBench(t, Custom)
	b.print("mute> ")
	b.pass(time.Second)
	b.send("hi")
	agenttest.Failed(t, b.ends(keyLimit), agent.FailureProtocol, "mute>")
	b.wantKeys("hi")
}

func TestPromptEndsATurnAndSilenceDoesNot(t *testing.T) {
	b := newBench(t, Custom)
	b.print(pasteOn + "In [1]: ")
	b.pass(time.Second)
	b.send("go\non")
	b.print("go\n...: on")
	b.print("\nthinking\n")
	b.goesOn()
	b.print("Choose:\n> 1. this\n  2. that\n")
	b.goesOn()
	b.print("In [2]: ")
	agenttest.Completed(t, b.ends(promptly), "thinking\nChoose:\n> 1. this\n  2. that")
	agenttest.Equal(t, "requests", len(agenttest.All[agent.RequestOpened](b.Recorder)), 0)
	agenttest.Equal(t, "whole items", len(agenttest.All[agent.Item](b.Recorder)), 2)
}

func TestUnknownAgentWithABox(t *testing.T) {
	l := boxLayouts[2]
	b, rows := newBench(t, Custom), []string{l.banner}
	draw := func(draft string, busy bool) {
		box := l.box(draft+" ", busy)
		b.draw(append(slices.Clone(rows), box[:len(box)-1]...)...)
		b.print("\x1b[A")
	}
	draw("", false)
	b.pass(time.Second)
	b.send(otters)
	draw(otters, false)
	b.wantKeys(pasteStart + otters + pasteEnd + enter)
	rows = slices.Concat(rows, l.echo, l.reply)
	draw("", true)
	b.goesOn()
	draw("", false)
	b.wantKeys(" ")
	b.print("\x1b[C")
	b.wantKeys(backspace)
	agenttest.Completed(t, b.ends(promptly), asleep)
}

func TestSilentStart(t *testing.T) {
	b := newBench(t, Custom)
	b.mode = proc.InputMode{Canonical: true, Echo: true}
	b.send("hi")
	b.pass(keyLimit - time.Second)
	b.wantKeys("")
	b.pass(time.Second)
	b.print("hi")
	b.wantKeys("hi" + enter)
	b.draw(claudeScreen(nil, "", false)...)
	b.print("\x1b[2A")
	agenttest.Failed(t, b.ends(stillSettles), agent.FailureProtocol, "still starting")

	b = newBench(t, Custom)
	b.mode = proc.InputMode{Canonical: true, Echo: true}
	b.write("")
	b.pass(keyLimit)
	agenttest.Equal(t, "ready in silence", b.ready, true)
	b.print("loading\n")
	agenttest.Equal(t, "ready once it turns out to be starting", b.ready, false)
}

func TestConfig(t *testing.T) {
	for _, c := range []struct {
		profile *Profile
		argv    string
		mode    agent.Mode
		want    string
	}{
		{Custom, "", "", "name the command"},
		{Custom, "sh", agent.ModeAsk, "cannot set this agent's permission mode"},
		{Pi, "pi", agent.ModeAsk, `choose one of ["bypass"]`},
		{Gemini, "npx -y @google/gemini-cli --yolo", agent.ModeAsk, "remove --yolo"},
		{Claude, "claude --permission-mode=plan", agent.ModeAsk, "set twice"},
		{Claude, "/bin/bash -lc claude", agent.ModeAsk, "inside a shell"},
		{Claude, "env A=1 bash -c claude", agent.ModePlan, "inside a shell"},
		{Claude, "bash -o pipefail -c claude", agent.ModePlan, "inside a shell"},
		{Claude, "./run.sh", agent.ModePlan, "or a script"},
		{Kimi, "kimi", agent.ModeAsk, `no permission mode "ask"`},
	} {
		_, err := c.profile.Driver(nil)(agent.Config{Argv: strings.Fields(c.argv), Mode: c.mode})
		agenttest.ErrorHas(t, err, c.want)
	}
	_, err := Gemini.Driver(nil)(agent.Config{Argv: strings.Fields("npx -y @google/gemini-cli"), Mode: agent.ModePlan})
	agenttest.Must(t, err)
	_, err = Custom.Driver(nil)(agent.Config{Argv: []string{"sh"}, Terminal: agent.TerminalConfig{Rows: -1}})
	agenttest.ErrorHas(t, err, "cannot be 80x-1")
}
