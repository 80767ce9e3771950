package a2a

import (
	"context"
	"iter"
	"sync"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentapi/agentapi/client"
)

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

// stream sends a task, and then its changes until it has settled. Only the wait decides how it
// stands then: the session's events just show progress.
func (h *handler) stream(ctx context.Context, task client.Task, past string, yield func(sdk.Event, error) bool) {
	if !yield(render(task), nil) || task.Settled(past) {
		return
	}
	ctx, stop := context.WithCancel(ctx)
	var waiting sync.WaitGroup
	defer waiting.Wait()
	defer stop()
	var last client.Task
	var err error
	waiting.Go(func() {
		last, err = h.client.WaitPast(ctx, task.Key, past)
		stop()
	})
	for event := range h.progress(ctx, task) {
		if !yield(event, nil) {
			return
		}
	}
	if waiting.Wait(); err != nil {
		yield(nil, translate(err))
		return
	}
	for _, artifact := range render(last).Artifacts {
		update := artifactUpdate(last, artifact)
		if update.LastChunk = last.Status == client.Ended; !yield(update, nil) {
			return
		}
	}
	yield(statusUpdate(last), nil)
}

// progress shows a task's start, and the agent's latest message as it grows.
func (h *handler) progress(ctx context.Context, task client.Task) iter.Seq[sdk.Event] {
	return func(yield func(sdk.Event) bool) {
		var ours *client.TaskState
		var latest, sent *client.Item
		synced := false
		for e, err := range h.client.Events(ctx, task.SessionID, 1) {
			switch {
			case err != nil || e.Name == client.EventReset:
				return
			case e.Name == client.EventSynced:
				synced = true
			case e.Task != nil && e.Task.Key == task.Key:
				ours = e.Task
			case e.Item != nil && e.Item.Kind == "text" && !e.Item.FromUser && e.Item.TaskID != nil && e.Item.Added != "":
				latest = e.Item
			}
			if !synced || ours == nil || ours.Outcome != "" {
				continue
			}
			if task.Status == client.Queued {
				if task.Status, task.WaitingFor, task.StartedAt = client.Running, "", time.Now(); !yield(statusUpdate(task)) {
					return
				}
			}
			if latest == sent || *latest.TaskID != ours.ID {
				continue
			}
			update := artifactUpdate(task, replyArtifact(latest.Text))
			if sent != nil && sent.ID == latest.ID && !latest.Rewritten {
				update.Artifact, update.Append = replyArtifact(latest.Added), true
			}
			if sent = latest; !yield(update) {
				return
			}
		}
	}
}

func artifactUpdate(task client.Task, artifact *sdk.Artifact) *sdk.TaskArtifactUpdateEvent {
	return &sdk.TaskArtifactUpdateEvent{TaskID: sdk.TaskID(task.Key), ContextID: task.SessionID, Artifact: artifact}
}

func statusUpdate(task client.Task) *sdk.TaskStatusUpdateEvent {
	return &sdk.TaskStatusUpdateEvent{TaskID: sdk.TaskID(task.Key), ContextID: task.SessionID, Status: renderStatus(task), Metadata: metadata(task)}
}
