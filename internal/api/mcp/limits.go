package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/catalog"
	"github.com/agentapi/agentapi/internal/api/delegate"
)

// The checks in this file hold even for a caller whom the server takes for an admin, as it does an
// agent that runs as its user.

// admit starts a task that is within the limits.
func (t *tools) admit(ctx context.Context, order client.NewTask) (task client.Task, err error) {
	server, err := delegate.Describe(ctx, t.Client)
	if err != nil {
		return task, err
	}
	if err := checkMode(server, order.PermissionMode); err != nil {
		return task, err
	}
	if t.Untrusted && !server.Hosting {
		return task, errors.New("--untrusted is for new sessions, and this server has only the one of its command")
	}
	if server.Hosting && order.SessionID == "" {
		if order.ProjectPath, err = t.directory(order.ProjectPath); err != nil {
			return task, err
		}
		order.Untrusted = t.Untrusted
	}
	session, err := server.Place(ctx, t.Client, lineOf(ctx).chain(), &order)
	if err != nil {
		return task, err
	}
	if err := t.checkPrompt(ctx, order); err != nil {
		return task, err
	}
	if session != nil {
		if err := t.checkSession(server, session); err != nil {
			return task, fmt.Errorf("that session may do more than you may ask for: %w", err)
		}
		return t.Client.Start(ctx, order)
	}
	return delegate.StartIfRoom(ctx, t.Client, order)
}

func checkMode(server delegate.Server, name string) error {
	mode, err := agent.ParseMode(name)
	ceiling, unknown := agent.ParseMode(server.PermissionMode)
	if err = cmp.Or(err, unknown); err != nil || mode == "" || !mode.Widens(ceiling) {
		return err
	}
	return fmt.Errorf("the permission mode %s may allow more than the server was started with, which is %s", mode, cmp.Or(ceiling, "each agent's own policy"))
}

func modesWithin(server delegate.Server) []string {
	all := []string{"ask", "plan", "dontAsk", "acceptEdits", "auto", "bypass"}
	return slices.DeleteFunc(all, func(name string) bool { return checkMode(server, name) != nil })
}

// directory resolves a caller's path, and refuses one outside of Dirs.
func (t *tools) directory(path string) (string, error) {
	if len(t.Dirs) == 0 {
		return "", errors.New("agentapi runs in a directory that is too wide to delegate in: your user must name a project with --delegate-dirs")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(resolve(t.Dirs[0]), path)
	}
	path = resolve(path)
	for _, dir := range t.Dirs {
		if below, err := filepath.Rel(resolve(dir), path); err == nil && filepath.IsLocal(below) {
			return path, nil
		}
	}
	return "", fmt.Errorf("the directory %q is outside of %q: your user can allow it with --delegate-dirs", path, t.Dirs)
}

// resolve leaves a path that is not on this machine for the server to judge.
func resolve(path string) string {
	path = filepath.Clean(path)
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, path)
}

// checkSession refuses one that someone has given more than a new one could have.
func (t *tools) checkSession(server delegate.Server, session *delegate.Session) error {
	if err := checkMode(server, session.PermissionMode); err != nil {
		return err
	}
	if session.CodexSandboxMode == "danger-full-access" && checkMode(server, string(agent.ModeBypass)) != nil {
		return errors.New("its sandbox is off")
	}
	dirs := session.CodexAdditionalDirectories
	if server.Hosting {
		dirs = append(dirs, session.ProjectPath)
	}
	for _, dir := range dirs {
		if _, err := t.directory(dir); err != nil {
			return err
		}
	}
	return nil
}

// checkPrompt refuses the agent's own commands, among which is usually one to allow everything.
func (t *tools) checkPrompt(ctx context.Context, order client.NewTask) error {
	if !agent.HasCommand(order.Prompt, true) {
		return nil
	}
	var status struct{ Transport catalog.Transport }
	if order.SessionID == "" {
		runtime, err := catalog.Runtime(order.Runtime)
		if err != nil {
			return err
		}
		status.Transport = runtime.Best().Transport
	} else if err := t.Client.Do(ctx, http.MethodGet, "/s/"+url.PathEscape(order.SessionID)+"/status", nil, &status); err != nil {
		return err
	}
	if agent.HasCommand(order.Prompt, status.Transport == catalog.PTY) {
		return errors.New("the agent would take this prompt for one of its own commands, which you may not send: put other words before the command")
	}
	return nil
}
