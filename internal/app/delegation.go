package app

import (
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/agentapi/agentapi/internal/agent/catalog"
	"github.com/agentapi/agentapi/internal/api"
	"github.com/agentapi/agentapi/internal/delegate"
	"github.com/agentapi/agentapi/internal/proc"
	"github.com/agentapi/agentapi/internal/server"
)

// chainVar tells a delegated agent's descendants its depth and the limit, in chainFormat.
const chainVar, chainFormat = "AGENTAPI_CHAIN", "%d/%d"

// Delegation bounds the agents that delegate to others.
type Delegation struct {
	MaxDepth int
	// Dirs are the absolute paths in and below which MCP callers may start tasks.
	Dirs []string
}

// environ is the environment of an agent at a depth.
func (d Delegation) environ(base []string, depth int) []string {
	if depth == 0 {
		return base
	}
	return append(slices.Clip(base), fmt.Sprintf(chainVar+"="+chainFormat, depth, d.MaxDepth))
}

// Chain takes the greatest depth and the least limit among some processes and their ancestors. Our
// own environment would not do, since Codex passes few variables on to an MCP server.
func (d Delegation) Chain(pids ...int) delegate.Chain {
	chain := delegate.Chain{Max: d.MaxDepth}
	for _, pid := range pids {
		for _, value := range proc.Inherited(pid, chainVar) {
			var depth, limit int
			if _, err := fmt.Sscanf(value, chainFormat, &depth, &limit); err == nil {
				chain = delegate.Chain{Depth: max(chain.Depth, depth), Max: min(chain.Max, limit)}
			}
		}
	}
	return chain
}

// chainOf finds the process that sent a request, where the system tells.
func (d Delegation) chainOf(r *http.Request) delegate.Chain {
	if inode, ok := server.PeerSocket(r); ok {
		return d.Chain(os.Getpid(), proc.HolderOf(inode))
	}
	return d.Chain(os.Getpid())
}

// Limits are those of an MCP server on stdio.
func (d Delegation) Limits(untrusted bool) delegate.Limits {
	return delegate.Limits{Dirs: d.Dirs, Untrusted: untrusted, InTerminal: inTerminal}
}

func (d Delegation) forRoutes(dirs func() []string) api.Delegation {
	return api.Delegation{Dirs: dirs, ChainOf: d.chainOf, InTerminal: inTerminal}
}

func inTerminal(runtime string) (bool, error) {
	a, err := catalog.Runtime(runtime)
	return err == nil && a.Best().Transport == catalog.PTY, err
}
