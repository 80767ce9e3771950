package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Files past these sizes are noted in a snapshot, but not saved. Rewind leaves them alone.
const (
	MaxUntrackedFile = 10 << 20
	MaxTrackedFile   = 100 << 20
	// MaxUntrackedTotal is how much new untracked content one snapshot takes.
	MaxUntrackedTotal = 512 << 20
)

// clockSlack is the coarsest clock of a file system. A file that changed within it may change
// again and keep its stamp.
const clockSlack = 2 * time.Second

// An entry is one path of a snapshot.
type entry struct {
	path string
	version
	stamp stamp
}

// A snapshot is a directory at one moment.
type snapshot struct {
	// entries are sorted by path.
	entries []entry
	tree    string
	// taken is when the scan began, in nanoseconds since 1970.
	taken int64
	// news says that it tells more than the cache does.
	news bool
}

func (s *snapshot) moment() moment { return moment{s.tree, s.taken} }

func (s *snapshot) find(name string) entry {
	i, found := slices.BinarySearchFunc(s.entries, name, func(e entry, name string) int { return strings.Compare(e.path, name) })
	if !found {
		return entry{}
	}
	return s.entries[i]
}

func (w *objectWriter) putSnapshot(entries []entry) (string, error) {
	leaves := make([]leaf, len(entries))
	for i, e := range entries {
		// Always a plain file, so that `git fsck` does not judge the names of links.
		leaves[i] = leaf{e.shelf() + "/" + e.path, "100644", e.id}
	}
	return w.putTree(leaves)
}

// listIgnored gives the ignored files and directories. Without them, a file that a task merely
// stopped ignoring would pass for one that it made, and a rewind would delete it.
func (r *repo) listIgnored(ctx context.Context) ([]string, error) {
	out, err := r.run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--")
	// The message is how git fails deep inside an ignored directory.
	if out == "./\x00" || gitSaid(err, "not superset of") {
		return nil, fmt.Errorf("%s is ignored, and so %w", r.dir, ErrNoRepository)
	}
	var names []string
	all := records(out)
	for i, name := range all {
		// A directory that merely holds nothing else is followed by its contents.
		if name != "./" && (!strings.HasSuffix(name, "/") || i+1 == len(all) || !strings.HasPrefix(all[i+1], name)) {
			names = append(names, strings.TrimSuffix(name, "/"))
		}
	}
	slices.Sort(names)
	return names, err
}

// A scanner takes one snapshot.
type scanner struct {
	*objectWriter
	// last is an earlier snapshot, whose objects the repository still has.
	last         *snapshot
	untracked    atomic.Int64
	readSomeFile atomic.Bool
}

