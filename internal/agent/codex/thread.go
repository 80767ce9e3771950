package codex

import (
	"cmp"
	"maps"
	"slices"
)

// thread is the conversation's thread, or a subagent's.
type thread struct {
	id string
	// turnID is that of the turn that has started and not completed.
	turnID string
	// patches holds the open file changes by item ID, since their approvals do not repeat them.
	patches map[string][]fileChange
	// total is the thread's tokens, as last reported.
	total tokenCount

	// spawned: the subagent's first turn is still to start. ended is the status of its last one.
	spawned bool
	ended   string
	// report is the subagent's last message, and becomes the result of the call that spawned it.
	report string
	callID string
	model  string
}

func newThread(id string) *thread { return &thread{id: id, patches: map[string][]fileChange{}} }

// thread takes any other thread for a subagent's, which can speak before its spawning is reported.
func (t *translator) thread(id string) *thread {
	if id == t.main.id {
		return t.main
	}
	if t.subagents[id] == nil {
		t.subagents[id] = newThread(id)
	}
	return t.subagents[id]
}

func (t *translator) threads() []*thread {
	threads := []*thread{t.main}
	for _, id := range slices.Sorted(maps.Keys(t.subagents)) {
		threads = append(threads, t.subagents[id])
	}
	return threads
}

// spawnedBy returns the subagent that a completed item has started, if any.
func (t *translator) spawnedBy(w *wireItem) *thread {
	var id string
	switch {
	case w.Type == "subAgentActivity" && w.Kind == "started":
		id = w.AgentThreadID
	case w.Type == "collabAgentToolCall" && w.Tool == "spawnAgent" && w.Status == "completed" && len(w.ReceiverThreadIDs) > 0:
		id = w.ReceiverThreadIDs[0]
	}
	if id == "" || id == t.main.id {
		return nil
	}
	th := t.thread(id)
	th.spawned, th.model = th.turnID == "" && th.ended == "", w.Model
	return th
}

func (t *translator) subagentEnded(th *thread, status, cause string) {
	th.spawned, th.ended, th.report = false, cmp.Or(status, "lost"), cmp.Or(cause, th.report)
	t.reportSubagent(th)
}

// reportSubagent closes the call that spawned a subagent, once both its start and end are known.
func (t *translator) reportSubagent(th *thread) {
	if th.ended == "" || th.callID == "" || t.turn == nil {
		return
	}
	if call := t.turn.items[th.callID]; call != nil && call.tool != "" {
		t.closeCall(call, result{text: cmp.Or(th.report, "The subagent's turn was "+th.ended+"."), failed: th.ended != "completed"})
	}
	th.callID, th.report = "", ""
}

func (t *translator) onClosed(id string) {
	if th := t.subagents[id]; th != nil {
		delete(t.subagents, id)
		t.subagentEnded(th, "closed", "")
		t.settle()
	}
}
