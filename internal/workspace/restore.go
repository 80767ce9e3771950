package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// A restorer changes files that are as a snapshot saw them.
type restorer struct {
	*repo
	root    *os.Root
	present *snapshot
	changes map[string]change
}

func newRestorer(r *repo, present *snapshot, changes map[string]change) (*restorer, error) {
	root, err := os.OpenRoot(r.dir)
	return &restorer{r, root, present, changes}, err
}

func (r *restorer) close() { _ = r.root.Close() } // a directory has nothing to flush

func (r *restorer) removes(name string) bool {
	c := r.changes[name]
	return c.from.saved() && c.to.kind == absent
}

// obstacles lists what stands where a file must go, and is not ours to remove.
func (r *restorer) obstacles() (names []string) {
	for name, c := range r.changes {
		if slices.ContainsFunc(strings.Split(name, "/"), forbidden) {
			names = append(names, name)
		} else if c.from.kind == absent {
			names = append(names, r.inTheWay(name)...)
		}
	}
	return names
}

func (r *restorer) inTheWay(name string) (names []string) {
	for _, at := range append(ancestors(name), name) {
		info, err := r.root.Lstat(at)
		if isAbsent(err) || r.removes(at) {
			return nil
		} else if err != nil || !info.IsDir() || r.present.find(at).kind == nested {
			return []string{at}
		}
	}
	_ = fs.WalkDir(r.root.FS(), name, func(below string, entry fs.DirEntry, err error) error { // it returns no error
		if err != nil || !entry.IsDir() && !r.removes(below) {
			names = append(names, below)
		}
		return nil
	})
	return names
}

// apply removes first, which makes room where a file and a directory trade places.
func (r *restorer) apply(ctx context.Context, names []string) error {
	var writes []string
	for _, name := range names {
		if !r.removes(name) {
			writes = append(writes, name)
			continue
		}
		if err := r.untouched(name); err != nil {
			return err
		}
		if err := r.root.Remove(name); err != nil {
			return err
		}
		for _, dir := range slices.Backward(ancestors(name)) {
			if r.root.Remove(dir) != nil { // it is not empty
				break
			}
		}
	}
	return r.writeAll(ctx, writes)
}

// untouched is the last look before a file is replaced.
func (r *restorer) untouched(name string) error {
	w, err := newWalker(r.dir)
	if err != nil {
		return err
	}
	defer w.close()
	now, err := w.stamp(name)
	was := r.present.find(name).stamp
	// Removing another hard link of the file moves this time too.
	now.Changed = was.Changed
	if now == was && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return nil
	}
	return fmt.Errorf("%s has just changed", name)
}

// batchBytes bounds the memory for the files that one process reads, unless it is a single file.
const batchBytes = 16 << 20

func (r *restorer) writeAll(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	reader, ids := *r.repo, make([]string, len(names))
	for i, name := range names {
		ids[i] = r.changes[name].to.id
	}
	if len(names) > 1 {
		reader.limit = batchBytes
	}
	blobs, err := reader.read(ctx, ids...)
	if errors.Is(err, errTooMuchOutput) && len(names) > 1 {
		if err = r.writeAll(ctx, names[:len(names)/2]); err == nil {
			err = r.writeAll(ctx, names[len(names)/2:])
		}
	}
	for i, blob := range blobs {
		if err := r.write(names[i], blob); err != nil {
			return fmt.Errorf("cannot restore %s: %w", names[i], err)
		}
	}
	return err
}

// write renames a new file into place, so nothing is written through a link, soft or hard.
func (r *restorer) write(name string, blob object) (err error) {
	c := r.changes[name]
	if blob.id == "" {
		return errors.New("its copy is missing from the repository")
	}
	if c.from.kind == absent {
		r.removeEmpty(name)
	}
	if err := r.untouched(name); err != nil {
		return err
	}
	if err := r.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	temp := path.Join(path.Dir(name), ".agentapi-"+rand.Text())
	if c.to.kind == symlink {
		err = r.root.Symlink(blob.data, temp)
	} else if err = r.root.WriteFile(temp, []byte(blob.data), 0o600); err == nil {
		err = r.root.Chmod(temp, c.to.perm)
	}
	if err == nil {
		err = r.root.Rename(temp, name)
	}
	if err != nil {
		_ = r.root.Remove(temp) // the first error is the one to report
	}
	return err
}

// removeEmpty removes a directory that holds only directories. Whatever stays, untouched finds.
func (r *restorer) removeEmpty(name string) {
	if info, err := r.root.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	entries, _ := fs.ReadDir(r.root.FS(), name)
	for _, entry := range entries {
		r.removeEmpty(name + "/" + entry.Name())
	}
	_ = r.root.Remove(name)
}
