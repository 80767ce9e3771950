package tui

import (
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// How long the end of a turn waits for the log, and how often it looks meanwhile.
const (
	logLimit     = 5 * time.Second
	newLogLimit  = 1500 * time.Millisecond
	stopLogLimit = 150 * time.Millisecond
	logPoll      = 15 * time.Millisecond
)

// logState is what we know about the agent's log.
type logState struct {
	journal agent.Journal
	unread  bool
	// missing: the last turn left nothing in it. behind: it has yet to end a turn that we have ended.
	missing, behind bool
}

// turnLog is what the log has said about one turn.
type turnLog struct {
	seen         bool
	items, texts int
	calls        map[string]bool // the open tool calls
	end          *agent.TurnEnded
}

func (m *machine) readLog() {
	if m.log.journal == nil || !m.log.unread && m.turn == nil {
		return
	}
	m.log.unread = false
	for _, event := range m.log.journal.Read() {
		t := m.turn
		if t != nil && (t.phase < entered || t.cleaned != nil) {
			t = nil
		}
		switch e := event.(type) {
		case agent.Prompted:
			if m.log.behind = false; t != nil {
				t.logged.seen, t.logged.end, t.phase = true, nil, taken
			}
		case agent.TurnEnded:
			if t != nil && !m.log.behind {
				t.logged.seen, t.logged.end = true, &e
			}
			m.log.behind = false
		case agent.Item:
			if t != nil && !m.log.behind {
				m.logItem(t, e)
			} else if e.Kind == agent.ItemSystem && e.Done {
				m.emit(e)
			}
		default:
			m.emit(event)
		}
	}
}

// logItem passes on an item of the log. Text takes the place of what the screen showed of it.
func (m *machine) logItem(t *turn, item agent.Item) {
	const telling = 32 // letters that find a text's end on the screen
	// The screen's item came before its step was known, so the session must find the steps itself.
	item.Step = ""
	switch item.Kind {
	case agent.ItemToolCall:
		t.logged.calls[item.ToolUseID] = true
	case agent.ItemToolResult:
		if !t.logged.calls[item.ToolUseID] {
			return
		}
		t.logged.calls[item.ToolUseID] = !item.Done
	case agent.ItemText:
		if t.open {
			item.ID, item.Done = t.id(), true
			t.items++
		}
		letters := []rune(t.covered + gist(item.Text))
		t.open, t.sent, t.covered, t.found = false, nil, string(letters[max(0, len(letters)-telling):]), false
		t.logged.texts++
	}
	if item.Kind != agent.ItemSystem {
		t.logged.seen = true
		t.logged.items++
	}
	m.emit(item)
}

// awaitLog asks for another look at the log, whose growth wakes nobody.
func (m *machine) awaitLog(t *turn) {
	if m.log.journal != nil && t.logged.end == nil {
		m.lasted(m.now, logPoll)
	}
}

// logHasCaughtUp says whether a turn that looks over may end.
func (m *machine) logHasCaughtUp(t *turn) bool {
	limit := newLogLimit
	switch {
	case m.log.journal == nil || t.logged.end != nil || t.cleaned != nil || !t.logged.seen && (m.log.missing || !t.worked):
		return true
	case t.stopped || t.report.State == stateIdle:
		limit = stopLogLimit
	case t.logged.seen:
		limit = logLimit
	}
	m.awaitLog(t)
	return m.lasted(t.restAt, limit)
}

func (m *machine) leaveLog(t *turn) {
	if t.worked && t.cleaned == nil {
		m.log.missing, m.log.behind = !t.logged.seen && !t.stopped, t.logged.seen && t.logged.end == nil
	}
}
