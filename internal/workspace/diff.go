package workspace

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
)

// Diff is a file's uncommitted change.
type Diff struct {
	Relative string
	Status   Status
	// Text is unified, and Truncated if it passed MaxText.
	Text      string
	Truncated bool
}

// Diff compares a file with the HEAD of the repository that it is in, which may be a nested one.
func (f *Files) Diff(ctx context.Context, name string) (Diff, error) {
	at, err := f.locate(name)
	if err != nil {
		return Diff{}, err
	}
	info, missing := f.stat(at)
	if missing == nil {
		err = at.fits(info.Size(), MaxFile)
	} else if !errors.Is(missing, fs.ErrNotExist) {
		err = missing
	}
	if err != nil {
		return Diff{}, err
	}
	d := Diff{Relative: at.relative, Status: NotInRepo}
	// A deleted file's directories may be gone too.
	dir := filepath.Dir(at.target)
	for ; dir != "."; dir = filepath.Dir(dir) {
		if info, err := f.root.Stat(dir); err == nil && info.IsDir() {
			break
		}
	}
	r, err := discover(ctx, filepath.Join(f.real, dir))
	if errors.Is(err, ErrNoRepository) {
		return d, missing
	} else if err != nil {
		return Diff{}, err
	}
	file := strings.TrimPrefix(at.target, dir+"/")

	base, err := r.resolve(ctx, "HEAD^{tree}")
	if err != nil {
		return Diff{}, err
	} else if base == "" {
		base = r.hash("tree", nil)
	}
	var committed, staged string
	if err := together(
		func() (err error) { committed, err = r.run(ctx, "ls-tree", "-z", base, "--", file); return err },
		func() (err error) { staged, err = r.run(ctx, "ls-files", "-z", "--", file); return err },
	); err != nil {
		return Diff{}, err
	}
	// The index entry that makes git look at the file. Its object only guides line endings.
	mode, id := "100644", r.hash("blob", nil)
	fields := strings.Fields(committed) // mode, type, ID, name
	switch inHead := len(fields) > 2 && fields[1] == "blob"; {
	case inHead && missing != nil:
		d.Status, mode, id = Deleted, fields[0], fields[2]
	case inHead:
		d.Status, mode, id = Modified, fields[0], fields[2]
	case missing != nil:
		return Diff{}, missing
	case strings.HasPrefix(staged, file+"\x00"):
		d.Status = Added
	default:
		d.Status = Untracked
	}

	g, cleanup, err := r.isolated(ctx)
	if err != nil {
		return Diff{}, err
	}
	defer cleanup()
	file = r.prefix + file
	if _, err := g.reading(mode+" "+id+"\t"+file+"\x00").run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return Diff{}, err
	}
	if d.Text, d.Truncated, err = g.patch(ctx, "diff-index", base, "--", file); err != nil {
		return Diff{}, err
	}
	if d.Text == "" && d.Status == Modified {
		d.Status = Unchanged
	}
	return d, nil
}
