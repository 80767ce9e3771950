package workspace

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
)

// ErrNoCheckpoint means that a task or rewind was never recorded, or has been pruned.
var ErrNoCheckpoint = errors.New("no such checkpoint")

// Checkpoints records what one session's tasks do to a directory. It is safe for concurrent use.
// Outside git, every method returns ErrNoRepository.
type Checkpoints struct {
	dir, sessionID string
	busy           chan struct{}
}

// NewCheckpoints does no I/O. What was recorded under the same ID before is still there.
func NewCheckpoints(dir, sessionID string) *Checkpoints {
	return &Checkpoints{dir, sessionID, make(chan struct{}, 1)}
}

// A visit is one call's hold on a session's checkpoints. Nothing stays in memory between calls.
type visit struct {
	*objectWriter
	ref     string
	journal *journal
	// last, files and ignored are what the next snapshot starts from.
	last    *snapshot
	files   []listed
	ignored []string
}

func (c *Checkpoints) visit(ctx context.Context, work func(*visit) error) error {
	select {
	case c.busy <- struct{}{}:
		defer func() { <-c.busy }()
	case <-ctx.Done():
		return ctx.Err()
	}
	r, err := discover(ctx, c.dir)
	if err != nil {
		return err
	}
	w, err := r.writer()
	if err != nil {
		return err
	}
	defer w.close()
	return work(&visit{objectWriter: w, ref: checkpointRefs + r.place() + "/" + sessionRefName(c.sessionID)})
}

// load reads the journal and the cache, and lists the directory, all at once.
func (v *visit) load(ctx context.Context) error {
	return together(
		func() (err error) { v.ignored, err = v.listIgnored(ctx); return err },
		func() (err error) { v.files, err = v.list(ctx); return err },
		func() error {
			holder, last := v.loadCache()
			revisions := []string{v.ref, v.ref + ":journal"}
			if holder != "" {
				revisions = append(revisions, holder+":"+last.tree)
			}
			objects, err := v.read(ctx, revisions...)
			if err != nil {
				return err
			}
			if v.last = last; holder != "" && objects[2].id == "" {
				v.last = &snapshot{}
			}
			v.journal, err = parseJournal(v.ref, objects[0], objects[1])
			return err
		})
}

// open is visit with everything loaded.
func (c *Checkpoints) open(ctx context.Context, work func(*visit) error) error {
	return c.visit(ctx, func(v *visit) error {
		if err := v.load(ctx); err != nil {
			return err
		}
		return work(v)
	})
}

// snapshot saves the present, with the wanted paths even if they are ignored.
func (v *visit) snapshot(ctx context.Context, wanted ...string) (*snapshot, error) {
	return (&scanner{objectWriter: v.objectWriter, last: v.last}).scan(ctx, v.files, v.ignored, wanted)
}

// commit saves the journal, which must hold the snapshot.
func (v *visit) commit(ctx context.Context, s *snapshot) error {
	if err := v.journal.save(ctx, v.objectWriter); err != nil {
		return err
	}
	if s.news {
		if err := v.saveCache(v.ref, s); err != nil {
			slog.Debug("the next checkpoint will read every file", "dir", v.dir, "error", err)
		}
	}
	return nil
}

func ofTask(key string) func(step) bool {
	return func(s step) bool { return key != "" && s.Task == key }
}

func noCheckpoint(key string) error {
	return fmt.Errorf("%w: %q was not recorded, or is not among the latest %d", ErrNoCheckpoint, key, KeptSteps)
}

// Before records the directory as a task begins. A task that has ended may begin again, as after
// a usage limit; it is then still rewound to its first start.
func (c *Checkpoints) Before(ctx context.Context, taskKey string) error {
	return c.open(ctx, func(v *visit) error {
		if steps := v.journal.steps; len(steps) > 0 && ofTask(taskKey)(steps[len(steps)-1]) && steps[len(steps)-1].open() {
			return nil
		}
		s, err := v.snapshot(ctx)
		if err != nil {
			return err
		}
		v.journal.add(step{Task: taskKey, Before: s.moment(), Process: thisProcess})
		return v.commit(ctx, s)
	})
}

// After records the directory as a task ends. Called late, as after a crash, it takes all edits
// until now, or until the session's next step, for the task's. Called again, it does nothing.
func (c *Checkpoints) After(ctx context.Context, taskKey string) error {
	return c.open(ctx, func(v *visit) (err error) {
		j := v.journal
		if !slices.ContainsFunc(j.steps, ofTask(taskKey)) {
			return noCheckpoint(taskKey)
		}
		var s *snapshot
		for i := range j.steps {
			step := &j.steps[i]
			if !ofTask(taskKey)(*step) || !step.open() {
				continue
			}
			s, step.After, step.Process = &snapshot{}, j.end(i), ""
			if step.open() {
				if s, err = v.snapshot(ctx); err != nil {
					return err
				}
				step.After = s.moment()
			}
		}
		if s == nil {
			return nil
		}
		return v.commit(ctx, s)
	})
}

// Delete removes the session's checkpoints from the repository, whichever of its directories and
// worktrees they are of. `git gc` then frees the space.
func (c *Checkpoints) Delete(ctx context.Context) error {
	return c.visit(ctx, func(v *visit) error {
		refs, err := v.refs(ctx, checkpointRefs+"*/"+sessionRefName(c.sessionID))
		for _, ref := range refs {
			err = errors.Join(err, v.updateOwnRef(ctx, ref, "-d", "--", ref))
		}
		if holder, _ := v.loadCache(); holder == "" || holder == v.ref {
			err = errors.Join(err, v.dropCache())
		}
		return err
	})
}
