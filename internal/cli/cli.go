// Package cli is the command line: it reads and checks flags, and hands the work to app or console.
package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/internal/console"
)

// Version is the product's version.
var Version = "1.0.0"

// Main runs a command line and returns its exit code.
func Main(args []string) int {
	root := &cobra.Command{
		Use:   "agentapi",
		Short: "Turn a coding agent into an HTTP service",
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`; the agent's own flags go after --", err, cmd.CommandPath())
	})
	root.AddCommand(serverCommand(), attachCommand(), doctorCommand(), mcpCommand(), tokenCommand(), updateCommand())
	root.AddCommand(runCommand(), lsCommand(), sendCommand(), logsCommand(), answerCommand())
	return execute(root, args)
}

func execute(root *cobra.Command, args []string) int {
	root.Version, root.SilenceUsage, root.SilenceErrors = Version, true, true
	root.DisableSuggestions = true // they take several lines
	root.SetArgs(args)
	if cmd, err := root.ExecuteC(); err != nil {
		if cmd == root && strings.HasPrefix(err.Error(), "unknown command") {
			err = fmt.Errorf("%w: see `%s --help`; `agentapi server -- COMMAND` runs an agent", err, root.Name())
		}
		fmt.Fprintln(os.Stderr, root.Name()+":", console.Printable(err.Error()))
		return exitCode(err)
	}
	return 0
}
