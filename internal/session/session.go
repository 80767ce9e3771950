// Package session is the core: it queues messages, runs them on an agent as tasks, and records
// what truly happened. It knows neither HTTP nor any agent by name.
package session

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/cost"
	"github.com/agentapi/agentapi/internal/mcpconfig"
	"github.com/agentapi/agentapi/internal/proc"
	"github.com/agentapi/agentapi/internal/store"
	"github.com/agentapi/agentapi/internal/workspace"
)

// Spec is what a session is for. It is stored, and never changes.
type Spec struct {
	Agent     string `json:"agent"`
	Transport string `json:"transport"`
	Dir       string `json:"dir"`
	// Untrusted keeps the directory's own hooks, extensions and MCP servers from loading.
	Untrusted bool `json:"untrusted,omitempty"`
	// Depth counts the agents that have delegated its work, one to the next.
	Depth int `json:"depth,omitempty"`
}

// Config is how a session runs this time.
type Config struct {
	Spec
	// AgentName is the agent as people call it.
	AgentName string
	Driver    agent.Driver
	Env       []string
	// Mode is the permission mode until a client chooses another.
	Mode agent.Mode
	// InitialPrompt opens each new conversation.
	InitialPrompt string
	// RepromptIfChanged sends it to a restored conversation too, unless that began with the same.
	RepromptIfChanged bool
	// History, if set, gives what a new session starts with.
	History func() (History, error)
	// Columns is the width of the agent's terminal, or 0 if it has none.
	Columns int
	// PromptFollows says that SetInitialPrompt may bring it. The agent's start waits a little.
	PromptFollows bool
	// AutoContinue goes on with a task once the usage limit that stopped it resets.
	AutoContinue bool
	// Archive reads the agent's own records, if we can.
	Archive agent.Archive
	// MCP, if set, finds the agent's MCP servers, or returns nil. MCPFiles lists other agents' files.
	MCP      func() *mcpconfig.Place
	MCPFiles func() []string
	// CheckMode, if set, refuses a mode that the agent could not start in.
	CheckMode func(agent.Mode) error
	// Checkpoints takes a snapshot of the working tree around each task.
	Checkpoints bool
	// Update, if set, updates the agent before a new conversation restarts it.
	Update func(context.Context) error
	// Prices are what budgets are counted in.
	Prices *cost.Prices
	// Observe, if set, is for OpenDefault.
	Observe Observe
}

// state is what a restart needs besides the records. Its JSON is file format.
type state struct {
	Spec    Spec    `json:"spec"`
	Details Details `json:"details"`
	// Hosted is set for one of many sessions.
	Hosted bool `json:"hosted,omitempty"`
	// Next is the next number for each kind of record.
	Next        map[store.Kind]int64 `json:"next"`
	LastQueueID int64                `json:"last_queue_id"`
	Turn        int64                `json:"turn"`
	// Tasks counts those of the conversation.
	Tasks int `json:"tasks,omitempty"`
	// Prompted is set once this conversation has accepted a message.
	Prompted bool `json:"prompted,omitempty"`
	// InitialPrompt is the digest of the last one sent.
	InitialPrompt string `json:"initial_prompt,omitempty"`
	// HasContext is set once the agent's own conversation has had one.
	HasContext     bool    `json:"has_context,omitempty"`
	Title          string  `json:"title,omitempty"`
	AgentSessionID string  `json:"agent_session_id,omitempty"`
	Resumable      bool    `json:"resumable,omitempty"`
	Ending         *ending `json:"ending,omitempty"`
	// Borrowed is set if the agent's conversation was begun elsewhere, and so is not ours to delete.
	Borrowed bool          `json:"borrowed,omitempty"`
	Fork     *fork         `json:"fork,omitempty"`
	Tools    []string      `json:"tools,omitempty"`
	ToolsAt  time.Time     `json:"tools_at,omitzero"`
	Options  agent.Options `json:"options,omitzero"`
	// Chosen are the settings changed since the start, when Config.Mode was StartMode.
	Chosen    agent.Settings `json:"chosen,omitzero"`
	StartMode agent.Mode     `json:"start_mode,omitempty"`
	// Usual is set from a loan until a turn has had the session's own settings again.
	Usual    *usualSettings  `json:"usual,omitempty"`
	Limit    *LimitStop      `json:"limit,omitempty"`
	Children []proc.Identity `json:"children,omitempty"`

	Handoff handoffState `json:"handoff,omitzero"`
}

// Session is one conversation with one agent. Its methods are safe for concurrent use: commands
// go to the one goroutine that owns the state, and reads go to the log.
type Session struct {
	id      string
	manager *Manager
	summary atomic.Pointer[Summary]
	// nudged and crowdedOut are the gate's messages.
	nudged, crowdedOut atomic.Bool
	config             Config
	log                *store.Log
	uploads            *store.Uploads
	// checkpoints is nil if they are turned off.
	checkpoints *workspace.Checkpoints
	// lastActivity is when the agent last reported anything, in Unix milliseconds.
	lastActivity atomic.Int64
	// tally is nil until someone asks for the bill.
	tally atomic.Pointer[tally]

	inbox    chan func()
	done     chan struct{}
	owned    atomic.Bool
	closeErr error
	workers  sync.WaitGroup

	// Only the owner goroutine touches what follows.
	w     *store.Writer
	state state
	commits
	supervisor
	onDemand
	transcript

	turn *turn
	// lastTask is the one that the agent's output belongs to, and latestTask, never nil, the newest.
	lastTask, latestTask *held[Task]
	queue                []waiting
	order                *held[queueOrder]
	requests             []*openRequest
	// steering counts the steers that the agent has not yet taken or refused.
	steering   int
	compacting bool
	// occupied counts the snapshots and rewinds under way, which no task may run beside.
	occupied int
	// past is the time of the moment being adopted.
	past time.Time

	capabilities  agent.Capabilities
	settings      agent.Settings
	choices       agent.Choices
	usage         agent.Usage
	login         *LoginRequired
	limitTimer    timer
	deadlineTimer timer
	status        Status
	told          told

	// onlyText is set by the commonest input, which cannot change the status.
	onlyText bool
	// restored is set if the conversation had begun before this server started.
	restored bool
	closing  bool
}

