package client

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const pageSize = 100

// Session is one conversation with an agent.
type Session struct {
	ID          string `json:"id"`
	Runtime     string `json:"runtime"`
	ProjectPath string `json:"projectPath"`
	// Status is ready, running, waiting_permission, completed, cancelled or error.
	Status string `json:"status"`
	// Attention is login, request, limit or exited if it needs a person.
	Attention string `json:"attention,omitempty"`
	Title     string `json:"title,omitempty"`
	// Prompt, TaskKey, Outcome and Error are of its latest task.
	Prompt   string    `json:"prompt,omitempty"`
	TaskKey  string    `json:"taskKey,omitempty"`
	Outcome  Outcome   `json:"outcome,omitempty"`
	Error    string    `json:"error,omitempty"`
	Queued   int       `json:"queued,omitempty"`
	Worktree *Worktree `json:"worktree,omitempty"`
	// Node and NodeAway come from a hub.
	Node      string    `json:"node,omitempty"`
	NodeAway  bool      `json:"nodeAway,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
}

// Sessions yields the sessions, newest first. An error is the last thing that it yields.
func (c *Client) Sessions(ctx context.Context) iter.Seq2[Session, error] {
	return func(yield func(Session, error) bool) {
		seen := map[string]bool{} // a new session pushes the others down a page
		for offset := 0; ; {
			var page struct {
				Sessions []Session
				Total    int
			}
			if err := c.Do(ctx, http.MethodGet, fmt.Sprintf("/v1/sessions?limit=%d&offset=%d", pageSize, offset), nil, &page); err != nil {
				yield(Session{}, err)
				return
			}
			for _, s := range page.Sessions {
				if !seen[s.ID] && !yield(s, nil) {
					return
				}
				seen[s.ID] = true
			}
			if offset += len(page.Sessions); offset >= page.Total || len(page.Sessions) == 0 {
				return
			}
		}
	}
}

// Tasks yields the tasks of a session, or with no ID of all, newest first and without their reply,
// output and changes. An error is the last thing that it yields.
func (c *Client) Tasks(ctx context.Context, sessionID string) iter.Seq2[Task, error] {
	return func(yield func(Task, error) bool) {
		query := url.Values{"limit": {strconv.Itoa(pageSize)}}
		if sessionID != "" {
			query.Set("sessionId", sessionID)
		}
		for {
			var page struct {
				Tasks []Task
				Next  string
			}
			if err := c.Do(ctx, http.MethodGet, "/v1/tasks?"+query.Encode(), nil, &page); err != nil {
				yield(Task{}, err)
				return
			}
			for _, task := range page.Tasks {
				if !yield(task, nil) {
					return
				}
			}
			if page.Next == "" {
				return
			}
			query.Set("before", page.Next)
		}
	}
}
