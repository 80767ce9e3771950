package acp

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/agentapi/agentapi/internal/agent"
)

const protocolVersion = 1

// The protocol's own error codes.
const (
	codeAuthRequired = -32000
	codeNotFound     = -32002
	codeCancelled    = -32800
)

type object = map[string]any

// envelope is all that a chunk needs, so that the commonest frame is decoded once.
type envelope struct {
	Method string `json:"method"`
	Params struct {
		SessionID string `json:"sessionId"`
		Update    chunk  `json:"update"`
	} `json:"params"`
}

// chunk is a piece of a reply or of thinking. Of any other update only Kind is meaningful.
type chunk struct {
	Kind      string `json:"sessionUpdate"`
	MessageID string `json:"messageId"`
	Content   block  `json:"content"`
	Meta      struct {
		Retry bool `json:"retry"`
	} `json:"_meta"`
}

const (
	messageChunk = "agent_message_chunk"
	thoughtChunk = "agent_thought_chunk"
)

// update holds the fields of every other kind of session update.
type update struct {
	toolUpdate
	Entries []struct {
		Content string `json:"content"`
		Status  string `json:"status"`
	} `json:"entries"`
	Commands []struct {
		Name string `json:"name"`
	} `json:"availableCommands"`
	ModeID      string         `json:"currentModeId"`
	Options     []configOption `json:"configOptions"`
	Used        int            `json:"used"`
	Size        int            `json:"size"`
	Severity    string         `json:"severity"`
	Description string         `json:"description"`
	Error       string         `json:"error"`
}

// toolUpdate changes the fields that it has.
type toolUpdate struct {
	ID        string        `json:"toolCallId"`
	Name      string        `json:"name"`
	Title     string        `json:"title"`
	Kind      string        `json:"kind"`
	Status    string        `json:"status"`
	Content   []toolContent `json:"content"`
	Locations []struct {
		Path string `json:"path"`
	} `json:"locations"`
	RawInput  json.RawMessage `json:"rawInput"`
	RawOutput json.RawMessage `json:"rawOutput"`
	Meta      struct {
		Copilot struct {
			AgentID string `json:"agentId"`
		} `json:"github.com/copilot"`
	} `json:"_meta"`
}

type toolContent struct {
	Type    string `json:"type"`
	Content block  `json:"content"`
	Path    string `json:"path"`
	OldText string `json:"oldText"`
	NewText string `json:"newText"`
}

type block struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Data     string `json:"data"`
	MimeType string `json:"mimeType"`
	Name     string `json:"name"`
	URI      string `json:"uri"`
	Resource struct {
		Text string `json:"text"`
		URI  string `json:"uri"`
	} `json:"resource"`
}

// text is empty for an image or a sound.
func (b *block) text() string {
	switch b.Type {
	case "resource_link":
		return fmt.Sprintf("[%s](%s)", cmp.Or(b.Name, b.URI), b.URI)
	case "resource":
		return cmp.Or(b.Resource.Text, b.Resource.URI)
	}
	return b.Text
}

func (b *block) image() (agent.Image, bool) {
	data, err := base64.StdEncoding.DecodeString(b.Data)
	return agent.Image{MediaType: b.MimeType, Data: data}, b.Type == "image" && err == nil && len(data) > 0
}

func promptBlocks(p agent.Prompt) []object {
	var blocks []object
	if p.Text != "" || len(p.Images) == 0 { // providers refuse empty text beside an image
		blocks = append(blocks, object{"type": "text", "text": p.Text})
	}
	for _, image := range p.Images {
		blocks = append(blocks, object{"type": "image", "mimeType": image.MediaType, "data": image.Data})
	}
	return blocks
}

// present reports whether a field was sent with a value.
func present(field json.RawMessage) bool { return len(field) > 0 && string(field) != "null" }

// encode is for values made of strings, which always encode.
func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}
