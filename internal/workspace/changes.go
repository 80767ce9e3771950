package workspace

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Status says how a file differs from an earlier state.
type Status string

const (
	Modified  Status = "modified"
	Added     Status = "added"
	Deleted   Status = "deleted"
	Untracked Status = "untracked"
	Unchanged Status = "unchanged"
	NotInRepo Status = "not_in_repo"
)

// A FileChange is one file's part in Changes.
type FileChange struct {
	// Path is relative to the session's directory.
	Path string
	// Status is Modified, Added or Deleted.
	Status Status
	// A binary file counts no lines.
	Insertions, Deletions int
	Binary                bool
}

// Changes is what a task did to the directory. Its slices are sorted by path, and never nil.
type Changes struct {
	Files                 []FileChange
	Insertions, Deletions int
	// Diff is unified, and Truncated if it passed MaxText.
	Diff      string
	Truncated bool
	// Skipped may have changed too, but a snapshot lacks their content: they are too big, a nested
	// repository, or ignored at one end.
	Skipped []string
	// Unfinished says that the task has no After, so that others' edits may be included.
	Unfinished bool
}

// Changes compares a task's start with its end. If it has none, that is the start of the session's
// next step, or else the present. The Secrets are listed, but left out of the diff.
func (c *Checkpoints) Changes(ctx context.Context, taskKey string, secrets ...string) (result Changes, err error) {
	err = c.open(ctx, func(v *visit) error {
		var spans []span
		unfinished := false
		for i, s := range v.journal.steps {
			if !ofTask(taskKey)(s) {
				continue
			}
			end := v.journal.end(i).Tree
			if end == "" {
				present, err := v.snapshot(ctx)
				if err != nil {
					return err
				}
				end = present.tree
			}
			spans, unfinished = append(spans, span{s.Before.Tree, end}), unfinished || s.open()
		}
		if spans == nil {
			return noCheckpoint(taskKey)
		}
		all, err := v.compare(ctx, spans...)
		if err != nil {
			return err
		}
		t := trail{}
		for _, changes := range all {
			t.follow(changes, byTask)
		}
		p := t.plan()
		var trees span
		if result, trees, err = v.measure(ctx, reversed(p.changes)); err != nil {
			return err
		}
		result.Skipped, result.Unfinished = p.skipped, unfinished
		shown := maps.Clone(p.changes)
		maps.DeleteFunc(shown, func(name string, _ change) bool { return Secrets(secrets).Has(filepath.Join(c.dir, name)) })
		if len(shown) < len(p.changes) {
			if _, trees, err = v.measure(ctx, shown); err != nil {
				return err
			}
		}
		if len(shown) > 0 {
			result.Diff, result.Truncated, err = v.treeDiffer().patch(ctx, "diff-tree", trees.from, trees.to, "--")
		}
		return err
	})
	return result, err
}

func reversed(changes map[string]change) map[string]change {
	for name, c := range changes {
		changes[name] = change{c.to, c.from}
	}
	return changes
}

// measure counts the lines of some changes. It returns two ordinary trees with only those files.
func (w *objectWriter) measure(ctx context.Context, changes map[string]change) (result Changes, trees span, err error) {
	result.Files = []FileChange{}
	if len(changes) == 0 {
		return result, trees, nil
	}
	var from, to []leaf
	for name, c := range changes {
		if c.from.saved() {
			from = append(from, leaf{name, c.from.gitMode(), c.from.id})
		}
		if c.to.saved() {
			to = append(to, leaf{name, c.to.gitMode(), c.to.id})
		}
	}
	if trees.from, err = w.putTree(from); err != nil {
		return result, trees, err
	}
	if trees.to, err = w.putTree(to); err != nil {
		return result, trees, err
	}
	out, err := w.treeDiffer().run(ctx, "diff-tree", "-r", "-z", "--numstat", "--no-renames", "--no-textconv", trees.from, trees.to, "--")
	counts := map[string]FileChange{}
	for _, record := range records(out) {
		fields := strings.SplitN(record, "\t", 3)
		insertions, notANumber := strconv.Atoi(fields[0])
		deletions, _ := strconv.Atoi(fields[1]) // both are "-" for a binary file
		counts[fields[2]] = FileChange{Insertions: insertions, Deletions: deletions, Binary: notANumber != nil}
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		f := counts[name]
		f.Path, f.Status = name, Modified
		if c := changes[name]; c.from.kind == absent {
			f.Status = Added
		} else if c.to.kind == absent {
			f.Status = Deleted
		}
		result.Files = append(result.Files, f)
		result.Insertions += f.Insertions
		result.Deletions += f.Deletions
	}
	return result, trees, err
}
