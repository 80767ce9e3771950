package pi

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

type object = map[string]any

// frame holds the fields that are read from any of Pi's records.
type frame struct {
	Type, ID  string
	truncated bool

	// A response.
	Success bool
	Data    json.RawMessage
	Error   string

	// Message is an object in a message event, and a string in an extension's request.
	Message json.RawMessage
	Update  struct {
		Type, Delta  string
		ContentIndex int
	} `json:"assistantMessageEvent"`

	ToolCallID, ParentToolCallID, ToolName string
	Args                                   json.RawMessage
	PartialResult, Result                  *result
	IsError                                bool

	// Entry is what was added to the session's file.
	Entry struct {
		Type, Model string
		Usage       pricedTokens
	}

	Aborted, WillRetry bool
	ErrorMessage       string
	MaxAttempts        int
	Name               string
	queue

	// An extension's request or error.
	Method, Title, Placeholder, Prefill, NotifyType string
	Options                                         []string
	Timeout                                         float64
	ExtensionPath, Event                            string
}

// err is nil for a response that is a success.
func (f *frame) err() error {
	if f.Success {
		return nil
	}
	return errors.New(cmp.Or(f.Error, "pi refused without saying why"))
}

// queue holds the messages that wait for Pi to take them.
type queue struct{ Steering, FollowUp []string }

func (q queue) empty() bool { return len(q.Steering)+len(q.FollowUp) == 0 }

// result is that of a tool or of a compaction.
type result struct {
	Content                            content
	TokensBefore, EstimatedTokensAfter int
	Usage                              pricedTokens
}

type message struct {
	Role                           string
	Content                        content
	Provider, Model, ResponseModel string
	StopReason, ErrorMessage       string
	Usage                          pricedTokens
	// Display says that an extension's message is meant for the user.
	Display bool
}

// tokens is agent.Tokens under Pi's names.
type tokens struct{ Input, Output, CacheWrite, CacheRead int }

type block struct {
	Type, Text, Thinking string
	ID, Name             string
	Arguments            json.RawMessage
	MimeType             string
	Data                 []byte
}

// content is a list of blocks, or a string that stands for one of text.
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
		if b.Type == "text" {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (c content) images() (images []agent.Image) {
	for _, b := range c {
		if b.Type == "image" && len(b.Data) > 0 {
			images = append(images, agent.Image{MediaType: b.MimeType, Data: b.Data})
		}
	}
	return images
}

// promptCommand starts a run. If Pi is in one, behavior says when the prompt joins it.
func promptCommand(p agent.Prompt, behavior string) object {
	command := object{"type": "prompt", "message": p.Text, "streamingBehavior": behavior}
	var images []object
	for _, image := range p.Images {
		images = append(images, object{"type": "image", "mimeType": image.MediaType, "data": image.Data})
	}
	if images != nil {
		command["images"] = images
	}
	return command
}
