package workspace

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A cache is a directory's latest snapshot with its stamps, so that the next one reads only the
// files that changed. All sessions in the directory share it. Losing it costs only time.
type cache struct {
	// Ref held Tree when the cache was written. While some ref does, the objects are there.
	Ref, Tree string
	Taken     int64
	// One element for each entry. Columns decode faster than records.
	Paths, IDs []string
	Kinds      []kind
	Stamps     []stamp
}

func (r *repo) cachePath() string { return filepath.Join(r.gitDir, "agentapi-cache-"+r.place()) }

// loadCache returns an empty snapshot if the cache is missing or damaged.
func (r *repo) loadCache() (ref string, last *snapshot) {
	file, err := os.OpenFile(r.cachePath(), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", &snapshot{}
	}
	defer func() { _ = file.Close() }() // it was only read
	var c cache
	err = gob.NewDecoder(file).Decode(&c)
	if n := len(c.Paths); err != nil || len(c.IDs) != n || len(c.Kinds) != n || len(c.Stamps) != n || !ourRef.MatchString(c.Ref) || !objectID().MatchString(c.Tree) {
		return "", &snapshot{}
	}
	last = &snapshot{entries: make([]entry, len(c.Paths)), tree: c.Tree, taken: c.Taken}
	for i, name := range c.Paths {
		last.entries[i] = entry{name, version{kind: c.Kinds[i], id: c.IDs[i]}, c.Stamps[i]}
		if c.Kinds[i] == regular {
			last.entries[i].perm = fs.FileMode(c.Stamps[i].Mode).Perm()
		}
	}
	return c.Ref, last
}

// saveCache makes a new file each time, so two writers never mix, and one cut short does not decode.
func (r *repo) saveCache(ref string, s *snapshot) error {
	c := cache{Ref: ref, Tree: s.tree, Taken: s.taken}
	for _, e := range s.entries {
		c.Paths, c.IDs = append(c.Paths, e.path), append(c.IDs, e.id)
		c.Kinds, c.Stamps = append(c.Kinds, e.kind), append(c.Stamps, e.stamp)
	}
	if err := r.dropCache(); err != nil {
		return err
	}
	file, err := os.OpenFile(r.cachePath(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	return errors.Join(gob.NewEncoder(buffer).Encode(c), buffer.Flush(), file.Close())
}

func (r *repo) dropCache() error {
	if err := os.Remove(r.cachePath()); !isAbsent(err) {
		return err
	}
	return nil
}