// ID names the session.
func (s *Session) ID() string { return s.id }

// Spec says what the session is for.
func (s *Session) Spec() Spec { return s.config.Spec }

// Log is the session's records.
func (s *Session) Log() *store.Log { return s.log }

// Uploads is where files for the session's messages go.
func (s *Session) Uploads() *store.Uploads { return s.uploads }

// LastActivity is when the agent last reported anything, or zero.
func (s *Session) LastActivity() time.Time {
	if at := s.lastActivity.Load(); at != 0 {
		return time.UnixMilli(at).UTC()
	}
	return time.Time{}
}

// own is the owner goroutine. Inputs that have piled up share one commit, so a slow disk makes
// the batches longer instead of making the session fall behind.
func (s *Session) own() {
	for !s.closing || s.run != nil || s.occupied > 0 {
		s.apply(<-s.inbox)
		for range len(s.inbox) {
			s.apply(<-s.inbox)
		}
		if s.settle(); s.status.Lifecycle == Parked && !s.closing && s.resign() {
			return
		}
	}
	for _, t := range []*timer{&s.limitTimer, &s.deadlineTimer, &s.restartTimer, &s.saveTimer, &s.idleTimer} {
		t.stop()
	}
	if err := s.w.Close(encode(s.state)); err != nil {
		s.closeErr = fmt.Errorf("the latest changes were not saved to the state file: %w", err)
	}
	close(s.done)
}

// resign ends the owner of a parked session, so that thousands of those cost no stacks, unless an
// input has come meanwhile. The next input starts a new owner.
func (s *Session) resign() bool {
	s.owned.Store(false)
	return len(s.inbox) == 0 || !s.owned.CompareAndSwap(false, true)
}

func (s *Session) needOwner() {
	if s.owned.CompareAndSwap(false, true) {
		go s.own()
	}
}

// apply is the one door to the state: after every input the status is recorded.
func (s *Session) apply(input func()) {
	s.onlyText = false
	if input(); !s.onlyText {
		s.recordStatus()
	}
}

// post gives the owner an input, and drops it if the session has ended.
func (s *Session) post(input func()) {
	select {
	case s.inbox <- input:
		s.needOwner()
	case <-s.done:
	}
}

// ask runs a command on the owner goroutine. The command calls reply once, now or later, and the
// caller gets that answer after the changes made so far are committed and published.
func ask[T any](ctx context.Context, s *Session, command func(reply func(T, error))) (T, error) {
	type answer struct {
		value T
		err   error
	}
	answered := make(chan answer, 1)
	s.post(func() {
		if s.closing {
			answered <- answer{err: ErrClosed}
			return
		}
		command(func(value T, err error) {
			s.answers = append(s.answers, func() { answered <- answer{value, err} })
		})
	})
	var a answer
	select {
	case a = <-answered:
	case <-ctx.Done():
		a.err = ctx.Err()
	case <-s.done:
		a.err = ErrClosed
		if len(answered) > 0 {
			a = <-answered
		}
	}
	return a.value, a.err
}

// await is ask for a command with no result.
func (s *Session) await(ctx context.Context, command func(reply func(error))) error {
	_, err := ask(ctx, s, func(reply func(struct{}, error)) {
		command(func(err error) { reply(struct{}{}, err) })
	})
	return err
}

// do is await for a command that is over at once.
func (s *Session) do(ctx context.Context, command func() error) error {
	return s.await(ctx, func(reply func(error)) { reply(command()) })
}

// timer gives the owner an input later, unless it is stopped or set again first.
type timer struct{ pending *time.Timer }

func (t *timer) set(s *Session, after time.Duration, input func()) {
	t.stop()
	var mine *time.Timer
	mine = time.AfterFunc(after, func() {
		s.post(func() {
			if t.pending == mine {
				t.pending = nil
				input()
			}
		})
	})
	t.pending = mine
}

func (t *timer) stop() {
	if t.pending != nil {
		t.pending.Stop()
		t.pending = nil
	}
}

func (s *Session) next(kind store.Kind) int64 {
	n := s.state.Next[kind]
	s.state.Next[kind]++
	return n
}

func (s *Session) notify(level agent.Level, message string) {
	add(s.w, store.Record{Kind: store.KindNotice, Num: s.next(store.KindNotice)}, Notice{Message: message, Level: level, Time: now()})
	s.tell(Notice{Message: message, Level: level, Time: now()})
}

// Close stops the turn and the agent, and keeps the queue for the next start.
func (s *Session) Close() error {
	s.post(s.shutDown)
	<-s.done
	s.workers.Wait()
	return s.closeErr
}
