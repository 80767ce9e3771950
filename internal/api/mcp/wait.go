package mcp

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentapi/agentapi/client"
)

const (
	// Many clients give up on a call after 60 s.
	defaultWait, maxWait = 45 * time.Second, time.Hour
	progressEvery        = 5 * time.Second
	// A server that is stopping answers each poll at once.
	pollGap = 100 * time.Millisecond
)

func (p patience) deadline() (time.Time, error) {
	if p.WaitSeconds == nil {
		return time.Now().Add(defaultWait), nil
	}
	if *p.WaitSeconds < 0 || *p.WaitSeconds > maxWait.Seconds() {
		return time.Time{}, fmt.Errorf("waitSeconds must be from 0 to %v", maxWait.Seconds())
	}
	return time.Now().Add(time.Duration(*p.WaitSeconds * float64(time.Second))), nil
}

// A report is a task as the caller gets it.
type report struct {
	client.Task
	// Denied are the requests that the agent was refused.
	Denied []string `json:"denied,omitempty"`
	// Note says what the caller should make of it.
	Note string `json:"note,omitempty"`
	// asked says that the caller wanted the task stopped, so that no outcome is an error.
	asked bool
}

// await reports on a task once it has ended or has a request other than past, or else at a deadline.
func (t *tools) await(ctx context.Context, call *sdk.CallToolRequest, task client.Task, until time.Time, past string) (report, error) {
	var earliest time.Time
	for step := 1; !task.Settled(past) && time.Now().Before(until); step++ {
		time.Sleep(time.Until(earliest))
		earliest = time.Now().Add(pollGap)
		if token := call.Params.GetProgressToken(); token != nil {
			// It fails only when the caller has left, which ends ctx.
			_ = call.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{
				ProgressToken: token, Progress: float64(step), Message: fmt.Sprintf("%s: task %s is %s", task.Runtime, task.Key, task.Status),
			})
		}
		next, err := t.Client.Poll(ctx, task.Key, max(0, min(progressEvery, time.Until(until))), past)
		if err != nil {
			return report{}, fmt.Errorf("the task %s may still run, but the wait for it failed: %w", task.Key, err)
		}
		task = next
	}
	out := report{Task: task}
	switch {
	case task.Request != nil:
		out.Note = "The agent waits for a person to answer its request, in the chat or with `agentapi answer`. " +
			"You cannot answer it. Tell your user, then call wait_task or cancel_task."
	case task.Status != client.Ended:
		out.Note = "The task has not ended. Call wait_task with its key."
	default:
		var err error
		if out.Denied, err = t.denied(ctx, task); err != nil {
			out.Note = "Whether any request was denied is not known: " + err.Error()
		} else if out.Denied != nil && t.Unattended {
			out.Note = "The agent's requests were denied, since no person is here to answer them, so the work may be incomplete. " +
				"Your user can start `agentapi mcp` with a wider --permission-mode, or with --url and answer there."
		} else if out.Denied != nil {
			out.Note = "Some of the agent's requests were denied, so the work may be incomplete."
		}
	}
	return out, nil
}

// denied names the requests of an ended task that got no approval or answer.
func (t *tools) denied(ctx context.Context, task client.Task) (titles []string, err error) {
	if task.StartedAt.IsZero() {
		return nil, nil
	}
	var list struct {
		Requests []struct {
			client.Request
			CreatedAt time.Time `json:"created_at"`
			Response  client.Answer
		}
	}
	err = t.Client.Do(ctx, http.MethodGet, "/s/"+url.PathEscape(task.SessionID)+"/requests", nil, &list)
	for _, r := range list.Requests {
		refusal := func(o client.Option) bool {
			return o.ID == r.Response.OptionID && (o.Kind == "deny" || o.Kind == "cancel")
		}
		made := r.CreatedAt.Truncate(time.Millisecond)
		if !made.Before(task.StartedAt.Truncate(time.Millisecond)) && !made.After(task.EndedAt) && (t.Unattended || slices.ContainsFunc(r.Options, refusal)) {
			titles = append(titles, r.Title)
		}
	}
	return titles, err
}
