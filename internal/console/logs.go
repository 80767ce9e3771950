package console

import (
	"context"
	"os"
	"time"

	"github.com/agentapi/agentapi/client"
)

// PrintEvents writes a session's latest tail tasks, or with 0 all. With follow it goes on until ctx ends.
func PrintEvents(ctx context.Context, c *client.Client, sessionID string, tail int, follow bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	p := newProgress(os.Stdout)
	for e, err := range c.Events(ctx, sessionID, tail) {
		if err != nil && ctx.Err() == nil {
			return err
		}
		if e.Name == client.EventSynced && !follow {
			time.AfterFunc(catchUpTime, stop) // a task that changed during the replay comes just after it
		}
		if p.show(e); p.err != nil || !follow && p.live && len(p.early) == 0 {
			break
		}
	}
	p.finish(false)
	return p.err
}
