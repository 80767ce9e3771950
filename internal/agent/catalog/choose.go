package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// DemoCommand stands for the built-in simulated agent.
const DemoCommand = "native-demo"

// Request is a command to run. An empty Type or Transport is worked out from the command.
type Request struct {
	agent.Config
	Type      string
	Transport Transport
	// PreferTerminal makes PTY the default.
	PreferTerminal bool
}

// Choice is how to run it.
type Choice struct {
	Agent     Agent
	Transport Transport
	Driver    agent.Driver
}

// Choose picks and checks the driver for a command, and starts nothing.
func Choose(r Request) (Choice, error) {
	if len(r.Argv) == 0 {
		return Choice{}, errors.New("no agent command was given")
	}
	a, err := named(cmp.Or(r.Type, detect(r.Argv)))
	if err != nil {
		return Choice{}, err
	}
	if r.Argv[0] == DemoCommand {
		a = demoAgent(a.Type)
	} else if _, err := exec.LookPath(r.Argv[0]); err != nil {
		return Choice{}, fmt.Errorf("cannot run %q (%w): install it, give its full path, or try `agentapi server -- %s`",
			r.Argv[0], errors.Unwrap(err), DemoCommand)
	}
	if _, scripted := shellScript(r.Argv); r.Transport == "" && r.Argv[0] != DemoCommand && (r.PreferTerminal || scripted) {
		r.Transport = PTY // no protocol's flags can be added to a script
	}
	d, err := a.driver(Transport(strings.ToLower(string(r.Transport))))
	if err != nil {
		return Choice{}, err
	}
	driver, err := d.New(r.Config)
	return Choice{a, d.Transport, driver}, err
}

var (
	shells      = []string{"sh", "bash", "zsh", "dash"}
	scriptFlag  = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	quotedText  = regexp.MustCompile(`'[^']*'|"(?:[^"\\]|\\.)*"`)
	commandWord = regexp.MustCompile(`(?:^|[;&|(\n])\s*(?:(?:exec|env|\w+=\S*)\s+)*([^\s;&|()]+)`)
)

// shellScript finds the script of a command such as bash -c SCRIPT.
func shellScript(argv []string) (string, bool) {
	i := slices.IndexFunc(argv, scriptFlag.MatchString)
	if !slices.Contains(shells, filepath.Base(argv[0])) || i < 0 || i == len(argv)-1 {
		return "", false
	}
	return argv[i+1], true
}

// detect tells the type from the command's name, or from those that its script runs.
func detect(argv []string) string {
	commands := argv[:1:1]
	if script, ok := shellScript(argv); ok {
		for _, match := range commandWord.FindAllStringSubmatch(quotedText.ReplaceAllString(script, "_"), -1) {
			commands = append(commands, match[1])
		}
	}
	for _, command := range commands {
		for _, a := range Agents {
			if slices.Contains(a.Commands, filepath.Base(command)) {
				return a.Type
			}
		}
	}
	return custom
}

func named(name string) (Agent, error) {
	for _, a := range Agents {
		if name := strings.ToLower(name); a.Type == name || slices.Contains(a.Commands, name) {
			return a, nil
		}
	}
	return Agent{}, fmt.Errorf("unknown agent type %q: use one of %s", name, strings.Join(Types(), ", "))
}

// Named finds agents by their types or commands, and with no names gives all that have a command.
func Named(names []string) ([]Agent, error) {
	if len(names) == 0 {
		return slices.DeleteFunc(slices.Clone(Agents), func(a Agent) bool { return a.Commands == nil }), nil
	}
	agents := make([]Agent, len(names))
	for i, name := range names {
		var err error
		if agents[i], err = named(name); err != nil {
			return nil, err
		} else if agents[i].Commands == nil {
			return nil, fmt.Errorf("%s stands for any command: name one agent", name)
		}
	}
	return agents, nil
}

// Types lists the values of --type.
func Types() []string {
	var types []string
	for _, a := range Agents {
		types = append(types, a.Type)
	}
	return types
}

func (a Agent) driver(transport Transport) (Driver, error) {
	var offered []string
	for _, d := range a.Drivers {
		if transport == "" || transport == d.Transport {
			return d, nil
		}
		offered = append(offered, string(d.Transport))
	}
	return Driver{}, fmt.Errorf("--transport %s is not available for %s: use %s", transport, a.Type, strings.Join(offered, " or "))
}
