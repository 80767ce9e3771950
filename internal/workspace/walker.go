package workspace

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

var errUnsettled = errors.New("the file changed while it was read")

// A stamp changes whenever its file does.
type stamp struct {
	Size, Modified, Changed int64
	Inode                   uint64
	Mode                    uint32
}

func (s stamp) isDir() bool { return s.Mode&unix.S_IFMT == unix.S_IFDIR }

// A walker reaches files below a directory without following any link, which os.Root would do.
// Given paths in order, it opens each directory once.
type walker struct {
	// fds[i] is the open directory dirs[i], which is empty or ends in a slash.
	dirs []string
	fds  []int
}

func newWalker(dir string) (*walker, error) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: dir, Err: err}
	}
	return &walker{[]string{""}, []int{fd}}, nil
}

func (w *walker) pop() {
	last := len(w.fds) - 1
	_ = unix.Close(w.fds[last]) // a directory has nothing to flush
	w.dirs, w.fds = w.dirs[:last], w.fds[:last]
}

func (w *walker) close() {
	for len(w.fds) > 0 {
		w.pop()
	}
}

// forbidden is true of names that only a forged index or tree has.
func forbidden(part string) bool {
	return part == "" || part == "." || part == ".." || strings.EqualFold(part, ".git")
}

// reach returns the directory that holds a path, and the name in it.
func (w *walker) reach(name string) (dir int, base string, err error) {
	for !strings.HasPrefix(name, w.dirs[len(w.dirs)-1]) {
		w.pop()
	}
	for {
		at, dir := w.dirs[len(w.dirs)-1], w.fds[len(w.fds)-1]
		part, _, deeper := strings.Cut(name[len(at):], "/")
		if forbidden(part) {
			return 0, "", unix.ENOENT
		} else if !deeper {
			return dir, part, nil
		}
		fd, err := unix.Openat(dir, part, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err == unix.ELOOP {
			err = unix.ENOTDIR
		}
		if err != nil {
			return 0, "", err
		}
		w.dirs, w.fds = append(w.dirs, name[:len(at)+len(part)+1]), append(w.fds, fd)
	}
}

func (w *walker) stamp(name string) (stamp, error) {
	dir, base, err := w.reach(name)
	var s unix.Stat_t
	if err == nil {
		err = unix.Fstatat(dir, base, &s, unix.AT_SYMLINK_NOFOLLOW)
	}
	return stamp{s.Size, s.Mtim.Nano(), s.Ctim.Nano(), s.Ino, uint32(s.Mode)}, err //nolint:unconvert // 16 bits on macOS
}

// read returns the bytes of a regular file, or the target of a link, that had this stamp.
func (w *walker) read(name string, was stamp, limit int64) ([]byte, error) {
	dir, base, err := w.reach(name)
	if err != nil {
		return nil, err
	}
	if was.Mode&unix.S_IFMT == unix.S_IFLNK {
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(dir, base, target)
		return target[:max(n, 0)], err
	}
	fd, err := unix.Openat(dir, base, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), name)
	defer func() { _ = file.Close() }() // it was only read
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errUnsettled
	}
	data := bytes.NewBuffer(make([]byte, 0, was.Size+bytes.MinRead))
	if n, err := data.ReadFrom(io.LimitReader(file, limit+1)); err != nil {
		return nil, err
	} else if n > limit {
		return nil, errUnsettled
	}
	return data.Bytes(), nil
}
