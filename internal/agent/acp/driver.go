package acp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/stdio"
)

type driver struct {
	profile *Profile
	argv    []string
	// program is the start of argv up to the agent's name, or nil if that is not there.
	program   []string
	flags     []string
	untrusted bool
}

// New checks a command line and returns its driver.
func (p *Profile) New(config agent.Config) (agent.Driver, error) {
	if len(config.Argv) == 0 {
		return nil, errors.New("name the command that runs the agent")
	}
	d := &driver{profile: p, argv: slices.Clone(config.Argv)}
	if p.known() {
		d.readCommand()
	}
	if config.Untrusted {
		if err := d.distrust(config.Mode); err != nil {
			return nil, err
		}
	}
	for _, flag := range d.flags {
		for reason, flags := range p.refused {
			if hasWord(flags, flag) {
				return nil, fmt.Errorf("remove %s from the agent's command: %s", flag, reason)
			}
		}
		if config.Mode != "" && hasWord(p.modeFlags, flag) {
			return nil, fmt.Errorf("the permission mode is set twice: remove %s from the agent's command, or drop agentapi's own --permission-mode", flag)
		}
	}
	if err := d.checkMode(config.Mode, os.Environ()); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *driver) distrust(mode agent.Mode) error {
	p := *d.profile
	if p.distrust == nil {
		return fmt.Errorf("%s cannot be kept from loading a project's own configuration", p.name)
	}
	if slices.Contains(p.trustedModes, mode) && !answerable(mode) {
		return fmt.Errorf("%s has no %s mode in an untrusted project: choose another permission mode", p.name, mode)
	}
	p.modes = maps.Clone(p.modes)
	for _, lost := range p.trustedModes {
		delete(p.modes, lost)
	}
	d.profile, d.untrusted = &p, true
	return nil
}

// readCommand tells the agent's flags from a wrapper's, such as the -y of npx, and adds the
// protocol's argument.
func (d *driver) readCommand() {
	d.program = d.profile.executable().In(d.argv)
	args := d.argv[max(1, len(d.program)):]
	selected := false
	for _, word := range args {
		name, _, _ := strings.Cut(word, "=")
		selected = selected || slices.Contains(d.profile.arguments, name)
		// Behind a wrapper that hides the agent's name, a short flag may be anybody's.
		if strings.HasPrefix(name, "--") || strings.HasPrefix(name, "-") && d.program != nil {
			d.flags = append(d.flags, name)
		}
	}
	if !selected {
		d.argv = append(d.argv, d.profile.arguments[0])
	}
}

func (d *driver) neverAsks(env []string) string {
	if d.profile.neverAsks == nil {
		return ""
	}
	return d.profile.neverAsks(d.flags, env)
}

// checkMode refuses a mode that the agent is known to lack. The handshake may rule out more.
func (d *driver) checkMode(mode agent.Mode, env []string) error {
	if cause := d.neverAsks(env); cause != "" && needsAsking(mode) {
		return fmt.Errorf("%s never asks with %s: remove that, or choose another permission mode than %s", d.profile.name, cause, mode)
	}
	offered := slices.DeleteFunc(agent.ModesByWidth(), func(m agent.Mode) bool { return d.profile.modes[m] == "" && !answerable(m) })
	if mode != "" && !slices.Contains(offered, mode) {
		return fmt.Errorf("%s has no permission mode %q over ACP: choose one of %q", d.profile.name, mode, offered)
	}
	return nil
}

func (d *driver) Capabilities() agent.Capabilities {
	capabilities := d.profile.capabilities
	capabilities.Approvals = capabilities.Approvals && d.neverAsks(nil) == ""
	return capabilities
}

func (d *driver) Start(ctx context.Context, launch agent.Launch) (agent.Conn, error) {
	if err := d.checkMode(launch.Settings.Mode, launch.Env); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(launch.Dir)
	if err != nil {
		return nil, err
	}
	if d.untrusted {
		extra, err := d.profile.distrust(launch.Env)
		if err != nil {
			return nil, err
		}
		launch.Env = slices.Concat(launch.Env, extra)
	}
	if launch.Settings.Mode == "" && launch.UsualMode != nil && launch.Resume != "" {
		if launch.Settings.Mode = *launch.UsualMode; launch.Settings.Mode == "" && d.profile.hidesMode {
			launch.Settings.Mode = agent.ModeAsk // it keeps the last mode, and never told the one before
		}
	}
	known := setup{
		profile: d.profile, dir: dir, resume: launch.Resume, wanted: launch.Settings, defaultModel: launch.Options.DefaultModel,
		neverAsks: d.neverAsks(launch.Env) != "", program: d.shownProgram(),
	}
	spec := launch.Spec(d.argv)
	if name := d.profile.passwordVariable; name != "" {
		known.password = agent.NewPassword()
		spec = launch.Spec(d.argv, name+"="+known.password)
	}
	var t *translator
	exited := func(event agent.Event) {
		t.finish() // an agent that has given its result did not crash in the turn
		launch.Emit(event)
	}
	return stdio.Start(ctx, filepath.Base(d.argv[0]), spec, exited, func(link stdio.Link) stdio.Protocol {
		t = newTranslator(known, launch.Emit, link)
		return t
	})
}

// shownProgram is the program as clients may see it.
func (d *driver) shownProgram() string {
	if d.profile.known() {
		return d.profile.executable().Shown(d.program)
	}
	return agent.Quote(filepath.Base(d.argv[0]))
}

func hasWord(list, word string) bool { return slices.Contains(strings.Fields(list), word) }
