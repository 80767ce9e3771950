// Package agent is the contract between a session and the driver of one coding agent:
// the commands that a driver takes, and the events that it reports.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/agentapi/agentapi/internal/proc"
)

// Config is what the user asked a driver to run. A driver's constructor checks it without
// starting anything, and refuses a bad one with one line that says what to change.
type Config struct {
	// Argv is the agent's command line.
	Argv []string
	// Mode is the permission mode asked for at start-up, if any. It is given here only to be
	// checked; Launch.Settings carries the mode to apply.
	Mode     Mode
	Terminal TerminalConfig
	// Untrusted keeps the directory's own hooks, extensions and MCP servers from loading. It is given
	// only to a driver that the catalogue lists it for.
	Untrusted bool
}

// A Driver starts one agent. It holds no conversation state and is safe for concurrent use.
type Driver interface {
	// Capabilities is what the agent is expected to do. A Conn may correct it with an event.
	Capabilities() Capabilities
	// Start returns once the agent can take a prompt, and gives up when ctx ends or the agent
	// does not answer within HandshakeTimeout. ctx does not govern the Conn. After an error
	// nothing is left running and Exited is not emitted.
	Start(ctx context.Context, launch Launch) (Conn, error)
}

// HandshakeTimeout bounds how long an agent may take to answer its first request.
const HandshakeTimeout = 60 * time.Second

// Launch describes one run of an agent.
type Launch struct {
	Dir string
	// Env is the agent's whole environment, already free of our secrets and of the markers of
	// any agent that we run inside.
	Env []string
	// Resume is the ID from an earlier Identified event, or empty for a new conversation.
	Resume string
	// Fork, with the Fork capability, opens a copy of Resume under a new ID and leaves that as it
	// is. Until the copy is Identified as Resumable, each run is asked to make it again.
	Fork *Fork
	// Options are given only to an agent that the catalogue lists them for.
	Options Options
	// Settings are the user's choices, which win over the command line. An empty field leaves
	// the agent's own default alone: a driver never widens the agent's policy by itself.
	Settings Settings
	// UsualMode is set if the conversation has had another mode for a while: it is the one reported
	// before, which may be none. An agent that would resume in that other mode must leave it, unless
	// Settings has one.
	UsualMode *Mode
	// Schema, for a SchemaLauncher, is the Prompt.Schema of every prompt of this run.
	Schema json.RawMessage
	// Emit reports an event. It is safe for concurrent use and keeps the order of calls. It may
	// block briefly, but never waits for a Conn method, so a driver may hold its own lock.
	Emit func(Event)
	// Spawned records a child, so that the next server can end what a crash left. May be nil.
	Spawned func(proc.Identity)
}

// Fork says where a copy of a conversation ends.
type Fork struct {
	// After is the Bookmark of the last turn to keep, or empty for all.
	After string `json:"after,omitempty"`
}

// Spec describes a child process of this run, with extra NAME=value environment entries.
func (l Launch) Spec(argv []string, extraEnv ...string) proc.Spec {
	env := append(append([]string{}, l.Env...), extraEnv...)
	return proc.Spec{Argv: argv, Dir: l.Dir, Env: env, OnStart: l.Spawned}
}

// A Conn is a running agent.
//
// Send, Steer, Interrupt, Configure and Compact are called one at a time. Respond and Close may
// be called at any moment, and Close makes every other call return. An operation that the agent
// lacks returns ErrUnsupported.
type Conn interface {
	// Send starts a turn and returns as soon as the prompt is handed over. Unless it fails or
	// the agent exits, exactly one TurnEnded with the prompt's ID follows. A turn that the
	// agent began by itself just before becomes this prompt's turn.
	Send(ctx context.Context, prompt Prompt) error
	// Steer adds a prompt to the running turn, which then does not end until the agent has
	// dealt with it. It emits Steered before it returns nil and before that TurnEnded. If the
	// turn is already over it sends nothing and returns ErrNoTurn.
	Steer(ctx context.Context, prompt Prompt) error
	// Interrupt asks the agent to stop the turn, its commands and any steers not yet taken. It
	// does not wait: the session closes an agent whose turn does not end in time.
	Interrupt(ctx context.Context) error
	// Respond answers an open request with an answer that has passed Request.Check. It returns
	// ErrNotPending if the agent no longer waits for it.
	Respond(ctx context.Context, requestID string, answer Answer) error
	// Configure applies the non-empty fields, which are among the last Choices reported. It
	// emits SettingsChanged before it returns nil.
	Configure(ctx context.Context, settings Settings) error
	// Compact shrinks the context of an idle agent and returns when that is done. It emits no
	// turn events. The agent's refusal is the error.
	Compact(ctx context.Context) error
	// Close ends the agent and all that it started, with signals once grace has passed. When it
	// returns, Exited has been emitted and no goroutine is left. It may be called again.
	Close(grace time.Duration)
}

// Prompt is a message for the agent.
type Prompt struct {
	// ID is a UUID that is never sent twice.
	ID   string
	Text string
	// Literal says that Text may hold anyone's words, so the agent must not read files that it names unasked.
	Literal bool
	// Images is empty unless the agent has that capability.
	Images []Image
	// Documents is empty unless the agent has that capability.
	Documents []Document
	// Schema is the JSON Schema of the answer, and nil unless the agent has that capability. A driver
	// that cannot pass this one on sends AskingForJSON instead.
	Schema json.RawMessage
}

// Document is a PDF or a plain text file in a prompt.
type Document struct {
	Name, MediaType string
	Data            []byte
}

// Image is a picture in a prompt or in a tool's result.
type Image struct {
	MediaType string
	Data      []byte
}

// Capabilities says what an agent can do. What is declared must work.
type Capabilities struct {
	Steer     bool `json:"steer"`
	Interrupt bool `json:"interrupt"`
	Resume    bool `json:"resume"`
	Settings  bool `json:"settings"`
	Compact   bool `json:"compact"`
	Images    bool `json:"images"`
	Documents bool `json:"documents"`
	Fork      bool `json:"fork"`
	// Approvals: in ModeAsk, a command that changes files waits for a request's answer.
	Approvals bool `json:"approvals"`
	// Tools: thinking, tool calls and their results are reported as items.
	Tools bool `json:"tools"`
	// Schema: the agent has its own way to answer in the shape of Prompt.Schema.
	Schema bool `json:"schema"`
	// Budget: every model call, a subagent's too, is reported as an item while the turn runs.
	Budget bool `json:"budget"`
}

// Errors that a session tells apart. Drivers may wrap them.
var (
	ErrUnsupported = errors.New("this agent cannot do that")
	ErrNoTurn      = errors.New("no turn is running")
	ErrNotPending  = errors.New("the agent no longer waits for this answer")
	// ErrSessionGone comes from Start: the agent has no record of Launch.Resume.
	ErrSessionGone = errors.New("the agent no longer has this conversation")
	// ErrSessionBusy comes from Start: another process has Launch.Resume open.
	ErrSessionBusy = errors.New("another process has this conversation open")
	// ErrNeedsRestart comes from Configure, which changed nothing: the agent takes these
	// settings only at launch.
	ErrNeedsRestart = errors.New("the agent must restart to apply this")
)
