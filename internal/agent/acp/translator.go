package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/stdio"
	"github.com/agentapi/agentapi/internal/jsonrpc"
)

const maxTitle = 200

// setup is what a translator is told about its process.
type setup struct {
	profile   *Profile
	dir       string
	resume    string
	wanted    agent.Settings
	neverAsks bool
	// defaultModel: a resumed conversation is not to go on with its last model.
	defaultModel bool
	// program starts the command that logs in.
	program string
	// password is that of a server which the agent opens, if it does.
	password string
}

// A translator turns the agent's frames into events, and commands into frames. It never blocks,
// and is not safe for concurrent use.
type translator struct {
	setup
	emit func(agent.Event)
	link stdio.Link
	peer *jsonrpc.Peer

	serial    int
	truncated bool // the frame at hand
	warned    agent.Warned

	greeting  greeting
	sessionID string
	ready     bool // the handshake is over
	// replaying lasts from a resume to the first prompt, as some agents replay after they reply.
	replaying bool
	// welcome is what the agent said before it was ready.
	welcome      strings.Builder
	resumable    bool
	title        string
	offerCompact bool
	capabilities agent.Capabilities
	config       config

	turn       *turn
	compaction *compaction
	requests   []*request
	// late: the agent has written output after a prompt's result.
	late bool
	// pastCalls are the last turn's, whose updates are not this turn's.
	pastCalls   map[string]*call
	counted     agent.Tokens // so far, for an agent with running totals
	contextUsed int
	plan        string

	// What a profile's hooks remember.
	lastWrite  toolContent
	beforePlan string
	announced  announcement
}

func newTranslator(s setup, emit func(agent.Event), link stdio.Link) *translator {
	return &translator{
		setup: s, emit: emit, link: link, peer: jsonrpc.NewPeer(link.Post),
		warned: agent.Warned{}, config: config{efforts: map[string][]string{}},
	}
}

func (t *translator) Receive(frame []byte, truncated bool) {
	frame, t.truncated = agent.Redact(frame, t.password), truncated
	e := agent.Decode[envelope](frame)
	if e.Method != "session/update" {
		t.onMessage(frame)
		return
	}
	if t.sessionID != "" && e.Params.SessionID != "" && e.Params.SessionID != t.sessionID {
		return // a subagent's
	}
	switch c := &e.Params.Update; c.Kind {
	case messageChunk, thoughtChunk:
		t.onChunk(c)
	case "user_message_chunk":
	default:
		u := agent.Decode[struct{ Params struct{ Update update } }](frame).Params.Update
		t.onUpdate(c.Kind, &u)
	}
}

func (t *translator) onMessage(frame []byte) {
	m, ok := t.peer.Receive(frame)
	switch {
	case !ok:
		if t.truncated && len(frame) == len("{}") {
			t.warn("oversize", t.profile.name+" sent a message too large to read, which was skipped.")
		}
	case m.ID != nil:
		t.onRequest(m)
	case m.Method == "$/cancel_request":
		t.withdraw(agent.Decode[struct{ RequestID json.RawMessage }](m.Params).RequestID)
	case t.profile.onExtension != nil:
		t.profile.onExtension(t, m.Method, m.Params)
	}
}

func (t *translator) onUpdate(kind string, u *update) {
	switch kind {
	case "available_commands_update":
		t.offerCompact = false
		for _, command := range u.Commands {
			t.offerCompact = t.offerCompact || command.Name == "compact"
		}
		t.reportCapabilities()
	case "current_mode_update":
		t.onMode(u.ModeID)
	case "config_option_update":
		t.config.setOptions(u.Options)
		t.reportSettings(false)
	case "session_info_update":
		t.onTitle(u.Title)
	case "usage_update":
		t.onContext(u.Used, u.Size)
	case "notice":
		t.onNotice(u.Severity, strings.TrimSuffix(u.Title+": "+u.Description, ": "))
	case "compaction_update":
		switch u.Status {
		case "completed":
			t.onCompacted(compactedNote, true)
		case "failed", "cancelled":
			t.onCompacted(cmp.Or(u.Error, "The context was not compacted."), false)
		}
	case "plan":
		t.onPlan(u)
	case "tool_call", "tool_call_update":
		t.onTool(&u.toolUpdate, kind == "tool_call")
	}
}

// live reports whether output is part of the conversation as it happens.
func (t *translator) live() bool { return t.ready && !t.replaying && t.compaction == nil }

func (t *translator) Refusal() error { return nil }

// call sends a request about the session.
func (t *translator) call(method string, params object, then func(json.RawMessage, *jsonrpc.Error)) {
	params["sessionId"] = t.sessionID
	t.peer.Call(method, params, then)
}

func (t *translator) newID() string {
	t.serial++
	return strconv.Itoa(t.serial)
}

// warn reports a problem once for each topic and turn.
func (t *translator) warn(topic, message string) { t.warned.Once(t.emit, topic, message) }

func (t *translator) onNotice(severity, text string) {
	if severity == "warning" || severity == "error" {
		t.warn(text, text)
	} else {
		t.note(text)
	}
}

// onRetry takes back what a failed model call had streamed, since the retry says it again.
func (t *translator) onRetry(cause string) {
	if turn := t.turn; turn != nil && turn.open.Kind == agent.ItemText {
		turn.text.Reset()
		t.closeText()
	}
	t.warn("retry", fmt.Sprintf("A model request failed, and %s retries: %s", t.profile.name, agent.Excerpt(cause, maxCause)))
}

func (t *translator) onTitle(title string) {
	if title = agent.Excerpt(title, maxTitle); title != "" && title != t.title {
		t.title = title
		if t.ready {
			t.emit(agent.Titled{Title: title})
		}
	}
}

func (t *translator) onContext(used, size int) {
	if used <= 0 || size <= 0 {
		return // what OpenCode reports after a model call that failed
	}
	t.contextUsed = used
	t.emit(agent.UsageChanged{Usage: agent.Usage{Context: &agent.ContextUsage{Used: used, Size: size}}})
}

// stored notes that the agent has saved a prompt.
func (t *translator) stored() {
	if !t.resumable && t.capabilities.Resume {
		t.resumable = true
		t.emit(agent.Identified{ID: t.sessionID, Resumable: true})
	}
}
