package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/agentapi/agentapi/internal/agent"
)

const (
	// Claude Code gives no title for a description shorter than minTitleSource characters.
	minTitleSource = 10
	maxTitleSource = 2000
)

// setup is what a translator is told about its process.
type setup struct {
	sessionID string
	resumed   bool
	// forked: the process has a copy of what it resumed, and stores that at its first prompt.
	forked     bool
	persistent bool
	// resetModel: the conversation is not to go on with the model of its last reply. agentFlag and
	// modelInEnv have a say in the one that it gets.
	resetModel            bool
	agentFlag, modelInEnv string
	// wanted is what the process was launched with; the model follows later choices.
	wanted agent.Settings
	// bypassOffered: a process could be launched for bypass. bypassArmed: this one can switch to it.
	bypassOffered, bypassArmed bool
	loginCommand               string
	// schema, if set, is that of the process's output tool.
	schema json.RawMessage
}

// A translator turns the agent's frames into events, and commands into frames. It never blocks,
// and is not safe for concurrent use.
type translator struct {
	setup
	emit func(agent.Event)
	post func(frame any)

	serial  int
	replies map[string]func(response) // by the ID of our control request
	ready   bool                      // the handshake is over
	refusal error                     // why the agent would not start, if it said

	resumable   bool
	titled      bool // the conversation has a title, or one has been asked for
	titleSource string
	bookmark    string // of the last turn
	tools       []string
	warned      agent.Warned // since the last turn ended

	settings agent.Settings
	reported agent.Settings
	models   []modelInfo
	cacheTTL int

	// counted is the part of Claude Code's totals that has been accounted for.
	counted tally
	// asking: a request for the totals is open. askAgain: they may have moved since.
	asking, askAgain bool

	busy       bool // the agent's last reported state is not idle
	lifecycles bool // the agent reports what becomes of each message
	turn       *turn
	compaction *compaction
}

func newTranslator(s setup, emit func(agent.Event), post func(any)) *translator {
	return &translator{
		setup: s, emit: emit, post: post, resumable: s.resumed && !s.forked, titled: s.resumed,
		replies: map[string]func(response){}, warned: agent.Warned{}, counted: tally{},
	}
}

func (t *translator) Receive(data []byte, truncated bool) {
	f := agent.Decode[frame](data)
	f.truncated = truncated
	switch f.Type {
	case "control_request":
		t.onRequest(&f)
	case "control_cancel_request":
		t.withdraw(f.RequestID)
	case "control_response":
		// Our own responses are echoed, and match no request of ours.
		if then := t.replies[f.Response.RequestID]; then != nil {
			delete(t.replies, f.Response.RequestID)
			then(f.Response)
		}
	case "":
		if truncated {
			t.warn("oversize", "Claude Code sent a message too large to read, which was skipped.")
		}
	}
	if f.ParentToolUseID != "" {
		t.onSideWork()
		return
	}
	switch f.Type {
	case "stream_event":
		t.onStream(&f)
	case "assistant":
		t.onAssistant(&f)
		t.mark(&f)
	case "user":
		t.mark(&f)
		t.onToolResults(&f)
	case "result":
		t.onResult(&f)
	case "command_lifecycle":
		t.onLifecycle(f.CommandUUID, f.State)
	case "rate_limit_event":
		t.onRateLimits(f.RateLimit)
	case "system":
		t.onSystem(&f)
	}
}

func (t *translator) Refusal() error { return t.refusal }

func (t *translator) onSystem(f *frame) {
	switch f.Subtype {
	case "session_state_changed":
		t.onState(f.State)
	case "init":
		t.onSessionID(f.SessionID)
		t.onTools(f.Tools)
		t.onMode(f.PermissionMode)
	case "status":
		t.onMode(f.PermissionMode)
		if f.Status == "requesting" {
			t.stored()
		}
	case "session_title_changed":
		t.onTitle(f.Title)
	case "task_progress":
		t.onSideWork()
	case "task_notification":
		t.onSideWork()
		t.onTaskReport(f)
	case "compact_boundary":
		t.onSideWork()
		t.onCompacted(f.Compaction.PreTokens)
	case "api_retry":
		cause := cmp.Or(f.Error, "unknown")
		if f.ErrorStatus != 0 {
			cause = fmt.Sprintf("HTTP %d, %s", f.ErrorStatus, cause)
		}
		t.warn("retry", fmt.Sprintf("A model request failed (%s). Claude Code retries up to %d times.", cause, f.MaxRetries))
	case "model_fallback":
		t.warn(f.Content, f.Content)
	case "informational":
		// What stops the turn comes again as its failure.
		if (f.Level == "warning" || f.Level == "error") && !f.StopsTurn {
			t.warn(f.Content, f.Content)
		}
	}
}

// call sends a control request. then, which may be nil, gets the reply.
func (t *translator) call(request object, then func(response)) {
	id := "agentapi-" + t.newID()
	if then != nil {
		t.replies[id] = then
	}
	t.post(object{"type": "control_request", "request_id": id, "request": request})
}

func (t *translator) newID() string {
	t.serial++
	return strconv.Itoa(t.serial)
}

// warn reports a problem once for each topic and turn.
func (t *translator) warn(topic, message string) { t.warned.Once(t.emit, topic, message) }

func (t *translator) identify() {
	t.emit(agent.Identified{ID: t.sessionID, Resumable: t.resumable})
}

// onSessionID follows /clear, which starts a new conversation.
func (t *translator) onSessionID(id string) {
	if id != "" && id != t.sessionID {
		t.sessionID, t.resumable, t.titled, t.titleSource = id, false, false, ""
		t.bookmark = ""
		clear(t.counted)
		t.identify()
	}
}

func (t *translator) onTools(names []string) {
	if names != nil && (t.tools == nil || !slices.Equal(names, t.tools)) {
		t.tools = names
		t.emit(agent.ToolsListed{Names: names})
	}
}

// stored notes that the transcript holds a prompt, as it does by the time the model is called.
// The file appears earlier, but cannot be resumed then.
func (t *translator) stored() {
	if t.persistent && !t.resumable {
		t.resumable = true
		t.identify()
	}
}

// askForTitle is called once the model answers, so that a local command or a failing login does
// not use up the one attempt. The agent works on it beside the turn.
func (t *translator) askForTitle() {
	if t.titled || utf8.RuneCountInString(t.titleSource) < minTitleSource {
		return
	}
	t.titled = true
	id := t.sessionID
	t.call(object{"subtype": "generate_session_title", "description": t.titleSource, "persist": true}, func(r response) {
		if id == t.sessionID {
			t.onTitle(agent.Decode[struct{ Title string }](r.Body).Title)
		}
	})
}

func (t *translator) onTitle(title string) {
	if title != "" {
		t.titled = true
		t.emit(agent.Titled{Title: title})
	}
}
