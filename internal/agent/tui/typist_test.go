package tui

import (
	"strings"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

func TestAFieldGetsEnterOnlyOnceItShowsTheText(t *testing.T) {
	b := workingClaude(t)
	show := func(selected int, field string) {
		b.print("\x1b[?2004h" + strings.Replace(frame(claudeDialog(nil, "ls", selected)...), "3. No", "3. "+field, 1))
	}
	show(1, "Type something")
	f := filling{requestID: b.request().ID, field: 2, from: -1, text: "mine"}
	step := func(keys string, over bool) {
		t.Helper()
		b.do(func(m *machine) error {
			done, err := f.step(m)
			agenttest.Equal(t, "done", done, over)
			return err
		})
		b.wantKeys(keys)
	}
	step(esc+"[B", false)
	step("", false)
	show(2, "Type something")
	step(esc+"[200~mine"+esc+"[201~", false)
	step("", false)
	show(0, "mine") // Enter would now approve
	step("", false)
	show(2, "mine")
	step(enter, true)
	b.pass(time.Second)
	agenttest.Equal(t, "the filled dialog counts as answered", b.machine.asked.answered, true)
}

func TestTextIsNotTypedIntoAnotherDialog(t *testing.T) {
	b := workingClaude(t)
	b.draw(claudeDialog(nil, "ls", 2)...)
	f := filling{requestID: b.request().ID, field: 2, from: -1, text: "mine"}
	b.draw(claudeDialog(nil, "rm -r", 2)...)
	agenttest.Equal(t, "the error", b.try(func(m *machine) error {
		_, err := f.step(m)
		return err
	}), agent.ErrNotPending)
	b.wantKeys("")
}
