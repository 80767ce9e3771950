package tui

import (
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
