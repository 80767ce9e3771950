package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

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

// taskVariables leaves out those that are a server's, or name one. They must not widen or move a task.
func taskVariables(flags *pflag.FlagSet) error {
	return fromEnvironment(flags, "api-token", "api-key", "prices")
}

func flagError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
}

// noneEmpty keeps an unset shell variable from quietly lifting a token, a schema or a mode. Given
// names, it looks only at those.
func noneEmpty(flags *pflag.FlagSet, only ...string) (err error) {
	flags.Visit(func(f *pflag.Flag) {
		if f.Value.String() == "" && (only == nil || slices.Contains(only, f.Name)) {
			err = fmt.Errorf("--%s is empty: give it a value, or leave it out", f.Name)
		}
	})
	return err
}

// noneGiven refuses flags that would have no effect. why completes the sentence about one.
func noneGiven(flags *pflag.FlagSet, why string, names ...string) error {
	if i := slices.IndexFunc(names, flags.Changed); i >= 0 {
		return fmt.Errorf("--%s %s", names[i], why)
	}
	return nil
}

// absoluteDirs makes the directories of a flag absolute. Remote ones need not exist here.
func absoluteDirs(flag string, dirs []string, remote bool) error {
	for i, dir := range dirs {
		info, err := os.Stat(dir)
		if dir == "" || !remote && (err != nil || !info.IsDir()) {
			return fmt.Errorf("--%s: there is no directory %q", flag, dir)
		}
		if dirs[i], err = filepath.Abs(dir); err != nil {
			return fmt.Errorf("--%s: %w", flag, err)
		}
	}
	return nil
}
