package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/api"
	"github.com/agentapi/agentapi/internal/inproc"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
	"github.com/agentapi/agentapi/internal/workspace"
)

// OpenLocal hosts sessions on a temporary store, with no port. The function that it returns ends
// their agents, and removes their checkpoints and their untouched worktrees. kept hears of each
// worktree that stays because there is work in it.
func OpenLocal(o Config, kept func(workspace.Worktree)) (*client.Client, func() error, error) {
	if err := o.prepare(); err != nil {
		return nil, nil, err
	}
	worktrees, err := stateDirectory()
	if worktrees = filepath.Join(worktrees, "worktrees"); err != nil {
		worktrees = filepath.Join(os.TempDir(), fmt.Sprint("agentapi-worktrees-", os.Getuid()))
	}
	deps, err := o.assemble(func(observe session.Observe) (*session.Manager, error) {
		db, err := store.Temporary()
		if err != nil {
			return nil, err
		}
		return o.hostOn(db, worktrees, nil, observe)
	}, 0)
	if err != nil {
		return nil, nil, err
	}
	return inproc.Client(api.New(deps)), func() error { return closeLocal(deps.Sessions, kept) }, nil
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
		default:
			kept(*w)
		}
	}
	return err
}
