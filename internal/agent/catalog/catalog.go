// Package catalog is the one table of the agents that we know, and picks a driver for a command.
package catalog

import (
	"slices"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/claude"
	"github.com/agentapi/agentapi/internal/proc"
)

// Transport is a way to drive an agent.
type Transport string

// Native is the agent's own protocol.
const Native Transport = "native"

// Agent is a row of the table.
type Agent struct {
	Type string
	// Name is what people call it.
	Name string
	// Commands are the names of its executable.
	Commands []string
	// Drivers has the default first.
	Drivers []Driver
	// Marker recognises the variables that the agent leaves in the shells that it starts.
	Marker func(name, value string) bool
}

// Driver is an agent's driver for one transport.
type Driver struct {
	Transport Transport
	New       func(agent.Config) (agent.Driver, error)
}

// Agents is the table.
var Agents = []Agent{
	{
		Type: "claude", Name: "Claude Code", Commands: []string{"claude"},
		Drivers: []Driver{{Native, claude.New}}, Marker: claude.Marker,
	},
	{Type: custom, Name: "This agent"},
}

const custom = "custom"

// Environ is base as an agent may have it: with its logins and provider settings, but without our
// secrets or the markers of an agent that we run inside.
func Environ(base []string) []string {
	return proc.Environ(base, func(name, value string) bool {
		return slices.ContainsFunc(Agents, func(a Agent) bool { return a.Marker != nil && a.Marker(name, value) })
	})
}
