package session

import (
	"context"
	"errors"
	"os/exec"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/workspace"
)

// snapshotTimeout keeps a huge or hung file system from holding a task up for ever.
const snapshotTimeout = 2 * time.Minute

// snapshotBefore is not for the owner goroutine. A task goes on whether or not it works.
func (s *Session) snapshotBefore(ctx context.Context, t *turn, key string) {
	if s.checkpoints == nil {
		return
	}
	limited, cancel := context.WithTimeout(ctx, snapshotTimeout)
	defer cancel()
	if err := s.checkpoints.Before(limited, key); !withoutGit(err) && ctx.Err() == nil {
		s.post(func() {
			t.snapshotted = err == nil
			s.snapshotFailed(err)
		})
	}
}

func withoutGit(err error) bool {
	return errors.Is(err, workspace.ErrNoRepository) || errors.Is(err, exec.ErrNotFound)
}

func (s *Session) snapshotFailed(err error) {
	if err != nil {
		s.notify(agent.LevelWarning, "No checkpoint was taken, so this task cannot be rewound: "+err.Error())
	}
}

// snapshotAfter records a task's end, and only then lets it be seen to end: whatever is edited once
// it reads as over is not the task's.
func (s *Session) snapshotAfter(t *turn, outcome Outcome, reason string) {
	if !t.snapshotted {
		s.closeTask(t.task, outcome, reason)
		return
	}
	key, conversation := t.key(), s.conversation
	t.task.save(s.w)
	s.state.Ending, s.stateDirty = &ending{key, outcome, reason}, true
	s.occupy(func(ctx context.Context) error { return s.checkpoints.After(ctx, key) }, func(err error) {
		if s.state.Ending = nil; conversation == s.conversation {
			s.snapshotFailed(err)
			s.closeTask(t.task, outcome, reason)
		}
	})
}

// ending is the outcome of a task that waits for its snapshot, which a crash must not lose. Its
// JSON is file format.
type ending struct {
	Key     string  `json:"key"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"`
}

// occupy works on the directory while no task can start.
func (s *Session) occupy(work func(context.Context) error, then func(error)) {
	s.occupied++
	s.workers.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), snapshotTimeout)
		defer cancel()
		err := work(ctx)
		s.post(func() {
			s.occupied--
			then(err)
		})
	})
}

// Changes is what the task with a key did to the directory. The diff leaves out the text of the secrets.
func (s *Session) Changes(ctx context.Context, key string, secrets workspace.Secrets) (workspace.Changes, error) {
	task, err := s.checkpointedTask(key)
	if err != nil {
		return workspace.Changes{}, err
	}
	changes, err := s.checkpoints.Changes(ctx, task, secrets...)
	return changes, checkpointError(err)
}

// Rewinding says how to rewind.
type Rewinding struct {
	DryRun bool
	// TrustUnfinished counts all edits since a task that the server died in as that task's.
	TrustUnfinished bool
}

// Rewind puts back the files that the session has changed since the start of the task with a key.
// The conversation stays. If someone else has edited one, the error is a *workspace.ConflictError.
func (s *Session) Rewind(ctx context.Context, key string, how Rewinding) (workspace.Rewound, error) {
	task, err := s.checkpointedTask(key)
	if err != nil {
		return workspace.Rewound{}, err
	}
	return s.restoreFiles(ctx, func(ctx context.Context) (workspace.Rewound, error) {
		result, err := s.checkpoints.Rewind(ctx, task, how.DryRun)
		conflict, _ := errors.AsType[*workspace.ConflictError](err)
		if conflict == nil || len(conflict.Unfinished) == 0 || !how.TrustUnfinished {
			return result, err
		}
		for _, unfinished := range conflict.Unfinished {
			if err := s.checkpoints.After(ctx, unfinished); err != nil {
				return result, err
			}
		}
		return s.checkpoints.Rewind(ctx, task, how.DryRun)
	})
}

// UndoRewind reverses a rewind, under the same rule.
func (s *Session) UndoRewind(ctx context.Context, id string, dryRun bool) (workspace.Rewound, error) {
	if s.checkpoints == nil {
		return workspace.Rewound{}, errNoCheckpoints
	}
	return s.restoreFiles(ctx, func(ctx context.Context) (workspace.Rewound, error) { return s.checkpoints.Undo(ctx, id, dryRun) })
}

func (s *Session) restoreFiles(ctx context.Context, restore func(context.Context) (workspace.Rewound, error)) (workspace.Rewound, error) {
	return ask(ctx, s, func(reply func(workspace.Rewound, error)) {
		var result workspace.Rewound
		if s.working() {
			reply(result, refuse(ErrConflict, "the session is working; try again when its task is over"))
			return
		}
		s.occupy(func(ctx context.Context) (err error) {
			result, err = restore(ctx)
			return err
		}, func(err error) { reply(result, checkpointError(err)) })
	})
}

var errNoCheckpoints = refuse(ErrInvalid, "the server was started with --checkpoints=false")

// checkpointedTask gives the key of the task that a message started or joined.
func (s *Session) checkpointedTask(key string) (string, error) {
	if s.checkpoints == nil {
		return "", errNoCheckpoints
	}
	progress, err := s.Find(key)
	if err == nil && progress.Record == nil {
		err = refuse(ErrConflict, "this message has not run")
	}
	if err != nil {
		return "", err
	}
	return progress.Record.Key, nil
}

func checkpointError(err error) error {
	switch _, conflict := errors.AsType[*workspace.ConflictError](err); {
	case withoutGit(err):
		return refuse(ErrInvalid, "only a directory in a git repository has checkpoints: %v", err)
	case errors.Is(err, workspace.ErrNoCheckpoint):
		return refuse(ErrNotFound, "%v", err)
	case conflict:
		return refusal{errors.Join(ErrConflict, err), err.Error()}
	}
	return err
}