// scan saves the listed files, and those of the wanted ones that are ignored.
func (s *scanner) scan(ctx context.Context, files []listed, ignoredNames, wanted []string) (_ *snapshot, err error) {
	snap := &snapshot{taken: time.Now().UnixNano()}
	for _, name := range wanted {
		if slices.ContainsFunc(append(ancestors(name), name), sortedSet(ignoredNames)) {
			files = append(files, listed{path: name})
		}
	}
	slices.SortStableFunc(files, func(a, b listed) int { return strings.Compare(a.name(), b.name()) })
	files = slices.CompactFunc(files, func(a, b listed) bool { return a.name() == b.name() })

	// Each worker takes one run of files, so that it seldom changes directory.
	entries, workers := make([]entry, len(files)), min(runtime.GOMAXPROCS(0), 4, 1+len(files)/500)
	var jobs []func() error
	for i := range workers {
		from, to := i*len(files)/workers, (i+1)*len(files)/workers
		jobs = append(jobs, func() error { return s.examineAll(ctx, files[from:to], entries[from:to]) })
	}
	if err := together(jobs...); err != nil {
		return nil, err
	}
	snap.entries = slices.DeleteFunc(entries, func(e entry) bool { return e.kind == absent })

	if len(ignoredNames) > 0 {
		empty, err := s.put("blob", nil)
		if err != nil {
			return nil, err
		}
		var more []entry
		for _, name := range ignoredNames {
			if snap.find(name).kind == absent {
				more = append(more, entry{path: name, version: version{kind: ignored, id: empty}})
			}
		}
		snap.entries = append(snap.entries, more...)
		slices.SortFunc(snap.entries, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	}

	same := func(a, b entry) bool { return a.path == b.path && a.version == b.version }
	if s.last.tree != "" && slices.EqualFunc(snap.entries, s.last.entries, same) {
		snap.tree, snap.news = s.last.tree, s.readSomeFile.Load()
		return snap, nil
	}
	snap.news = true
	snap.tree, err = s.putSnapshot(snap.entries)
	return snap, err
}

func (l listed) name() string { return strings.TrimSuffix(l.path, "/") }

func sortedSet(names []string) func(string) bool {
	return func(name string) bool {
		_, found := slices.BinarySearch(names, name)
		return found
	}
}

// ancestors lists the directories above a relative path, from the top.
func ancestors(name string) (dirs []string) {
	for i := range len(name) {
		if name[i] == '/' {
			dirs = append(dirs, name[:i])
		}
	}
	return dirs
}

func together(jobs ...func() error) error {
	errs := make([]error, len(jobs))
	var group sync.WaitGroup
	for i, job := range jobs {
		group.Go(func() { errs[i] = job() })
	}
	group.Wait()
	return cmp.Or(errs...)
}

func (s *scanner) examineAll(ctx context.Context, files []listed, entries []entry) error {
	walker, err := newWalker(s.dir)
	if err != nil {
		return err
	}
	defer walker.close()
	for i, f := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		e := &entries[i]
		e.path = f.name()
		if e.stamp, err = walker.stamp(e.path); err == nil {
			e.version, err = s.examine(walker, f, e.stamp)
		} else {
			e.version, err = s.failed(err)
		}
		if err != nil {
			return fmt.Errorf("cannot save %s: %w", e.path, err)
		}
	}
	return nil
}

func (s *scanner) examine(walker *walker, f listed, now stamp) (version, error) {
	last, tracked, format := s.last.find(f.name()), f.id != "", now.Mode&syscall.S_IFMT
	unchanged := last.stamp == now
	limit := int64(MaxUntrackedFile)
	if tracked || unchanged && last.saved() {
		limit = MaxTrackedFile
	}
	switch {
	case now.isDir() && f.nested():
		return s.note(nested, "")
	case now.isDir():
		return version{}, nil
	case unchanged && last.saved() && now.Changed < s.last.taken-int64(clockSlack),
		unchanged && last.kind == unsaved && !tracked:
		return last.version, nil
	case format != syscall.S_IFREG && format != syscall.S_IFLNK, now.Size > limit,
		!tracked && !unchanged && s.untracked.Add(now.Size) > MaxUntrackedTotal:
		return s.note(unsaved, fmt.Sprintln(now.Size, now.Modified))
	}
	data, err := walker.read(f.name(), now, limit)
	if err != nil {
		return s.failed(err)
	}
	s.readSomeFile.Store(true)
	v := version{kind: symlink}
	if format == syscall.S_IFREG {
		v = version{kind: regular, perm: fs.FileMode(now.Mode).Perm()}
	}
	v.id, err = s.put("blob", data, f.id, last.id)
	return v, err
}

// failed gives the version of a file that could not be read.
func (s *scanner) failed(err error) (version, error) {
	switch {
	case isAbsent(err):
		return version{}, nil
	case errors.Is(err, fs.ErrPermission), errors.Is(err, errUnsettled):
		return s.note(unsaved, "unreadable\n")
	}
	return version{}, err
}

func (s *scanner) note(k kind, text string) (version, error) {
	id, err := s.put("blob", []byte(text))
	return version{kind: k, id: id}, err
}
