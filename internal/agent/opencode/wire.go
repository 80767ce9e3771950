package opencode

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

const maxErrorText = 1000

type object = map[string]any

// reply is the server's answer to a call.
type reply struct {
	status int
	body   []byte
	// cursor leads to the page before this one.
	cursor string
}

func (r reply) err() error {
	if r.status/100 == 2 {
		return nil
	}
	problem := agent.Decode[problem](r.body)
	if strings.HasPrefix(problem.Name, "Config") {
		// The message can quote the whole file, keys included.
		return fmt.Errorf("OpenCode cannot use its config %s (%s): `opencode debug config` shows why", problem.Data.Path, problem.Name)
	}
	return fmt.Errorf("OpenCode answered HTTP %d: %s", r.status, cmp.Or(problem.text(), http.StatusText(r.status)))
}

// problem is an error in either of the server's two shapes.
type problem struct {
	Name    string `json:"name"`
	Message string `json:"message"`
	Data    struct {
		Message string            `json:"message"`
		Path    string            `json:"path"`
		Status  int               `json:"statusCode"`
		Headers map[string]string `json:"responseHeaders"`
		Body    string            `json:"responseBody"`
	} `json:"data"`
}

func (p *problem) text() string {
	return cmp.Or(agent.Excerpt(cmp.Or(p.Data.Message, p.Message), maxErrorText), p.Name)
}

// event holds the properties of every kind of event that we read.
type event struct {
	SessionID string   `json:"sessionID"`
	Info      info     `json:"info"`
	Part      part     `json:"part"`
	Status    status   `json:"status"`
	Error     *problem `json:"error"`

	PartID string `json:"partID"`
	Field  string `json:"field"`
	Delta  string `json:"delta"`

	ID         string                     `json:"id"`
	RequestID  string                     `json:"requestID"`
	Permission string                     `json:"permission"`
	Patterns   []string                   `json:"patterns"`
	Always     []string                   `json:"always"`
	Metadata   map[string]json.RawMessage `json:"metadata"`
	Questions  []question                 `json:"questions"`
	Tool       struct {
		CallID string `json:"callID"`
	} `json:"tool"`

	truncated bool
}

type status struct {
	Type    string `json:"type"`
	Message string `json:"message"`
	// Next is the time of a retry, in milliseconds.
	Next   float64 `json:"next"`
	Action struct {
		Reason string `json:"reason"`
	} `json:"action"`
}

// info describes a message or a session.
type info struct {
	ID    string `json:"id"`
	Model struct {
		ProviderID string `json:"providerID"`
		ModelID    string `json:"modelID"` // in a user's message
		ID         string `json:"id"`      // in a session
	} `json:"model"`

	Title      string `json:"title"`
	Directory  string `json:"directory"`
	Permission []rule `json:"permission"`

	Role       string `json:"role"`
	ParentID   string `json:"parentID"`
	Agent      string `json:"agent"`
	ProviderID string `json:"providerID"`
	ModelID    string `json:"modelID"`
	// Summary marks the model call of a compaction. In a user's message it is an object.
	Summary any      `json:"summary"`
	Finish  string   `json:"finish"`
	Tokens  tokens   `json:"tokens"`
	Cost    float64  `json:"cost"`
	Error   *problem `json:"error"`
	Time    struct {
		Created   int64   `json:"created"`
		Completed float64 `json:"completed"`
	} `json:"time"`
}

func (i info) isSummary() bool { return i.Summary == true }
func (i info) completed() bool { return i.Time.Completed != 0 }

// usd is nil for 0, which OpenCode says of a model whose price it does not know.
func (i info) usd() *float64 {
	if i.Cost <= 0 {
		return nil
	}
	return &i.Cost
}

// tokens are disjoint: Input leaves out the cache, and Output the reasoning.
type tokens struct {
	Input, Output, Reasoning int
	Cache                    struct{ Read, Write int }
}

type part struct {
	ID        string `json:"id"`
	MessageID string `json:"messageID"`
	Type      string `json:"type"`
	Text      string `json:"text"`
	Synthetic bool   `json:"synthetic"`
	Time      struct {
		End float64 `json:"end"`
	} `json:"time"`

	Tool   string `json:"tool"`
	CallID string `json:"callID"`
	State  struct {
		Status   string          `json:"status"`
		Input    json.RawMessage `json:"input"`
		Output   string          `json:"output"`
		Error    string          `json:"error"`
		Metadata struct {
			Output string `json:"output"`
			// Exit is null for a command that was killed.
			Exit json.RawMessage `json:"exit"`
			// SessionID is that of the subagent that the call started.
			SessionID string `json:"sessionId"`
		} `json:"metadata"`
		Attachments []struct{ Mime, URL string } `json:"attachments"`
	} `json:"state"`
}

type question struct {
	Question string                 `json:"question"`
	Header   string                 `json:"header"`
	Options  []agent.QuestionOption `json:"options"`
	Multiple bool                   `json:"multiple"`
	Custom   *bool                  `json:"custom"`
}

func (q question) takesText() bool { return q.Custom == nil || *q.Custom }

// newMessageID makes an ID that sorts among OpenCode's own, which start with 48 bits of the time.
func newMessageID() string {
	return fmt.Sprintf("msg_%012x%s", uint64(time.Now().UnixMilli())<<12&(1<<48-1), rand.Text()[:14])
}
