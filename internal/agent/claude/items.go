package claude

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// step is one model call. Its text streams first; an assistant frame then gives each block whole.
type step struct {
	id         string
	model      string
	began      time.Time
	streamed   bool
	open       []openBlock // streamed, and not yet given whole
	stopReason string
	usage      callUsage
	counted    bool
}

type openBlock struct {
	index  int
	kind   agent.ItemKind
	itemID string
}

type callUsage struct {
	agent.Tokens
	CacheCreation struct {
		Hour    int `json:"ephemeral_1h_input_tokens"`
		Minutes int `json:"ephemeral_5m_input_tokens"`
	} `json:"cache_creation"`
}

// update lays the counts that are present over the earlier ones.
func (s *step) update(stopReason string, usage json.RawMessage) {
	s.stopReason = cmp.Or(stopReason, s.stopReason)
	_ = json.Unmarshal(usage, &s.usage) // as in agent.Decode
}

type toolCall struct {
	name string
	// background marks a subagent whose report is the result, in place of a note that it began.
	background bool
	report     *agent.Item
}

func (t *translator) beginStep(m message, streamed bool) *step {
	turn := t.working()
	t.retract()
	t.countStep()
	turn.step = &step{id: m.ID, model: m.Model, began: time.Now(), streamed: streamed}
	turn.step.update(m.StopReason, m.Usage)
	t.stored()
	t.askForTitle()
	return turn.step
}

// retract empties the blocks of a broken stream. Claude Code has dropped them, and a retry says
// them again.
func (t *translator) retract() {
	if s := t.turn.step; s != nil {
		for _, b := range s.open {
			t.emit(agent.Item{ID: b.itemID, Kind: b.kind, Step: s.id, Done: true})
		}
		s.open = nil
	}
}

// countStep accounts for the last model call, unless that has been done.
func (t *translator) countStep() {
	s := t.turn.step
	if s == nil || s.counted {
		return
	}
	s.counted = true
	t.learnCacheTTL(s.usage)
	tokens := s.usage.Tokens
	t.counted.add(s.model, countsOf(agent.Call{Tokens: tokens}), 1)
	t.emit(agent.Item{
		ID: t.newID(), Kind: agent.ItemUsage, Step: s.id, Done: true,
		Model: s.model, StopReason: s.stopReason, Tokens: &tokens,
	})
}

func (t *translator) onStream(f *frame) {
	e := &f.Event
	if e.Type == "message_start" {
		t.beginStep(e.Message, true)
		return
	}
	if t.turn == nil || t.turn.step == nil {
		return
	}
	switch s := t.turn.step; e.Type {
	case "content_block_delta":
		t.stream(s, e.Index, agent.ItemText, e.Delta.Text)
		t.stream(s, e.Index, agent.ItemThinking, e.Delta.Thinking)
	case "message_delta":
		s.update(e.Delta.StopReason, e.Usage)
	case "message_stop":
		if f.Abandoned != nil {
			t.retract()
		}
		t.countStep()
	}
}

// stream opens an item at its first text, so that blocks with none leave no trace.
func (t *translator) stream(s *step, index int, kind agent.ItemKind, text string) {
	if text == "" {
		return
	}
	i := slices.IndexFunc(s.open, func(b openBlock) bool { return b.index == index && b.kind == kind })
	if i < 0 {
		i = len(s.open)
		s.open = append(s.open, openBlock{index: index, kind: kind, itemID: t.newID()})
		t.emit(agent.Item{ID: s.open[i].itemID, Kind: kind, Step: s.id})
	}
	t.emit(agent.Delta{ItemID: s.open[i].itemID, Text: text})
}

// take removes the newest open block of a kind and returns its item's ID. A whole block names no
// index, but comes before the next one streams.
func (s *step) take(kind agent.ItemKind) string {
	for i, b := range slices.Backward(s.open) {
		if b.kind == kind {
			s.open = slices.Delete(s.open, i, i+1)
			return b.itemID
		}
	}
	return ""
}

