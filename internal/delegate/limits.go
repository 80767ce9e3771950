package delegate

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
)

// Limits bound what an agent may delegate. They hold even for a caller whom the server takes for an
// admin, as it does an agent that runs as its user.
type Limits struct {
	// Dirs are the absolute paths in and below which tasks may run. The first is the default.
	Dirs []string
	// Untrusted is passed on to each new session.
	Untrusted bool
	// InTerminal says whether a new session would run an agent in a terminal.
	InTerminal func(runtime string) (bool, error)
}

// Start starts a task that is within the limits.
func (l Limits) Start(ctx context.Context, c *client.Client, chain Chain, order client.NewTask) (task client.Task, err error) {
	server, err := Describe(ctx, c)
	if err != nil {
		return task, err
	}
	if err := server.checkMode(order.PermissionMode); err != nil {
		return task, err
	}
	if l.Untrusted && !server.Hosting {
		return task, errors.New("--untrusted is for new sessions, and this server has only the one of its command")
	}
	if server.Hosting && order.SessionID == "" {
		if order.ProjectPath, err = l.directory(order.ProjectPath); err != nil {
			return task, err
		}
		order.Untrusted = l.Untrusted
	}
	session, err := server.Place(ctx, c, chain, &order)
	if err != nil {
		return task, err
	}
	if err := l.checkPrompt(ctx, c, order); err != nil {
		return task, err
	}
	if session != nil {
		if err := l.checkSession(server, session); err != nil {
			return task, fmt.Errorf("that session may do more than you may ask for: %w", err)
		}
		return c.Start(ctx, order)
	}
	return StartIfRoom(ctx, c, order)
}

func (s Server) checkMode(name string) error {
	mode, err := agent.ParseMode(name)
	ceiling, unknown := agent.ParseMode(s.PermissionMode)
	if err = cmp.Or(err, unknown); err != nil || mode == "" || !mode.Widens(ceiling) {
		return err
	}
	return fmt.Errorf("the permission mode %s may allow more than the server was started with, which is %s", mode, cmp.Or(ceiling, "each agent's own policy"))
}

// Modes are the permission modes that a task may ask for.
func (s Server) Modes() []string {
	all := []string{"ask", "plan", "dontAsk", "acceptEdits", "auto", "bypass"}
	return slices.DeleteFunc(all, func(name string) bool { return s.checkMode(name) != nil })
}

// directory resolves a caller's path, and refuses one outside of Dirs.
func (l Limits) directory(path string) (string, error) {
	if len(l.Dirs) == 0 {
		return "", errors.New("agentapi runs in a directory that is too wide to delegate in: your user must name a project with --delegate-dirs")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(resolve(l.Dirs[0]), path)
	}
	path = resolve(path)
	for _, dir := range l.Dirs {
		if below, err := filepath.Rel(resolve(dir), path); err == nil && filepath.IsLocal(below) {
			return path, nil
		}
	}
	return "", fmt.Errorf("the directory %q is outside of %q: your user can allow it with --delegate-dirs", path, l.Dirs)
}

// resolve leaves a path that is not on this machine for the server to judge.
func resolve(path string) string {
	path = filepath.Clean(path)
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, path)
}

// checkSession refuses one that someone has given more than a new one could have.
func (l Limits) checkSession(server Server, session *Session) error {
	if err := server.checkMode(session.PermissionMode); err != nil {
		return err
	}
	if session.CodexSandboxMode == "danger-full-access" && server.checkMode(string(agent.ModeBypass)) != nil {
		return errors.New("its sandbox is off")
	}
	dirs := session.CodexAdditionalDirectories
	if server.Hosting {
		dirs = append(dirs, session.ProjectPath)
	}
	for _, dir := range dirs {
		if _, err := l.directory(dir); err != nil {
			return err
		}
	}
	return nil
}

// checkPrompt refuses the agent's own commands, among which is usually one to allow everything.
func (l Limits) checkPrompt(ctx context.Context, c *client.Client, order client.NewTask) error {
	if !agent.HasCommand(order.Prompt, true) {
		return nil
	}
	terminal, err := l.inTerminal(ctx, c, order)
	if err == nil && agent.HasCommand(order.Prompt, terminal) {
		return errors.New("the agent would take this prompt for one of its own commands, which you may not send: put other words before the command")
	}
	return err
}

func (l Limits) inTerminal(ctx context.Context, c *client.Client, order client.NewTask) (bool, error) {
	if order.SessionID == "" {
		return l.InTerminal(order.Runtime)
	}
	var status struct{ Transport string }
	err := c.Do(ctx, http.MethodGet, "/s/"+url.PathEscape(order.SessionID)+"/status", nil, &status)
	return status.Transport == "pty", err
}
