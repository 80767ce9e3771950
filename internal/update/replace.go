package update

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/atomicfile"
)

const tempPrefix = ".agentapi-update-"

// A replacement is the next binary, which nobody can run until it is sealed.
type replacement struct {
	atomicfile.File
	target string
	old    fs.FileInfo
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
	file, err := atomicfile.Create(target, tempPrefix)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("cannot replace %s, as %s is not writable: run the update as a user who may write there", target, dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot replace %s: %w", target, err)
	}
	return &replacement{file, target, old}, nil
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

func (r *replacement) commit() error {
	if err := r.Commit(); err != nil {
		return fmt.Errorf("cannot replace %s: %w", r.target, errors.Unwrap(err))
	}
	_ = atomicfile.SyncDir(filepath.Dir(r.target)) // if it fails, a power cut brings back the old binary, whole
	return nil
}
