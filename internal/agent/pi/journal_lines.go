package pi

import (
	"cmp"
	"fmt"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
	"github.com/agentapi/agentapi/internal/proc"
)

// logLine has the fields that are read from any line of a log.
type logLine struct {
	Type, ID  string
	Timestamp time.Time
	Message   struct {
		message
		ToolCallID string
		IsError    bool
	}
	// result is a compaction's, or holds an extension's message.
	result
	Display        bool
	Name, TargetID string

	truncated bool
}

// A logParser turns the lines of a log into events. A translator makes the items, so that they are
// those of the protocol.
type logParser struct {
	t *translator
	// doubtful is a reply that failed or was cut off. It ends the turn unless Pi takes it back.
	doubtful *logLine
	// working: a turn is under way.
	working bool
}

func newLogParser(c command, emit func(agent.Event)) *logParser {
	t := newTranslator(setup{command: c}, func(event agent.Event) {
		// The translator leaves a reply that was cut off open, for Pi to take back.
		if item, ok := event.(agent.Item); ok && item.Kind != agent.ItemToolCall {
			item.Done = true
			event = item
		}
		emit(event)
	}, logfile.NoLink{})
	t.turn = newTurn()
	return &logParser{t: t}
}

func (p *logParser) Line(line proc.Frame) {
	t, l := p.t, new(agent.Decode[logLine](line.Data))
	l.truncated = line.Truncated
	switch l.Type {
	case "message":
		p.onMessage(l)
	case "context_edit":
		if p.doubtful != nil && l.TargetID == p.doubtful.ID {
			p.takeBack()
		}
	case "custom_message":
		if l.Display {
			t.note(l.Content.text(), l.truncated)
		}
	case "compaction":
		t.emit(agent.Item{ID: t.newID(), Kind: agent.ItemSystem, Text: fmt.Sprintf("Context compacted from %d tokens.", l.TokensBefore), Done: true})
		if p.working && l.Usage != (pricedTokens{}) {
			t.count(t.turn.currentStep().id, message{Model: t.model.ID, Usage: l.Usage})
			t.turn.step = nil
		}
	case "session_info":
		if l.Name != "" {
			t.emit(agent.Titled{Title: l.Name})
		}
	}
}

func (p *logParser) onMessage(l *logLine) {
	switch m := l.Message; m.Role {
	case "user":
		p.settle()
		p.working = true
		p.t.emit(agent.Prompted{Text: m.Content.text()})
	case "assistant":
		p.settle()
		p.working, p.t.model.ID = true, m.Model
		if m.StopReason == "error" || m.StopReason == "length" {
			p.doubtful = l
		} else {
			p.onReply(l)
		}
	case "toolResult":
		if p.doubtful != nil && p.doubtful.Message.StopReason == "length" { // Pi goes on after its calls
			p.t.onAssistant(p.doubtful.Message.message, p.doubtful.truncated)
			p.doubtful, p.t.turn.failure = nil, nil
		}
		p.t.onToolEnd(&frame{ToolCallID: m.ToolCallID, Result: &result{Content: m.Content}, IsError: m.IsError, truncated: l.truncated})
	}
}

// onReply ends the turn at a reply that leaves Pi no tool to run.
func (p *logParser) onReply(l *logLine) {
	t := p.t
	t.onAssistant(l.Message.message, l.truncated)
	if turn := t.turn; turn.cancelled || turn.failure != nil || len(turn.calls) == 0 {
		t.turn, p.working = newTurn(), false
		clear(t.warned)
		t.emit(agent.TurnEnded{Cancelled: turn.cancelled, Failure: turn.failure})
	}
}

// settle takes a doubtful reply for the last word. A reader calls it once the log has stayed still.
func (p *logParser) settle() {
	if l := p.doubtful; l != nil {
		p.doubtful = nil
		p.onReply(l)
	}
}

// takeBack drops a doubtful reply, but for what it cost.
func (p *logParser) takeBack() {
	t, m := p.t, p.doubtful.Message.message
	p.doubtful, m.Content = nil, nil
	t.onAssistant(m, false)
	t.turn.failure = nil
	t.warn("retry", fmt.Sprintf("A model request failed (%s). Pi retries it.", agent.Excerpt(cmp.Or(m.ErrorMessage, "its reply was cut off"), maxCause)))
}
