package a2a

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/delegate"
)

func (h *handler) SendMessage(ctx context.Context, request *sdk.SendMessageRequest) (sdk.SendMessageResult, error) {
	task, past, err := h.accept(ctx, request)
	if err != nil {
		return nil, err
	}
	if request.Config == nil || !request.Config.ReturnImmediately {
		if task, err = h.client.WaitPast(ctx, task.Key, past); err != nil {
			return nil, translate(err)
		}
	}
	return render(task), nil
}

// accept starts a task, or answers the request past of one.
func (h *handler) accept(ctx context.Context, request *sdk.SendMessageRequest) (task client.Task, past string, err error) {
	switch m := request.Message; {
	case m == nil || m.ID == "" || len(m.Parts) == 0 || slices.Contains(m.Parts, nil):
		return task, "", sdk.NewError(sdk.ErrInvalidParams, "there must be a message, with a messageId and parts")
	case request.Config != nil && request.Config.PushConfig != nil:
		return task, "", sdk.ErrPushNotificationNotSupported
	case m.TaskID != "":
		return h.answer(ctx, m)
	}
	order, err := orderIn(request)
	if err != nil {
		return task, "", err
	}
	if task, err = h.start(ctx, order); err != nil {
		return task, "", translate(err)
	}
	return task, "", nil
}

func (h *handler) start(ctx context.Context, order client.NewTask) (task client.Task, err error) {
	server, err := delegate.Describe(ctx, h.client)
	if err != nil {
		return task, err
	}
	session, err := server.Place(ctx, h.client, chainOf(ctx), &order)
	if err != nil {
		return task, err
	}
	// A retry needs no room, and its first try may be what has taken the last place.
	if _, repeated := h.starts.pin(order.IdempotencyKey, ""); session != nil || repeated {
		return h.client.Start(ctx, order)
	}
	task, err = delegate.StartIfRoom(ctx, h.client, order)
	h.starts.pin(order.IdempotencyKey, task.Key)
	return task, err
}

// orderIn reads the fields of POST /v1/tasks from the metadata. The message's own win.
func orderIn(request *sdk.SendMessageRequest) (order client.NewTask, err error) {
	message, meta := request.Message, map[string]any{}
	maps.Copy(meta, request.Metadata)
	maps.Copy(meta, message.Metadata)
	if err := convert(meta, &order); err != nil {
		return order, sdk.NewError(sdk.ErrInvalidParams, "metadata: "+err.Error())
	}
	order.SessionID, order.Depth = message.ContextID, 0
	order.IdempotencyKey = fmt.Sprintf("a2a-%x", sha256.Sum256([]byte(message.ContextID+"\x00"+message.ID)))
	var texts []string
	for _, part := range message.Parts {
		switch content := part.Content.(type) {
		case sdk.Text:
			texts = append(texts, string(content))
		case sdk.Data:
			data, _ := json.Marshal(content.Value) // it came from JSON
			texts = append(texts, string(data))
		default:
			return order, sdk.NewError(sdk.ErrUnsupportedContentType, "a message may have text and data, but no files")
		}
	}
	order.Prompt = strings.Join(texts, "\n\n")
	return order, nil
}
