package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const keptRefs = "refs/agentapi/kept/"

// keptBy is an identity that works where the user has set none.
var keptBy = []string{
	"GIT_AUTHOR_NAME=agentapi", "GIT_AUTHOR_EMAIL=agentapi@localhost",
	"GIT_COMMITTER_NAME=agentapi", "GIT_COMMITTER_EMAIL=agentapi@localhost",
}

// keep puts what would be lost with the worktree on a ref. It returns "" if nothing would be.
func (w Worktree) keep(ctx context.Context, main *repo, gitDir string) (string, error) {
	r := &repo{top: w.Path, gitDir: gitDir, commonDir: main.commonDir, format: main.format}
	gone := !exists(w.Path)
	if gone {
		if exists(filepath.Join(gitDir, "modules")) {
			return "", fmt.Errorf("its submodules in %s may have commits of their own", gitDir)
		}
		empty, err := os.MkdirTemp("", "agentapi-git-")
		if err != nil {
			return "", err
		}
		defer func() { _ = os.Remove(empty) }() // a leftover is harmless
		r.top = empty
	}
	r.git = git{dir: r.top}.with("GIT_DIR="+gitDir, "GIT_WORK_TREE="+r.top)
	s, err := r.state(ctx, gone)
	if err != nil {
		return "", err
	}
	commit := func(tree, message string, parents ...string) (string, error) {
		args := []string{"commit-tree", "--no-gpg-sign", "-m", message + " of " + w.Branch}
		for _, parent := range parents {
			if parent != "" {
				args = append(args, "-p", parent)
			}
		}
		return r.with(keptBy...).line(ctx, append(args, tree)...)
	}
	kept, staged := s.head, ""
	if s.staged != s.committed && s.staged != s.working {
		if staged, err = commit(s.staged, "Keep the staged work", s.head); err != nil {
			return "", err
		}
	}
	if aside := autostash(gitDir); s.dirty() || aside != "" {
		if kept, err = commit(s.working, "Keep the uncommitted work", s.head, staged, aside); err != nil {
			return "", err
		}
	} else if kept == "" {
		return "", nil
	} else if holders, err := main.holders(ctx, kept); err != nil || holders > 0 {
		return "", err
	}
	ref := keptRefs + filepath.Base(w.Path) + "-" + kept[:8]
	return ref, main.updateOwnRef(ctx, ref, "--", ref, kept)
}

// autostash returns the commit with the work that an unfinished rebase or merge has set aside.
func autostash(gitDir string) string {
	for _, name := range []string{"rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"} {
		data, _ := os.ReadFile(filepath.Join(gitDir, name)) // it is seldom there
		if id := strings.TrimSpace(string(data)); objectID().MatchString(id) {
			return id
		}
	}
	return ""
}

// A state is the HEAD of a working tree, if it has one, and the trees of that, its index and its files.
type state struct{ head, committed, staged, working string }

func (s state) dirty() bool { return s.staged != s.committed || s.working != s.committed }

// state stores the files as `git add --all` would. It fails if a nested repository has work of
// its own, which no ref of this one can hold. If the files are gone, the index stands for them.
func (r *repo) state(ctx context.Context, gone bool) (s state, err error) {
	if s.head, err = r.resolve(ctx, "HEAD^{commit}"); err != nil {
		return s, err
	}
	if s.committed = r.hash("tree", nil); s.head != "" {
		if s.committed, err = r.resolve(ctx, s.head+"^{tree}"); err != nil {
			return s, err
		}
	}
	if gone && !exists(filepath.Join(r.gitDir, "index")) {
		return state{s.head, s.committed, s.committed, s.committed}, nil
	}
	files, err := r.list(ctx)
	if err != nil {
		return s, err
	}
	var index, removed, present strings.Builder
	walker, err := newWalker(r.top)
	if err != nil {
		return s, err
	}
	defer walker.close()
	for _, f := range files {
		if f.stage == "0" {
			fmt.Fprintf(&index, "%s %s\t%s\x00", f.mode, f.id, f.path)
		}
		now, err := walker.stamp(f.name())
		switch {
		case err != nil && !isAbsent(err):
			return s, fmt.Errorf("cannot read %s: %w", f.path, err)
		case now.isDir() && f.nested():
			if err := r.checkNested(ctx, f.name()); err != nil {
				return s, err
			}
		case err != nil || now.isDir():
			removed.WriteString(f.path + "\x00")
		default:
			present.WriteString(f.path + "\x00")
		}
	}
	g, cleanup, err := r.isolated(ctx)
	if err != nil {
		return s, err
	}
	defer cleanup()
	update := func(input string, options ...string) {
		if err == nil && input != "" {
			_, err = g.reading(input).run(ctx, slices.Concat([]string{"update-index", "-z"}, options)...)
		}
	}
	writeTree := func() (tree string) {
		if err == nil {
			tree, err = g.line(ctx, "write-tree", "--missing-ok")
		}
		return tree
	}
	update(index.String(), "--index-info")
	s.staged = writeTree()
	if !gone {
		update(removed.String(), "--force-remove", "--stdin")
		update(present.String(), "--add", "--replace", "--stdin")
		s.working = writeTree()
	}
	s.working = cmp.Or(s.working, s.staged)
	return s, err
}

// checkNested fails unless a nested repository could be cloned again as it is.
func (r *repo) checkNested(ctx context.Context, name string) error {
	dir := filepath.Join(r.top, name)
	if entries, err := os.ReadDir(dir); err != nil || len(entries) == 0 {
		return err // a submodule that was never checked out
	}
	inner, err := discover(ctx, dir)
	if err != nil {
		return err
	}
	if inner.top == dir {
		s, err := inner.state(ctx, false)
		if err != nil {
			return err
		}
		own, err := inner.run(ctx, "rev-list", "-1", "--exclude=refs/tags/*", "--all", "--not", "--remotes", "--")
		if err != nil || own == "" && !s.dirty() {
			return err
		}
	}
	return fmt.Errorf("the nested repository %s has work that none of its remotes has", dir)
}
