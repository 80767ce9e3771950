package cli

import (
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/agentapi/agentapi/internal/app"
	"github.com/agentapi/agentapi/internal/workspace"
)

func addDelegationFlags(f *pflag.FlagSet, d *app.Delegation) {
	f.IntVar(&d.MaxDepth, "max-depth", 2, "how many times work may be delegated from one agent to the next; 0 allows none")
	f.StringSliceVar(&d.Dirs, "delegate-dirs", nil, "directories in and below which MCP callers may start tasks (default: the working directory)")
}

// checkDelegation also makes the directories absolute, and gives them their default.
func checkDelegation(d *app.Delegation, remote bool) error {
	if d.MaxDepth < 0 {
		return fmt.Errorf("--max-depth %d is negative: use 0 to allow no delegation", d.MaxDepth)
	}
	if err := absoluteDirs("delegate-dirs", d.Dirs, remote); err != nil {
		return err
	}
	// Desktop programs and service managers start us in / or the home directory, which is no choice of a project.
	home, _ := os.UserHomeDir()
	if dir, err := app.WorkingDirectory(); len(d.Dirs) == 0 && err == nil && dir != "/" && (home == "" || !workspace.Below(dir, home)) {
		d.Dirs = []string{dir}
	}
	return nil
}
