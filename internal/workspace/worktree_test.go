package workspace

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
)

func TestAddWorktree(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "mkdir 'a;b' untracked; echo one >'a;b/file'; git config core.autocrlf true")
	f.sh("echo dirty >'a;b/file'")
	parent := newFolder(t).in("new")
	w := must(AddWorktree(ctx, f.path("a;b"), string(parent), "job-1"))
	equal(t, "the worktree", w, Worktree{string(f), parent.path("job-1"), parent.path("job-1/a;b"), "agentapi/job-1", f.sh("git rev-parse HEAD")})
	equal(t, "its state", folder(w.Dir).sh("cat file; git status --short --branch"), "one\r\n## agentapi/job-1")
	equal(t, "the diff of a CRLF checkout", must(folder(w.Dir).files(t).Diff(ctx, "file")).Status, Unchanged)
	equal(t, "the project's state", f.sh("git status --short --branch"), "## main\n M a;b/file")

	failsWith(t, errOf(AddWorktree(ctx, string(f), t.TempDir(), "job-1")), ErrBadName)
	parent.sh("mkdir taken")
	for _, name := range []string{"", "--help", "../x", "a/b", "a..b", "a b", "a.lock", "taken", strings.Repeat("a", 101)} {
		failsWith(t, errOf(AddWorktree(ctx, string(f), string(parent), name)), ErrBadName)
	}
	unborn := newFolder(t)
	unborn.sh("git init -q")
	failsWith(t, errOf(AddWorktree(ctx, string(unborn), string(parent), "x")), ErrNoCommit)

	second := must(AddWorktree(ctx, f.path("untracked"), string(parent), "second"))
	equal(t, "a directory with no committed file", folder(second.Dir).sh("git rev-parse --show-prefix"), "untracked/")

	task(folder(w.Dir).checkpoints("s"), "1", "")
	var stored Worktree
	check(json.Unmarshal(must(json.Marshal(w)), &stored))
	for _, w := range []Worktree{stored, stored, second} {
		equal(t, "the kept ref", must(w.Remove(ctx)), "")
	}
	check(f.checkpoints("s").Delete(ctx))
	equal(t, "what is left", f.sh("git for-each-ref --format='%(refname)'; ls "+string(parent)), "refs/heads/main\ntaken")
}

func TestWorktreesComeAndGoAtOnce(t *testing.T) {
	t.Parallel()
	f, parent := newRepo(t, "touch file"), t.TempDir()
	var group sync.WaitGroup
	for i := range 12 {
		group.Go(func() {
			w := must(AddWorktree(ctx, string(f), parent, fmt.Sprint(i)))
			folder(w.Dir).sh(fmt.Sprint("echo >file ", i))
			must(w.Remove(ctx))
		})
	}
	group.Wait()
	kept := f.sh("for ref in $(git for-each-ref --format='%(refname)' refs/agentapi); do git show $ref:file; done | sort -n | xargs")
	equal(t, "the kept work", kept, "0 1 2 3 4 5 6 7 8 9 10 11")
}

func TestRemoveLosesNoWork(t *testing.T) {
	t.Parallel()
	const commit = "echo committed >file; git commit -qam work; "
	for name, test := range map[string]struct {
		work, ask, want string
		branch          bool
	}{
		"uncommitted": {
			work: "echo edited >file; rm other; mkdir other; echo new >other/--new; ln -s file link; touch a.log",
			ask:  "git ls-tree -r --name-only $KEPT; git show $KEPT:file; git log -1 --format=%s $KEPT^", want: ".gitignore file link other/--new edited first",
		},
		"staged":            {work: "echo staged >file; git add file; echo 0 >file", ask: "git show $KEPT^2:file $KEPT:file", want: "staged 0"},
		"assumed unchanged": {work: "git update-index --assume-unchanged file; echo hidden >file", ask: "git show $KEPT:file", want: "hidden"},
		"committed":         {work: commit, ask: "echo $KEPT; git show agentapi/w:file", want: "committed", branch: true},
		"detached":          {work: "git checkout -q --detach; " + commit, ask: "git log --format=%s $KEPT", want: "work first"},
		"on another branch": {work: "git checkout -qb mine; " + commit, ask: "echo $KEPT; git show mine:file", want: "committed"},
		"orphan":            {work: "git checkout -q --orphan none; echo new >file", ask: "git show $KEPT:file", want: "new"},
		"mid-merge": {
			work: "git checkout -qb side; echo side >file; git commit -qam side; git checkout -q -; " + commit + "! git merge side",
			ask:  "git show $KEPT:file | grep -v '^[<=>]'", want: "committed side", branch: true,
		},
		"mid-rebase": {
			work: commit + "echo aside >other; ! git rebase --autostash --exec false main",
			ask:  "git show $KEPT^2:other", want: "aside", branch: true,
		},
		"gone":              {work: `rm -r "$PWD"`, ask: "echo $KEPT"},
		"gone and pruned":   {work: `R=$(git rev-parse --git-common-dir); rm -r "$PWD"; cd $R; git worktree prune`, ask: "echo $KEPT"},
		"gone and detached": {work: "git checkout -q --detach; " + commit + `echo staged >other; git add other; rm -r "$PWD"`, ask: "git show $KEPT:file $KEPT:other", want: "committed staged"},
		"base rewritten":    {work: `cd $(git rev-parse --git-common-dir)/..; git commit -q --amend -m other`, ask: "echo $KEPT", branch: true},
		"clean submodule":   {work: "git submodule -q add " + string(newRepo(t, "")) + " sub; git commit -qm sub", ask: "echo $KEPT", branch: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newRepo(t, "echo 0 >file; echo 0 >other; echo '*.log' >.gitignore")
			w := must(AddWorktree(ctx, string(f), t.TempDir(), "w"))
			folder(w.Dir).sh(test.work)
			kept := must(w.Remove(ctx))
			equal(t, "what is kept", strings.Join(strings.Fields(f.sh("KEPT="+kept+"; git gc -q --prune=now; "+test.ask)), " "), test.want)
			equal(t, "the branch stays", f.sh("git branch --list agentapi/w") != "", test.branch)
			equal(t, "the worktree stays", exists(w.Path) || strings.Contains(f.sh("git worktree list"), w.Path), false)
		})
	}
}

func TestRemoveRefusesWhatItCannotKeep(t *testing.T) {
	t.Parallel()
	clone := "git clone -q " + string(newRepo(t, "")) + " inner; cd inner; "
	for work, want := range map[string]string{
		clone + "touch file":                          "nested repository",
		clone + "git commit -q --allow-empty -m mine": "nested repository",
		"git worktree lock .":                         "locked",
		"rm -r $(git rev-parse --git-dir)":            "not a worktree",
	} {
		w := must(AddWorktree(ctx, string(newRepo(t, "")), t.TempDir(), "w"))
		folder(w.Dir).sh(work)
		contains(t, fmt.Sprint(errOf(w.Remove(ctx))), want)
		must(os.Stat(w.Path))
	}
}

func TestAnyWorkTouchesAWorktree(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "echo one >file; echo out >.gitignore")
	for i, script := range []string{"true", "echo two >file", "touch new", "touch out", "git commit -q --allow-empty -m more"} {
		w := must(AddWorktree(ctx, string(f), t.TempDir(), fmt.Sprint("w", i)))
		folder(w.Path).sh(script)
		equal(t, "untouched after "+script, w.Untouched(ctx), i == 0)
	}
}
