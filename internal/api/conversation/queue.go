package conversation

import (
	"context"
	"iter"

	"github.com/agentapi/agentapi/internal/session"
)

// QueueOrder is a new order for the queue.
type QueueOrder struct {
	Tolerant
	IDs []int64 `json:"ids" doc:"Every queued message, once."`
}

// QueueEdit is the new text of a queued message.
type QueueEdit struct {
	Tolerant
	Content string `json:"content" minLength:"1"`
}

type queuedInput struct {
	ID int64 `path:"id"`
}

type editInput struct {
	ID   int64 `path:"id"`
	Body QueueEdit
}

func (r routes) queue() {
	list(r, r.operation("GET /queue", "listQueue", "List the queued messages, next first"), "messages",
		func(s *session.Session, _ *struct{}) iter.Seq2[session.Queued, error] { return s.Queue() })
	command(r, r.operation("PUT /queue", "reorderQueue", "Reorder the queue"),
		func(ctx context.Context, s *session.Session, in *body[QueueOrder]) error {
			return s.ReorderQueue(ctx, in.Body.IDs)
		})
	edit := r.operation("PUT /queue/{id}", "editQueued", "Edit a queued message")
	edit.MaxBodyBytes = session.MaxMessage
	command(r, edit, func(ctx context.Context, s *session.Session, in *editInput) error {
		return s.EditQueued(ctx, in.ID, in.Body.Content)
	})
	command(r, r.operation("DELETE /queue/{id}", "removeQueued", "Remove a queued message"),
		func(ctx context.Context, s *session.Session, in *queuedInput) error {
			return s.RemoveQueued(ctx, in.ID)
		})
	command(r, r.operation("POST /queue/{id}/steer", "steerQueued", "Move a queued message into the running turn"),
		func(ctx context.Context, s *session.Session, in *queuedInput) error { return s.SteerQueued(ctx, in.ID) })
}
