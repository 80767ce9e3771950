package workspace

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

// ErrNoRepository means that a directory is not part of a git working tree.
var ErrNoRepository = errors.New("not in a git repository")

// A repo is a directory in a working tree. Its git runs in that directory.
type repo struct {
	git
	top, gitDir, commonDir string
	// prefix leads from top to the directory. It is empty or ends in a slash.
	prefix string
	// format is sha1 or sha256.
	format string
}

// discover finds the repository of a directory. Outside git it starts no process.
func discover(ctx context.Context, dir string) (*repo, error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	outside := fmt.Errorf("%s is %w", dir, ErrNoRepository)
	for at := dir; !hasGit(at); at = filepath.Dir(at) {
		if at == filepath.Dir(at) {
			return nil, outside
		}
	}
	g := git{dir: dir}
	out, err := g.line(ctx, "rev-parse", "--is-inside-work-tree", "--show-object-format", "--show-prefix",
		"--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	lines := strings.Split(out, "\n")
	switch {
	case gitSaid(err, "not a git repository") || gitSaid(err, "must be run in a work tree") || lines[0] == "false":
		return nil, outside
	case err != nil:
		return nil, err
	case len(lines) != 6:
		return nil, fmt.Errorf("cannot use the repository of %q: git is older than 2.31, or the path has a line break", dir)
	}
	return &repo{git: g, format: lines[1], prefix: lines[2], top: lines[3], gitDir: lines[4], commonDir: lines[5]}, nil
}

// hasGit is false of the empty .git that some agents' sandboxes leave behind.
func hasGit(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil && (!info.IsDir() || exists(filepath.Join(dir, ".git", "HEAD")))
}

func realPath(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}

// exists is false only if the file is surely not there.
func exists(name string) bool {
	_, err := os.Lstat(name)
	return !isAbsent(err)
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// lock keeps our other goroutines and servers off the repository's list of worktrees, which git
// can't read while another git adds to it. The kernel unlocks it if we die.
func (r *repo) lock(ctx context.Context) (unlock func(), err error) {
	dir, err := os.Open(r.commonDir)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = dir.Close() } // nothing was written
	// Any other error means a file system without locks, where we go on as git itself does.
	for syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == syscall.EWOULDBLOCK {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			unlock()
			return nil, ctx.Err()
		}
	}
	return unlock, nil
}

// inertConfig matches the settings that shape a checkout and can name no program.
const inertConfig = `^core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|sharedrepository)$`

// isolated returns a git at the top of the working tree that has the repository's objects but not
// its configuration, refs or index. Filters that the user set up globally still work.
func (r *repo) isolated(ctx context.Context) (g git, cleanup func(), err error) {
	settings, err := r.run(ctx, "config", "-z", "--get-regexp", inertConfig)
	if failure, ok := errors.AsType[*gitError](err); err != nil && (!ok || failure.code != 1) {
		return git{}, nil, err
	}
	dir, err := os.MkdirTemp("", "agentapi-git-")
	if err != nil {
		return git{}, nil, err
	}
	cleanup = func() { _ = os.RemoveAll(dir) } // a leftover is harmless
	config := "[core]\nrepositoryformatversion=1\nsplitIndex=false\nsafecrlf=false\n[extensions]\nobjectformat=" + r.format + "\n"
	err = errors.Join(
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600),
		os.Symlink(filepath.Join(r.commonDir, "info"), filepath.Join(dir, "info")), // for its attributes
	)
	if err != nil {
		cleanup()
		return git{}, nil, err
	}
	g = git{dir: r.top}.with("GIT_DIR="+dir, "GIT_WORK_TREE="+r.top, "GIT_OBJECT_DIRECTORY="+r.objectDir())
	all := append(records(settings),
		"lfs.storage\n"+filepath.Join(r.commonDir, "lfs"),
		// LFS uses what is here, and goes to no server that a committed .lfsconfig names.
		"lfs.url\nfile://"+os.DevNull, "lfs.skipDownloadErrors\ntrue")
	for i, setting := range all {
		key, value, hasValue := strings.Cut(setting, "\n")
		if !hasValue {
			value = "true"
		}
		g = g.with(fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, value))
	}
	return g.with(fmt.Sprint("GIT_CONFIG_COUNT=", len(all))), cleanup, nil
}

// A listed file is one that git tracks, or would add.
type listed struct {
	// path ends in a slash for a nested repository that is not tracked.
	path string
	// mode, id and stage are the index's, and empty for an untracked file.
	mode, id, stage string
}

func (l listed) nested() bool { return l.mode == "160000" || strings.HasSuffix(l.path, "/") }

// list gives the files below the directory. One with a merge conflict comes several times.
func (r *repo) list(ctx context.Context) ([]listed, error) {
	out, err := r.run(ctx, "ls-files", "-z", "-t", "--stage", "--cached", "--others", "--exclude-standard", "--")
	all := records(out)
	files := make([]listed, len(all))
	for i, record := range all {
		f := &files[i]
		if f.path = record[2:]; record[0] != '?' {
			f.mode, f.path, _ = strings.Cut(f.path, " ")
			f.id, f.path, _ = strings.Cut(f.path, " ")
			f.stage, f.path, _ = strings.Cut(f.path, "\t")
		}
	}
	return files, err
}

// MaxText is where a file's content and a diff are cut.
const MaxText = 1 << 20

// patchOptions make a plain unified diff, with no program that the repository names.
var patchOptions = []string{"-p", "--no-ext-diff", "--no-textconv", "--no-renames", "--ignore-submodules"}

// patch runs a diff command, and cuts its output at the last whole line within MaxText.
func (g git) patch(ctx context.Context, command string, args ...string) (text string, truncated bool, err error) {
	g.limit = MaxText
	text, err = g.run(ctx, append(append([]string{command}, patchOptions...), args...)...)
	if errors.Is(err, errTooMuchOutput) {
		return text[:strings.LastIndexByte(text, '\n')+1], true, nil
	}
	return text, false, err
}
