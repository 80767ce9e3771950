package sessions

import (
	"encoding/base64"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/workspace"
)

// MessageAttachment is a file beside a message's text.
type MessageAttachment struct {
	_         struct{} `additionalProperties:"true"`
	Kind      string   `json:"kind" enum:"image,document"`
	MediaType string   `json:"mediaType" enum:"image/jpeg,image/png,image/gif,image/webp,application/pdf,text/plain"`
	Data      string   `json:"data" doc:"In base64."`
	Filename  string   `json:"filename,omitempty"`
}

func kindOf(mediaType string) string {
	if session.IsImage(mediaType) {
		return "image"
	}
	return "document"
}

type messageBody struct {
	Content     string              `json:"content"`
	Attachments []MessageAttachment `json:"attachments,omitempty"`
	Queue       bool                `json:"queue,omitempty" doc:"If the session is busy, wait in its queue instead of getting 409."`
}

// TurnAccepted is the reply to a message, which is on disk by now.
type TurnAccepted struct {
	Accepted bool   `json:"accepted"`
	TaskKey  string `json:"taskKey" doc:"Names its task, and is its messageId."`
}

// TurnCancelled says that the agent was asked to stop. The event agent.cancelled says when it has.
type TurnCancelled struct {
	Cancelled bool `json:"cancelled"`
}

type rewindBody struct {
	UserMessageID string `json:"userMessageId" minLength:"1"`
	DryRun        bool   `json:"dryRun,omitempty" doc:"Only say what would change."`
}

// RewindResult is what a rewind did or would do, or why it cannot be done.
type RewindResult struct {
	CanRewind    bool     `json:"canRewind"`
	FilesChanged *int     `json:"filesChanged,omitempty"`
	Insertions   *int     `json:"insertions,omitempty"`
	Deletions    *int     `json:"deletions,omitempty"`
	Error        string   `json:"error,omitempty"`
	Files        []string `json:"files,omitempty"`
	Skipped      []string `json:"skipped,omitempty" doc:"Left as they are, since no snapshot holds them."`
	Conflicts    []string `json:"conflicts,omitempty" doc:"Someone else has edited these, so nothing was changed."`
	Undo         string   `json:"undo,omitempty" doc:"POST /s/{id}/rewinds/{undo}/undo reverses it."`
}

const (
	keyHeader = "Idempotency-Key"
	maxKey    = 255
)

func keyParam() *huma.Param {
	return &huma.Param{
		Name: keyHeader, In: "header", Description: "Repeating a request with the same key sends the message once.",
		Schema: &huma.Schema{Type: huma.TypeString, MaxLength: new(maxKey)},
	}
}

func (c call) idempotencyKey() (string, error) {
	key := c.Header.Get(keyHeader)
	if len(key) > maxKey {
		return "", invalid("the %s is longer than %d bytes", keyHeader, maxKey)
	}
	return key, nil
}

func (r routes) turns() {
	send := r.op("POST S/messages", "sendSessionMessage", "Send a message", keyParam())
	send.MaxBodyBytes = session.MaxMessage
	serve(r, send.answers(http.StatusAccepted), sendMessage)
	serve(r, r.op("POST S/cancel", "cancelSession", "Stop the turn, and cancel the queued messages"),
		func(c call, _ none) (TurnCancelled, error) { return TurnCancelled{true}, c.session.Cancel(c.Context()) })
	serve(r, r.op("POST S/rewind", "rewindSession", "Put back the files that the session has changed since a message"), rewind)
}

func sendMessage(c call, in messageBody) (TurnAccepted, error) {
	key, err := c.idempotencyKey()
	if err != nil {
		return TurnAccepted{}, err
	}
	m := session.Submission{Text: in.Content, OnlyIfIdle: !in.Queue, IdempotencyKey: key}
	for i, a := range in.Attachments {
		data, err := base64.StdEncoding.DecodeString(a.Data)
		if err != nil || len(data) == 0 {
			return TurnAccepted{}, invalid("attachments[%d].data must be base64, and not empty", i)
		} else if kind := kindOf(a.MediaType); kind != a.Kind {
			return TurnAccepted{}, invalid("attachments[%d].kind must be %s for %s", i, kind, a.MediaType)
		}
		m.Files = append(m.Files, session.File{Name: a.Filename, MediaType: a.MediaType, Data: data})
	}
	accepted, err := c.session.Submit(c.Context(), m)
	return TurnAccepted{true, accepted.TaskKey}, err
}

func rewind(c call, in rewindBody) (RewindResult, error) {
	if c.session.Summary().LastTaskKey == "" {
		return RewindResult{}, huma.Error409Conflict("the session has no conversation to rewind yet")
	}
	var done workspace.Rewound
	task, err := c.session.TaskOfStep(in.UserMessageID)
	if err == nil {
		done, err = c.session.Rewind(c.Context(), task.Key, session.Rewinding{DryRun: in.DryRun})
	}
	if conflict, ok := errors.AsType[*workspace.ConflictError](err); ok {
		return RewindResult{Error: err.Error(), Conflicts: conflict.Paths}, nil
	}
	// A rewind that failed halfway must still hand over its undo ID.
	if errors.Is(err, session.ErrInvalid) || errors.Is(err, session.ErrNotFound) || err != nil && done.Undo != "" {
		return RewindResult{Error: err.Error(), Undo: done.Undo}, nil
	}
	return RewindResult{
		CanRewind: true, FilesChanged: new(len(done.Files)), Insertions: &done.Insertions, Deletions: &done.Deletions,
		Files: done.Files, Skipped: done.Skipped, Undo: done.Undo,
	}, err
}
