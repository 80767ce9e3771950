package webhook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/cost"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// DefaultEvent is the one type that is sent unless others are chosen.
const DefaultEvent = statusChanged

const (
	statusChanged     = "run.status_changed"
	instanceStarted   = "instance.started"
	instanceHeartbeat = "instance.heartbeat"
	instanceStopped   = "instance.stopped"
	taskStarted       = "task.started"
	taskCompleted     = "task.completed"
	taskFailed        = "task.failed"
	requestOpened     = "request.opened"
	requestClosed     = "request.closed"
	loginRequired     = "login.required"
	loginCompleted    = "login.completed"
	limitStopped      = "limit.stopped"
	limitCleared      = "limit.cleared"
	agentError        = "agent.error"
	messageCreated    = "message.created"
	toolCompleted     = "tool.completed"
	// webhookTest cannot be chosen, and never enters the outbox.
	webhookTest = "webhook.test"
)

var types = []string{
	statusChanged, instanceStarted, instanceHeartbeat, instanceStopped, taskStarted, taskCompleted, taskFailed,
	requestOpened, requestClosed, loginRequired, loginCompleted, limitStopped, limitCleared, agentError, messageCreated, toolCompleted,
}

// How much of a text, and of a tool's input or result, an event holds.
const (
	textBytes = 64 << 10
	toolBytes = 4 << 10
)

// event is a body, and so the JSON in the outbox too.
type event struct {
	ID        string          `json:"id"`
	Type      string          `json:"type"`
	CreatedAt time.Time       `json:"created_at"`
	SessionID string          `json:"session_id,omitempty"`
	Instance  Instance        `json:"instance"`
	Data      json.RawMessage `json:"data"`
}

func (w *Webhook) newEvent(name string, from session.Event, data any) event {
	return event{uuid.NewString(), name, time.Now().UTC().Truncate(time.Millisecond), from.SessionID, w.Instance(from.Spec), encode(data)}
}

func (e event) letter() store.Letter { return store.Letter{Type: e.Type, Body: encode(e)} }

func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return []byte("null") // a price that is no number; the event itself still tells much
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

type statusData struct {
	ServerID       string `json:"server_id"`
	Status         string `json:"status"`
	PreviousStatus string `json:"previous_status"`
	AgentType      string `json:"agent_type"`
	Transport      string `json:"transport"`
}

type taskData struct {
	ID      int64  `json:"id"`
	TaskKey string `json:"task_key"`
	Status  string `json:"status"`
	session.Task
	DurationSeconds *float64  `json:"duration_seconds,omitempty"`
	Reply           string    `json:"reply,omitempty"`
	Truncated       bool      `json:"truncated,omitempty"`
	Cost            *cost.Sum `json:"cost,omitempty"`
	SessionName     string    `json:"session_name,omitempty"`
}

// droppedData is the end of a task that never started.
type droppedData struct {
	TaskKey string `json:"task_key"`
	Status  string `json:"status"`
	session.Task
	// StartedAt hides the task's.
	StartedAt   time.Time `json:"started_at,omitzero"`
	SessionName string    `json:"session_name,omitempty"`
}

type requestData struct {
	session.Request
	Truncated bool `json:"truncated,omitempty"`
}

// dialogData is a terminal's dialog as receivers know it, with the request that answers it.
type dialogData struct {
	ID        string                `json:"id"`
	Kind      string                `json:"kind"`
	Status    session.RequestStatus `json:"status"`
	Prompt    string                `json:"prompt,omitempty"`
	RequestID string                `json:"request_id"`
}

type messageData struct {
	ID        int64        `json:"id"`
	Role      session.Role `json:"role"`
	Content   string       `json:"content"`
	Time      time.Time    `json:"time"`
	Truncated bool         `json:"truncated,omitempty"`
}

type toolData struct {
	ToolUseID string          `json:"tool_use_id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input,omitempty"`
	Result    string          `json:"result"`
	IsError   bool            `json:"is_error"`
	Time      time.Time       `json:"time"`
	Truncated bool            `json:"truncated,omitempty"`
}

// Observe is the webhook's session.Observer.
func (w *Webhook) Observe(e session.Event) []store.Letter {
	name := typeOf(e.What)
	if !w.settings.Load().wanted[name] {
		return nil
	}
	if loaded, ok := e.What.(session.Loaded); ok {
		return []store.Letter{w.instanceEvent(name, loaded.Sessions).letter()}
	}
	return []store.Letter{w.newEvent(name, e, w.dataOf(e)).letter()}
}

