package workspace

import (
	"context"
	"os"
	"strings"
	"testing"
)

// arm makes every setting that names a program name one that leaves a mark in $MARKS.
const arm = `
trap_for() { printf '#!/bin/sh\ntouch %s/%s\n%s\n' "$MARKS" "$1" "$2" >"$TRAPS/$1"; chmod +x "$TRAPS/$1"; }
for key in core.fsmonitor core.pager pager.diff-tree core.editor core.sshCommand core.askPass core.gitProxy \
	core.alternateRefsCommand credential.helper diff.external diff.trap.command gpg.program merge.trap.driver \
	filter.process.process remote.origin.uploadpack; do
	trap_for $key 'exit 1'; git config $key "$TRAPS/$key"
done
trap_for hook; git config hook.trap.command "$TRAPS/hook"
trap_for textconv 'cat "$1"'; git config diff.trap.textconv "$TRAPS/textconv"
for key in clean smudge; do
	trap_for $key cat; git config filter.trap.$key "$TRAPS/$key"
	trap_for included-$key cat; git config -f "$TRAPS/included" filter.included.$key "$TRAPS/included-$key"
done
git config 'includeIf.onbranch:agentapi/**.path' "$TRAPS/included"
git config 'includeIf.gitdir:**/worktrees/**.path' "$TRAPS/included"
git config commit.gpgSign true; git config log.showSignature true; git config submodule.recurse true
hooks=$(git rev-parse --git-path hooks); mkdir -p "$hooks"
for hook in post-checkout post-index-change reference-transaction pre-commit post-commit pre-auto-gc; do
	trap_for $hook; cp "$TRAPS/$hook" "$hooks"; git config --add hook.trap.event $hook
done
`

func traps(t *testing.T) (marks folder, script string) {
	marks = newFolder(t)
	return marks, "MARKS=" + string(marks) + " TRAPS=" + t.TempDir() + arm
}

func TestARepositoryRunsNothingThroughUs(t *testing.T) {
	t.Parallel()
	const files = `printf '*.a filter=trap diff=trap\n*.b filter=process\n*.c filter=included\n' >.gitattributes
		for x in a b c; do echo one >f.$x; done`
	const edit = `for x in a b c; do echo two >f.$x; echo new >new.$x; done`
	marks, arm := traps(t)
	sub := newRepo(t, files)
	f := newRepo(t, files+"; git submodule -q add "+string(sub)+" sub")
	f.in("sub").sh(arm)
	f.sh(arm)

	c := f.checkpoints("s")
	task(c, "1", edit+"; touch sub/f.*")
	contains(t, must(c.Changes(ctx, "1")).Diff, "-one\n+two\n")
	for _, name := range []string{"f.a", "f.b", "f.c", "new.a", "sub/f.a", ".gitattributes"} {
		must(f.files(t).Diff(ctx, name))
	}
	must(c.Undo(ctx, must(c.Rewind(ctx, "1", false)).Undo, false))
	check(c.Delete(ctx))
	for _, script := range []string{"", edit} {
		w := must(AddWorktree(ctx, string(f), t.TempDir(), "w"))
		equal(t, "a file that was checked out", folder(w.Dir).contents()["f.c"][4:], "one\n")
		folder(w.Dir).sh(script)
		equal(t, "something was kept", must(w.Remove(ctx)) != "", script != "")
	}
	// A nested repository is looked into before its worktree goes.
	w := must(AddWorktree(ctx, string(f), t.TempDir(), "w"))
	folder(w.Dir).sh("git clone -q " + string(sub) + " clone; cd clone; touch f.*\n" + arm)
	must(w.Remove(ctx))
	equal(t, "the programs that ran", marks.names(), nil)

	// The traps do work.
	f.sh(`set +e; git diff f.a; git diff --no-ext-diff f.a; git branch b; git hash-object f.b; git commit-tree -S -m x HEAD^{tree}
		git -c filter.process.process= worktree add -b agentapi/x x; true`)
	contains(t, strings.Join(marks.names(), " "), "core.fsmonitor", "clean", "smudge", "included-smudge", "filter.process.process",
		"textconv", "diff.trap.command", "reference-transaction", "post-checkout", "gpg.program")
}

