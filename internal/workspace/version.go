package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

type kind uint8

const (
	absent kind = iota
	regular
	symlink
	// unsaved is there, but too big, unreadable or a special file.
	unsaved
	// Below these two, anything may be there.
	ignored
	nested
)

// A version is what a snapshot knows of one path.
type version struct {
	kind kind
	perm fs.FileMode
	// id is the blob with a file's bytes, a link's target, or a note that changes when an unsaved
	// file does.
	id string
}

func (v version) saved() bool { return v.kind == regular || v.kind == symlink }

// restorable says that we can put a path into this state, and bring this state back.
func (v version) restorable() bool { return v.saved() || v.kind == absent }

func (v version) opaque() bool { return v.kind == ignored || v.kind == nested }

func (v version) gitMode() string {
	switch {
	case v.kind == symlink:
		return "120000"
	case v.perm&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// shelf names the top directory of a snapshot's tree that holds a version. With all that git's
// modes can't say in this name, a diff of two trees tells the whole state of each changed path.
func (v version) shelf() string {
	if v.kind == regular {
		return strconv.FormatUint(uint64(v.perm), 8)
	}
	return [...]string{symlink: "links", unsaved: "unsaved", ignored: "ignored", nested: "nested"}[v.kind]
}

func shelved(shelf, id string) version {
	for _, k := range []kind{symlink, unsaved, ignored, nested} {
		if v := (version{kind: k, id: id}); v.shelf() == shelf {
			return v
		}
	}
	perm, _ := strconv.ParseUint(shelf, 8, 9) // we wrote it
	return version{regular, fs.FileMode(perm).Perm(), id}
}

// A change takes a path from one version to another.
type change struct{ from, to version }

// A span is two snapshots, by their trees.
type span struct{ from, to string }

// compare returns the changes within each span, with one process.
func (r *repo) compare(ctx context.Context, spans ...span) ([]map[string]change, error) {
	var pairs strings.Builder
	for _, s := range spans {
		fmt.Fprintln(&pairs, s.from, s.to)
	}
	out, err := r.treeDiffer().reading(pairs.String()).run(ctx, "diff-tree", "--stdin", "-r", "-z", "--no-renames", "--")
	if err != nil {
		return nil, err
	}
	var all []map[string]change
	for pair := range strings.Lines(pairs.String()) {
		var found bool
		if out, found = strings.CutPrefix(out, pair); !found {
			return nil, fmt.Errorf("a checkpoint is missing from the repository: %s", strings.TrimSpace(pair))
		}
		changes := map[string]change{}
		for strings.HasPrefix(out, ":") {
			var header, name string
			header, out, _ = strings.Cut(out, "\x00")
			name, out, _ = strings.Cut(out, "\x00")
			shelf, name, _ := strings.Cut(name, "/")
			fields := strings.Fields(header) // two modes, two IDs, a status
			c := changes[name]
			if fields[4] != "A" {
				c.from = shelved(shelf, fields[2])
			}
			if fields[4] != "D" {
				c.to = shelved(shelf, fields[3])
			}
			changes[name] = c
		}
		all = append(all, inheritOpaque(changes))
	}
	return all, nil
}

// treeDiffer has no index, so it reads objects and never the files that are checked out.
func (r *repo) treeDiffer() git { return git{dir: r.top}.with("GIT_INDEX_FILE=") }

// inheritOpaque corrects files that only seem to come or go, as their directory stops or starts
// being ignored or a repository.
func inheritOpaque(changes map[string]change) map[string]change {
	for name, c := range changes {
		for _, dir := range ancestors(name) {
			if above := changes[dir]; c.from.kind == absent && above.from.opaque() {
				c.from = version{kind: ignored}
			} else if c.to.kind == absent && above.to.opaque() {
				c.to = version{kind: ignored}
			}
		}
		changes[name] = c
	}
	return changes
}
