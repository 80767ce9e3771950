package pi

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
)

// step is one model call. Its text streams first; message_end then gives the whole message, which
// an extension may have rewritten.
type step struct {
	id   string
	open []openBlock
}

type openBlock struct {
	index  int
	kind   agent.ItemKind
	itemID string
}

type toolCall struct {
	id, name string
	input    json.RawMessage
	// caller is the call of the tool that made this one, or nil for the model's own.
	caller   *toolCall
	resultID string
	// underWay says that it has reported progress, and so is past any approval.
	underWay bool
}

func (t *turn) currentStep() *step {
	if t.step == nil {
		t.step = &step{id: uuid.NewString()}
	}
	return t.step
}

// onUpdate opens an item at its first text, so that blocks with none leave no trace.
func (t *translator) onUpdate(f *frame) {
	kind := agent.ItemText
	if f.Update.Type == "thinking_delta" {
		kind = agent.ItemThinking
	} else if f.Update.Type != "text_delta" {
		return
	}
	if t.turn == nil || f.Update.Delta == "" {
		return
	}
	s := t.turn.currentStep()
	i := slices.IndexFunc(s.open, func(b openBlock) bool { return b.index == f.Update.ContentIndex && b.kind == kind })
	if i < 0 {
		i = len(s.open)
		s.open = append(s.open, openBlock{index: f.Update.ContentIndex, kind: kind, itemID: t.newID()})
		t.emit(agent.Item{ID: s.open[i].itemID, Kind: kind, Step: s.id})
	}
	t.emit(agent.Delta{ItemID: s.open[i].itemID, Text: f.Update.Delta})
}

func (t *translator) onMessage(f *frame) {
	switch m := agent.Decode[message](f.Message); {
	case m.Role == "user":
		t.refreshStats(func() {}) // Pi stores the message before it answers this
	case m.Role == "custom" && m.Display:
		t.note(m.Content.text(), f.truncated)
	case m.Role == "assistant" && t.turn != nil:
		t.onAssistant(m, f.truncated)
	case m.Role == "toolResult":
		t.countSideWork("", m.Usage)
	}
}

func (t *translator) onAssistant(m message, truncated bool) {
	turn, s := t.turn, t.turn.currentStep()
	turn.step, turn.cut, turn.answered = nil, nil, m.StopReason == "stop"
	broken := m.StopReason == "error" || m.StopReason == "aborted"
	if m.StopReason == "error" {
		m.Content = nil // Pi drops it, and a retry says it again
	}
	cut := &step{id: s.id}
	for _, b := range m.Content {
		item := agent.Item{Step: s.id, Done: m.StopReason != "length", Truncated: truncated}
		switch {
		case b.Type == "text" && b.Text != "":
			item.Kind, item.Text = agent.ItemText, b.Text
		case b.Type == "thinking" && b.Thinking != "":
			item.Kind, item.Text = agent.ItemThinking, b.Thinking
		case b.Type == "toolCall" && !broken:
			t.openCall(&toolCall{id: b.ID, name: b.Name, input: b.Arguments}, s.id, truncated)
			continue
		default:
			continue
		}
		item.ID = cmp.Or(s.take(item.Kind), t.newID())
		cut.open = append(cut.open, openBlock{kind: item.Kind, itemID: item.ID})
		t.emit(item)
	}
	t.retract(s)
	if !broken || m.Usage != (pricedTokens{}) {
		t.count(s.id, m)
	}

	switch m.StopReason {
	case "error":
		t.setFailure(t.failureOf(m.ErrorMessage, m.Provider, agent.FailureProvider))
	case "length":
		turn.cut = cut
		t.setFailure(agent.CutOff())
	case "aborted":
		turn.cancelled = true
	default:
		turn.cancelled = turn.cancelled && turn.interrupted
		t.setFailure(nil)
	}
}

// take removes the oldest open block of a kind and returns its item's ID.
func (s *step) take(kind agent.ItemKind) string {
	for i, b := range s.open {
		if b.kind == kind {
			s.open = slices.Delete(s.open, i, i+1)
			return b.itemID
		}
	}
	return ""
}