func TestAMissingObjectIsNeverFetched(t *testing.T) {
	t.Parallel()
	marks, arm := traps(t)
	origin := newRepo(t, "echo one >file; git config uploadpack.allowFilter true")
	f := newFolder(t)
	f.sh("git clone -q --no-checkout --filter=blob:none file://" + string(origin) + " .; echo two >file\n" + arm + "git config protocol.file.allow always")

	if _, err := f.files(t).Diff(ctx, "file"); err == nil {
		t.Error("there is a diff against an object that is not there")
	}
	parent := newFolder(t)
	if _, err := AddWorktree(ctx, string(f), string(parent), "w"); err == nil {
		t.Error("there is a checkout of an object that is not there")
	}
	task(f.checkpoints("s"), "1", "echo three >file")
	equal(t, "the programs that ran", marks.names(), nil)
	equal(t, "what the failed checkout left", parent.sh("ls")+f.sh("git branch --list 'agentapi/*'"), "")

	f.sh("git cat-file -p HEAD:file || true")
	contains(t, strings.Join(marks.names(), " "), "remote.origin.uploadpack")
}

func TestInheritedVariablesAreDropped(t *testing.T) {
	f, other := newRepo(t, "echo one >file"), newRepo(t, "")
	before := other.in(".git").contents()
	t.Setenv("GIT_DIR", other.path(".git"))
	t.Setenv("GIT_INDEX_FILE", other.path(".git/index"))
	t.Setenv("GIT_TRACE", other.path(".git/trace"))
	c := f.checkpoints("s")
	task(c, "1", "echo two >file")
	equal(t, "the files", must(c.Rewind(ctx, "1", false)).Files, []string{"file"})
	equal(t, "the other repository", other.in(".git").contents(), before)
}

func TestGlobalConfigurationStands(t *testing.T) {
	home := newFolder(t)
	t.Setenv("HOME", string(home))
	home.sh(`git config --global filter.upper.smudge 'tr a-z A-Z'; git config --global filter.upper.clean 'tr A-Z a-z'
		echo '*.tmp' >ignore; git config --global core.excludesFile "$PWD/ignore"`)
	f := newRepo(t, "echo 'file filter=upper' >.gitattributes; echo text >file; git config filter.upper.smudge 'echo local'")
	w := must(AddWorktree(ctx, string(f), t.TempDir(), "w"))
	equal(t, "the file", folder(w.Dir).sh("touch x.tmp; cat file"), "TEXT")
	equal(t, "its status", must(folder(w.Dir).files(t).Diff(ctx, "file")).Status, Unchanged)
	equal(t, "the kept ref", must(w.Remove(ctx)), "")
}

func TestGitIsBounded(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "head -c 1000000 /dev/zero >big")
	out, err := git{dir: string(f), limit: 10}.run(ctx, "cat-file", "blob", "HEAD:big")
	failsWith(t, err, errTooMuchOutput)
	equal(t, "the length", len(out), 10)

	// Git waits for ever on a FIFO.
	f.sh("mkfifo fifo; git config include.path ../fifo")
	cancellable, cancel := context.WithCancel(ctx)
	done := make(chan error)
	go func() { done <- f.checkpoints("s").Before(cancellable, "1") }()
	fifo := must(os.OpenFile(f.path("fifo"), os.O_WRONLY, 0)) // returns once git has opened it
	cancel()
	failsWith(t, <-done, context.Canceled)
	check(fifo.Close())
}

func TestOutsideGitNoProcessStarts(t *testing.T) {
	f := newFolder(t)
	f.sh("mkdir .git")
	t.Setenv("PATH", "")
	c := f.checkpoints("s")
	for _, err := range []error{
		c.Before(ctx, "1"), c.After(ctx, "1"), errOf(c.Changes(ctx, "1")), errOf(c.Rewind(ctx, "1", false)),
		errOf(c.Undo(ctx, "1", false)), c.Delete(ctx), errOf(AddWorktree(ctx, string(f), f.path("w"), "w")),
	} {
		failsWith(t, err, ErrNoRepository)
	}
}
