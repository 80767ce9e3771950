// Package atomicfile writes a file so that it has the old content or all the new, whenever the machine stops.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A File is written beside its target, and then takes its place in one step.
type File struct {
	*os.File
	target string
}

// Create opens one for its owner alone. pattern names it for now, as for os.CreateTemp.
func Create(target, pattern string) (File, error) {
	file, err := os.CreateTemp(filepath.Dir(target), pattern)
	return File{file, target}, err
}

// Seal gives the file the owner and mode of old, unless that is nil, and puts it on disk.
func (f File) Seal(old fs.FileInfo) error {
	var err error
	if old != nil {
		mode, owner := old.Mode(), old.Sys().(*syscall.Stat_t)
		if f.Chown(int(owner.Uid), int(owner.Gid)) != nil {
			// Only root can give a file away. It stays ours, and must not lend our rights to others.
			mode = mode.Perm()
			_ = f.Chown(-1, int(owner.Gid)) // works for a member of the group
		}
		err = f.Chmod(mode)
	}
	return errors.Join(err, f.Sync(), f.Close())
}

// Commit puts a sealed file in its target's place. Until SyncDir, a power cut may undo that.
func (f File) Commit() error { return os.Rename(f.Name(), f.target) }

// Discard does nothing after Commit.
func (f File) Discard() { _, _ = f.Close(), os.Remove(f.Name()) }

// SyncDir puts the names in a directory on disk. Some file systems cannot.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
