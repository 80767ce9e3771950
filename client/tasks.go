package client

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// segment escapes dots too, since "." and ".." would lead to another route.
func segment(name string) string { return strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }

func taskPath(key string) string { return "/v1/tasks/" + segment(key) }

func sessionPath(id string) string { return "/s/" + segment(cmp.Or(id, "default")) }

// Start hands a task to the server, and returns once that has stored it. With an
// IdempotencyKey it retries while the server cannot be reached.
func (c *Client) Start(ctx context.Context, order NewTask) (task Task, err error) {
	if order.IdempotencyKey == "" {
		err = c.Do(ctx, http.MethodPost, "/v1/tasks", order, &task)
		return task, err
	}
	header := http.Header{"Idempotency-Key": {order.IdempotencyKey}}
	err = c.retry(ctx, func() error { return c.do(ctx, http.MethodPost, "/v1/tasks", header, order, &task) })
	return task, err
}

// Task says how a task stands.
func (c *Client) Task(ctx context.Context, key string) (Task, error) { return c.Poll(ctx, key, 0, "") }

// Poll returns a task once it has ended or needs an answer, or else after patience, which is an
// hour at most. The request with the ID past does not end the wait.
func (c *Client) Poll(ctx context.Context, key string, patience time.Duration, past string) (task Task, err error) {
	query := url.Values{"wait": {strconv.FormatFloat(patience.Seconds(), 'f', -1, 64)}, "past": {past}}
	err = c.Do(ctx, http.MethodGet, taskPath(key)+"?"+query.Encode(), nil, &task)
	return task, err
}

// Cancel stops a task, or takes it out of the queue. It may take a moment more to end.
func (c *Client) Cancel(ctx context.Context, key string) (task Task, err error) {
	err = c.Do(ctx, http.MethodPost, taskPath(key)+"/cancel", nil, &task)
	return task, err
}

// Respond answers a pending request of a session.
func (c *Client) Respond(ctx context.Context, sessionID, requestID string, answer Answer) error {
	return c.Do(ctx, http.MethodPost, sessionPath(sessionID)+"/requests/"+segment(requestID)+"/respond", answer, nil)
}

// Deny refuses a pending request of any kind. The reason reaches the agent if it takes feedback.
func (c *Client) Deny(ctx context.Context, sessionID, requestID, reason string) error {
	path := "/v1/sessions/" + segment(cmp.Or(sessionID, "default")) + "/permissions/" + segment(requestID) + "/reject"
	return c.Do(ctx, http.MethodPost, path, map[string]string{"reason": reason}, nil)
}

// Changes gives a task's changes with their diff.
func (c *Client) Changes(ctx context.Context, task Task) (changes Changes, err error) {
	err = c.Do(ctx, http.MethodGet, sessionPath(task.SessionID)+"/tasks/"+segment(task.Key)+"/changes", nil, &changes)
	return changes, err
}
