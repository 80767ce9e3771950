// Package codex drives Codex through `codex app-server`. See docs/agents/codex.md.
//
// A translator holds all that is known of the protocol and does no I/O.
package codex

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/stdio"
)

type driver struct {
	command   command
	untrusted bool
}

// New checks a Codex command line and returns its driver.
func New(config agent.Config) (agent.Driver, error) {
	command, err := parseCommand(config.Argv)
	if err != nil {
		return nil, err
	}
	if err := checkMode(config.Mode); err != nil {
		return nil, err
	}
	if config.Mode != "" && command.policyFlag != "" {
		return nil, fmt.Errorf("the permission mode is set twice: remove %s from the agent's command, or drop agentapi's own --permission-mode", command.policyFlag)
	}
	return driver{command, config.Untrusted}, nil
}

func checkMode(mode agent.Mode) error {
	if mode != "" && !slices.Contains(modes, mode) {
		return fmt.Errorf("codex has no %s mode: choose one of %q", mode, modes)
	}
	return nil
}

func (driver) Capabilities() agent.Capabilities {
	return agent.Capabilities{
		Steer: true, Interrupt: true, Resume: true, Settings: true, Compact: true, Images: true, Approvals: true, Tools: true,
		Fork: true, Schema: true, Budget: true,
	}
}

func (d driver) Start(ctx context.Context, launch agent.Launch) (agent.Conn, error) {
	if err := checkMode(launch.Settings.Mode); err != nil {
		return nil, err
	}
	// Told a new thread's directory, Codex would mark it as trusted in the user's config.
	if dir := d.command.dir; filepath.IsAbs(dir) {
		launch.Dir = dir
	} else {
		launch.Dir = filepath.Join(launch.Dir, dir)
	}
	argv := d.command.launch()
	if d.untrusted {
		flag, err := distrust(launch.Dir)
		if err != nil {
			return nil, err
		}
		argv = append(argv, flag)
	}
	return stdio.Start(ctx, "codex", launch.Spec(argv), launch.Emit, func(link stdio.Link) stdio.Protocol {
		return newTranslator(d.command, launch, link)
	})
}

// Marker reports whether an environment variable is one that a parent Codex leaves in its shell.
func Marker(name, _ string) bool {
	switch name {
	case "CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "CODEX_VERSION", "CODEX_CI",
		"CODEX_PERMISSION_PROFILE", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED",
		"CODEX_APPLY_PATCH_PRESERVE_LINE_ENDINGS", "CODEX_INTERNAL_ORIGINATOR_OVERRIDE":
		return true
	}
	return strings.HasPrefix(name, "CODEX_MANAGED_BY_") || name == "CODEX_MANAGED_PACKAGE_ROOT"
}
