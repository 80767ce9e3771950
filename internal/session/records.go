package session

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// The types in this file are the data of the store's records, so their JSON is file format.

// Role says who wrote a message.
type Role string

// The roles.
const (
	RoleUser  Role = "user"
	RoleAgent Role = "agent"
)

// Message is one turn of the plain conversation. The record's number is its ID, and its text the
// prompt, or the agent's text items joined by blank lines.
type Message struct {
	Role Role      `json:"role"`
	Time time.Time `json:"time"`
	// Greeting marks what a terminal showed before the first prompt.
	Greeting bool `json:"greeting,omitempty"`
}

// Item is a piece of the detailed conversation. The record's number is its ID, and its key names
// the step, which is the prompt, the model call or the tool result that it is part of.
type Item struct {
	Kind agent.ItemKind `json:"kind" enum:"text,thinking,tool_call,tool_result,system,usage"`
	// FromUser is set on prompts.
	FromUser       bool            `json:"from_user,omitempty"`
	Time           time.Time       `json:"time"`
	TaskID         *int64          `json:"task_id,omitempty"`
	MessageID      *int64          `json:"message_id,omitempty" doc:"The message that this text is part of."`
	AgentSessionID string          `json:"agent_session_id,omitempty"`
	Truncated      bool            `json:"truncated,omitempty"`
	ToolUseID      string          `json:"tool_use_id,omitempty"`
	ToolName       string          `json:"tool_name,omitempty"`
	ToolInput      json.RawMessage `json:"tool_input,omitempty"`
	Status         ToolStatus      `json:"status,omitempty" enum:"running,completed,failed"`
	EndedAt        time.Time       `json:"ended_at,omitzero" doc:"When a tool call's result was complete."`
	ExitCode       *int            `json:"exit_code,omitempty" doc:"Of a command that has ended, if the agent gives it."`
	Images         []Image         `json:"images,omitempty"`
	Attachments    []Attachment    `json:"attachments,omitempty"`
	Model          string          `json:"model,omitempty"`
	USD            *float64        `json:"usd,omitempty" doc:"What the agent says that the call cost."`
	StopReason     string          `json:"stop_reason,omitempty"`
	Tokens         *agent.Tokens   `json:"usage,omitempty"`
}

// ToolStatus is how a tool call, or its result, stands.
type ToolStatus string

// The states of a tool call.
const (
	ToolRunning   ToolStatus = "running"
	ToolCompleted ToolStatus = "completed"
	ToolFailed    ToolStatus = "failed"
)

// Image is a picture from a tool's result, kept among the uploads.
type Image struct {
	MediaType string `json:"media_type"`
	URL       string `json:"url,omitempty"`
}

// Attachment is an upload that was sent beside a message's text.
type Attachment struct {
	MediaType string `json:"media_type"`
	Checksum  string `json:"checksum"`
	Name      string `json:"name"`
}

// TimelineEntry marks the moment when an item had its say. The record's number is its ID.
type TimelineEntry struct {
	Item int64 `json:"item"`
}

// Task is a prompt and the agent's turn on it. The record's number is the ID of the prompt's
// message, and its key the task key.
type Task struct {
	// Outcome is empty while the task runs.
	Outcome     Outcome           `json:"outcome,omitempty" enum:"completed,failed,cancelled,interrupted,limited,timed_out,over_budget,invalid_output" doc:"Absent while the task runs."`
	FailureKind agent.FailureKind `json:"failure_kind,omitempty" enum:"login,limit,provider,crash,protocol,refused"`
	Prompt      string            `json:"prompt" doc:"The first 1 KiB of the message."`
	StartedAt   time.Time         `json:"started_at"`
	EndedAt     time.Time         `json:"ended_at,omitzero"`
	ReplyID     *int64            `json:"reply_id,omitempty" doc:"The agent's last message of the task."`
	Steered     []int64           `json:"steered,omitempty" doc:"The messages added while it ran."`
	Errors      []string          `json:"errors,omitempty"`
	Limit       *LimitStop        `json:"limit,omitempty"`
	Output      json.RawMessage   `json:"output,omitempty" doc:"The answer to the schema that the task was started with."`
	// Bookmark is the driver's name for the end of the task's turn.
	Bookmark string `json:"bookmark,omitempty" hidden:"true"`
}

// Outcome is how a task ended.
type Outcome string

// The outcomes that a session gives.
const (
	Completed     Outcome = "completed"
	Failed        Outcome = "failed"
	Cancelled     Outcome = "cancelled"
	Interrupted   Outcome = "interrupted" // the server stopped or died
	Limited       Outcome = "limited"
	TimedOut      Outcome = "timed_out"
	OverBudget    Outcome = "over_budget"
	InvalidOutput Outcome = "invalid_output"
)

// Request is something that the agent asked. Its ID is ours, and is also the record's key.
type Request struct {
	agent.Request
	Status     RequestStatus `json:"status" enum:"pending,resolved,withdrawn,expired"`
	Capability string        `json:"response_capability" enum:"live,message,not_resumable" doc:"How it can be answered: here, by a new message, or not at all."`
	TaskID     *int64        `json:"task_id,omitempty"`
	CreatedAt  time.Time     `json:"created_at"`
	ClosedAt   time.Time     `json:"closed_at,omitzero"`
	Response   *agent.Answer `json:"response,omitempty"`
}

