package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	// ErrNoCommit means that a repository has nothing to branch from.
	ErrNoCommit = errors.New("the repository has no commit yet")
	// ErrBadName means that a name can't be that of a new worktree.
	ErrBadName = errors.New("unusable worktree name")

	worktreeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*(\.[A-Za-z0-9_-]+)*$`)
)

const branchPrefix = "agentapi/"

// A Worktree is a checkout of its own, on a branch of its own.
type Worktree struct {
	// Repo is the top of the repository's main working tree, and Path its own top.
	Repo string `json:"repo"`
	Path string `json:"path"`
	// Dir is to Path what the project's directory is to its own top.
	Dir    string `json:"dir"`
	Branch string `json:"branch"`
	// Base is the commit that the branch began at.
	Base string `json:"base"`
}

// AddWorktree checks out the project's HEAD at parentDir/name, on the new branch agentapi/name.
// It fails with ErrNoRepository, ErrNoCommit or ErrBadName, and leaves nothing behind if it fails.
func AddWorktree(ctx context.Context, projectDir, parentDir, name string) (Worktree, error) {
	if !worktreeName.MatchString(name) || len(name) > 100 || strings.HasSuffix(name, ".lock") {
		return Worktree{}, fmt.Errorf("%w %q: use up to 100 letters, digits, dots, dashes and underscores", ErrBadName, name)
	}
	r, err := discover(ctx, projectDir)
	if err != nil {
		return Worktree{}, err
	}
	base, err := r.resolve(ctx, "HEAD^{commit}")
	if err != nil {
		return Worktree{}, err
	} else if base == "" {
		return Worktree{}, fmt.Errorf("cannot make a worktree of %s: %w", r.top, ErrNoCommit)
	}
	if err := os.MkdirAll(parentDir, 0o700); err != nil {
		return Worktree{}, err
	}
	if parentDir, err = realPath(parentDir); err != nil {
		return Worktree{}, err
	}
	top := filepath.Join(parentDir, name)
	w := Worktree{Repo: r.top, Path: top, Dir: filepath.Join(top, r.prefix), Branch: branchPrefix + name, Base: base}
	if filepath.Base(r.commonDir) == ".git" {
		w.Repo = filepath.Dir(r.commonDir) // a linked worktree that it was made from may go first
	}
	if err := w.register(ctx, r); err != nil {
		return Worktree{}, err
	}
	if err := w.checkOut(ctx, r.prefix); err != nil {
		return Worktree{}, errors.Join(err, w.unregister(context.WithoutCancel(ctx), r, true))
	}
	return w, nil
}

func (w Worktree) branchRef() string { return "refs/heads/" + w.Branch }

func (w Worktree) register(ctx context.Context, r *repo) error {
	unlock, err := r.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if tip, err := r.resolve(ctx, w.branchRef()); err != nil {
		return err
	} else if tip != "" || exists(w.Path) {
		return fmt.Errorf("%w: the branch %s or the directory %s exists", ErrBadName, w.Branch, w.Path)
	}
	if _, err = r.run(ctx, "worktree", "add", "--quiet", "--no-checkout", "-b", w.Branch, "--", w.Path, w.Base); err != nil {
		// Git makes the branch first, and leaves it. This fails if it did not get that far.
		_, _ = r.run(context.WithoutCancel(ctx), "update-ref", "-d", "--", w.branchRef(), w.Base)
	}
	return err
}

func (w Worktree) checkOut(ctx context.Context, prefix string) error {
	r, err := discover(ctx, w.Path)
	if err != nil {
		return err
	} else if r.top != w.Path {
		return fmt.Errorf("the repository's core.worktree leads away from %s", w.Path)
	}
	g, cleanup, err := r.isolated(ctx)
	if err != nil {
		return err
	}
	defer cleanup()
	if _, err := g.with("GIT_INDEX_FILE="+filepath.Join(r.gitDir, "index")).run(ctx, "read-tree", "--reset", "-u", w.Base); err != nil {
		return err
	}
	// The project's directory may have no committed file, or be a link in the commit.
	root, err := os.OpenRoot(w.Path)
	if err != nil {
		return err
	}
	return errors.Join(root.MkdirAll(prefix+".", 0o777), root.Close())
}

// Untouched says whether the worktree is certainly as it was made, with not even an ignored file added.
func (w Worktree) Untouched(ctx context.Context) bool {
	r, err := discover(ctx, w.Path)
	if err != nil || r.top != w.Path {
		return false
	}
	if added, err := r.run(ctx, "ls-files", "--others", "--directory", "--no-empty-directory"); err != nil || added != "" {
		return false
	}
	s, err := r.state(ctx, false)
	return err == nil && s.head == w.Base && !s.dirty()
}

// Remove deletes the worktree, with its ignored files. Work that no branch has is first kept as a
// commit on the ref that it returns, also with an error. The branch stays if it has moved.
// Whatever runs in the worktree must have stopped. Removing it again does nothing.
func (w Worktree) Remove(ctx context.Context) (keptRef string, err error) {
	r, err := discover(ctx, w.Repo)
	if (isAbsent(err) || errors.Is(err, ErrNoRepository)) && !exists(w.Path) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("%s stays, as its work can't be kept: %w", w.Path, err)
	}
	gitDir := w.gitDir(r)
	if gitDir == "" && exists(w.Path) {
		return "", fmt.Errorf("%s stays, as it is not a worktree of %s", w.Path, w.Repo)
	}
	if gitDir != "" {
		if keptRef, err = w.keep(ctx, r, gitDir); err != nil {
			return "", fmt.Errorf("%s stays, as its work can't be kept: %w", w.Path, err)
		}
	}
	return keptRef, w.unregister(ctx, r, gitDir != "")
}

// gitDir asks the repository, since the worktree's own .git file may be gone or rewritten.
func (w Worktree) gitDir(r *repo) string {
	all := filepath.Join(r.commonDir, "worktrees")
	entries, _ := os.ReadDir(all) // what can't be read is not found
	for _, entry := range entries {
		dir := filepath.Join(all, entry.Name())
		data, _ := os.ReadFile(filepath.Join(dir, "gitdir"))
		link := strings.TrimSuffix(string(data), "\n")
		if want := filepath.Join(w.Path, ".git"); link == want || filepath.Join(dir, link) == want {
			return dir
		}
	}
	return ""
}

func (w Worktree) unregister(ctx context.Context, r *repo, registered bool) error {
	unlock, err := r.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if registered {
		if _, err := r.run(ctx, "worktree", "remove", "--force", "--", w.Path); err != nil {
			return err
		}
	}
	// The branch may be checked out elsewhere, or be all that holds a base that was since rewritten.
	state, err := r.line(ctx, "for-each-ref", "--format=%(objectname)%(worktreepath)", "--", w.branchRef())
	if err != nil || state != w.Base {
		return err
	}
	if holders, err := r.holders(ctx, w.Base); err != nil || holders < 2 {
		return err
	}
	_, err = r.run(ctx, "update-ref", "--no-deref", "-d", "--", w.branchRef(), w.Base)
	return err
}

// holders counts, up to 2, the branches and tags that contain a commit.
func (r *repo) holders(ctx context.Context, commit string) (int, error) {
	out, err := r.run(ctx, "for-each-ref", "--count=2", "--format=x", "--contains="+commit, "--", "refs/heads", "refs/remotes", "refs/tags")
	return strings.Count(out, "x"), err
}
