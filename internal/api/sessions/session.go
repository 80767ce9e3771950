package sessions

import (
	"cmp"
	"fmt"
	"time"

	"github.com/agentapi/agentapi/internal/session"
)

// The runtimes that have routes and shapes of their own.
const (
	claude   = "claude"
	codex    = "codex"
	opencode = "opencode"
)

// AgentSession is a session at a glance.
type AgentSession struct {
	ID                  string `json:"id" format:"uuid"`
	Runtime             string `json:"runtime"`
	ProjectPath         string `json:"projectPath"`
	Status              string `json:"status" enum:"ready,running,waiting_permission,completed,cancelled,error" doc:"running from the moment a message is accepted; completed only for the outcome completed."`
	CreatedAt           string `json:"createdAt" format:"date-time"`
	ProviderSessionID   string `json:"providerSessionId,omitempty" doc:"The agent's own name for the conversation."`
	Title               string `json:"title,omitempty" doc:"Yours, or else the agent's."`
	Tag                 string `json:"tag,omitempty"`
	ForkedFrom          string `json:"forkedFrom,omitempty"`
	ForkedFromMessageID string `json:"forkedFromMessageId,omitempty"`
	Model               string `json:"model,omitempty"`
	PermissionMode      string `json:"permissionMode,omitempty" enum:"default,acceptEdits,bypassPermissions,plan,dontAsk,auto"`

	ClaudeDeniedTools          []string     `json:"claudeDeniedTools,omitempty"`
	ClaudeEffortLevel          string       `json:"claudeEffortLevel,omitempty"`
	CodexSandboxMode           string       `json:"codexSandboxMode,omitempty"`
	CodexReasoningEffort       string       `json:"codexReasoningEffort,omitempty"`
	CodexWebSearchMode         string       `json:"codexWebSearchMode,omitempty"`
	CodexWebSearchEnabled      *bool        `json:"codexWebSearchEnabled,omitempty"`
	CodexAdditionalDirectories []string     `json:"codexAdditionalDirectories,omitempty"`
	Usage                      *ClaudeUsage `json:"usage,omitempty"`
	CodexUsage                 *CodexUsage  `json:"codexUsage,omitempty"`

	Worktree    *SessionWorktree `json:"worktree,omitempty"`
	Depth       int              `json:"depth,omitempty" doc:"How many agents have delegated its work, one to the next."`
	Queued      int              `json:"queued,omitempty" doc:"How many messages have not started."`
	WaitingFor  string           `json:"waitingFor,omitempty" enum:"capacity,limit,login,start" doc:"Why the next of those has not: other sessions run, a usage limit holds the account, the agent needs a login, or it fails to start."`
	Permissions []Permission     `json:"permissions,omitempty" doc:"What waits for an answer."`
	TaskKey     string           `json:"taskKey,omitempty" doc:"The latest task that has started."`
	Outcome     session.Outcome  `json:"outcome,omitempty" enum:"completed,failed,cancelled,interrupted,limited,timed_out,over_budget,invalid_output" doc:"How that task ended."`
	Error       string           `json:"error,omitempty" doc:"Why the agent does not start, or else why that task failed."`

	UpdatedAt string            `json:"updatedAt" format:"date-time" doc:"When its latest task started or ended, and at least createdAt."`
	Prompt    string            `json:"prompt,omitempty" doc:"The first 200 characters of that task's prompt."`
	Attention session.Attention `json:"attention,omitempty" enum:"login,request,limit,exited" doc:"Why it needs a person, the first of: a login is needed, a request or dialog is pending, a usage limit has stopped it, the agent has exited or fails to start."`

	Node     string  `json:"node,omitempty" doc:"From a hub: the machine that it is on."`
	NodeAway bool    `json:"nodeAway,omitempty" doc:"That machine is out of reach, so this is the last that was heard."`
	USD      float64 `json:"usd,omitempty" doc:"From a hub: what it had cost when its latest task ended."`
}

// SessionWorktree is a session's own checkout.
type SessionWorktree struct {
	Path   string `json:"path"`
	Branch string `json:"branch"`
}

var statuses = []any{"ready", "running", "waiting_permission", "completed", "cancelled", "error"}

func statusOf(s *session.Summary) string {
	switch outcome := s.LastTask.Outcome; {
	case s.Status.PendingRequests > 0:
		return "waiting_permission"
	case s.Working() || s.LastTaskKey != "" && outcome == "":
		return "running"
	case !hasOwnTask(s):
		return "ready"
	case outcome == session.Completed || outcome == session.Cancelled:
		return string(outcome)
	}
	return "error"
}

// hasOwnTask leaves out the tasks that a fork has from its source.
func hasOwnTask(s *session.Summary) bool {
	inherited := s.ForkedFrom != "" && s.LastTask.StartedAt.Before(s.CreatedAt.Truncate(time.Millisecond))
	return s.LastTaskKey != "" && !inherited
}

func waitingFor(s *session.Summary) string {
	switch {
	case s.Queued == 0:
		return ""
	case s.Status.Limit != nil:
		return string(session.ForLimit)
	case s.Status.Wait != "":
		return string(s.Status.Wait)
	case s.Status.Login != nil:
		return "login"
	case s.Status.StartFailure != "":
		return "start"
	}
	return ""
}

// Timestamp is a time as /v1 writes it.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// renderSession leaves out the usage, which takes a look at the agent's records.
func (r routes) renderSession(s *session.Summary) (AgentSession, error) {
	p := s.Preferences
	out := AgentSession{
		ID: s.ID, Runtime: s.Agent, ProjectPath: s.ProjectPath(), Status: statusOf(s), CreatedAt: Timestamp(s.CreatedAt),
		ProviderSessionID: s.Status.AgentSessionID, Title: cmp.Or(s.Name, s.Status.Title), Tag: s.Tag,
		ForkedFrom: s.ForkedFrom, ForkedFromMessageID: s.ForkedAt, Model: p.Model, PermissionMode: modeName(p.Mode),
		Depth: s.Depth, Queued: s.Queued, WaitingFor: waitingFor(s),
		UpdatedAt: Timestamp(s.UpdatedAt()), Prompt: fmt.Sprintf("%.200s", s.LastTask.Prompt), Attention: s.Attention(),
	}
	switch s.Agent {
	case claude:
		out.ClaudeDeniedTools, out.ClaudeEffortLevel = p.DeniedTools, p.Effort
	case codex:
		out.CodexSandboxMode, out.CodexReasoningEffort, out.CodexAdditionalDirectories = p.Sandbox, p.Effort, p.ExtraDirs
		out.CodexWebSearchMode, out.CodexWebSearchEnabled = p.WebSearch, p.WebSearchEnabled
	}
	if w := s.Worktree; w != nil {
		out.Worktree = &SessionWorktree{w.Path, w.Branch}
	}
	if hasOwnTask(s) {
		out.TaskKey, out.Outcome, out.Error = s.LastTaskKey, s.LastTask.Outcome, failureOf(s.LastTask)
	}
	if s.Queued > 0 {
		out.Error = cmp.Or(startFailure(s.Status), out.Error)
	}
	var err error
	if s.Status.PendingRequests > 0 {
		out.Permissions, err = r.pendingPermissions(s.ID)
	}
	return out, err
}
