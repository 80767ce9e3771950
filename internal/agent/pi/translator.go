package pi

import (
	"strconv"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/stdio"
)

// setup is what a translator is told about its process.
type setup struct {
	resume  string
	wanted  agent.Settings
	command command
}

// A translator turns Pi's frames into events, and commands into frames. It never blocks, and is
// not safe for concurrent use.
type translator struct {
	setup
	emit func(agent.Event)
	link stdio.Link

	serial  int
	replies map[string]func(*frame) // by the ID of our command
	ready   bool                    // the handshake is over
	refusal error                   // why Pi may never answer
	warned  agent.Warned            // since the last turn ended

	identity          agent.Identified
	name, windowTitle string
	model             model
	level             string
	models            []model
	commands          map[string]bool // the extensions', by name
	context           agent.ContextUsage
	reported          reported

	running    bool // Pi owes an agent_settled
	compacting bool
	inCompact  bool // Compact waits, and reports a failure itself
	queued     bool // Pi holds messages that it has not taken
	turn       *turn
	dialogs    []*dialog
}

func newTranslator(s setup, emit func(agent.Event), link stdio.Link) *translator {
	return &translator{setup: s, emit: emit, link: link, replies: map[string]func(*frame){}, warned: agent.Warned{}}
}

func (t *translator) Receive(data []byte, truncated bool) {
	f := new(agent.Decode[frame](data))
	f.truncated = truncated
	switch f.Type {
	case "response":
		t.onResponse(f)
	case "agent_start":
		t.onRun()
	case "agent_settled":
		t.onSettled(f.Aborted)
	case "message_update":
		t.onUpdate(f)
	case "message_end":
		t.onMessage(f)
	case "turn_end":
		t.refreshStats(func() {})
	case "tool_execution_start":
		t.onToolStart(f)
	case "tool_execution_update":
		t.onToolOutput(f)
	case "tool_execution_end":
		t.onToolEnd(f)
	case "entry_appended":
		if f.Entry.Type == "usage" {
			t.countSideWork(f.Entry.Model, f.Entry.Usage)
		}
	case "queue_update":
		t.queued = !f.empty()
	case "auto_retry_start", "summarization_retry_scheduled":
		t.onRetry(f)
	case "compaction_start":
		t.compacting = true
	case "compaction_end":
		t.onCompactionEnd(f)
	case "thinking_level_changed":
		t.refresh(func(state) {}) // a change of model has no event of its own
	case "session_info_changed":
		t.name = f.Name
		t.report()
	case "extension_ui_request":
		t.onUI(f)
	case "extension_error":
		t.onExtensionError(f)
	case "":
		if truncated {
			t.warn("oversize", "Pi sent a message too large to read, which was skipped.")
		}
	}
}

func (t *translator) Refusal() error { return t.refusal }

// call sends a command. then gets the response.
func (t *translator) call(command object, then func(*frame)) {
	id := t.newID()
	t.replies[id] = then
	command["id"] = id
	t.link.Post(command)
}

func (t *translator) onResponse(f *frame) {
	t.refusal = nil
	if then := t.replies[f.ID]; then != nil {
		delete(t.replies, f.ID)
		then(f)
	} else if err := f.err(); err != nil {
		t.warn("response", "Pi did not understand a command: "+err.Error())
	}
}

func (t *translator) newID() string {
	t.serial++
	return strconv.Itoa(t.serial)
}

// warn reports a problem once for each topic and turn.
func (t *translator) warn(topic, message string) { t.warned.Once(t.emit, topic, message) }