// RequestStatus is how a request stands.
type RequestStatus string

// The states of a request.
const (
	Pending   RequestStatus = "pending"
	Resolved  RequestStatus = "resolved"
	Withdrawn RequestStatus = "withdrawn"
	Expired   RequestStatus = "expired"
)

// Notice is a warning or an error for the user.
type Notice struct {
	Message string      `json:"message"`
	Level   agent.Level `json:"level" enum:"error,warning"`
	Time    time.Time   `json:"time"`
}

// receipt is the proof that a message was accepted. The record's key is the task key. It is open,
// and holds the message's text, until the message leaves our hands.
type receipt struct {
	Time        time.Time    `json:"time"`
	QueueID     int64        `json:"queue_id,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Literal is set if someone who is no admin has had a hand in the text.
	Literal bool `json:"literal,omitempty"`
	// Steering is set while the agent may or may not have the message.
	Steering bool `json:"steering,omitempty"`
	// JoinedTask is the key of the task that the message was steered into.
	JoinedTask string `json:"joined_task,omitempty"`
	// Removed is set if the message was taken out of the queue. With no Verdict, the user did that.
	Removed bool      `json:"removed,omitempty"`
	Verdict *verdict  `json:"verdict,omitempty"`
	EndedAt time.Time `json:"ended_at,omitzero"`
	Terms   *terms    `json:"terms,omitempty"`
	// Digest tells a retry from another message with the same idempotency key.
	Digest string `json:"digest,omitempty"`
}

// queueOrder is the one record of its kind: the numbers of the waiting receipts, next first.
type queueOrder struct {
	Receipts []int64 `json:"receipts"`
	// Revision changes the record when only a message's text has changed.
	Revision int64 `json:"revision"`
}

// Status is how a session stands. Every change is a record of its own, so that no reader misses
// a transition.
type Status struct {
	// Busy is false when the agent is idle or waits for a person.
	Busy            bool               `json:"busy"`
	Lifecycle       Lifecycle          `json:"lifecycle"`
	Turn            int64              `json:"turn"`
	Title           string             `json:"title,omitempty"`
	AgentSessionID  string             `json:"agent_session_id,omitempty"`
	Capabilities    agent.Capabilities `json:"capabilities"`
	PendingRequests int                `json:"pending_requests,omitempty"`
	Wait            Wait               `json:"wait,omitempty"`
	Dialog          string             `json:"dialog,omitempty"`
	Settings        agent.Settings     `json:"settings,omitzero"`
	Usage           agent.Usage        `json:"usage,omitzero"`
	Limit           *LimitStop         `json:"limit,omitempty"`
	Login           *LoginRequired     `json:"login,omitempty"`
	// StartFailure is why the agent's latest start failed, if it did.
	StartFailure string `json:"start_failure,omitempty"`
	// HeldElsewhere is set if that is because another process has the conversation open.
	HeldElsewhere bool `json:"held_elsewhere,omitempty"`
	// Unprompted is set during a turn that has no task, and UnpromptedOutcome once that is over.
	Unprompted        bool    `json:"unprompted,omitempty"`
	UnpromptedOutcome Outcome `json:"unprompted_outcome,omitempty"`
}

// Lifecycle is the state of the agent's process.
type Lifecycle string

// The stages of a Lifecycle.
const (
	Starting    Lifecycle = "starting"
	Ready       Lifecycle = "ready"
	Running     Lifecycle = "running"
	Restarting  Lifecycle = "restarting"
	Exited      Lifecycle = "exited"
	StartFailed Lifecycle = "failed"
	Parked      Lifecycle = "parked" // not running, and started when it is needed
)

// LimitStop is a usage limit that holds the queue.
type LimitStop struct {
	Message    string    `json:"message"`
	StoppedAt  time.Time `json:"stopped_at"`
	ResetsAt   time.Time `json:"resets_at,omitzero"`
	ContinueAt time.Time `json:"continue_at,omitzero" doc:"Set while a continuation is scheduled."`
}

// LoginRequired tells the user how to log the agent in.
type LoginRequired struct {
	Agent   string `json:"agent"`
	Message string `json:"message"`
	Command string `json:"command"`
	Detail  string `json:"detail,omitempty"`
	Host    string `json:"host,omitempty"`
	User    string `json:"user,omitempty"`
}

// Decode reads a record's data.
func Decode[T any](r store.Record) (T, error) {
	var value T
	if err := json.Unmarshal(r.Data, &value); err != nil {
		return value, fmt.Errorf("stored record %d is corrupt: %w", r.Born, err)
	}
	return value, nil
}

func encode(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		// What could fail here comes from agents, and is vetted where it arrives.
		panic(err)
	}
	return data
}

// held is a record that the session may still change, with its data decoded.
type held[T any] struct {
	*store.Entry
	value T
}

func add[T any](w *store.Writer, r store.Record, value T) *held[T] {
	r.Data = encode(value)
	return &held[T]{w.Add(r), value}
}

func hold[T any](w *store.Writer, r store.Record) (*held[T], error) {
	e := w.Edit(r)
	value, err := Decode[T](e.Record)
	return &held[T]{e, value}, err
}

func (h *held[T]) save(w *store.Writer)   { w.Update(h.Entry, encode(h.value), h.Open) }
func (h *held[T]) finish(w *store.Writer) { w.Update(h.Entry, encode(h.value), false) }

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