// typeOf is empty for what is no event.
func typeOf(what any) string {
	switch what := what.(type) {
	case session.Loaded:
		return instanceStarted
	case session.BusyChanged:
		return statusChanged
	case session.TaskStarted:
		return taskStarted
	case session.TaskEnded:
		return either(what.Task.Outcome == session.Completed, taskCompleted, taskFailed)
	case session.TaskDropped:
		return taskFailed
	case session.RequestChanged:
		return either(what.Request.Status == session.Pending, requestOpened, requestClosed)
	case session.LoginChanged:
		return either(what.Over, loginCompleted, loginRequired)
	case session.LimitChanged:
		return either(what.Over, limitCleared, limitStopped)
	case session.Notice:
		return agentError
	case session.MessageFinished:
		return messageCreated
	case session.ToolReturned:
		return toolCompleted
	}
	return ""
}

func either(first bool, one, other string) string {
	if first {
		return one
	}
	return other
}

func (w *Webhook) dataOf(e session.Event) any {
	var c cutter
	switch what := e.What.(type) {
	case session.BusyChanged:
		return statusData{w.instance.ServerID, session.Activity(what.Busy), session.Activity(!what.Busy), e.Agent, e.Transport}
	case session.TaskStarted:
		return taskData{ID: what.ID, TaskKey: what.Key, Status: what.Task.Outcome.Status(), Task: what.Task, SessionName: e.Title}
	case session.TaskEnded:
		return w.endOf(what, e.Title)
	case session.TaskDropped:
		return droppedData{TaskKey: what.Key, Status: what.Task.Outcome.Status(), Task: what.Task, SessionName: e.Title}
	case session.RequestChanged:
		return requestOf(what)
	case session.LoginChanged:
		return what.Login
	case session.LimitChanged:
		return what.Stop
	case session.Notice:
		what.Message = c.text(what.Message, textBytes)
		return what
	case session.MessageFinished:
		content := c.text(what.Text, textBytes)
		return messageData{what.ID, what.Role, content, what.Time, c.cut}
	case session.ToolReturned:
		call, result := what.Call, what.Result
		input, text := c.json(call.ToolInput, toolBytes), c.text(what.Text, toolBytes)
		at := cmp.Or(call.EndedAt, result.Time)
		return toolData{result.ToolUseID, result.ToolName, input, text, result.Status == session.ToolFailed, at, c.cut || result.Truncated}
	}
	return nil
}

func (w *Webhook) endOf(ended session.TaskEnded, title string) taskData {
	var c cutter
	task := ended.Task
	task.Bookmark, task.Errors = "", nil
	for _, text := range ended.Task.Errors {
		task.Errors = append(task.Errors, c.text(text, textBytes))
	}
	data := taskData{
		ID: ended.ID, TaskKey: ended.Key, Status: task.Outcome.Status(), Task: task, SessionName: title,
		DurationSeconds: new(task.EndedAt.Sub(task.StartedAt).Seconds()), Reply: c.text(ended.Reply(), textBytes),
	}
	if data.Truncated = c.cut; len(ended.Calls) > 0 {
		data.Cost = new(w.prices.Total(ended.Calls).Sum)
	}
	return data
}

func requestOf(changed session.RequestChanged) any {
	var c cutter
	r := changed.Request
	if r.Screen == "" {
		r.Detail, r.Input = c.text(r.Detail, textBytes), c.json(r.Input, textBytes)
		return requestData{r, c.cut}
	}
	dialog := dialogData{ID: fmt.Sprint("terminal-", changed.Number), Kind: "terminal_prompt", Status: session.Resolved, RequestID: r.ID}
	if r.Status == session.Pending {
		dialog.Status, dialog.Prompt = r.Status, c.text(r.Screen, textBytes)
	}
	return dialog
}

// A cutter shortens values, and remembers whether it had to.
type cutter struct{ cut bool }

func (c *cutter) text(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	c.cut = true
	return strings.ToValidUTF8(text[:limit], "")
}

// json makes a string of what it cuts.
func (c *cutter) json(value json.RawMessage, limit int) json.RawMessage {
	if len(value) <= limit {
		return value
	}
	return encode(c.text(string(value[:limit+1]), limit))
}
