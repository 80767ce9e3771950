package acp

import (
	"fmt"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

func (t *translator) onChunk(c *chunk) {
	if t.profile.onChunk != nil && !t.profile.onChunk(t, c) {
		return
	}
	text, kind := c.Content.text(), agent.ItemText
	if c.Kind == thoughtChunk {
		kind = agent.ItemThinking
	}
	switch {
	case t.live() && text != "":
		t.say(kind, c.MessageID, text)
	case t.live() && c.Content.Data != "":
		t.working().answered = true
		t.note(fmt.Sprintf("%s sent %s content, which is not kept.", t.profile.name, c.Content.Type))
	case kind != agent.ItemText:
	case t.compaction != nil:
		t.compaction.said.WriteString(text)
	case !t.ready && !t.replaying:
		t.welcome.WriteString(text)
	}
}

func (t *translator) say(kind agent.ItemKind, messageID, text string) {
	turn := t.working()
	if turn.open.Kind != kind || messageID != "" && turn.messageID != "" && messageID != turn.messageID {
		t.closeText()
		turn.open, turn.messageID = agent.Item{ID: t.newID(), Kind: kind}, messageID
		t.emit(turn.open)
	}
	turn.text.WriteString(text)
	turn.open.Truncated = turn.open.Truncated || t.truncated
	turn.answered = turn.answered || kind == agent.ItemText && strings.TrimSpace(text) != ""
	turn.lastCall = nil
	t.emit(agent.Delta{ItemID: turn.open.ID, Text: text})
}

func (t *translator) closeText() {
	turn := t.turn
	if turn == nil || turn.open.ID == "" {
		return
	}
	item := turn.open
	item.Text, item.Done = turn.text.String(), true
	turn.open = agent.Item{}
	turn.text.Reset()
	t.emit(item)
}

// note reports what the agent's program says, as against its model. It needs no turn.
func (t *translator) note(text string) {
	if text = strings.TrimSpace(text); text == "" {
		return
	}
	// Otherwise a note, such as of a compaction, would hide that the model never answered.
	if turn := t.turn; turn != nil && turn.command {
		turn.answered = true
	}
	t.emit(agent.Item{ID: t.newID(), Kind: agent.ItemSystem, Text: text, Done: true, Truncated: t.truncated})
}

// onPlan shows the agent's list of steps each time that it changes.
func (t *translator) onPlan(u *update) {
	var list strings.Builder
	for _, entry := range u.Entries {
		switch entry.Status {
		case "completed":
			fmt.Fprintf(&list, "\n- [x] %s", entry.Content)
		case "in_progress":
			fmt.Fprintf(&list, "\n- [ ] %s (in progress)", entry.Content)
		default:
			fmt.Fprintf(&list, "\n- [ ] %s", entry.Content)
		}
	}
	changed := list.String() != t.plan
	if t.plan = list.String(); changed && t.plan != "" && t.live() {
		t.closeText()
		t.note("Plan:" + t.plan)
		if t.turn != nil {
			t.turn.answered = true
		}
	}
}
