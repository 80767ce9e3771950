package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/agent/catalog"
	"github.com/agentapi/agentapi/internal/api/sessions"
)

// place completes an order with its session, or with the agent and the project of a new one.
func place(ctx context.Context, c *client.Client, order *client.NewTask) (err error) {
	var server sessions.ServerInfo
	if err := c.Do(ctx, http.MethodGet, "/v1/server", nil, &server); err != nil {
		return err
	}
	if server.Hosting && order.SessionID == "" {
		if order.Runtime == "" {
			if order.Runtime, err = obviousAgent(server.Runtimes); err != nil {
				return usage(err)
			}
		}
		order.ProjectPath, err = filepath.Abs(order.ProjectPath)
		return err
	}
	all, err := allSessions(ctx, c)
	if err != nil {
		return err
	}
	switch s, err := chooseSession(all, order.SessionID); {
	case err != nil:
		return usage(err)
	case order.ProjectPath != "" || order.Worktree || order.Untrusted:
		return usagef("--dir, --worktree and --untrusted are for a new session, and this task would run in the session %s", shortID(s.ID))
	case cmp.Or(order.Runtime, s.Runtime) != s.Runtime:
		return usagef("the session %s runs %s, not %s: leave --agent out", shortID(s.ID), s.Runtime, order.Runtime)
	default:
		order.SessionID, order.Runtime = s.ID, ""
		return nil
	}
}

func obviousAgent(runtimes []sessions.ServerRuntime) (string, error) {
	var usable []string
	for _, r := range runtimes {
		if r.Installed && r.Enabled && r.Runtime != catalog.DemoCommand {
			usable = append(usable, r.Runtime)
		}
	}
	switch len(usable) {
	case 0:
		return "", fmt.Errorf("no agent is installed: see `agentapi doctor`, or try --agent %s", catalog.DemoCommand)
	case 1:
		return usable[0], nil
	}
	return "", fmt.Errorf("choose an agent with --agent: %s", strings.Join(usable, ", "))
}

func allSessions(ctx context.Context, c *client.Client) ([]client.Session, error) {
	all := []client.Session{}
	for s, err := range c.Sessions(ctx) {
		if err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}

// findSession takes a command's optional argument, which is the start of an ID.
func findSession(ctx context.Context, c *client.Client, args []string) (client.Session, error) {
	all, err := allSessions(ctx, c)
	if err != nil {
		return client.Session{}, err
	}
	return chooseSession(all, strings.Join(args, ""))
}

func chooseSession(all []client.Session, prefix string) (client.Session, error) {
	fitting := slices.DeleteFunc(slices.Clone(all), func(s client.Session) bool { return !strings.HasPrefix(s.ID, prefix) })
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case len(all) == 0:
		return client.Session{}, errors.New("the server has no sessions: start one with `agentapi run --url`")
	case len(fitting) == 0:
		return client.Session{}, fmt.Errorf("no session's ID starts with %q: see `agentapi ls`", prefix)
	case prefix == "":
		return client.Session{}, fmt.Errorf("the server has %d sessions: name one of `agentapi ls`", len(all))
	}
	return client.Session{}, fmt.Errorf("the IDs of %d sessions start with %q: give more of one", len(fitting), prefix)
}

func shortID(id string) string { return fmt.Sprintf("%.8s", id) }
