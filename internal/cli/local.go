package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api"
	"github.com/agentapi/agentapi/internal/inproc"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
	"github.com/agentapi/agentapi/internal/workspace"
)

// localOptions describe a host of sessions inside this process.
type localOptions struct {
	// mode is what a session starts in. Empty leaves each agent its own policy.
	mode       agent.Mode
	pricesFile string
	// maxRunning is how many sessions may work at once. 0 is no limit.
	maxRunning int
	delegation delegationFlags
	// kept, if set, hears at the end of each worktree that stays because there is work in it.
	kept func(workspace.Worktree)
}

// openLocal hosts sessions on a temporary store, with no port. The function that it returns ends
// their agents, and removes their checkpoints and their untouched worktrees.
func openLocal(options localOptions) (*client.Client, func() error, error) {
	o := serverFlags{
		mode: options.mode, maxRunning: options.maxRunning, idlePark: defaultIdlePark, checkpoints: true, pricesFile: options.pricesFile,
		delegation: options.delegation,
	}
	o.operations.add(pflag.NewFlagSet("", pflag.ContinueOnError)) // for their defaults
	if err := o.prepare(); err != nil {
		return nil, nil, err
	}
	worktrees, err := stateDirectory()
	if worktrees = filepath.Join(worktrees, "worktrees"); err != nil {
		worktrees = filepath.Join(os.TempDir(), fmt.Sprint("agentapi-worktrees-", os.Getuid()))
	}
	dir, _ := workingDirectory() // a host can do without one
	deps, err := o.assemble(func(observe session.Observe) (*session.Manager, error) {
		db, err := store.Temporary()
		if err != nil {
			return nil, err
		}
		return o.hostOn(db, worktrees, nil, observe)
	}, o.operations.instance(0, dir))
	if err != nil {
		return nil, nil, err
	}
	return inproc.Client(api.New(deps)), func() error { return closeLocal(deps.Sessions, options.kept) }, nil
}

func closeLocal(sessions *session.Manager, kept func(workspace.Worktree)) error {
	summaries, _ := sessions.Summaries()
	err := sessions.Close() // first, since it finds the checkpoints through the worktrees
	for _, s := range summaries {
		switch w := s.Worktree; {
		case w == nil || s.ForkedFrom != "": // a fork has the worktree of its source
		case w.Untouched(context.Background()):
			_, removing := w.Remove(context.Background())
			err = errors.Join(err, removing)
		case kept != nil:
			kept(*w)
		}
	}
	return err
}
