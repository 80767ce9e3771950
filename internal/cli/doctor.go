package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/catalog"
	"github.com/agentapi/agentapi/internal/app"
	"github.com/agentapi/agentapi/internal/console"
)

func doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor [AGENT...]",
		Short: "Check which agents are installed and logged in",
		Long: "Check which agents are installed and logged in, by starting each with no prompt.\n\n" +
			"It fails if an agent that you name is not ready, or with none named if no agent is.",
		RunE: func(cmd *cobra.Command, names []string) error {
			if err := fromEnvironment(cmd.Flags()); err != nil {
				return err
			}
			checkups, err := examine(names)
			if err != nil {
				return err
			}
			if asJSON {
				err = json.NewEncoder(cmd.OutOrStdout()).Encode(checkups)
			} else {
				err = printCheckups(cmd.OutOrStdout(), checkups)
			}
			return cmp.Or(err, verdict(checkups, len(names) > 0))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func examine(names []string) ([]catalog.Checkup, error) {
	agents, err := catalog.Named(names)
	if err != nil {
		return nil, err
	}
	ctx, restoreSignals := app.OnStopSignal()
	defer restoreSignals()
	checkups, env := make([]catalog.Checkup, len(agents)), catalog.Environ(os.Environ())
	var examiners sync.WaitGroup
	slots := make(chan struct{}, catalog.StartsAtOnce)
	for i, a := range agents {
		slots <- struct{}{}
		examiners.Go(func() {
			checkups[i] = a.Examine(ctx, env)
			<-slots
		})
	}
	examiners.Wait()
	if ctx.Err() != nil {
		return nil, errors.New("interrupted")
	}
	return checkups, nil
}

func verdict(checkups []catalog.Checkup, allNeeded bool) error {
	ready := func(c catalog.Checkup) bool { return c.Condition == catalog.Usable || c.Condition == catalog.Installed }
	if !allNeeded && !slices.ContainsFunc(checkups, ready) {
		return errors.New("no agent is ready")
	}
	for _, c := range checkups {
		if allNeeded && !ready(c) {
			return fmt.Errorf("%s is not ready", c.Type)
		}
	}
	return nil
}

func printCheckups(out io.Writer, checkups []catalog.Checkup) error {
	var table, advice strings.Builder
	table.WriteString("AGENT\tCONDITION\tVERSION\tTESTED\tTRANSPORTS\n")
	for _, c := range checkups {
		fmt.Fprintf(&table, "%s\t%s\t%s\t%s\t%s\n", c.Type, c.Condition, cmp.Or(c.Version, "-"), cmp.Or(c.Tested, "-"),
			strings.Trim(fmt.Sprint(c.Transports), "[]"))
		if c.Problem != "" || c.Fix != "" {
			fmt.Fprintf(&advice, "\n%s: %s\n", c.Type, console.Printable(agent.Excerpt(cmp.Or(c.Problem, "Not on the PATH."), 400)))
		}
		if c.Fix != "" {
			fmt.Fprintf(&advice, "  $ %s\n", console.Printable(c.Fix))
		}
	}
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(columns, table.String()+advice.String())
	return errors.Join(err, columns.Flush())
}
