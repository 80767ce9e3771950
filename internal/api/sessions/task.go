package sessions

import (
	"encoding/json"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/session"
)

// AgentTask is a prompt and what has become of it.
type AgentTask struct {
	Key        string            `json:"key" format:"uuid"`
	SessionID  string            `json:"sessionId" format:"uuid"`
	Runtime    string            `json:"runtime"`
	Status     string            `json:"status" enum:"queued,running,waiting,ended" doc:"waiting is for the answer to its request."`
	Outcome    session.Outcome   `json:"outcome,omitempty" enum:"completed,failed,cancelled,interrupted,limited,timed_out,over_budget,invalid_output" doc:"Only once it has ended."`
	WaitingFor string            `json:"waitingFor,omitempty" enum:"capacity,limit,login,start,node" doc:"Why a queued task has not started, if that is not just its place in line. node: no node can take it, or its own is away."`
	WaitReason string            `json:"waitReason,omitempty" doc:"From a hub: the same in words."`
	Node       string            `json:"node,omitempty" doc:"From a hub: the machine that has taken it."`
	NodeAway   bool              `json:"nodeAway,omitempty" doc:"That machine is out of reach, so this is the last that was heard."`
	Prompt     string            `json:"prompt" doc:"The first 1 KiB. A task that was taken out of the queue may have none."`
	Reply      string            `json:"reply,omitempty" doc:"The agent's last message so far."`
	Output     json.RawMessage   `json:"output,omitempty" doc:"The answer, which fits the outputSchema. Only a completed task has it."`
	Error      string            `json:"error,omitempty"`
	ErrorKind  agent.FailureKind `json:"errorKind,omitempty" enum:"login,limit,provider,crash,protocol,refused" doc:"refused: the agent turned out not to meet the task's terms."`
	Cost       *TaskCost         `json:"cost,omitempty" doc:"Absent if the agent has reported no model call."`
	Changes    *ChangeSummary    `json:"changes,omitempty" doc:"Once it has ended, in a git repository. The diff is at /s/{id}/tasks/{key}/changes."`
	Worktree   *SessionWorktree  `json:"worktree,omitempty"`
	Request    *PendingRequest   `json:"request,omitempty" doc:"Answer it at /s/{id}/requests/{request}/respond."`
	CreatedAt  string            `json:"createdAt" format:"date-time"`
	StartedAt  string            `json:"startedAt,omitempty" format:"date-time"`
	EndedAt    string            `json:"endedAt,omitempty" format:"date-time"`
}

// PendingRequest is something that the agent cannot go on without.
type PendingRequest agent.Request

// TaskCost is what a task's model calls came to.
type TaskCost struct {
	USD              float64 `json:"usd"`
	Priced           bool    `json:"priced" doc:"False if usd leaves out calls that have no known price."`
	Calls            int     `json:"calls"`
	InputTokens      int     `json:"inputTokens"`
	OutputTokens     int     `json:"outputTokens"`
	CacheReadTokens  int     `json:"cacheReadTokens"`
	CacheWriteTokens int     `json:"cacheWriteTokens"`
}

// ChangeSummary is what a task did to the working directory.
type ChangeSummary struct {
	Files      []wire.ChangedFile `json:"files"`
	Insertions int                `json:"insertions"`
	Deletions  int                `json:"deletions"`
}

func optionalTimestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return Timestamp(t)
}

// renderTask leaves out what may be large or slow.
func (r routes) renderTask(report session.Report) (AgentTask, error) {
	summary, task := report.Session.Summary(), report.Task
	out := AgentTask{
		Key: report.Key, SessionID: summary.ID, Runtime: summary.Agent, Status: "running", Outcome: task.Outcome,
		Prompt: task.Prompt, Error: failureOf(task), ErrorKind: task.FailureKind, Request: (*PendingRequest)(report.Request),
		CreatedAt: Timestamp(report.AcceptedAt), StartedAt: optionalTimestamp(task.StartedAt), EndedAt: optionalTimestamp(task.EndedAt),
	}
	switch {
	case task.Outcome != "":
		out.Status = "ended"
	case report.Request != nil:
		out.Status = "waiting"
	case report.Queued:
		out.Status, out.WaitingFor = "queued", waitingFor(summary)
	}
	if w := summary.Worktree; w != nil {
		out.Worktree = &SessionWorktree{w.Path, w.Branch}
	}
	calls, err := report.Calls()
	if len(calls) > 0 {
		total := r.Prices.Total(calls)
		tokens := total.Tokens
		out.Cost = &TaskCost{total.USD, true, total.Calls, tokens.Input, tokens.Output, tokens.CacheRead, tokens.CacheWrite + tokens.CacheWriteHour}
		for _, model := range total.Models {
			out.Cost.Priced = out.Cost.Priced && model.Priced
		}
	}
	return out, err
}

func (r routes) wholeTask(c call, s *session.Session, key string, patience time.Duration) (AgentTask, error) {
	report, err := s.Await(c.Context(), key, patience, c.URL.Query().Get("past"))
	if err != nil {
		return AgentTask{}, err
	}
	out, err := r.renderTask(report)
	if err != nil {
		return out, err
	}
	if out.Outcome == session.Completed {
		out.Output = report.Task.Output
	}
	if out.Outcome != "" && report.Record != nil {
		// Outside git there are none, and the route for them says why.
		if changes, err := s.Changes(c.Context(), key, s.Secrets(c.Context())); err == nil {
			out.Changes = &ChangeSummary{wire.ChangedFiles(changes), changes.Insertions, changes.Deletions}
		}
	}
	out.Reply, err = report.Reply()
	return out, err
}
