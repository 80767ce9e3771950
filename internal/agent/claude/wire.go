package claude

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// object is a frame for the agent, or a part of one.
type object = map[string]any

// frame is a line from the agent, with the fields of every type that is read.
type frame struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`
	// ParentToolUseID marks the steps of a subagent.
	ParentToolUseID string `json:"parent_tool_use_id"`

	// control_request, control_response and control_cancel_request
	RequestID string      `json:"request_id"`
	Request   toolRequest `json:"request"`
	Response  response    `json:"response"`

	// stream_event, assistant and user
	UUID          string      `json:"uuid"`
	IsReplay      bool        `json:"isReplay"`
	Event         streamEvent `json:"event"`
	Abandoned     *struct{}   `json:"abandoned_blocks"`
	Message       message     `json:"message"`
	ToolUseResult struct {
		Status string `json:"status"`
	} `json:"tool_use_result"`
	CommandOutcome struct {
		Kind string `json:"kind"`
	} `json:"local_command_outcome"`

	// command_lifecycle and system
	CommandUUID    string   `json:"command_uuid"`
	State          string   `json:"state"`
	Status         string   `json:"status"`
	PermissionMode string   `json:"permissionMode"`
	Tools          []string `json:"tools"`
	Title          string   `json:"title"`
	Content        string   `json:"content"`
	Level          string   `json:"level"`
	StopsTurn      bool     `json:"prevent_continuation"`
	ToolUseID      string   `json:"tool_use_id"`
	Summary        string   `json:"summary"`
	MaxRetries     int      `json:"max_retries"`
	ErrorStatus    int      `json:"error_status"`
	Compaction     struct {
		PreTokens int `json:"pre_tokens"`
	} `json:"compact_metadata"`

	// rate_limit_event, and an assistant or system frame that tells of an API error
	RateLimit      rateLimitInfo `json:"rate_limit_info"`
	Error          string        `json:"error"`
	APIError       string        `json:"api_error"`
	APIErrorParams struct {
		RateLimit rateLimitInfo `json:"rate_limit_info"`
	} `json:"api_error_params"`

	// result
	IsError        bool     `json:"is_error"`
	Result         string   `json:"result"`
	Errors         []string `json:"errors"`
	NumTurns       int      `json:"num_turns"`
	TerminalReason string   `json:"terminal_reason"`
	MessageUUIDs   []string `json:"user_message_uuids"`
	StartupFailure string   `json:"startup_failure_reason"`
	PromptEnding   struct {
		Kind string `json:"kind"`
	} `json:"prompt_ending"`
	ModelUsage json.RawMessage `json:"modelUsage"`
	Output     json.RawMessage `json:"structured_output"`

	truncated bool
}

type response struct {
	Subtype   string          `json:"subtype"`
	RequestID string          `json:"request_id"`
	Body      json.RawMessage `json:"response"`
	Error     string          `json:"error"`
	ErrorCode string          `json:"error_code"`
}

func (r response) err() error {
	if r.Subtype == "success" {
		return nil
	}
	return errors.New("claude refused: " + r.Error)
}

type streamEvent struct {
	Type    string  `json:"type"`
	Index   int     `json:"index"`
	Message message `json:"message"`
	Delta   struct {
		Text       string `json:"text"`
		Thinking   string `json:"thinking"`
		StopReason string `json:"stop_reason"`
	} `json:"delta"`
	Usage json.RawMessage `json:"usage"`
}

type message struct {
	ID         string          `json:"id"`
	Model      string          `json:"model"`
	StopReason string          `json:"stop_reason"`
	Content    content         `json:"content"`
	Usage      json.RawMessage `json:"usage"`
}

// syntheticModel marks an assistant message that Claude Code wrote itself.
const syntheticModel = "<synthetic>"

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Thinking  string          `json:"thinking"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	// ToolName names a tool that ToolSearch found.
	ToolName string `json:"tool_name"`
	IsError  bool   `json:"is_error"`
	// Content stays raw, so that nesting cannot make decoding quadratic.
	Content json.RawMessage `json:"content"`
	Source  struct {
		MediaType string `json:"media_type"`
		Data      string `json:"data"`
	} `json:"source"`
}

// content is a list of blocks, or on the wire a string that stands for one text block.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text", Text: agent.Decode[string](data)}}
	} else {
		*c = agent.Decode[[]block](data)
	}
	return nil
}

func (c content) text() string {
	var texts []string
	for _, b := range c {
		switch b.Type {
		case "text":
			texts = append(texts, b.Text)
		case "tool_reference":
			texts = append(texts, b.ToolName)
		}
	}
	return strings.Join(texts, "\n")
}

func (c content) images() []agent.Image {
	var images []agent.Image
	for _, b := range c {
		if b.Type != "image" {
			continue
		}
		if data, err := base64.StdEncoding.DecodeString(b.Source.Data); err == nil && len(data) > 0 {
			images = append(images, agent.Image{MediaType: b.Source.MediaType, Data: data})
		}
	}
	return images
}

func documentBlock(d agent.Document) object {
	source := object{"type": "base64", "media_type": d.MediaType, "data": d.Data}
	if d.MediaType == "text/plain" {
		source["type"], source["data"] = "text", string(d.Data)
	}
	block := object{"type": "document", "source": source}
	if d.Name != "" {
		block["title"] = d.Name
	}
	return block
}

func userFrame(prompt agent.Prompt) object {
	var body any = prompt.Text
	if len(prompt.Images)+len(prompt.Documents) > 0 {
		var blocks []object
		for _, image := range prompt.Images {
			source := object{"type": "base64", "media_type": image.MediaType, "data": image.Data}
			blocks = append(blocks, object{"type": "image", "source": source})
		}
		for _, document := range prompt.Documents {
			blocks = append(blocks, documentBlock(document))
		}
		if strings.TrimSpace(prompt.Text) != "" { // the API refuses a blank block
			blocks = append(blocks, object{"type": "text", "text": prompt.Text})
		}
		body = blocks
	}
	frame := object{"type": "user", "uuid": prompt.ID, "message": object{"role": "user", "content": body}}
	if prompt.Literal && mention.MatchString(prompt.Text) {
		// Not for every literal prompt: this also puts off the turn's reminders until its first tool call.
		frame["client_composed"] = true
	}
	return frame
}

// mention finds all that Claude Code might take for an @path, which it reads without asking.
var mention = regexp.MustCompile(`(^|[^\\A-Za-z0-9])@[^\s@]`)
