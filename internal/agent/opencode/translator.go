package opencode

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

var placeholderTitle = regexp.MustCompile(`^New session - \d{4}-\d\d-\d\dT[\d:.]+Z( \(fork #\d+\))?$`)

// setup is what a translator is told about its run.
type setup struct {
	command      command
	resume       string
	fork         *agent.Fork
	defaultModel bool
	// chosen is what the user chose. The handshake lays it over the command's settings.
	chosen   agent.Settings
	readPlan func(path string) (string, error)
}

// caller makes a call and gives the reply to then, later. Replies keep no order among themselves
// or with the events.
type caller func(method, path string, body any, then func(reply))

// A translator turns the server's events into ours, and commands into calls. It is not safe for
// concurrent use. The commands mean what they do in agent.Conn; one that takes done calls it once.
type translator struct {
	setup
	offer
	emit func(agent.Event)
	call caller

	sessionID string
	title     string
	used      bool // the session was resumed, or has been sent a prompt
	resumable bool
	warned    agent.Warned // since the last turn ended

	// copiedAt is when the session was forked, and newest when its last message was made.
	copiedAt, newest int64
	// calling holds the IDs of the model calls, of any session, that have begun and not ended.
	calling map[string]bool

	reported agent.Settings
	// lastModel is the one that the session goes on with if a prompt names none.
	lastModel    string
	sessionRules []rule
	// allowed holds the user's "always allow" answers.
	allowed []rule

	busy     bool
	turn     *turn
	requests map[string]*request // those that wait for the user
}

func newTranslator(s setup, emit func(agent.Event), call caller) *translator {
	return &translator{setup: s, emit: emit, call: call, warned: agent.Warned{}, calling: map[string]bool{}, requests: map[string]*request{}}
}

func (t *translator) receive(data []byte, truncated bool) {
	frame := agent.Decode[struct {
		Type       string
		Properties event
	}](data)
	e := &frame.Properties
	e.truncated = truncated
	// The server is ours alone, so a request from another session is a subagent's.
	switch kind := frame.Type; {
	case t.sessionID == "":
	case kind == "message.updated":
		if e.SessionID == t.sessionID && t.turn != nil && e.Info.Time.Created >= t.copiedAt { // a fork replays its messages
			t.onMessage(e.Info)
		}
		t.account(e.Info)
	case kind == "permission.asked":
		t.onPermission(e)
	case kind == "question.asked":
		t.onQuestion(e)
	case kind == "permission.replied" || kind == "question.replied" || kind == "question.rejected":
		t.withdraw(e.RequestID)
	case strings.HasSuffix(kind, ".asked"):
		// There is no knowing how to refuse it, and the turn would wait for ever.
		message := fmt.Sprintf("OpenCode made a request of the unknown kind %q, which cannot be answered.", kind)
		t.warn(kind, message)
		t.giveUp(&agent.Failure{Kind: agent.FailureProtocol, Message: message})
	case kind == "" && truncated:
		t.warn("oversize", "OpenCode sent an event too large to read, which was skipped.")
	case kind == "session.error" && e.SessionID == "" && e.Error != nil:
		t.warn(e.Error.text(), e.Error.text()) // about a plugin, a skill or the like
	case e.SessionID == t.sessionID:
		t.onOwn(kind, e)
	case kind == "session.status" && e.Status.Type == "retry":
		t.onRetry(e.Status) // the turn waits for its subagent
	}
}

func (t *translator) onOwn(kind string, e *event) {
	switch kind {
	case "session.updated":
		t.onTitle(e.Info.Title)
	case "session.status":
		t.onStatus(e.Status)
	}
	if t.turn == nil {
		return
	}
	switch kind {
	case "session.error":
		t.turn.onError(e.Error)
	case "message.part.updated":
		t.onPart(e.Part, e.truncated)
	case "message.part.delta":
		t.onDelta(e)
	case "session.compacted":
		t.onCompacted()
	}
}

func (t *translator) onTitle(title string) {
	if title != "" && title != t.title && !placeholderTitle.MatchString(title) {
		t.title = title
		t.emit(agent.Titled{Title: title})
	}
}

func (t *translator) identify() {
	t.emit(agent.Identified{ID: t.sessionID, Resumable: t.resumable})
}

// path is the address of the session, or of something in it.
func (t *translator) path(rest string) string { return "/session/" + t.sessionID + rest }

// warn reports a problem once for each topic and turn.
func (t *translator) warn(topic, message string) { t.warned.Once(t.emit, topic, message) }
