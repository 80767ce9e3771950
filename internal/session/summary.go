package session

import (
	"cmp"
	"context"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
	"github.com/agentapi/agentapi/internal/workspace"
)

// Details describe a session, and make no difference to its agent. Their JSON is file format.
type Details struct {
	CreatedAt time.Time `json:"created_at"`
	// Name is the user's title for it.
	Name string `json:"name,omitempty"`
	Tag  string `json:"tag,omitempty"`
	// Project is the directory that it was asked for, which Spec.Dir is not if it has a worktree.
	Project  string              `json:"project,omitempty"`
	Worktree *workspace.Worktree `json:"worktree,omitempty"`
	// ForkedFrom is a session's ID, and ForkedAt the step of it that was named as the last.
	ForkedFrom string `json:"forked_from,omitempty"`
	ForkedAt   string `json:"forked_at,omitempty"`
}

// Summary is a session at a glance. It never changes: a change makes a new one.
type Summary struct {
	ID string
	Spec
	Details
	Status      Status
	Preferences Preferences
	Queued      int
	// LastTask has no Prompt before the first task.
	LastTask    Task
	LastTaskKey string
	LastTaskID  int64
	// Tasks counts those of the conversation.
	Tasks int
	// Tools are those that the agent last listed, at ToolsAt.
	Tools   []string
	ToolsAt time.Time
	// Unsaved is set while the store refuses the session's changes.
	Unsaved bool

	// uses is the agent's stored conversation that the session has, or is still to be forked from.
	uses string
	// queueSeq changes whenever the queue does.
	queueSeq int64
	replaced chan struct{}
}

// Replaced is closed once the session has a newer summary.
func (s *Summary) Replaced() <-chan struct{} { return s.replaced }

// Summary is the session's latest summary.
func (s *Session) Summary() *Summary { return s.summary.Load() }

// Settled gives the summary, and the place in the log that it describes. Summary alone can be a
// moment behind what a reader of the log has seen.
func (s *Session) Settled() (summary *Summary, head store.Cursor) {
	read := func() {
		summary = s.Summary()
		head, _ = s.log.Head()
	}
	if err := s.do(context.Background(), func() error {
		s.answers = append(s.answers, read)
		return nil
	}); err != nil {
		read() // the session is closing
	}
	return summary, head
}

// Working says whether the session has a task that runs or waits, or work of the agent's own.
func (s *Summary) Working() bool { return s.Queued > 0 || s.Status.Lifecycle == Running }

// UpdatedAt is when the latest task started or ended, but never before the session was made, as
// the tasks that a fork has from its source were.
func (s *Summary) UpdatedAt() time.Time {
	return slices.MaxFunc([]time.Time{s.CreatedAt, s.LastTask.StartedAt, s.LastTask.EndedAt}, time.Time.Compare)
}

// Attention is why a session needs a person.
type Attention string

// The reasons for Attention, the most pressing first.
const (
	AttendLogin   Attention = "login"
	AttendRequest Attention = "request"
	AttendLimit   Attention = "limit"
	AttendExited  Attention = "exited"
)

// Attention gives the most pressing reason, or nothing.
func (s *Summary) Attention() Attention {
	switch status := &s.Status; {
	case status.Login != nil:
		return AttendLogin
	case status.PendingRequests > 0: // a terminal's dialog is one
		return AttendRequest
	case status.Limit != nil:
		return AttendLimit
	case status.Lifecycle == Exited || status.Lifecycle == StartFailed || status.StartFailure != "":
		return AttendExited
	}
	return ""
}

func (s *Session) summarise() {
	summary := &Summary{
		ID: s.id, Spec: s.config.Spec, Details: s.state.Details, Status: s.status, Preferences: s.preferences(),
		Queued: len(s.queue), LastTask: s.latestTask.value, LastTaskKey: s.latestTask.Key,
		LastTaskID: s.latestTask.Num, Tasks: s.state.Tasks, Tools: s.state.Tools, ToolsAt: s.state.ToolsAt,
		Unsaved: s.saveErr != nil,
	}
	if s.order != nil {
		summary.queueSeq = s.order.Seq
	}
	summary.LastTask.Steered = slices.Clone(summary.LastTask.Steered)
	if s.state.Fork != nil {
		summary.uses = s.state.Fork.From
	} else if s.state.Resumable {
		summary.uses = s.state.AgentSessionID
	}
	old := s.Summary()
	if old != nil {
		if summary.replaced = old.replaced; reflect.DeepEqual(summary, old) {
			return
		}
		defer close(old.replaced)
	}
	summary.replaced = make(chan struct{})
	s.summary.Store(summary)
	s.manager.changed()
}

func (s *Session) describe(ctx context.Context, change func(*Details)) error {
	return s.change(ctx, func() error {
		change(&s.state.Details)
		s.stateDirty = true
		return nil
	})
}

// Rename gives the session a name, which wins over the agent's title.
func (s *Session) Rename(ctx context.Context, name string) error {
	if name = strings.TrimSpace(name); name == "" {
		return refuse(ErrInvalid, "the title is blank")
	}
	return s.describe(ctx, func(d *Details) { d.Name = name })
}

// Tag sets the tag, and notes it in the agent's own record too where that has a place for one.
func (s *Session) Tag(ctx context.Context, tag string) error {
	err := s.describe(ctx, func(d *Details) { d.Tag = tag })
	if id := s.Summary().Status.AgentSessionID; err == nil && id != "" && s.config.Archive != nil {
		_ = s.config.Archive.Tag(ctx, s.config.Dir, id, tag) // ours is the tag that counts
	}
	return err
}

// Archive is where the agent keeps its conversations, or nil if we cannot read that.
func (s *Session) Archive() agent.Archive { return s.config.Archive }

// ProjectPath is the directory that the user chose, of which Dir may be a worktree.
func (s *Summary) ProjectPath() string { return cmp.Or(s.Project, s.Dir) }

// ProjectTools are those that the agent last listed in any session of this project. The time is zero if it never has.
func (s *Session) ProjectTools() ([]string, time.Time) {
	latest := s.Summary()
	all, _ := s.manager.Summaries()
	for _, other := range all {
		same := other.Agent == latest.Agent && filepath.Clean(other.ProjectPath()) == filepath.Clean(latest.ProjectPath())
		if same && other.ToolsAt.After(latest.ToolsAt) {
			latest = other
		}
	}
	return latest.Tools, latest.ToolsAt
}
