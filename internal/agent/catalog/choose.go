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
	a, err := identify(strings.ToLower(r.Type), r.Argv[0])
	if err != nil {
		return Choice{}, err
	}
	if r.Argv[0] == DemoCommand {
		a = Agent{Type: a.Type, Name: "The demo agent", Drivers: []Driver{{Native, demo.New}}}
	} else if _, err := exec.LookPath(r.Argv[0]); err != nil {
		return Choice{}, fmt.Errorf("cannot run %q (%w): install it, give its full path, or try `agentapi server -- %s`",
			r.Argv[0], errors.Unwrap(err), DemoCommand)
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
	for _, a := range Agents {
		if a.Type == agentType || slices.Contains(a.Commands, agentType) {
			return a, nil
		}
	}
	return Agent{}, fmt.Errorf("unknown --type %q: use one of %s", agentType, strings.Join(Types(), ", "))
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
	if len(offered) == 0 {
		return Driver{}, errors.New("this command is not a known agent: if it wraps one, name that with --type")
	}
	return Driver{}, fmt.Errorf("--transport %s is not available for %s: use %s", transport, a.Type, strings.Join(offered, " or "))
}
