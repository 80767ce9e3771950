package sessions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
)

// NewTask is a task to start.
type NewTask struct {
	Prompt         string            `json:"prompt"`
	SessionID      string            `json:"sessionId,omitempty" doc:"The session to run it in. A server with just one needs neither this nor a runtime."`
	Runtime        string            `json:"runtime,omitempty" maxLength:"200" doc:"With projectPath, for a new session."`
	ProjectPath    string            `json:"projectPath,omitempty" maxLength:"4096" doc:"The absolute path of a directory."`
	Worktree       bool              `json:"worktree,omitempty" doc:"Give the new session a git worktree and a branch of its own."`
	Untrusted      bool              `json:"untrusted,omitempty" doc:"Keep the project's own hooks, extensions and MCP servers out of the new session."`
	Depth          int               `json:"depth,omitempty" minimum:"0" maximum:"1000" doc:"How many agents have delegated the new session's work, one to the next."`
	Labels         map[string]string `json:"labels,omitempty" maxProperties:"32" doc:"For a hub: labels that the new session's node must have. Each node has its name as the label node."`
	PermissionMode string            `json:"permissionMode,omitempty" doc:"This, model and effort become a new session's. In another they hold for this task alone."`
	Model          string            `json:"model,omitempty" maxLength:"200"`
	Effort         string            `json:"effort,omitempty" maxLength:"200"`
	OnRequest      string            `json:"onRequest,omitempty" enum:"wait,deny" doc:"What becomes of the agent's approvals and questions. The default is wait."`
	OutputSchema   json.RawMessage   `json:"outputSchema,omitempty" doc:"A JSON Schema for the answer, of 64 KiB at most."`
	TimeoutSeconds float64           `json:"timeoutSeconds,omitempty" exclusiveMinimum:"0" maximum:"31536000" doc:"Counts from now, so time in the queue too."`
	MaxUSD         float64           `json:"maxUsd,omitempty" exclusiveMinimum:"0"`
}

// TaskPage is a part of the tasks, newest first.
type TaskPage struct {
	Tasks []AgentTask `json:"tasks" doc:"Without reply, output and changes."`
	Next  string      `json:"next,omitempty" doc:"The before of the next page, if there may be one."`
}

const (
	maxWait     = 3600
	maxTaskPage = 200
)

func textParam(name, doc string) *huma.Param {
	return &huma.Param{Name: name, In: "query", Description: doc, Schema: &huma.Schema{Type: huma.TypeString}}
}

func (r routes) tasks() {
	start := r.op("POST /v1/tasks", "startTask", "Start a task, in a session of its own or in another", keyParam())
	start.MaxBodyBytes, start.strict = session.MaxMessage, true
	serve(r, start.answers(http.StatusAccepted), r.startTask)
	serve(r, r.op("GET /v1/tasks", "listAllTasks", "List the tasks of all sessions, newest first",
		textParam("sessionId", "Only this session's."), textParam("before", "The next of the page before."),
		numberParam("limit", "The default is 20, and the most 200.", 1)), r.listTasks)
	serve(r, r.op("GET /v1/tasks/{key}", "awaitTask", "Get a task, or wait until it ends or needs an answer",
		&huma.Param{Name: "wait", In: "query", Description: "How many seconds to wait at most, up to 3600.", Schema: &huma.Schema{Type: huma.TypeNumber}},
		textParam("past", "The ID of a request that is not to end the wait.")), r.awaitTask)
	serve(r, r.op("POST /v1/tasks/{key}/cancel", "cancelTask", "Stop a task, or take it out of the queue"),
		func(c call, _ none) (AgentTask, error) {
			s, err := r.Sessions.TaskSession(c.Context(), c.PathValue("key"))
			if err != nil {
				return AgentTask{}, err
			}
			access.Note(c.Context(), "session", s.ID())
			if err := s.CancelTask(c.Context(), c.PathValue("key")); err != nil {
				return AgentTask{}, err
			}
			return r.wholeTask(c, s, c.PathValue("key"), 0)
		})
}

func (c call) orderOf(in NewTask) (session.Order, error) {
	mode, err := agent.ParseMode(in.PermissionMode)
	if err != nil {
		return session.Order{}, invalid("%v", err)
	}
	order := session.Order{
		Prompt: in.Prompt, SessionID: in.SessionID, Deny: in.OnRequest == "deny", MaxUSD: in.MaxUSD,
		Wish:     session.Wish{Agent: in.Runtime, Project: in.ProjectPath, Worktree: in.Worktree, Untrusted: in.Untrusted, Depth: in.Depth},
		Settings: agent.Settings{Mode: mode, Model: strings.TrimSpace(in.Model), Effort: strings.TrimSpace(in.Effort)},
		Timeout:  time.Duration(math.Ceil(in.TimeoutSeconds * float64(time.Second))),
	}
	if !bytes.Equal(in.OutputSchema, []byte("null")) {
		order.Schema = in.OutputSchema
	}
	order.IdempotencyKey, err = c.idempotencyKey()
	return order, err
}

func (r routes) startTask(c call, in NewTask) (AgentTask, error) {
	order, err := c.orderOf(in)
	if err != nil {
		return AgentTask{}, err
	} else if len(in.Labels) > 0 {
		return AgentTask{}, errLabels
	}
	s, key, err := r.Sessions.Assign(c.Context(), order)
	if err != nil {
		return AgentTask{}, err
	}
	access.Note(c.Context(), "session", s.ID())
	return r.wholeTask(c, s, key, 0)
}

func (c call) patience() (time.Duration, error) {
	seconds, err := strconv.ParseFloat(cmp.Or(c.URL.Query().Get("wait"), "0"), 64)
	if inRange := seconds >= 0 && seconds <= maxWait; err != nil || !inRange {
		return 0, invalid("wait must be a number of seconds from 0 to %d", maxWait)
	} else if seconds > 0 {
		_ = http.NewResponseController(c.reply).SetWriteDeadline(time.Time{}) // it fails where there is none to lift
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

func (r routes) awaitTask(c call, _ none) (AgentTask, error) {
	patience, err := c.patience()
	if err != nil {
		return AgentTask{}, err
	}
	s, err := r.Sessions.TaskSession(c.Context(), c.PathValue("key"))
	if err != nil {
		return AgentTask{}, err
	}
	return r.wholeTask(c, s, c.PathValue("key"), patience)
}

func (r routes) listTasks(c call, _ none) (TaskPage, error) {
	limit, err := c.number("limit", 1, 20)
	if err != nil {
		return TaskPage{}, err
	}
	query := c.URL.Query()
	reports, next, err := r.Sessions.Reports(c.Context(), query.Get("sessionId"), query.Get("before"), min(limit, maxTaskPage))
	page := TaskPage{make([]AgentTask, len(reports)), next}
	for i := 0; i < len(reports) && err == nil; i++ {
		page.Tasks[i], err = r.renderTask(reports[i])
	}
	return page, err
}
