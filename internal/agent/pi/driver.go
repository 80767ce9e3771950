// Package pi drives the Pi coding agent through its RPC mode. See docs/agents/pi.md.
//
// A translator holds all that is known of the protocol and does no I/O.
package pi

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/stdio"
	"github.com/agentapi/agentapi/internal/proc"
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
	if config.Untrusted {
		command.argv = append(command.argv, "--no-approve")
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
	return agent.Capabilities{Steer: true, Interrupt: true, Resume: true, Settings: true, Compact: true, Tools: true, Fork: true, Budget: true, Images: images}
}

func (driver) Capabilities() agent.Capabilities { return capabilities(true) }

func (d driver) Start(ctx context.Context, launch agent.Launch) (agent.Conn, error) {
	if err := checkMode(launch.Settings.Mode); err != nil {
		return nil, err
	}
	if launch.Resume != "" {
		if err := d.prepareResume(ctx, &launch); err != nil {
			return nil, err
		}
	}
	spec := d.spec(launch, "--session-id", cmp.Or(launch.Resume, newSessionID()))
	known := setup{resume: launch.Resume, wanted: launch.Settings, command: d.command}
	return stdio.Start(ctx, "pi", spec, launch.Emit, func(link stdio.Link) stdio.Protocol {
		return newTranslator(known, launch.Emit, link)
	})
}

func newSessionID() string { return "agentapi-" + strings.ReplaceAll(uuid.NewString(), "-", "") }

func (d driver) spec(launch agent.Launch, args ...string) proc.Spec {
	return launch.Spec(slices.Concat(d.command.argv, []string{"--mode", "rpc"}, args))
}

// prepareResume turns a launch with a fork or the default model into a plain one.
func (d driver) prepareResume(ctx context.Context, launch *agent.Launch) (err error) {
	if !sessionIDs.MatchString(launch.Resume) {
		return fmt.Errorf("%w: %q is not a session ID", agent.ErrSessionGone, launch.Resume)
	}
	if launch.Options.DefaultModel && launch.Settings.Model == "" {
		fresh, err := d.probe(ctx, *launch, "--no-session")
		if err != nil {
			return err
		}
		launch.Settings.Model = fresh.Model.key()
	}
	if launch.Fork != nil {
		launch.Resume, err = d.fork(ctx, *launch)
	}
	return err
}

// probe starts Pi only to learn its state.
func (d driver) probe(ctx context.Context, launch agent.Launch, args ...string) (state, error) {
	p, discard := &prober{}, func(agent.Event) {}
	conn, err := stdio.Start(ctx, "pi", d.spec(launch, args...), discard, func(link stdio.Link) stdio.Protocol {
		p.translator = newTranslator(setup{command: d.command}, discard, link)
		return p
	})
	if err != nil {
		return state{}, err
	}
	conn.Close(stdio.ExitGrace)
	return p.state, nil
}

type prober struct {
	*translator
	state state
}

func (p *prober) Handshake(done func(error)) {
	p.call(object{"type": "get_state"}, func(f *frame) {
		p.state = agent.Decode[state](f.Data)
		done(f.err())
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
