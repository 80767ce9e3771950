// Package opencode drives OpenCode through the HTTP API of `opencode serve`. See
// docs/agents/opencode.md.
//
// A translator holds all that is known of the protocol and does no I/O; a conn joins it to a server.
package opencode

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/agentapi/agentapi/internal/agent"
)

const maxPlan = 1 << 20

var sessionID = regexp.MustCompile(`^ses\w+$`)

type driver struct{ command command }

// New checks an OpenCode command line and returns its driver.
func New(config agent.Config) (agent.Driver, error) {
	command, err := parseCommand(config.Argv)
	if err != nil {
		return nil, err
	}
	switch mode := config.Mode; {
	case mode == "":
	case !slices.Contains(modes, mode):
		return nil, fmt.Errorf("OpenCode has no %s mode: choose one of %q", mode, modes)
	case command.settings.Mode != "" && command.settings.Mode != mode:
		return nil, errors.New("the permission mode is set twice: remove --auto or --agent plan from the agent's command, or drop agentapi's own --permission-mode")
	case mode == agent.ModePlan && !command.canPlan():
		return nil, fmt.Errorf("the plan mode runs OpenCode's plan agent: remove --agent %s, or choose another permission mode", command.agent)
	}
	return driver{command}, nil
}

// Capabilities lacks Schema: OpenCode cannot list the messages of a session in which one has a
// format, so that session could not be forked or shown again.
func (driver) Capabilities() agent.Capabilities {
	return agent.Capabilities{
		Steer: true, Interrupt: true, Resume: true, Settings: true, Compact: true, Images: true, Approvals: true, Tools: true,
		Documents: true, Fork: true, Budget: true,
	}
}

func (d driver) Start(ctx context.Context, launch agent.Launch) (agent.Conn, error) {
	if launch.Resume != "" && !sessionID.MatchString(launch.Resume) {
		return nil, fmt.Errorf("%w: %q is not a session ID", agent.ErrSessionGone, launch.Resume)
	}
	dir, err := filepath.Abs(launch.Dir)
	if err != nil {
		return nil, err
	}
	if decoded, err := url.PathUnescape(dir); err == nil && decoded != dir {
		return nil, fmt.Errorf("OpenCode's server takes the directory %s for %s: use one with no %%XX in its path", dir, decoded)
	}
	password := agent.NewPassword()
	known := setup{
		command: d.command, resume: launch.Resume, fork: launch.Fork, defaultModel: launch.Options.DefaultModel,
		chosen: launch.Settings, readPlan: readPlan,
	}
	return start(ctx, launch.Spec(d.command.argv, serverEnv(password)...), password, known, launch.Emit)
}

// readPlan does not open what could block, such as a pipe.
func readPlan(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxPlan {
		return "", fmt.Errorf("%s is not a file of at most %d MiB", path, maxPlan>>20)
	}
	text, err := os.ReadFile(path)
	return string(text), err
}
