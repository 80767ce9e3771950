package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/app"
	"github.com/agentapi/agentapi/internal/console"
)

func logsCommand() *cobra.Command {
	var follow bool
	var tail int
	cmd := &cobra.Command{Use: "logs [SESSION]", Short: "Print the conversation of a session of a running server", Args: cobra.MaximumNArgs(1)}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing what happens, also across a restart of the server")
	cmd.Flags().IntVarP(&tail, "tail", "n", 0, "start with only this many of the latest tasks (default: all)")
	return new(remote).command(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if tail < 0 || tail > 1000 {
			return errors.New("--tail is out of range: use 1 to 1000, or 0 for all")
		}
		s, err := findSession(ctx, c, args)
		if err != nil {
			return err
		}
		ctx, restoreSignals := app.OnStopSignal()
		defer restoreSignals()
		return console.PrintEvents(ctx, c, s.ID, tail, follow)
	})
}
