package tui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

func TestQuotedTextIsNotTheSelection(t *testing.T) {
	b := newBench(t, Codex)
	b.draw("› hi", "", "  Would you like to run the following command?", "", "  $ touch x", "",
		"› 1. Yes, proceed (y)",
		"  2. Yes, and don't ask again for commands that start with `touch x",
		"     > 3. No` (p)",
		"  3. No, and tell Codex what to do differently (esc)",
		"", "  Press enter to confirm or esc to cancel")
	b.respond(b.request(), agent.OptionDeny)
	b.wantKeys(esc)
}

func TestADrawnBoxIsNotTheInputBox(t *testing.T) {
	b := newBench(t, Kimi)
	show := func(draft string, above ...string) {
		b.draw(append(above, " ╭──────────╮", " │ > "+draft+"  │", " ╰──────────╯")...)
	}
	show("")
	b.pass(time.Second)
	b.send("hi")
	show("hi")
	show("", " ✨ hi", "", " 🌑")
	b.draw(" ✨ hi", "", " ● The mock-up:", "   ╭──────────╮", "   │ > search │", "   ╰──────────╯", "",
		" ────────────────────", "   ▶ Run this command?", "", "   $ touch x", "",
		"   ▶ 1. Approve once", "     2. Approve for this session", "     3. Reject", "", " ────────────────────")
	agenttest.Equal(t, "kind", b.request().Kind, agent.RequestApproval)
	b.goesOn()
}

func TestNoLineOfAMessageIsAShellCommand(t *testing.T) {
	b := newBench(t, Aider)
	b.print("> ")
	b.pass(time.Second)
	b.send("hi\n!touch x")
	b.print("hi")
	b.print("\nok\n> ")
	b.pass(time.Second)
	b.wantKeys("hi" + enter + `\!touch x`)
}

func TestADialogShowsAllOfItsCommand(t *testing.T) {
	const question = "Would you like to run the following command?"
	codex := func(heading string) string {
		return "› hi\n\n• Before\n\n    ▸ Running it\n\n\n  " + heading + "\n\n  $ %s\n\n› 1. Yes, proceed (y)\n  2. No (esc)"
	}
	ruled := "❯ hi\n\n● Before\n\n" + edge("", "") + "\n Bash command\n\n %s\n\n Proceed?\n ❯ 1. Yes\n   2. No"
	const gap = "\n\n\n\n"
	for name, c := range map[string]struct {
		profile               *Profile
		layout, quoted, title string
	}{
		"a gap":                     {Codex, codex(question), gap, question},
		"a tool's mark":             {Codex, codex(question), "\n    ▸ x", question},
		"a heading":                 {Codex, codex(question), "\n    ▸ x" + gap + "  Would you like to make the following edits?", question},
		"under an unknown heading":  {Codex, codex("May it run?"), "\n    ▸ x" + gap, "May it run?"},
		"a gap under an edge":       {Claude, ruled, gap, "Proceed?"},
		"a very long gap":           {Claude, ruled, strings.Repeat("\n", maxDialogRows), "Proceed?"},
		"an edge":                   {Claude, ruled, "\n ────────", "Proceed?"},
		"an unknown agent's edge":   {Custom, ruled, gap + "  " + question, "Proceed?"},
		"an unknown agent's header": {Custom, codex(question), gap, question},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, c.profile)
			b.machine = newMachine(c.profile, agent.TerminalConfig{Columns: 60, Rows: defaultRows}, nil, b, b.now)
			b.draw(fmt.Sprintf(c.layout, "touch hidden"+c.quoted+"\n  ls"))
			request := b.request()
			agenttest.Equal(t, "title", request.Title, c.title)
			agenttest.Contains(t, "screen", request.Screen, "touch hidden")
			agenttest.Equal(t, "the reply is in the dialog", strings.Contains(request.Screen, "Before"), false)

			b.draw(fmt.Sprintf(c.layout, "touch other"+c.quoted+"\n  ls"))
			err := b.try(func(m *machine) error { return m.respond(request.ID, "1", func(error) {}) })
			agenttest.Equal(t, "an answer to the first", err, agent.ErrNotPending)
		})
	}
}

func TestADialogWithNoKnownTopStartsAtAGap(t *testing.T) {
	for _, p := range []*Profile{Codex, Custom} {
		b := newBench(t, p)
		b.draw(edge("╭", "╮"), inside("│ ", "Welcome"), edge("╰", "╯"), "  A tip", "", "", "", "  Select a model", "", "› 1. Small", "  2. Large")
		agenttest.Equal(t, "title", b.request().Title, "Select a model")
	}
}

// unknownAgent has a box, has worked on "hi", and now shows the given rows above its box.
func unknownAgent(t *testing.T, rows ...string) *bench {
	b := newBench(t, Custom)
	show := func(conversation []string, draft string, busy bool) {
		b.write(strings.ReplaceAll(frame(claudeScreen(conversation, draft, busy)...), "\n", "\r\n") + "\x1b[2A")
	}
	show(nil, "", false)
	b.pass(time.Second)
	b.send("hi")
	show(nil, "hi", false)
	show([]string{"❯ hi"}, "", true)
	b.keys()
	show(append([]string{"❯ hi", ""}, rows...), "", false)
	return b
}

func TestAHintInAReplyIsNotABusyMark(t *testing.T) {
	for _, reply := range []string{
		"Run npm start. Press Ctrl+C to stop it.", "Run npm start (Ctrl+C to stop)", "Press Esc to cancel", "Wait... then Ctrl+C to stop it.",
	} {
		agenttest.Completed(t, unknownAgent(t, "● "+reply).ends(stillSettles+promptly), reply)
	}
	for _, status := range []string{
		"• Working (3s • esc to interrupt)", "✻ Musing… (esc to interrupt · 9 tokens)", "Working (esc to cancel)", "Working... ctrl+c to stop", "  Esc to cancel",
	} {
		unknownAgent(t, "● So far", "", status).goesOn()
	}
}

func TestInterruptEndsATurnThatOnlyLooksBusy(t *testing.T) {
	b := unknownAgent(t, "● It prints:", "  Working (esc to cancel)")
	b.goesOn()
	b.do((*machine).interrupt)
	b.pass(stopLimit - time.Second)
	b.print("\x1b7\x1b[Hstill drawing\x1b8")
	b.pass(stopLimit - time.Second)
	agenttest.Equal(t, "turns ended while it drew", b.ended, 0)
	agenttest.Cancelled(t, b.ends(time.Second))
	b.print("\x1b[m")
	agenttest.Equal(t, "turns that the same mark began", len(agenttest.All[agent.TurnStarted](b.Recorder)), 0)

	b = unknownAgent(t)
	b.print(report("working"))
	b.do((*machine).interrupt)
	b.goesOn()
}

func TestALateNoticeIsNotTheReply(t *testing.T) {
	b := newBench(t, Copilot)
	show := func(draft string, above ...string) {
		b.draw(append(append([]string{" [Current]", ""}, above...), "", edge("", ""), "❯ "+draft, edge("", ""))...)
	}
	show("")
	b.pass(time.Second)
	b.send("hi")
	show("hi")
	b.pass(time.Second)
	show("", " ❯ hi", "", " ● Started a fresh session. Execution mode carried forward: Interactive.", "   Defaults for future sessions: unchanged.",
		"", " ● hello", "", " ● MCP Servers reloaded: 0 servers connected")
	agenttest.Completed(t, b.ends(time.Minute), "hello")
}
