package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
)

// defaultRows is tall because a full-screen agent shows no more of a reply than fits.
const defaultRows = 1000

// outerTerminal names the variables that describe the terminal that we run in, and not the agent's.
const outerTerminal = `TERM TERM_PROGRAM TERM_PROGRAM_VERSION TERMINAL_EMULATOR COLORTERM COLORFGBG COLUMNS LINES NO_COLOR
	FORCE_COLOR TMUX TMUX_PANE STY ZELLIJ KITTY_WINDOW_ID ITERM_SESSION_ID LC_TERMINAL VTE_VERSION WT_SESSION WEZTERM_PANE`

const shellProgram pattern = `(?:^|/)(?:ba|da|z|k|fi)?sh$`

type driver struct {
	profile *Profile
	config  agent.Config
	journal agent.OpenJournal
}

// Driver returns the constructor of this agent's driver. journal is nil if its log cannot be read.
func (p *Profile) Driver(journal agent.OpenJournal) func(agent.Config) (agent.Driver, error) {
	return func(config agent.Config) (agent.Driver, error) {
		if len(config.Argv) == 0 {
			return nil, errors.New("name the command that runs the agent")
		}
		size := &config.Terminal
		size.Columns, size.Rows = cmp.Or(size.Columns, agent.DefaultColumns), cmp.Or(size.Rows, defaultRows)
		if size.Columns < 2 || size.Rows < 1 || max(size.Columns, size.Rows) > math.MaxUint16 {
			return nil, fmt.Errorf("a terminal cannot be %dx%d: choose a size from 2x1 to %dx%[3]d", size.Columns, size.Rows, math.MaxUint16)
		}
		config.Argv = slices.Clone(config.Argv)
		d := &driver{profile: p, config: config}
		if !config.Terminal.NoJournal {
			d.journal = journal
		}
		if _, err := d.modeFlags(config.Mode); err != nil {
			return nil, err
		}
		return d, nil
	}
}

func (d *driver) Capabilities() agent.Capabilities { return d.capabilities(d.journal != nil) }

func (d *driver) capabilities(logged bool) agent.Capabilities {
	return agent.Capabilities{Interrupt: true, Approvals: d.profile.approvals, Tools: logged, Resume: logged}
}

// programEnd is where the agent's own arguments start, or 0 if a wrapper hides its name.
func (p *Profile) programEnd(argv []string) int {
	program := agent.Program{Names: pattern(`^` + p.command + `(?:-cli|-code)?(?:@.*)?$`).compiled()}
	return len(program.In(argv))
}

// modeFlags returns what puts the agent in a permission mode.
func (d *driver) modeFlags(mode agent.Mode) ([]string, error) {
	p, argv := d.profile, d.config.Argv
	flags, known := p.modes[mode]
	end := p.programEnd(argv)
	switch {
	case mode == "":
		return nil, nil
	case len(p.modes) == 0:
		return nil, errors.New("agentapi cannot set this agent's permission mode in a terminal: drop --permission-mode, and use the agent's own flags")
	case !known:
		return nil, fmt.Errorf("%s has no permission mode %q in a terminal: choose one of %q", p.name, mode, slices.Sorted(maps.Keys(p.modes)))
	case end == 0 || slices.ContainsFunc(argv[:end], shellProgram.matches):
		return nil, errors.New("agentapi cannot set the permission mode of an agent inside a shell or a script: drop --permission-mode, and use the agent's own flags")
	}
	for _, word := range argv[end:] {
		if flag, _, _ := strings.Cut(word, "="); hasWord(p.modeFlags, flag) {
			return nil, fmt.Errorf("the permission mode is set twice: remove %s from the agent's command, or drop agentapi's own --permission-mode", flag)
		}
	}
	return strings.Fields(flags), nil
}

func (d *driver) Start(ctx context.Context, launch agent.Launch) (agent.Conn, error) {
	flags, err := d.modeFlags(launch.Settings.Mode)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	argv := d.config.Argv
	var journal agent.Journal
	if d.journal != nil {
		if argv, journal, err = d.journal(d.config, launch); err != nil {
			return nil, err
		}
	}
	if journal == nil && launch.Resume != "" {
		return nil, agent.ErrSessionGone
	}
	argv = slices.Insert(slices.Clone(argv), d.profile.programEnd(argv), flags...)
	launch.Env = slices.DeleteFunc(slices.Clone(launch.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return hasWord(outerTerminal, name) || launch.Settings.Mode != "" && hasWord(d.profile.modeEnv, name)
	})
	spec := launch.Spec(argv, "TERM=xterm-256color")
	spec.OnStart = func(child proc.Identity) {
		if journal != nil {
			journal.Started(child)
		}
		if launch.Spawned != nil {
			launch.Spawned(child)
		}
	}
	c, err := start(spec, d.profile, d.config.Terminal, journal, launch.Emit)
	if err != nil {
		if journal != nil {
			journal.Close()
		}
		return nil, err
	}
	if d.journal != nil && journal == nil {
		launch.Emit(agent.CapabilitiesChanged{Capabilities: d.capabilities(false)})
	}
	c.run()
	return c, nil
}
