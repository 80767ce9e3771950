package update

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const tempPrefix = ".agentapi-update-"

// A replacement is a file that is written beside its target, and then takes its place in one step.
type replacement struct {
	target string
	old    fs.FileInfo
	file   *os.File
}

// prepare fails, before anything is downloaded, if the binary is not ours to replace.
func prepare(ctx context.Context, path string) (*replacement, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, fmt.Errorf("cannot find the binary: %w", err)
	}
	old, err := os.Stat(target)
	if err != nil {
		return nil, fmt.Errorf("cannot find the binary: %w", err)
	}
	if manager := packageManager(ctx, target); manager != "" {
		return nil, fmt.Errorf("%s belongs to a package of %s: install the new package instead", target, manager)
	}
	dir := filepath.Dir(target)
	removeAbandoned(dir)
	file, err := os.CreateTemp(dir, tempPrefix)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("cannot replace %s, as %s is not writable: run the update as a user who may write there", target, dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot replace %s: %w", target, err)
	}
	return &replacement{target: target, old: old, file: file}, nil
}

// removeAbandoned clears up after a SIGKILL. A younger file may be that of an update that still runs.
func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), tempPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > installTimeout {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // the update does not depend on it
		}
	}
}

// seal gives the file the target's owner and mode, and puts it on disk. Until then nobody can run it.
func (r *replacement) seal() error {
	mode := r.old.Mode()
	owner := r.old.Sys().(*syscall.Stat_t)
	if r.file.Chown(int(owner.Uid), int(owner.Gid)) != nil {
		// Only root can give a file away. It stays ours, and must not lend our rights to others.
		mode = mode.Perm()
		_ = r.file.Chown(-1, int(owner.Gid)) // works for a member of the group
	}
	if err := errors.Join(r.file.Chmod(mode), r.file.Sync(), r.file.Close()); err != nil {
		return fmt.Errorf("cannot write the new binary: %w", err)
	}
	return nil
}

func (r *replacement) commit() error {
	if err := os.Rename(r.file.Name(), r.target); err != nil {
		return fmt.Errorf("cannot replace %s: %w", r.target, errors.Unwrap(err))
	}
	// If this fails, a power cut brings back the old binary, whole.
	if dir, err := os.Open(filepath.Dir(r.target)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}

// discard does nothing after commit.
func (r *replacement) discard() {
	_ = r.file.Close()
	_ = os.Remove(r.file.Name())
}
