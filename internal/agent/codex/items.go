package codex

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// item is an open item of the conversation.
type item struct {
	// wireID is the provider's, and need not be unique once the item has closed.
	id, wireID string
	wireType   string
	kind       agent.ItemKind
	step       string
	streamed   bool
	truncated  bool

	tool, input string
	// output is what a command has streamed.
	output strings.Builder
}

var textKinds = map[string]agent.ItemKind{"agentMessage": agent.ItemText, "plan": agent.ItemText, "reasoning": agent.ItemThinking}

func (t *translator) onItem(th *thread, n *notification, completed bool) {
	w := &n.Item
	var subagent *thread
	switch {
	case !completed && w.Type == "fileChange":
		th.patches[w.ID] = w.Changes
	case !completed:
	case w.Type == "agentMessage" && th != t.main:
		th.report = w.Text
	case w.Type == "commandExecution":
		defer t.commandEnded(w.ID) // it may end the turn, so the result goes first
	case t.turn != nil:
		delete(th.patches, w.ID)
		subagent = t.spawnedBy(w)
	}
	switch {
	case th != t.main:
	case w.Type == "contextCompaction" && completed:
		t.emit(agent.Item{ID: t.newID(), Kind: agent.ItemSystem, Text: "Context compacted.", Done: true})
	case !t.inTurn(n.TurnID):
	case w.Type == "userMessage" && completed:
		t.onHeard()
	case textKinds[w.Type] != "":
		t.onText(n, completed)
	default:
		t.onTool(n, completed, subagent)
	}
}

// onHeard notes that a message is in Codex's log. A thread cannot be resumed without one.
func (t *translator) onHeard() {
	t.turn.heard, t.turn.unanswered = t.turn.heard+1, true
	if !t.resumable {
		t.resumable = true
		t.emit(agent.Identified{ID: t.main.id, Resumable: true})
	}
}

// step names the model call under way.
func (t *translator) step() string {
	if t.turn.step == "" {
		t.turn.step = t.main.turnID + "/" + t.newID()
	}
	t.turn.unanswered = false
	return t.turn.step
}

// open returns the open item that a notification is about, or nil if another type has its ID.
func (t *translator) open(n *notification, kind agent.ItemKind) *item {
	w := &n.Item
	it := t.turn.items[w.ID]
	if it == nil {
		it = &item{id: t.newID(), wireID: w.ID, wireType: w.Type, kind: kind, step: t.step()}
		t.turn.items[w.ID] = it
	}
	if it.wireType != w.Type {
		return nil
	}
	it.truncated = it.truncated || n.truncated
	return it
}

func (t *translator) onText(n *notification, completed bool) {
	w := &n.Item
	it := t.open(n, textKinds[w.Type])
	if it == nil {
		return
	}
	text := w.Text
	if w.Type == "reasoning" {
		text = cmp.Or(joinText(paragraph, w.Summary...), joinText(paragraph, w.Content...))
	}
	t.putText(it, text, completed)
	switch {
	case !completed:
	case w.Type == "plan":
		t.turn.plan = text
	case len(w.Questions) > 0:
		t.askAsync(w)
	}
}

func (t *translator) putText(it *item, text string, done bool) {
	if done {
		delete(t.turn.items, it.wireID)
	}
	t.emit(agent.Item{ID: it.id, Kind: it.kind, Step: it.step, Text: text, Done: done, Truncated: it.truncated})
}

func (t *translator) onDelta(wireID, text string, truncated bool) {
	it := t.turn.items[wireID]
	if it == nil || text == "" {
		return
	}
	id := it.id
	if it.tool != "" {
		if id = it.resultID(); !it.streamed {
			t.emit(agent.Item{ID: id, Kind: agent.ItemToolResult, ToolUseID: it.toolUseID()})
		}
		it.output.WriteString(text)
	}
	it.streamed, it.truncated = true, it.truncated || truncated
	t.emit(agent.Delta{ItemID: id, Text: text})
}

func (t *translator) openItems() []*item {
	return slices.SortedFunc(maps.Values(t.turn.items), func(a, b *item) int {
		return cmp.Or(cmp.Compare(len(a.id), len(b.id)), cmp.Compare(a.id, b.id))
	})
}

// takeBack empties the text of a stream that broke. Codex drops it too, and the retry says it again.
func (t *translator) takeBack() {
	for _, it := range t.openItems() {
		if it.tool == "" {
			t.putText(it, "", true)
		}
	}
}

func (it *item) toolUseID() string { return cmp.Or(it.wireID, it.id) }
func (it *item) resultID() string  { return it.id + "/result" }

func (t *translator) onTool(n *notification, completed bool, subagent *thread) {
	name, input := callOf(&n.Item)
	if name == "" {
		return
	}
	it := t.open(n, agent.ItemToolCall)
	if it == nil {
		return
	}
	t.putCall(it, name, encode(input)) // the input of a web search is known only at its end
	if subagent != nil {
		subagent.callID = it.wireID
		t.reportSubagent(subagent)
	} else if completed {
		t.closeCall(it, resultOf(&n.Item))
	}
}

func (t *translator) putCall(it *item, name string, input json.RawMessage) {
	if it.tool == name && it.input == string(input) {
		return
	}
	it.tool, it.input = name, string(input)
	t.emit(agent.Item{ID: it.id, Kind: agent.ItemToolCall, Step: it.step, ToolUseID: it.toolUseID(), ToolName: name, ToolInput: input})
}

func (t *translator) closeCall(it *item, r result) {
	if t.turn.items[it.wireID] == it {
		delete(t.turn.items, it.wireID)
	}
	if it.truncated {
		r.images = nil
	}
	t.emit(agent.Item{
		ID: it.resultID(), Kind: agent.ItemToolResult, ToolUseID: it.toolUseID(),
		Text: r.text, IsError: r.failed, ExitCode: r.exit, Images: r.images, Done: true, Truncated: it.truncated,
	})
}

// leaveRunning closes the commands that outlive the turn, such as a server. Left open, they would
// be shown as failed.
func (t *translator) leaveRunning() {
	for _, it := range t.openItems() {
		if it.wireType == "commandExecution" && !t.turn.interrupted {
			t.closeCall(it, result{text: joinText("\n", it.output.String(), "[still running in the background]")})
		}
	}
}

// onPlanUpdate shows the call of update_plan, for which Codex has no item.
func (t *translator) onPlanUpdate(n *notification) {
	input := object{"plan": n.Plan}
	setText(input, "explanation", n.Explanation)
	step := t.step()
	it := &item{id: t.newID(), step: step}
	it.wireID = n.TurnID + "/plan/" + it.id
	t.putCall(it, "update_plan", encode(input))
	t.closeCall(it, result{text: "Plan updated."})
}
