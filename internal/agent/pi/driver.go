// Package pi drives the Pi coding agent through its RPC mode. See docs/agents/pi.md.
//
// A translator holds all that is known of the protocol and does no I/O.
package pi

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/stdio"
)

// sessionIDs are those that Pi accepts.
var sessionIDs = regexp.MustCompile(`^[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$`)

type driver struct{ command command }

// New checks a Pi command line and returns its driver.
func New(config agent.Config) (agent.Driver, error) {
	command, err := parseCommand(config.Argv)
	if err != nil {
		return nil, err
	}
	if err := checkMode(config.Mode); err != nil {
		return nil, err
	}
	return driver{command}, nil
}

func checkMode(mode agent.Mode) error {
	if mode != "" && mode != agent.ModeBypass {
		return fmt.Errorf("pi runs tools without asking, so it has no %s mode: drop the permission mode, and restrict pi with its --tools flag or an extension", mode)
	}
	return nil
}

func capabilities(images bool) agent.Capabilities {
	return agent.Capabilities{Steer: true, Interrupt: true, Resume: true, Settings: true, Compact: true, Tools: true, Images: images}
}

func (driver) Capabilities() agent.Capabilities { return capabilities(true) }

func (d driver) Start(ctx context.Context, launch agent.Launch) (agent.Conn, error) {
	if err := checkMode(launch.Settings.Mode); err != nil {
		return nil, err
	}
	id := launch.Resume
	if id == "" {
		id = "agentapi-" + strings.ReplaceAll(uuid.NewString(), "-", "")
	} else if !sessionIDs.MatchString(id) {
		return nil, fmt.Errorf("%w: %q is not a session ID", agent.ErrSessionGone, id)
	}
	spec := launch.Spec(slices.Concat(d.command.argv, []string{"--mode", "rpc", "--session-id", id}))
	known := setup{resume: launch.Resume, wanted: launch.Settings, command: d.command}
	return stdio.Start(ctx, "pi", spec, launch.Emit, func(link stdio.Link) stdio.Protocol {
		return newTranslator(known, launch.Emit, link)
	})
}

// Marker reports whether an environment variable is one that a parent Pi leaves in its shell.
func Marker(name, _ string) bool {
	switch name {
	case "PI_CODING_AGENT", "AI_AGENT", "PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL":
		return true
	}
	return false
}
