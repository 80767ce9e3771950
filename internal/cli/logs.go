package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/client"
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
		ctx, restoreSignals := onStopSignal()
		defer restoreSignals()
		p := newProgress(os.Stdout)
		for e, err := range c.Events(ctx, s.ID, tail) {
			if err != nil && ctx.Err() == nil {
				return err
			}
			if e.Name == client.EventSynced && !follow {
				time.AfterFunc(catchUpTime, restoreSignals) // a task that changed during the replay comes just after it
			}
			if p.show(e); p.err != nil || !follow && p.live && len(p.early) == 0 {
				break
			}
		}
		p.finish(false)
		return p.err
	})
}
