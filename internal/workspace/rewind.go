package workspace

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Rewound is what a rewind did, or would do. Its slices are sorted, and never nil on success.
type Rewound struct {
	// Files are relative to the session's directory.
	Files []string
	// Insertions and Deletions count the lines that the rewind itself adds and removes.
	Insertions, Deletions int
	// Skipped are left as they are: see Changes.Skipped.
	Skipped []string
	// Undo is the ID that reverses it. It is empty after a dry run, or if there was nothing to do.
	// It also comes with an error that struck after the first file was touched.
	Undo string
}

// A ConflictError refuses a rewind that might overwrite someone else's work. Nothing was changed.
type ConflictError struct {
	// Paths are sorted, and relative to the session's directory.
	Paths []string
	// Unfinished are the tasks with no After, if they are a cause: their edits can't be told from
	// later ones. Calling After for them takes all those edits for theirs.
	Unfinished []string
}

func (e *ConflictError) Error() string {
	const shown = 20
	paths := strings.Join(e.Paths[:min(len(e.Paths), shown)], ", ")
	if len(e.Paths) > shown {
		paths += fmt.Sprintf(" and %d more", len(e.Paths)-shown)
	}
	if len(e.Unfinished) > 0 {
		return "a task's end was not recorded, so someone else may have edited these files: " + paths
	}
	return "someone else has edited these files: " + paths
}

// Rewind gives the files that the session has changed, from the start of a task on, the state
// that they had then. No task of the session should be running. It fails with ErrNoCheckpoint or
// a *ConflictError, also in a dry run.
func (c *Checkpoints) Rewind(ctx context.Context, taskKey string, dryRun bool) (result Rewound, err error) {
	err = c.open(ctx, func(v *visit) error {
		first := slices.IndexFunc(v.journal.steps, ofTask(taskKey))
		if first < 0 {
			return noCheckpoint(taskKey)
		}
		steps := v.journal.steps[first:]
		shared, err := v.sharedSpans(ctx, first)
		if err == nil {
			result, err = v.reverse(ctx, steps, shared, dryRun)
		}
		return err
	})
	return result, err
}

// Undo reverses a rewind, or an earlier Undo. It refuses if anyone, even a later task of the
// session, has left one of the files in another state.
func (c *Checkpoints) Undo(ctx context.Context, id string, dryRun bool) (result Rewound, err error) {
	err = c.open(ctx, func(v *visit) (err error) {
		i := slices.IndexFunc(v.journal.steps, func(s step) bool { return id != "" && s.Rewind == id })
		if i < 0 {
			return noCheckpoint(id)
		}
		result, err = v.reverse(ctx, v.journal.steps[i:i+1], nil, dryRun)
		return err
	})
	return result, err
}

// sharedSpans finds the times in which another session worked here during our steps from the
// first on. What changed then may be the work of either.
func (v *visit) sharedSpans(ctx context.Context, first int) (spans []span, err error) {
	neighbours, err := v.neighbours(ctx, v.ref)
	for _, other := range neighbours {
		for k, theirs := range other.steps {
			theirEnd := other.end(k)
			if theirEnd.Tree == "" && theirs.Process == thisProcess {
				theirEnd.Time = math.MaxInt64
			}
			for _, ours := range v.journal.steps[first:] {
				from, to := ours.Before, ours.After
				if theirs.Before.Time > from.Time {
					from = theirs.Before
				}
				if theirEnd.Time < to.Time {
					to = theirEnd
				}
				if ours.Rewind == "" && from.Time <= to.Time {
					spans = append(spans, span{from.Tree, to.Tree})
				}
			}
		}
	}
	return spans, err
}

// trace follows every path from the start of the steps to the present, which it saves.
func (v *visit) trace(ctx context.Context, steps []step, shared []span) (trail, *snapshot, error) {
	var spans []span
	var authors []author
	at, next := "", byOthers
	advance := func(to string, then author) {
		if at != "" {
			spans, authors = append(spans, span{at, to}), append(authors, next)
		}
		at, next = to, then
	}
	for _, s := range steps {
		switch {
		case s.open():
			advance(s.Before.Tree, byAnyone)
			continue
		case s.Rewind != "":
			advance(s.Before.Tree, byRewind)
		default:
			advance(s.Before.Tree, byTask)
		}
		advance(s.After.Tree, byOthers)
	}
	all, err := v.compare(ctx, slices.Concat(spans, shared)...)
	if err != nil {
		return nil, nil, err
	}
	t := trail{}
	for i, by := range authors {
		t.follow(all[i], by)
	}
	for _, changes := range all[len(spans):] {
		for name := range changes {
			if h := t[name]; h != nil {
				h.foreign = true
			}
		}
	}
	present, err := v.snapshot(ctx, t.wanted()...)
	if err != nil {
		return nil, nil, err
	}
	if all, err = v.compare(ctx, span{at, present.tree}); err != nil {
		return nil, nil, err
	}
	t.follow(all[0], next)
	return t, present, nil
}

func (v *visit) reverse(ctx context.Context, steps []step, shared []span, dryRun bool) (Rewound, error) {
	t, present, err := v.trace(ctx, steps, shared)
	if err != nil {
		return Rewound{}, err
	}
	p := t.plan()
	r, err := newRestorer(v.repo, present, p.changes)
	if err != nil {
		return Rewound{}, err
	}
	defer r.close()
	if paths := slices.Concat(p.conflicts, r.obstacles()); len(paths) > 0 {
		conflict := &ConflictError{Paths: slices.Compact(slices.Sorted(slices.Values(paths)))}
		for _, s := range steps {
			if p.unsure && s.open() {
				conflict.Unfinished = append(conflict.Unfinished, s.Task)
			}
		}
		return Rewound{}, conflict
	}
	counted, _, err := v.measure(ctx, p.changes)
	if err != nil {
		return Rewound{}, err
	}
	files := slices.AppendSeq([]string{}, maps.Keys(p.changes))
	slices.Sort(files)
	result := Rewound{Files: files, Insertions: counted.Insertions, Deletions: counted.Deletions, Skipped: p.skipped}
	if dryRun || len(files) == 0 {
		return result, nil
	}

	// The step is recorded first, so that a rewind cut short can be repeated or undone.
	entries := slices.DeleteFunc(slices.Clone(present.entries), func(e entry) bool { return p.changes[e.path] != change{} })
	for name, c := range p.changes {
		if c.to.saved() {
			entries = append(entries, entry{path: name, version: c.to})
		}
	}
	planned, err := v.putSnapshot(entries)
	if err != nil {
		return Rewound{}, err
	}
	id := strings.ToLower(rand.Text())
	v.journal.add(step{Rewind: id, Before: present.moment(), After: moment{planned, present.taken}})
	if err := v.commit(ctx, present); err != nil {
		return Rewound{}, err
	}
	result.Undo = id
	if err := r.apply(context.WithoutCancel(ctx), files); err != nil {
		return result, fmt.Errorf("the rewind stopped halfway; repeat it, or undo %s: %w", id, err)
	}
	return result, nil
}
