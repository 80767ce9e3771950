// Package claude drives Claude Code through its stream-json protocol. See docs/agents/claude.md.
//
// A translator holds all that is known of the protocol and does no I/O.
package claude

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/stdio"
)

var errRootBypass = errors.New("claude refuses to bypass permissions as root: " +
	"run as another user, choose another permission mode, or set IS_SANDBOX=1 if this is a sandbox")

type driver struct{ command command }

func (driver) TakesSchemaAtLaunch() {}

// New checks a Claude Code command line and returns its driver.
func New(config agent.Config) (agent.Driver, error) {
	command, err := parseCommand(config.Argv)
	if err != nil {
		return nil, err
	}
	if config.Mode != "" {
		for _, flag := range []string{"--permission-mode", "--dangerously-skip-permissions"} {
			if command.has(flag) {
				return nil, fmt.Errorf("the permission mode is set twice: remove %s from the agent's command, or drop agentapi's own --permission-mode", flag)
			}
		}
	}
	if config.Mode == agent.ModeBypass {
		if err := command.checkBypass(os.Environ()); err != nil {
			return nil, err
		}
	}
	if config.Untrusted {
		command.argv = append(command.argv, "--setting-sources", "user")
	}
	return driver{command}, nil
}

func (d driver) Capabilities() agent.Capabilities {
	return agent.Capabilities{
		Steer: true, Interrupt: true, Settings: true, Images: true, Documents: true, Approvals: true, Tools: true,
		Fork:    !d.command.has("--no-session-persistence"),
		Resume:  !d.command.has("--no-session-persistence"),
		Compact: !d.command.has("--disable-slash-commands"),
		Schema:  !d.command.has("--json-schema"),
		Budget:  true,
	}
}

func (d driver) Start(ctx context.Context, launch agent.Launch) (agent.Conn, error) {
	if launch.Settings.Mode == "" && launch.UsualMode != nil && !d.command.has("--permission-mode") {
		launch.Settings.Mode = *launch.UsualMode // a conversation that ended in plan mode resumes in it
	}
	noBypass := d.command.checkBypass(launch.Env)
	if launch.Settings.Mode == agent.ModeBypass && noBypass != nil {
		return nil, noBypass
	}
	id := launch.Resume
	if id != "" && uuid.Validate(id) != nil {
		// Claude Code would take it for a title to search, or the path of a transcript.
		return nil, fmt.Errorf("%w: %q is not a session ID", agent.ErrSessionGone, id)
	}
	if id == "" || launch.Fork != nil {
		id = uuid.NewString()
	}
	spec := launch.Spec(d.command.launch(id, launch), protocolEnv...)
	known := setup{
		sessionID:     id,
		resumed:       launch.Resume != "",
		forked:        launch.Fork != nil,
		resetModel:    launch.Resume != "" && launch.Options.DefaultModel,
		agentFlag:     d.command.flags["--agent"],
		persistent:    d.Capabilities().Resume,
		wanted:        agent.Settings{Model: d.command.flags["--model"]}.With(launch.Settings),
		bypassOffered: noBypass == nil,
		bypassArmed:   d.command.has("--allow-dangerously-skip-permissions"),
		schema:        agent.ToolSchema(launch.Schema),
		loginCommand:  d.command.loginCommand(),
	}
	for _, entry := range launch.Env {
		if model, ok := strings.CutPrefix(entry, modelVariable+"="); ok {
			known.modelInEnv = model
		}
	}
	return stdio.Start(ctx, "claude", spec, launch.Emit, func(link stdio.Link) stdio.Protocol {
		return newTranslator(known, launch.Emit, link.Post)
	})
}

// checkBypass says why Claude Code would exit if it were launched to bypass permissions.
func (c command) checkBypass(env []string) error {
	switch {
	case c.has("--restricted"):
		return errors.New("claude --restricted refuses to bypass permissions: remove that flag, or choose another permission mode")
	case os.Getuid() == 0 && !slices.Contains(env, "IS_SANDBOX=1"):
		return errRootBypass
	}
	return nil
}
