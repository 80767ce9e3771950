package codex

import (
	"encoding/base64"
	"encoding/json"

	"github.com/agentapi/agentapi/internal/agent"
)

// The shapes here follow `codex app-server generate-json-schema --experimental`. A field with no
// tag has the protocol's name, but for its case.

type object = map[string]any

// notification has the parameters of every notification that is read.
type notification struct {
	ThreadID, TurnID, ItemID string

	Turn  wireTurn
	Item  wireItem
	Delta string
	// Error is a turnError, or the text of why the MCP server of this Name did not start.
	Error     json.RawMessage
	WillRetry bool

	Explanation string
	Plan        json.RawMessage
	Run         hookRun

	RequestID      json.RawMessage
	ThreadName     string
	ThreadSettings threadSettings
	TokenUsage     tokenUsage
	RateLimits     rateLimits

	Message, Summary, Details string
	FromModel, ToModel        string

	truncated bool
}

type wireTurn struct {
	ID, Status string
	Error      turnError
}

type turnError struct {
	Message, AdditionalDetails string
	// CodexErrorInfo is a name, or an object with the name as its one key.
	CodexErrorInfo json.RawMessage
}

type hookRun struct {
	EventName, Status string
	Entries           []struct{ Kind, Text string }
}

// wireItem has the fields of every type of item that is read.
type wireItem struct {
	ID, Type, Status string

	Text      string
	Questions []struct {
		Title   string
		Options []string
	}
	Summary []string
	// Content is raw reasoning. A user's message has objects here, which are not read.
	Content []string

	Command, Cwd     string
	AggregatedOutput string
	ExitCode         *int
	Changes          []fileChange

	Server, Tool string
	Arguments    json.RawMessage
	// Result is an mcpResult, or a generated image in base64.
	Result json.RawMessage
	Error  struct{ Message string }

	Prompt, Model                  string
	ReceiverThreadIDs              []string
	AgentsStates                   map[string]struct{ Status, Message string }
	Kind, AgentThreadID, AgentPath string

	Query, Path, SavedPath, RevisedPrompt string
	Action, Results                       json.RawMessage
}

type fileChange struct {
	Path string `json:"path"`
	Kind struct {
		Type     string `json:"type"`
		MovePath string `json:"move_path,omitempty"`
	} `json:"kind"`
	// Diff is the whole content of a file that is added or deleted.
	Diff string `json:"diff"`
}

type mcpResult struct {
	Content           []json.RawMessage
	StructuredContent json.RawMessage
}

func userInput(p agent.Prompt) []object {
	input := []object{}
	if p.Text != "" {
		input = append(input, object{"type": "text", "text": p.Text})
	}
	for _, image := range p.Images {
		url := "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		input = append(input, object{"type": "image", "url": url})
	}
	return input
}

// encode takes only values that JSON can hold.
func encode(v any) json.RawMessage {
	data, _ := json.Marshal(v)
	return data
}

func present(data json.RawMessage) bool { return len(data) > 0 && string(data) != "null" }

// variant returns the name of an enum's value: a string, or the one key of an object.
func variant(data json.RawMessage) string {
	for name := range agent.Decode[map[string]json.RawMessage](data) {
		return name
	}
	return agent.Decode[string](data)
}
