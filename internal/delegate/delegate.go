// Package delegate has the rules of the MCP and A2A servers: where a delegated task goes, what it may
// do, and how deep delegation may run. Like them it knows a server only through the public client.
package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/agentapi/agentapi/client"
)

// ErrTooDeep is wrapped by the refusals that keep agents from calling one another for ever.
var ErrTooDeep = errors.New("the limit of delegation is reached")

// A Chain is a caller's place among agents that have delegated, one to the next.
type Chain struct {
	// Depth is 0 for a caller that nobody has delegated to.
	Depth int
	// Max is the depth that no session may pass.
	Max int
}

// ChainOf finds the chain of a request's sender.
type ChainOf func(*http.Request) Chain

// Server is the reply of GET /v1/server.
type Server struct {
	Hosting        bool
	Directory      string
	PermissionMode string
	Runtimes       []Runtime
}

// Runtime is an agent that a server knows.
type Runtime struct {
	Runtime, Name      string
	Installed, Enabled bool
}

// Describe asks a server about itself, and keeps the runtimes that can take a task. The first is the default.
func Describe(ctx context.Context, c *client.Client) (server Server, err error) {
	err = c.Do(ctx, http.MethodGet, "/v1/server", nil, &server)
	server.Runtimes = slices.DeleteFunc(server.Runtimes, func(r Runtime) bool { return !r.Installed || !r.Enabled })
	return server, err
}

// Session is the part of GET /v1/sessions/{id} that says what its agent may do.
type Session struct {
	Runtime, ProjectPath       string
	Worktree                   *client.Worktree
	PermissionMode             string
	Depth                      int
	CodexSandboxMode           string
	CodexAdditionalDirectories []string
}

// Place checks that a task may go one step down the chain, and completes its order. It returns the
// session that the order names, or nil if it makes a new one.
func (s Server) Place(ctx context.Context, c *client.Client, chain Chain, order *client.NewTask) (*Session, error) {
	if chain.Depth >= chain.Max {
		return nil, fmt.Errorf("%w: you work at depth %d, and --max-depth is %d; do this work yourself", ErrTooDeep, chain.Depth, chain.Max)
	}
	if !s.Hosting {
		order.SessionID = cmp.Or(order.SessionID, "default")
	}
	if order.SessionID == "" {
		if order.Runtime == "" && len(s.Runtimes) > 0 {
			order.Runtime = s.Runtimes[0].Runtime
		}
		order.ProjectPath, order.Depth = cmp.Or(order.ProjectPath, s.Directory), chain.Depth+1
		return nil, nil
	}
	var session Session
	if err := c.Do(ctx, http.MethodGet, "/v1/sessions/"+url.PathEscape(order.SessionID), nil, &session); err != nil {
		return nil, err
	}
	// Callers repeat these from task to task, which is no fault as long as they agree.
	if cmp.Or(order.Runtime, session.Runtime) != session.Runtime || cmp.Or(order.ProjectPath, session.ProjectPath) != session.ProjectPath ||
		order.Worktree && session.Worktree == nil {
		return nil, &client.Error{Status: http.StatusBadRequest, Message: fmt.Sprintf(
			"the session runs %s in %q: another agent, directory or worktree takes a new session on a host", session.Runtime, session.ProjectPath)}
	}
	order.Runtime, order.ProjectPath, order.Worktree = "", "", false
	// Work that went sideways or up could come round again.
	if s.Hosting && chain.Depth > 0 && session.Depth <= chain.Depth {
		return nil, fmt.Errorf("%w: you work at depth %d, and may give work only to a deeper session than that", ErrTooDeep, chain.Depth)
	}
	return &session, nil
}
