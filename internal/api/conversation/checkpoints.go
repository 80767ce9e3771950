package conversation

import (
	"context"
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/workspace"
)

// TaskChanges is what a task did to the working directory.
type TaskChanges struct {
	Files      []wire.ChangedFile `json:"files"`
	Insertions int                `json:"insertions"`
	Deletions  int                `json:"deletions"`
	Diff       string             `json:"diff"`
	Truncated  bool               `json:"truncated,omitempty"`
	Skipped    []string           `json:"skipped,omitempty" doc:"These may have changed too, but no snapshot holds them."`
	Unfinished bool               `json:"unfinished,omitempty" doc:"The task's end is not recorded, so others' edits may be included."`
}

// RewindRequest says how to rewind.
type RewindRequest struct {
	Tolerant
	DryRun          bool `json:"dry_run,omitempty" doc:"Only say what would change."`
	TrustUnfinished bool `json:"trust_unfinished,omitempty" doc:"Count all edits since a task that the server died in as that task's, from now on."`
}

// UndoRequest says how to undo a rewind.
type UndoRequest struct {
	Tolerant
	DryRun bool `json:"dry_run,omitempty" doc:"Only say what would change."`
}

// Rewound is what a rewind did, or would do.
type Rewound struct {
	Files      []string `json:"files"`
	Insertions int      `json:"insertions"`
	Deletions  int      `json:"deletions"`
	Skipped    []string `json:"skipped,omitempty" doc:"Left as they are, since no snapshot holds them."`
	Undo       string   `json:"undo,omitempty" doc:"The ID that reverses it."`
}

type rewindInput struct {
	Key  string `path:"key"`
	Body RewindRequest
}

type undoInput struct {
	ID   string `path:"id"`
	Body UndoRequest
}

func rewound(result workspace.Rewound, err error) (Rewound, error) {
	if conflict, ok := errors.AsType[*workspace.ConflictError](err); ok {
		var paths []error
		for _, path := range conflict.Paths {
			paths = append(paths, &huma.ErrorDetail{Location: "file", Value: path})
		}
		err = huma.Error409Conflict(err.Error(), paths...)
	} else if err != nil && result.Undo != "" {
		err = huma.Error500InternalServerError(err.Error() + "; what was done so far is reversed by the undo ID " + result.Undo)
	}
	return Rewound(result), err
}

func (r routes) checkpoints() {
	reply(r, r.operation("GET /tasks/{key}/changes", "getTaskChanges", "Get the files that a task changed, with the diff"),
		func(ctx context.Context, s *session.Session, in *taskInput) (TaskChanges, error) {
			c, err := s.Changes(ctx, in.Key, s.Secrets(ctx))
			return TaskChanges{wire.ChangedFiles(c), c.Insertions, c.Deletions, c.Diff, c.Truncated, c.Skipped, c.Unfinished}, err
		})
	reply(r, r.operation("POST /tasks/{key}/rewind", "rewind", "Put back the files that this task and later ones changed"),
		func(ctx context.Context, s *session.Session, in *rewindInput) (Rewound, error) {
			return rewound(s.Rewind(ctx, in.Key, session.Rewinding{DryRun: in.Body.DryRun, TrustUnfinished: in.Body.TrustUnfinished}))
		})
	reply(r, r.operation("POST /rewinds/{id}/undo", "undoRewind", "Reverse a rewind"),
		func(ctx context.Context, s *session.Session, in *undoInput) (Rewound, error) {
			return rewound(s.UndoRewind(ctx, in.ID, in.Body.DryRun))
		})
}