// retract empties the open items of a step, which may be nil.
func (t *translator) retract(s *step) {
	if s == nil {
		return
	}
	for _, b := range s.open {
		t.emit(agent.Item{ID: b.itemID, Kind: b.kind, Step: s.id, Done: true})
	}
	s.open = nil
}

func (t *translator) count(stepID string, m message) {
	t.emit(agent.Item{
		ID: t.newID(), Kind: agent.ItemUsage, Step: stepID, Done: true,
		Model: cmp.Or(m.ResponseModel, m.Model), StopReason: m.StopReason, Tokens: new(agent.Tokens(m.Usage.tokens)), USD: m.Usage.usd(),
	})
}

// countSideWork accounts for the model calls of a compaction, a tool or an extension, such as a subagent's.
func (t *translator) countSideWork(model string, usage pricedTokens) {
	if t.turn != nil && usage != (pricedTokens{}) {
		t.count(uuid.NewString(), message{Model: cmp.Or(model, t.model.ID), Usage: usage})
	}
}

// note shows what an extension says. From a command that runs by itself, that is the reply.
func (t *translator) note(text string, truncated bool) {
	kind := agent.ItemSystem
	if t.turn != nil && t.turn.commands > 0 && !t.running {
		kind = agent.ItemText
	}
	if text = plain(text); text != "" {
		t.emit(agent.Item{ID: t.newID(), Kind: kind, Text: text, Done: true, Truncated: truncated})
	}
}

func (t *translator) openCall(call *toolCall, stepID string, truncated bool) {
	if call.id == "" || call.name == "" || t.turn.calls[call.id] != nil {
		return
	}
	if call.input == nil {
		call.input = json.RawMessage("{}")
	}
	call.resultID = t.newID()
	t.turn.calls[call.id] = call
	if call.caller == nil {
		t.emit(agent.Item{
			ID: t.newID(), Kind: agent.ItemToolCall, Step: stepID, Truncated: truncated,
			ToolUseID: call.id, ToolName: call.name, ToolInput: call.input,
		})
	}
}

func (t *translator) onToolStart(f *frame) {
	turn := t.turn
	if turn == nil {
		return
	}
	caller := turn.calls[f.ParentToolCallID]
	if caller == nil && f.ParentToolCallID != "" {
		return
	}
	t.openCall(&toolCall{id: f.ToolCallID, name: f.ToolName, input: f.Args, caller: caller}, "", f.truncated)
	if call := turn.calls[f.ToolCallID]; call != nil {
		turn.executing = append(turn.executing, call)
	}
}

// resultOf returns nil if the frame is about no open call.
func (t *translator) resultOf(f *frame, r *result) (*toolCall, agent.Item) {
	if t.turn == nil || t.turn.calls[f.ToolCallID] == nil {
		return nil, agent.Item{}
	}
	call := t.turn.calls[f.ToolCallID]
	item := agent.Item{ID: call.resultID, Kind: agent.ItemToolResult, ToolUseID: call.id, ToolName: call.name, Truncated: f.truncated}
	if r != nil {
		item.Text = r.Content.text()
	}
	return call, item
}

// onToolOutput gets all the output so far, or the end of a long one.
func (t *translator) onToolOutput(f *frame) {
	call, item := t.resultOf(f, f.PartialResult)
	if call == nil {
		return
	}
	call.underWay = true
	if call.caller == nil && item.Text != "" {
		t.emit(item)
	}
}

func (t *translator) onToolEnd(f *frame) {
	call, item := t.resultOf(f, f.Result)
	if call == nil {
		return
	}
	turn := t.turn
	delete(turn.calls, call.id)
	turn.executing = slices.DeleteFunc(turn.executing, func(c *toolCall) bool { return c == call })
	if len(turn.executing) == 0 && turn.commands == 0 {
		// Pi does not say when an extension gives up on a dialog.
		t.dismiss(func(d *dialog) bool { return d.duringTool })
	}
	if call.caller != nil {
		return
	}
	item.Done, item.IsError = true, f.IsError
	if f.Result != nil && !f.truncated { // a picture that was cut would still decode
		item.Images = f.Result.Content.images()
	}
	t.emit(item)
}
