package opencode

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

var partKinds = map[string]agent.ItemKind{"text": agent.ItemText, "reasoning": agent.ItemThinking, "tool": agent.ItemToolCall}

// step is an assistant message, which is one model call.
type step struct {
	info
	// parts are those that have been shown, by ID. unfinished lists the text among them that is open.
	parts      map[string]*shown
	unfinished []*shown

	calledTools bool
	// denied says that a call was denied with a message, which is meant to keep the loop going.
	denied bool
}

// shown is what has been reported of a part.
type shown struct {
	agent.Item
	text   strings.Builder
	output string // of a running tool
}

func (t *translator) onMessage(m info) {
	u := t.turn
	if !u.tidied {
		u.created[m.ID] = m.Time.Created
	}
	switch {
	case m.ID == "":
	case m.Role == "user":
		t.onUserMessage(m)
	case m.Role != "assistant":
	case u.step != nil && u.step.ID == m.ID:
		if u.step.completed() {
			u.step.Error = cmp.Or(m.Error, u.step.Error) // a content filter's verdict comes late
		} else if u.step.info = m; m.completed() {
			u.halting = false
			t.closeStep()
			t.reportContext(m)
		}
	case !m.completed():
		t.closeStep()
		u.step, u.problem, u.halting = &step{info: m, parts: map[string]*shown{}}, nil, false
		// The call answers the newest message, and reads those before it.
		for _, ours := range u.messages {
			ours.read = ours.read || !m.isSummary() && u.stored(ours) && u.order[ours.id] <= u.order[m.ParentID]
		}
	}
}

// showing returns the step if its parts belong in the conversation.
func (u *turn) showing() *step {
	if s := u.step; s != nil && !s.completed() && !s.isSummary() && u.compacted == nil {
		return s
	}
	return nil
}

func (t *translator) onPart(p part, truncated bool) {
	if p.Type == "compaction" && t.turn.marker == "" {
		t.turn.marker = p.MessageID
	}
	s := t.turn.showing()
	if s == nil || p.MessageID != s.ID || p.ID == "" {
		return
	}
	kind := partKinds[p.Type]
	if kind == "" || p.Synthetic {
		return
	}
	item := s.parts[p.ID]
	if item == nil {
		item = &shown{Item: agent.Item{ID: p.ID, Kind: kind, Step: s.ID}}
		if s.parts[p.ID] = item; kind != agent.ItemToolCall {
			s.unfinished = append(s.unfinished, item)
		}
	}
	if item.Done || item.Kind != kind {
		return
	}
	if kind == agent.ItemToolCall {
		t.onTool(item, p, truncated)
		return
	}
	item.text.Reset()
	item.text.WriteString(p.Text)
	item.Truncated = truncated
	t.showText(item, p.Time.End != 0)
}

func (t *translator) showText(item *shown, done bool) {
	item.Done = done
	event := item.Item
	event.Text = item.text.String()
	t.emit(event)
	if s := t.turn.step; done {
		item.text.Reset()
		s.unfinished = slices.DeleteFunc(s.unfinished, func(other *shown) bool { return other == item })
	}
}

func (t *translator) onDelta(e *event) {
	s := t.turn.showing()
	if s == nil || e.Field != "text" {
		return
	}
	if item := s.parts[e.PartID]; item != nil && !item.Done && item.Kind != agent.ItemToolCall {
		item.text.WriteString(e.Delta)
		item.Truncated = item.Truncated || e.truncated
		t.emit(agent.Delta{ItemID: item.ID, Text: e.Delta})
	}
}

// closeStep closes the text that the step left open.
func (t *translator) closeStep() {
	for s := t.turn.step; s != nil && len(s.unfinished) > 0; {
		t.showText(s.unfinished[0], true)
	}
}

// takeBackText empties the text of a model stream that broke, since the retry says it again.
func (t *translator) takeBackText() {
	if s := t.turn.step; s != nil {
		for _, item := range s.unfinished {
			item.text.Reset()
		}
		t.closeStep()
	}
}