// closeText gives an item its whole text. id is empty if nothing was streamed.
func (t *translator) closeText(id string, kind agent.ItemKind, stepID, text string, truncated bool) {
	if id != "" || text != "" {
		t.emit(agent.Item{ID: cmp.Or(id, t.newID()), Kind: kind, Step: stepID, Text: text, Done: true, Truncated: truncated})
	}
}

func (t *translator) onAssistant(f *frame) {
	m := f.Message
	if m.Model == syntheticModel {
		if t.turn != nil {
			t.turn.note = f
		}
		return
	}
	s := t.working().step
	if s == nil || s.id != m.ID {
		s = t.beginStep(m, false) // Claude Code stops streaming when a stream has failed
	} else if !s.streamed {
		s.update(m.StopReason, m.Usage)
	}
	for _, b := range m.Content {
		switch b.Type {
		case "text":
			t.closeText(s.take(agent.ItemText), agent.ItemText, s.id, b.Text, f.truncated)
		case "thinking":
			t.closeText(s.take(agent.ItemThinking), agent.ItemThinking, s.id, b.Thinking, f.truncated)
		case "tool_use":
			t.openCall(s, b, f.truncated)
		}
	}
}

func (t *translator) openCall(s *step, b block, truncated bool) {
	if b.ID == "" || b.Name == "" || t.turn.calls[b.ID] != nil {
		return
	}
	if b.Input == nil {
		b.Input = json.RawMessage("{}")
	}
	t.turn.calls[b.ID] = &toolCall{name: b.Name}
	if b.Name == outputTool {
		t.turn.attempt = string(b.Input)
	}
	t.emit(agent.Item{
		ID: t.newID(), Kind: agent.ItemToolCall, Step: s.id, Truncated: truncated,
		ToolUseID: b.ID, ToolName: b.Name, ToolInput: b.Input,
	})
}

func (t *translator) onToolResults(f *frame) {
	if t.turn == nil {
		return
	}
	for _, b := range f.Message.Content {
		call := t.turn.calls[b.ToolUseID]
		if b.Type != "tool_result" || call == nil {
			continue
		}
		if !t.turn.step.streamed {
			t.countStep()
		}
		if call.name == "WebFetch" || call.name == "WebSearch" {
			t.onSideWork()
		}
		if f.ToolUseResult.Status == "async_launched" && (call.name == "Agent" || call.name == "Task") {
			if call.background = true; call.report != nil {
				t.closeCall(*call.report)
			}
			continue
		}
		output := agent.Decode[content](b.Content)
		result := agent.Item{ToolUseID: b.ToolUseID, Text: output.text(), IsError: b.IsError, Truncated: f.truncated}
		if !f.truncated { // a picture that was cut would still decode
			result.Images = output.images()
		}
		t.closeCall(result)
	}
}

// onTaskReport handles the end of a subagent or of a background command.
func (t *translator) onTaskReport(f *frame) {
	if t.turn == nil || t.turn.calls[f.ToolUseID] == nil {
		return
	}
	call := t.turn.calls[f.ToolUseID]
	call.report = &agent.Item{ToolUseID: f.ToolUseID, Text: f.Summary, IsError: f.Status != "completed", Truncated: f.truncated}
	if f.Status == "stopped" {
		call.report.Text = "The subagent was stopped."
		// If only subagents were at work, this is the one sign that the interrupt took.
		t.turn.cancelled = t.turn.cancelled || t.turn.interrupted
	}
	if call.background {
		t.closeCall(*call.report)
	}
}

func (t *translator) closeCall(result agent.Item) {
	result.ID, result.Kind, result.Done = t.newID(), agent.ItemToolResult, true
	result.ToolName = t.turn.calls[result.ToolUseID].name
	delete(t.turn.calls, result.ToolUseID)
	t.emit(result)
}
