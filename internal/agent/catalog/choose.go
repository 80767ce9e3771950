package catalog

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/demo"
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
	a, err := identify(r.Type, r.Argv[0])
	if err != nil {
		return Choice{}, err
	}
	if r.Argv[0] == DemoCommand {
		a = Agent{Type: a.Type, Name: "The demo agent", Drivers: []Driver{{Native, demo.New}}}
	} else if _, err := exec.LookPath(r.Argv[0]); err != nil {
		return Choice{}, fmt.Errorf("cannot run %q (%w): install it, give its full path, or try `agentapi server -- %s`",
			r.Argv[0], errors.Unwrap(err), DemoCommand)
	}
	if a.Type == custom && r.Transport == "" && r.Argv[0] != DemoCommand {
		return Choice{}, errors.New("this command is not a known agent: if it wraps one, name that with --type; if it speaks ACP, add --transport acp")
	}
	d, err := a.driver(Transport(strings.ToLower(string(r.Transport))))
	if err != nil {
		return Choice{}, err
	}
	driver, err := d.New(r.Config)
	return Choice{a, d.Transport, driver}, err
}

func identify(agentType, command string) (Agent, error) {
	if agentType == "" {
		agentType = custom
		for _, a := range Agents {
			if slices.Contains(a.Commands, filepath.Base(command)) {
				agentType = a.Type
			}
		}
	}
	return named(agentType)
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
