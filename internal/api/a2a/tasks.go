package a2a

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentapi/agentapi/client"
)

func (h *handler) task(ctx context.Context, id sdk.TaskID) (client.Task, error) {
	if id == "" {
		return client.Task{}, sdk.NewError(sdk.ErrInvalidParams, "the task's id is missing")
	}
	task, err := h.client.Task(ctx, string(id))
	if client.StatusOf(err) == http.StatusNotFound {
		return task, sdk.NewError(sdk.ErrTaskNotFound, err.Error())
	} else if err != nil {
		return task, translate(err)
	}
	return task, nil
}

func (h *handler) GetTask(ctx context.Context, request *sdk.GetTaskRequest) (*sdk.Task, error) {
	task, err := h.task(ctx, request.ID)
	if err != nil {
		return nil, err
	}
	return render(task), nil
}

// stopTime is how long a cancellation waits to report the end.
const stopTime = 30 * time.Second

func (h *handler) CancelTask(ctx context.Context, request *sdk.CancelTaskRequest) (*sdk.Task, error) {
	task, err := h.task(ctx, request.ID)
	if err != nil {
		return nil, err
	}
	if task, err = h.client.Cancel(ctx, task.Key); client.StatusOf(err) == http.StatusConflict {
		return nil, sdk.NewError(sdk.ErrTaskNotCancelable, err.Error())
	}
	if err == nil {
		task, err = h.client.Poll(ctx, task.Key, stopTime, task.RequestID())
	}
	if err != nil {
		return nil, translate(err)
	}
	return render(task), nil
}

// ListTasks filters one page of the server's list, so a page may be short and yet not the last.
func (h *handler) ListTasks(ctx context.Context, request *sdk.ListTasksRequest) (*sdk.ListTasksResponse, error) {
	out := &sdk.ListTasksResponse{Tasks: []*sdk.Task{}, PageSize: cmp.Or(request.PageSize, 50)}
	if out.PageSize < 1 || out.PageSize > 100 {
		return nil, sdk.NewError(sdk.ErrInvalidParams, "pageSize must be from 1 to 100")
	}
	query := url.Values{"sessionId": {request.ContextID}, "before": {request.PageToken}, "limit": {strconv.Itoa(out.PageSize)}}
	var page struct {
		Tasks []client.Task
		Next  string
	}
	err := h.client.Do(ctx, http.MethodGet, "/v1/tasks?"+query.Encode(), nil, &page)
	if err != nil {
		return nil, translate(err)
	}
	for _, task := range page.Tasks {
		status, after := renderStatus(task), request.StatusTimestampAfter
		if request.Status != "" && request.Status != status.State || after != nil && status.Timestamp.Before(*after) {
			continue
		}
		if request.IncludeArtifacts {
			if task, err = h.task(ctx, sdk.TaskID(task.Key)); err != nil {
				return nil, err
			}
		}
		out.Tasks = append(out.Tasks, render(task))
	}
	out.TotalSize, out.NextPageToken = len(out.Tasks), page.Next
	return out, nil
}
