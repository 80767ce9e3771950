package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	maxMatches = 10
	// A search ends at whichever of these comes first.
	maxFindEntries = 50_000
	maxFindTime    = 2 * time.Second
)

var dependencyDirs = []string{"node_modules", "bower_components", "vendor", "venv", "site-packages", "__pycache__"}

// A Match is a file whose path ends as the one that was looked for.
type Match struct {
	Relative  string
	ExactCase bool
	Modified  time.Time
}

// Find looks below the directory for files whose path ends in name, ignoring case. It returns the
// best ten: exact case first, then the newest. It is not complete if it stopped at a bound.
func (f *Files) Find(ctx context.Context, name string) (matches []Match, complete bool, err error) {
	return f.find(ctx, name, maxFindEntries, maxFindTime)
}

func (f *Files) find(ctx context.Context, name string, entries int, patience time.Duration) ([]Match, bool, error) {
	if err := checkPath(name); err != nil {
		return nil, false, err
	}
	if relative, inside := f.below(name); inside {
		name = relative
	}
	// From the top, a leading ../ drops away.
	s := search{Files: f, suffix: path.Clean("/" + strings.TrimPrefix(name, "~/")), queue: []string{"."}, left: entries}
	s.folded = strings.ToLower(s.suffix)
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	complete := true
	for ; complete && len(s.queue) > 0; s.queue = s.queue[1:] { // shallow files first
		complete = s.scan(bounded, s.queue[0])
	}
	inexact := map[bool]int{false: 1}
	slices.SortFunc(s.matches, func(a, b Match) int {
		return cmp.Or(inexact[a.ExactCase]-inexact[b.ExactCase], b.Modified.Compare(a.Modified), cmp.Compare(a.Relative, b.Relative))
	})
	return s.matches[:min(len(s.matches), maxMatches)], complete, ctx.Err()
}

type search struct {
	*Files
	// suffix begins with a slash, and folded is it in lower case.
	suffix, folded string
	queue          []string
	left           int
	matches        []Match
}

// scan reads one directory, and says whether it got to the end within the bounds.
func (s *search) scan(ctx context.Context, name string) bool {
	dir, err := s.root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return true // its files could not be shown either
	}
	defer func() { _ = dir.Close() }() // it was only read
	for ctx.Err() == nil {
		entries, err := dir.ReadDir(256)
		for _, entry := range entries {
			if s.left--; s.left < 0 {
				return false
			}
			if relative := path.Join(name, entry.Name()); !entry.IsDir() {
				s.consider(relative)
			} else if s.enters(strings.ToLower("/" + relative)) {
				s.queue = append(s.queue, relative)
			}
		}
		if err != nil {
			return errors.Is(err, io.EOF)
		}
	}
	return false
}

func (s *search) enters(dir string) bool {
	base := path.Base(dir)
	if strings.HasSuffix(dir, "/pkg/mod") {
		return strings.Contains(s.folded, "/pkg/mod/")
	}
	return base[0] != '.' && !slices.Contains(dependencyDirs, base) || strings.Contains(s.folded, "/"+base+"/")
}

func (s *search) consider(relative string) {
	if !strings.HasSuffix(strings.ToLower("/"+relative), s.folded) {
		return
	}
	if at, err := s.locate(relative); err == nil {
		if info, err := s.stat(at); err == nil {
			s.matches = append(s.matches, Match{relative, strings.HasSuffix("/"+relative, s.suffix), info.ModTime()})
		}
	}
}
