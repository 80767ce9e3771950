package a2a

import (
	"context"
	"iter"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentapi/agentapi/client"
)

// A poll does not end when a task starts, so it is short while that is still to come.
const longPoll, queuedPoll = 10 * time.Minute, 500 * time.Millisecond

// settled says that the next move is the caller's.
func settled(task client.Task, past string) bool {
	return task.Status == client.Ended || task.Request != nil && task.Request.ID != past
}

func (h *handler) SendStreamingMessage(ctx context.Context, request *sdk.SendMessageRequest) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		if task, past, err := h.accept(ctx, request); err != nil {
			yield(nil, err)
		} else {
			h.stream(ctx, task, past, yield)
		}
	}
}

func (h *handler) SubscribeToTask(ctx context.Context, request *sdk.SubscribeToTaskRequest) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		switch task, err := h.task(ctx, request.ID); {
		case err != nil:
			yield(nil, err)
		case task.Status == client.Ended:
			yield(nil, sdk.NewError(sdk.ErrUnsupportedOperation, "the task has ended: use GetTask"))
		default:
			h.stream(ctx, task, "", yield)
		}
	}
}

// stream sends a task, and then its changes until it has settled.
func (h *handler) stream(ctx context.Context, task client.Task, past string, yield func(sdk.Event, error) bool) {
	for more := yield(render(task), nil); more && !settled(task, past); {
		patience := longPoll
		if task.Status == client.Queued {
			patience = queuedPoll
		}
		next, err := h.client.Poll(ctx, task.Key, patience, past)
		if err != nil {
			yield(nil, translate(err))
			return
		}
		shown := render(next)
		if settled(next, past) {
			for _, artifact := range shown.Artifacts {
				update := &sdk.TaskArtifactUpdateEvent{TaskID: shown.ID, ContextID: shown.ContextID, Artifact: artifact, LastChunk: next.Status == client.Ended}
				more = more && yield(update, nil)
			}
		}
		if settled(next, past) || next.Status != task.Status || next.WaitingFor != task.WaitingFor {
			more = more && yield(&sdk.TaskStatusUpdateEvent{TaskID: shown.ID, ContextID: shown.ContextID, Status: shown.Status, Metadata: shown.Metadata}, nil)
		}
		task = next
	}
}
