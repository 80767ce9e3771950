package client

import (
	"encoding/json"
	"time"
)

// NewTask is a task to start. It names a session, or a runtime and a project for a new one, or
// neither for a server that has just one.
type NewTask struct {
	Prompt      string `json:"prompt"`
	SessionID   string `json:"sessionId,omitempty"`
	Runtime     string `json:"runtime,omitempty"`
	ProjectPath string `json:"projectPath,omitempty"`
	// Worktree gives a new session its own git worktree and branch.
	Worktree bool `json:"worktree,omitempty"`
	// Untrusted keeps the project's own hooks, extensions and MCP servers out of a new session.
	Untrusted bool `json:"untrusted,omitempty"`
	// Depth says how many agents have delegated the work of a new session, one to the next.
	Depth int `json:"depth,omitempty"`
	// Labels, for a hub, are those that the new session's node must have.
	Labels         map[string]string `json:"labels,omitempty"`
	PermissionMode string            `json:"permissionMode,omitempty"`
	Model          string            `json:"model,omitempty"`
	Effort         string            `json:"effort,omitempty"`
	// OnRequest is "wait" or "deny". The default is "deny" for Run, and "wait" for Start.
	OnRequest      string          `json:"onRequest,omitempty"`
	OutputSchema   json.RawMessage `json:"outputSchema,omitempty"`
	TimeoutSeconds float64         `json:"timeoutSeconds,omitempty"`
	MaxUSD         float64         `json:"maxUsd,omitempty"`
	// IdempotencyKey makes it safe to start the same task again: it runs once.
	IdempotencyKey string `json:"-"`
}

// Status is how far a task has come.
type Status string

// The states of a task.
const (
	Queued  Status = "queued"
	Running Status = "running"
	Waiting Status = "waiting" // for the answer to its Request
	Ended   Status = "ended"
)

// Outcome is how a task ended.
type Outcome string

// The outcomes.
const (
	Completed     Outcome = "completed"
	Failed        Outcome = "failed"
	Cancelled     Outcome = "cancelled"
	Interrupted   Outcome = "interrupted" // the server stopped or died
	Limited       Outcome = "limited"     // by the account's usage limit
	TimedOut      Outcome = "timed_out"
	OverBudget    Outcome = "over_budget"
	InvalidOutput Outcome = "invalid_output"
)

// Task is a prompt and what has become of it.
type Task struct {
	Key       string  `json:"key"`
	SessionID string  `json:"sessionId"`
	Runtime   string  `json:"runtime"`
	Status    Status  `json:"status"`
	Outcome   Outcome `json:"outcome,omitempty"`
	// WaitingFor is why a queued task has not started, if that is not just its place in line.
	WaitingFor string `json:"waitingFor,omitempty"`
	// WaitReason, Node and NodeAway come from a hub. While the node is away, the rest is the last that was heard.
	WaitReason string `json:"waitReason,omitempty"`
	Node       string `json:"node,omitempty"`
	NodeAway   bool   `json:"nodeAway,omitempty"`
	// Prompt is the first 1 KiB.
	Prompt string `json:"prompt"`
	Reply  string `json:"reply,omitempty"`
	// Output fits the task's schema. Only a completed task has it.
	Output json.RawMessage `json:"output,omitempty"`
	Error  string          `json:"error,omitempty"`
	// ErrorKind is login, limit, provider, crash or protocol, or refused for a task whose terms
	// the agent turned out not to meet.
	ErrorKind string    `json:"errorKind,omitempty"`
	Cost      *Cost     `json:"cost,omitempty"`
	Changes   *Changes  `json:"changes,omitempty"`
	Worktree  *Worktree `json:"worktree,omitempty"`
	Request   *Request  `json:"request,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
}

// RequestID is the ID of the request that the task waits on, or "".
func (t Task) RequestID() string {
	if t.Request == nil {
		return ""
	}
	return t.Request.ID
}

// Settled says that the task has ended, or waits on a request other than the one with the ID past.
func (t Task) Settled(past string) bool {
	return t.Status == Ended || t.Request != nil && t.Request.ID != past
}

// Rejected says that the task was refused before the agent had done any work on it.
func (t Task) Rejected() bool { return t.ErrorKind == "refused" && t.Cost == nil }

// Cost is what a task's model calls came to.
type Cost struct {
	USD float64 `json:"usd"`
	// Priced is false if USD leaves out calls that have no known price.
	Priced           bool `json:"priced"`
	Calls            int  `json:"calls"`
	InputTokens      int  `json:"inputTokens"`
	OutputTokens     int  `json:"outputTokens"`
	CacheReadTokens  int  `json:"cacheReadTokens"`
	CacheWriteTokens int  `json:"cacheWriteTokens"`
}

// Changes is what a task did to a git working tree.
type Changes struct {
	Files      []ChangedFile `json:"files"`
	Insertions int           `json:"insertions"`
	Deletions  int           `json:"deletions"`
	// Diff and Truncated come only from Client.Changes.
	Diff      string `json:"diff,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
}

// ChangedFile is one file of Changes.
type ChangedFile struct {
	Path string `json:"path"`
	// Status is modified, added or deleted.
	Status     string `json:"status"`
	Insertions int    `json:"insertions"`
	Deletions  int    `json:"deletions"`
	Binary     bool   `json:"binary,omitempty"`
}

// Worktree is a session's own checkout.
type Worktree struct {
	Path   string `json:"path"`
	Branch string `json:"branch"`
}

// Request is something that the agent cannot go on without.
type Request struct {
	ID string `json:"id"`
	// Kind is approval, question or plan.
	Kind     string          `json:"kind"`
	Title    string          `json:"title"`
	Detail   string          `json:"detail,omitempty"`
	ToolName string          `json:"tool_name,omitempty"`
	Input    json.RawMessage `json:"input,omitempty"`
	// Feedback says that Answer.Text reaches the agent.
	Feedback  bool       `json:"feedback,omitempty"`
	Options   []Option   `json:"options,omitempty"`
	Questions []Question `json:"questions,omitempty"`
	// Screen is the dialog as the agent's terminal shows it, if it is one.
	Screen string `json:"screen,omitempty"`
}

// Option is one way to decide a request.
type Option struct {
	ID    string `json:"id"`
	Label string `json:"label"`
	// Kind is allow, allow_always, deny, cancel or other.
	Kind        string `json:"kind"`
	Description string `json:"description,omitempty"`
}

// Question is one question of a request. With no Options it takes any text.
type Question struct {
	ID          string           `json:"id"`
	Question    string           `json:"question"`
	Header      string           `json:"header,omitempty"`
	Options     []QuestionOption `json:"options,omitempty"`
	MultiSelect bool             `json:"multi_select,omitempty"`
	FreeText    bool             `json:"free_text,omitempty"`
	Secret      bool             `json:"secret,omitempty"`
	Optional    bool             `json:"optional,omitempty"`
}

// QuestionOption is a suggested answer.
type QuestionOption struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// Answer decides a request with an option, or answers its questions by their IDs.
type Answer struct {
	OptionID string              `json:"option_id,omitempty"`
	Answers  map[string][]string `json:"answers,omitempty"`
	Text     string              `json:"text,omitempty"`
}