func (t *translator) onTool(call *shown, p part, truncated bool) {
	s, state := t.turn.step, p.State
	s.calledTools = true
	if state.Status == "pending" {
		return // its input is still on the way
	}
	if call.ToolInput == nil {
		p.describeCall(&call.Item)
		call.Truncated = truncated
		t.emit(call.Item)
	}
	result := p.result(call.Item, call.output, truncated)
	if !result.Done && result.Text == call.output {
		return
	}
	call.output, call.Done = result.Text, result.Done
	t.emit(result)
}

func (p part) describeCall(call *agent.Item) {
	call.ToolUseID, call.ToolName, call.ToolInput = cmp.Or(p.CallID, p.ID), cmp.Or(p.Tool, "tool"), p.State.Input
	if call.ToolInput == nil {
		call.ToolInput = json.RawMessage("{}")
	}
}

// result is that of a tool's part so far. earlier is what the tool put out while it ran.
func (p part) result(call agent.Item, earlier string, truncated bool) agent.Item {
	result := agent.Item{ID: p.ID + " result", Kind: agent.ItemToolResult, Step: call.Step, ToolUseID: call.ToolUseID, ToolName: call.ToolName, Truncated: truncated}
	switch state := p.State; state.Status {
	case "running":
		result.Text = state.Metadata.Output
	case "completed":
		// OpenCode runs the tool "invalid" in place of a call that it cannot make.
		exit := string(state.Metadata.Exit)
		result.Text, result.Done, result.IsError = state.Output, true, exit != "" && exit != "0" || p.Tool == "invalid"
		for _, file := range state.Attachments {
			_, encoded, inline := strings.Cut(file.URL, ";base64,")
			if data, err := base64.StdEncoding.DecodeString(encoded); inline && err == nil && !truncated && strings.HasPrefix(file.Mime, "image/") {
				result.Images = append(result.Images, agent.Image{MediaType: file.Mime, Data: data})
			}
		}
	default:
		result.Text, result.Done, result.IsError = strings.TrimSpace(earlier+"\n"+state.Error), true, true
	}
	return result
}

// account reports a model call when it ends, be it a step, a subagent's or a compaction's.
func (t *translator) account(m info) {
	begun := t.calling[m.ID]
	if m.Role != "assistant" || m.ID == "" {
		return
	}
	if !m.completed() {
		t.calling[m.ID] = true
		return
	}
	delete(t.calling, m.ID)
	if usage, billed := m.usage(); begun && billed {
		t.emit(usage)
	}
}

// usage is the account of a model call. OpenCode has none for a call that was cut short.
func (i info) usage() (_ agent.Item, billed bool) {
	n, finished := i.Tokens, i.Finish != "" && i.Finish != "error"
	return agent.Item{
		ID: i.ID + " usage", Kind: agent.ItemUsage, Step: i.ID, Done: true,
		Model: modelID(i.ProviderID, i.ModelID), StopReason: i.Finish, USD: i.usd(),
		Tokens: &agent.Tokens{Input: n.Input, Output: n.Output + n.Reasoning, CacheRead: n.Cache.Read, CacheWrite: n.Cache.Write},
	}, i.Role == "assistant" && i.completed() && (finished || n != tokens{})
}

// reportContext says how full the context is after a step, if the step tells.
func (t *translator) reportContext(m info) bool {
	n, model := m.Tokens, t.model(modelID(m.ProviderID, m.ModelID))
	used := n.Input + n.Output + n.Reasoning + n.Cache.Read + n.Cache.Write
	if m.isSummary() {
		// The summary takes the place of what was read. Its model may be another.
		used, model = n.Output, t.model(t.inForce().Model)
	}
	if used <= 0 || model == nil || model.context <= 0 {
		return false
	}
	t.emit(agent.UsageChanged{Usage: agent.Usage{Context: &agent.ContextUsage{Used: used, Size: model.context}}})
	return true
}

func (t *translator) onCompacted() {
	t.emit(compactionNote(newMessageID()))
}

func compactionNote(id string) agent.Item {
	return agent.Item{ID: "compaction " + id, Kind: agent.ItemSystem, Text: "Context compacted", Done: true}
}
