// Package cli is the command line: it reads flags and wires the other packages together.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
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
		fmt.Fprintln(os.Stderr, root.Name()+":", printable(err.Error()))
		if exit, ok := errors.AsType[exitError](err); ok {
			return exit.code
		}
		return exitFailed
	}
	return 0
}

// fromEnvironment gives each flag that is not on the command line its AGENTAPI_ variable. Given
// names, it does so only for those.
func fromEnvironment(flags *pflag.FlagSet, only ...string) error {
	var errs []error
	flags.VisitAll(func(f *pflag.Flag) {
		name := "AGENTAPI_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value := os.Getenv(name)
		if f.Changed || value == "" || f.Name == "help" || only != nil && !slices.Contains(only, f.Name) {
			return
		}
		// A file of variables saved on Windows leaves a CR on each.
		if err := flags.Set(f.Name, strings.TrimSpace(value)); err != nil {
			errs = append(errs, fmt.Errorf("%s=%q is not %s: correct it or unset it", name, value, cmp.Or(wanted[f.Value.Type()], "valid")))
		}
	})
	return cmp.Or(errs...)
}

// wanted describes the values of each type of flag.
var wanted = map[string]string{
	"int": "a whole number", "bool": "true or false", "duration": "a duration such as 30s", "stringSlice": "a list split by spaces",
}
