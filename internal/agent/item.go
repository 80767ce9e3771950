package agent

import "encoding/json"

// Item is one piece of a turn, and the event that opens, replaces or closes it. An item opens,
// grows by Delta events, and closes with Done and its full value, which wins over the deltas.
// A closed item never changes. Prompts are not reported as items, and of a subagent's steps only
// the ItemUsage is.
type Item struct {
	// ID is unique among the items of a turn.
	ID   string
	Kind ItemKind
	// Step groups the items of one model call, and is unique in the conversation. When it is
	// empty the session starts a new step after each tool result.
	Step string
	// Text is the reply, the thinking, the tool's output or the system note.
	Text string
	Done bool
	// Truncated marks an item that was cut because its line passed proc.MaxLine.
	Truncated bool

	// ToolUseID joins an ItemToolCall to its ItemToolResult.
	ToolUseID string
	ToolName  string
	// ToolInput is valid JSON. An ItemToolCall is emitted when its input is known, without
	// Done: it stays open, and can be replaced, until its result is Done.
	ToolInput json.RawMessage
	// IsError marks the result of a tool that failed or was refused.
	IsError bool
	// ExitCode is set on the result of a command that has ended, if the agent gives it.
	ExitCode *int
	Images   []Image

	// Model, StopReason, Tokens and USD belong to an ItemUsage.
	Model      string
	StopReason string
	Tokens     *Tokens
	// USD is what the agent says that the call cost, if it knows the model's price.
	USD *float64
}

// ItemKind says what an item holds.
type ItemKind string

// The kinds of Item.
const (
	ItemText       ItemKind = "text"
	ItemThinking   ItemKind = "thinking"
	ItemToolCall   ItemKind = "tool_call"
	ItemToolResult ItemKind = "tool_result"
	// ItemSystem is a note from the agent's program, such as a compaction; not part of the reply.
	ItemSystem ItemKind = "system"
	// ItemUsage accounts for one model call, once, after that step's content.
	ItemUsage ItemKind = "usage"
)

// Tokens counts one model call. Input leaves out what was read from or written to the cache.
type Tokens struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
}
