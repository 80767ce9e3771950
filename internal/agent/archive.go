package agent

import (
	"context"
	"iter"
	"time"
)

// OpenArchive finds where the agent of a command, with this environment, keeps its conversations.
// It reads nothing yet.
type OpenArchive func(argv, env []string) Archive

// An Archive reads the conversations that an agent has stored, also those begun in a terminal. One
// serves all the sessions of that agent, is safe for concurrent use, and reads each byte of a log
// once. A conversation that is not there, or not of that directory, is ErrSessionGone.
type Archive interface {
	// Conversations lists those of a directory that have a prompt, latest first.
	Conversations(ctx context.Context, dir string) ([]Conversation, error)
	// Calls are the model calls of a conversation and its subagents, oldest first. A call counts
	// once, in the conversation that made it and not in a fork.
	Calls(ctx context.Context, dir, id string) ([]Call, error)
	// Subagents lists those of a conversation in the order of their start.
	Subagents(ctx context.Context, dir, id string) ([]Subagent, error)
	// Transcript yields a conversation, or with a subagent's ID that subagent's steps, as Titled,
	// Prompted, Item (whole) and, for each turn that was not cut short, TurnEnded.
	Transcript(ctx context.Context, dir, id, subagent string) iter.Seq2[Moment, error]
	// Tag notes a tag in the agent's own record, or returns ErrUnsupported. Empty removes it.
	Tag(ctx context.Context, dir, id, tag string) error
	// Delete removes a conversation that no agent has open, unless a fork still needs it.
	Delete(ctx context.Context, dir, id string) error
}

// Moment is an event of the past.
type Moment struct {
	Time  time.Time
	Event Event
}

// Conversation is one that an agent has stored.
type Conversation struct {
	ID, Title, FirstPrompt string
	Prompts                int
	CreatedAt, UpdatedAt   time.Time
	// Calls is as Archive.Calls gives it, and must not be changed.
	Calls []Call
}

// Call is one model call.
type Call struct {
	Time   time.Time
	Model  string
	Tokens Tokens
	// CacheWriteHour is the part of Tokens.CacheWrite that went to the one-hour cache, and
	// Reasoning the part of Tokens.Output that was thinking.
	CacheWriteHour, Reasoning int
	// USD is what the agent says that it cost, if that is the better figure.
	USD        *float64
	SubagentID string
	// Unitemized marks what the agent counts in a total but does not log call by call.
	Unitemized bool
}

// Subagent is an agent that another one started.
type Subagent struct {
	ID              string    `json:"id"`
	Status          string    `json:"status" enum:"running,completed,failed,unknown"`
	StartedAt       time.Time `json:"started_at"`
	UpdatedAt       time.Time `json:"updated_at"`
	Type            string    `json:"agent_type,omitempty"`
	Description     string    `json:"description,omitempty"`
	ParentToolUseID string    `json:"parent_tool_use_id,omitempty"`
}
