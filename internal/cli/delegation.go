package cli

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/agentapi/agentapi/internal/api/delegate"
	"github.com/agentapi/agentapi/internal/proc"
	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/internal/workspace"
)

// chainVar tells a delegated agent's descendants its depth and the limit, in chainFormat.
const chainVar, chainFormat = "AGENTAPI_CHAIN", "%d/%d"

// delegationFlags bound the agents that delegate to others.
type delegationFlags struct {
	maxDepth int
	dirs     []string
}

func (d *delegationFlags) add(f *pflag.FlagSet) {
	f.IntVar(&d.maxDepth, "max-depth", 2, "how many times work may be delegated from one agent to the next; 0 allows none")
	f.StringSliceVar(&d.dirs, "delegate-dirs", nil, "directories in and below which MCP callers may start tasks (default: the working directory)")
}

// check also makes dirs absolute, and gives it its default. Those of a remote server need not be here.
func (d *delegationFlags) check(remote bool) error {
	if d.maxDepth < 0 {
		return fmt.Errorf("--max-depth %d is negative: use 0 to allow no delegation", d.maxDepth)
	}
	for i, dir := range d.dirs {
		if info, err := os.Stat(dir); dir == "" || !remote && (err != nil || !info.IsDir()) {
			return fmt.Errorf("--delegate-dirs: there is no directory %q", dir)
		}
		var err error
		if d.dirs[i], err = filepath.Abs(dir); err != nil {
			return fmt.Errorf("--delegate-dirs: %w", err)
		}
	}
	// Desktop programs and service managers start us in / or the home directory, which is no choice of a project.
	home, _ := os.UserHomeDir()
	if dir, err := workingDirectory(); len(d.dirs) == 0 && err == nil && dir != "/" && (home == "" || !workspace.Below(dir, home)) {
		d.dirs = []string{dir}
	}
	return nil
}

// environ is the environment of an agent at a depth.
func (d *delegationFlags) environ(base []string, depth int) []string {
	if depth == 0 {
		return base
	}
	return append(slices.Clip(base), fmt.Sprintf(chainVar+"="+chainFormat, depth, d.maxDepth))
}

// chain takes the greatest depth and the least limit among some processes and their ancestors. Our
// own environment would not do, since Codex passes few variables on to an MCP server.
func (d *delegationFlags) chain(pids ...int) delegate.Chain {
	chain := delegate.Chain{Max: d.maxDepth}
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
func (d *delegationFlags) chainOf(r *http.Request) delegate.Chain {
	if inode, ok := server.PeerSocket(r); ok {
		return d.chain(os.Getpid(), proc.HolderOf(inode))
	}
	return d.chain(os.Getpid())
}
