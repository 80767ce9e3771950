// Package catalog is the one table of the agents that we know, and picks a driver for a command.
package catalog

import (
	"slices"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/acp"
	"github.com/agentapi/agentapi/internal/agent/claude"
	"github.com/agentapi/agentapi/internal/agent/codex"
	"github.com/agentapi/agentapi/internal/agent/opencode"
	"github.com/agentapi/agentapi/internal/agent/pi"
	"github.com/agentapi/agentapi/internal/agent/tui"
	"github.com/agentapi/agentapi/internal/proc"
)

// Transport is a way to drive an agent.
type Transport string

// The transports.
const (
	Native Transport = "native" // the agent's own protocol
	PTY    Transport = "pty"    // its terminal UI
	ACP    Transport = "acp"    // the Agent Client Protocol
)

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
	// Package is its npm package, and Tested the version that the tests run.
	Package, Tested string
	// Archive, if set, reads the conversations that it has stored.
	Archive agent.OpenArchive
	// MCP, if set, finds its MCP servers.
	MCP agent.FindMCP
	// Distrusts says that its Best driver obeys agent.Config.Untrusted.
	Distrusts bool
	// UpdateArgs make it update itself.
	UpdateArgs []string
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
		Drivers: []Driver{{Native, claude.New}, {PTY, tui.Claude.Driver(claude.Journal)}}, Marker: claude.Marker, Archive: claude.Archive,
		Package: "@anthropic-ai/claude-code", Tested: "2.1.358", UpdateArgs: []string{"update"}, MCP: claude.MCP, Distrusts: true,
	},
	{
		Type: "codex", Name: "Codex", Commands: []string{"codex"},
		Drivers: []Driver{{Native, codex.New}, {PTY, tui.Codex.Driver(codex.Journal)}}, Marker: codex.Marker, Archive: codex.Archive,
		Package: "@openai/codex", Tested: "0.177.4", UpdateArgs: []string{"update"}, MCP: codex.MCP, Distrusts: true,
	},
	{
		Type: "pi", Name: "Pi", Commands: []string{"pi"},
		Drivers: []Driver{{Native, pi.New}, {PTY, tui.Pi.Driver(pi.Journal)}}, Marker: pi.Marker, Archive: pi.Archive,
		Package: "@earendil-works/pi-coding-agent", Tested: "1.11.0", UpdateArgs: []string{"update", "--self"}, MCP: pi.MCP, Distrusts: true,
	},
	{
		// It runs a project's plugins even with OPENCODE_DISABLE_PROJECT_CONFIG.
		Type: "opencode", Name: "OpenCode", Commands: []string{"opencode"},
		Drivers: []Driver{{PTY, tui.OpenCode.Driver(nil)}, {Native, opencode.New}, {ACP, acp.OpenCode.New}}, Marker: opencode.Marker,
		Package: "opencode-ai", Tested: "1.19.5", UpdateArgs: []string{"upgrade"}, Archive: opencode.Archive,
	},
	{
		Type: "gemini", Name: "Gemini CLI", Commands: []string{"gemini"},
		Drivers: []Driver{{PTY, tui.Gemini.Driver(nil)}, {ACP, acp.Gemini.New}}, Marker: acp.Gemini.Marker,
		Package: "@google/gemini-cli", Tested: "0.72.0", Distrusts: true,
	},
	{
		Type: "copilot", Name: "GitHub Copilot", Commands: []string{"copilot"},
		Drivers: []Driver{{PTY, tui.Copilot.Driver(nil)}, {ACP, acp.Copilot.New}}, Marker: acp.Copilot.Marker,
		Package: "@github/copilot", Tested: "1.0.102", UpdateArgs: []string{"update"},
	},
	{
		Type: "kimi", Name: "Kimi Code", Commands: []string{"kimi"},
		Drivers: []Driver{{PTY, tui.Kimi.Driver(nil)}, {ACP, acp.Kimi.New}}, Marker: acp.Kimi.Marker,
		Package: "@moonshot-ai/kimi-code", Tested: "2.1.0", UpdateArgs: []string{"upgrade"},
	},
	{Type: "goose", Name: "Goose", Commands: []string{"goose"}, Drivers: untested(tui.Goose)},
	{Type: "aider", Name: "Aider", Commands: []string{"aider"}, Drivers: untested(tui.Aider)},
	{Type: "amp", Name: "Amp", Commands: []string{"amp"}, Drivers: untested(tui.Amp), Package: "@ampcode/cli"},
	{Type: "auggie", Name: "Auggie", Commands: []string{"auggie"}, Drivers: untested(tui.Auggie), Package: "@augmentcode/auggie"},
	{Type: "cursor", Name: "Cursor CLI", Commands: []string{"cursor-agent"}, Drivers: untested(tui.Cursor)},
	{Type: "amazonq", Name: "Amazon Q", Commands: []string{"q"}, Drivers: untested(tui.AmazonQ)},
	{Type: custom, Name: "This agent", Drivers: untested(tui.Custom)},
}

// untested gives an agent its terminal, and ACP if its command line asks for that.
func untested(profile *tui.Profile) []Driver {
	return []Driver{{PTY, profile.Driver(nil)}, {ACP, acp.Generic.New}}
}

const custom = "custom"

// Environ is base as an agent may have it: with its logins and provider settings, but without our
// secrets or the markers of an agent that we run inside.
func Environ(base []string) []string {
	return proc.Environ(base, func(name, value string) bool {
		return slices.ContainsFunc(Agents, func(a Agent) bool { return a.Marker != nil && a.Marker(name, value) })
	})
}

// OpenArchive is nil for an agent whose records we cannot read.
func (a Agent) OpenArchive(argv, env []string) agent.Archive {
	if a.Archive == nil {
		return nil
	}
	return a.Archive(argv, env)
}
