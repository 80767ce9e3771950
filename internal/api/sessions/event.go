package sessions

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/agentapi/agentapi/internal/session"
)

// The types of AgentEvent.
const (
	agentStarted        = "agent.started"
	userMessage         = "user.message"
	assistantDelta      = "assistant.delta"
	assistantMessage    = "assistant.message"
	toolStarted         = "tool.started"
	toolCompleted       = "tool.completed"
	permissionRequested = "permission.requested"
	todoList            = "agent.todo_list"
	agentCompleted      = "agent.completed"
	agentCancelled      = "agent.cancelled"
	agentError          = "agent.error"
)

// AgentEvent is something that happened in a session. Its type says which fields it has.
type AgentEvent struct {
	Type        string              `json:"type" enum:"agent.started,user.message,assistant.delta,assistant.message,tool.started,tool.completed,permission.requested,agent.todo_list,agent.completed,agent.cancelled,agent.error"`
	SessionID   string              `json:"sessionId"`
	Text        string              `json:"text,omitempty"`
	MessageID   string              `json:"messageId,omitempty" doc:"For fork and rewind."`
	Attachments []MessageAttachment `json:"attachments,omitempty"`
	// Its Tool is also that of the tool events.
	Permission
	Input    any             `json:"input,omitempty"`
	Output   any             `json:"output,omitempty"`
	Items    []TodoItem      `json:"items,omitzero" doc:"The whole list."`
	Message  string          `json:"message,omitempty"`
	TaskKey  string          `json:"taskKey,omitempty" doc:"At the start and the end of a turn, unless the agent began it by itself."`
	Outcome  session.Outcome `json:"outcome,omitempty" enum:"failed,interrupted,limited,timed_out,over_budget,invalid_output" doc:"On an agent.error that ends a turn."`
	Retrying bool            `json:"retrying,omitempty" doc:"On an agent.error that does not: the agent did not start, and the message waits until it does."`
}

// TodoItem is a line of the agent's own list of things to do.
type TodoItem struct {
	Text   string `json:"text"`
	Status string `json:"status" enum:"pending,in_progress,completed"`
}

func endOfTurn(key string, outcome session.Outcome, failure string) AgentEvent {
	switch outcome {
	case session.Completed:
		return AgentEvent{Type: agentCompleted, TaskKey: key}
	case session.Cancelled:
		return AgentEvent{Type: agentCancelled, TaskKey: key}
	default:
		return AgentEvent{Type: agentError, TaskKey: key, Outcome: outcome, Message: cmp.Or(failure, "The turn's outcome is "+string(outcome)+".")}
	}
}

func failureOf(task session.Task) string { return strings.Join(task.Errors, "\n") }

func startFailure(status session.Status) string {
	switch {
	case status.StartFailure == "":
		return ""
	case status.Login != nil && status.Login.Command != "":
		return "The agent needs a login (`" + status.Login.Command + "`): " + status.StartFailure
	}
	return "The agent did not start: " + status.StartFailure
}

// isTodoTool knows the tools whose input is the whole list, which is shown in place of their events.
func isTodoTool(name string) bool {
	return strings.EqualFold(name, "TodoWrite") || name == "update_plan"
}

func callEvent(call session.Item) AgentEvent {
	if !isTodoTool(call.ToolName) {
		event := AgentEvent{Type: toolStarted, Permission: Permission{Tool: call.ToolName}, Input: struct{}{}}
		if len(call.ToolInput) > 0 {
			event.Input = call.ToolInput
		}
		return event
	}
	type line struct{ Content, Step, Status string }
	var input struct{ Todos, Plan []line }
	_ = json.Unmarshal(call.ToolInput, &input) // a model's slip gives as much of the list as fits
	event := AgentEvent{Type: todoList, Items: []TodoItem{}}
	for _, l := range append(input.Todos, input.Plan...) {
		item := TodoItem{cmp.Or(l.Content, l.Step), "pending"}
		switch l.Status {
		case "cancelled":
			continue
		case "in_progress", "inProgress":
			item.Status = "in_progress"
		case "completed":
			item.Status = l.Status
		}
		event.Items = append(event.Items, item)
	}
	return event
}

func resultEvent(runtime string, result session.Item, text string) AgentEvent {
	event := AgentEvent{Type: toolCompleted, Permission: Permission{Tool: result.ToolName}, Output: text}
	if runtime == opencode && result.Status == session.ToolFailed {
		event.Output = object{"error": text}
	}
	return event
}

type object = map[string]any
