package workspace

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestChangesAndRewindInEveryKindOfRepository(t *testing.T) {
	t.Parallel()
	const files = `printf 'a\r\nb\r\n' >edited; echo x >gone; echo x >script; echo x >secret; chmod 600 secret; ln -s gone link
		echo x >swap; mkdir dir; echo x >dir/file; echo '* text=auto eol=lf ident' >.gitattributes; echo '*.log' >.gitignore; echo x >a.log
		`
	const commit = "git add -A; git commit -qm first; "
	for name, setup := range map[string]struct{ script, dir string }{
		"plain":        {"git init -q; " + files + commit + "echo y >>gone; git stash -q; git config core.logAllRefUpdates always; echo s >staged; git add staged", "."},
		"unborn":       {"git init -q; " + files, "."},
		"sha256":       {"git init -q --object-format=sha256; " + files + commit, "."},
		"subdirectory": {"git init -q; echo x >beside; mkdir 'a;b *'; cd 'a;b *'; " + files + commit, "a;b *"},
		"worktree":     {"git init -q; " + files + commit + "git worktree add -q linked; cd linked; rm -r ./*; " + files, "linked"},
		"mid-merge": {"git init -q -b main; " + files + commit + `git checkout -qb side; echo 1 >both; git add both; git commit -qm 1
			git checkout -q main; echo 2 >both; git add both; git commit -qm 2; ! git merge side`, "."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			top := newFolder(t)
			top.sh(setup.script)
			f := top.in(setup.dir)
			before, git := top.contents(), top.usersGit()
			c := f.checkpoints("s")
			task(c, "1", `printf 'a\r\nc\r\nd\r\n' >edited; rm gone secret; chmod +x script; ln -sf script link; printf '\0' >'--bin
ary'; rm -r swap dir; mkdir swap; echo y >swap/é; echo y >dir`)
			after := top.contents()

			changes := must(f.checkpoints("s").Changes(ctx, "1"))
			equal(t, "the changes", changes.Files, []FileChange{
				{"--bin\nary", Added, 0, 0, true}, {"dir", Added, 1, 0, false}, {"dir/file", Deleted, 0, 1, false},
				{"edited", Modified, 2, 1, false}, {"gone", Deleted, 0, 1, false}, {"link", Modified, 1, 1, false},
				{"script", Modified, 0, 0, false}, {"secret", Deleted, 0, 1, false}, {"swap", Deleted, 0, 1, false}, {"swap/é", Added, 1, 0, false},
			})
			contains(t, changes.Diff, "--- a/edited\n+++ b/edited\n", "-b\r\n+c\r\n+d\r\n", "new mode 100755")

			dry := must(c.Rewind(ctx, "1", true))
			equal(t, "the dry run", []any{len(dry.Files), dry.Insertions, dry.Deletions, dry.Undo}, []any{10, 6, 5, ""})
			equal(t, "the files after it", top.contents(), after)
			done := must(c.Rewind(ctx, "1", false))
			equal(t, "the files after the rewind", top.contents(), before)
			equal(t, "a second rewind", must(c.Rewind(ctx, "1", false)), Rewound{Files: []string{}, Skipped: []string{}})
			undone := must(c.Undo(ctx, done.Undo, false))
			equal(t, "the files after the undo", top.contents(), after)
			must(c.Undo(ctx, undone.Undo, false))
			equal(t, "the files after undoing that", top.contents(), before)

			equal(t, "the user's part of .git", top.usersGit(), git)
			equal(t, "our part in the log", top.sh("git log --all --format=%D | grep agentapi || true"), "")
			top.sh("git fsck --strict --no-dangling")
		})
	}
}

func TestAnIgnoredDirectoryHasNoCheckpoints(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "echo out >.gitignore; mkdir -p out/deep/er empty; touch out/deep/er/file")
	for _, dir := range []string{"out", "out/deep", "out/deep/er", ".git"} {
		failsWith(t, f.in(dir).checkpoints("s").Before(ctx, "1"), ErrNoRepository)
	}
	check(f.in("empty").checkpoints("s").Before(ctx, "1"))
}

func TestAFileThatOnlyChangesInsideIsSeen(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "echo one >file; echo one >other; touch -r file time")
	c := f.checkpoints("s")
	r := must(discover(ctx, string(f)))
	// Until the cache trusts its stamps.
	for trusted := false; !trusted; time.Sleep(clockSlack / 4) {
		task(c, "idle", "")
		_, last := r.loadCache()
		trusted = last.find("time").stamp.Changed < last.taken-int64(clockSlack)
	}
	task(c, "1", "echo two >file; touch -r time file")
	equal(t, "the files", must(c.Rewind(ctx, "1", false)).Files, []string{"file"})
}

func TestCheckpointsSurviveDamageAndCleaning(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "echo 0 >file")
	f.sh("echo mine >untracked")
	c, other := f.checkpoints("s"), f.checkpoints("other")
	for i, trouble := range []string{
		"true",
		`for ref in .git/refs/agentapi/checkpoints/*/s; do touch $ref.lock; done; touch .git/index.lock`,
		"rm .git/index.lock; echo junk >$(ls .git/agentapi-cache-*)",
		"git gc -q --prune=now",
	} {
		f.sh(trouble)
		task(c, fmt.Sprint(i), fmt.Sprint("echo >>file ", i))
	}
	must(c.Rewind(ctx, "0", false))
	equal(t, "the file", f.sh("cat file"), "0")

	// The cache now names objects that are gone.
	f.sh("git update-ref -d $(git for-each-ref --format='%(refname)' refs/agentapi); git gc -q --prune=now")
	task(other, "1", "rm untracked")
	must(other.Rewind(ctx, "1", false))
	equal(t, "the untracked file", f.sh("git fsck --no-dangling; cat untracked"), "mine")
}

func TestPruningAndDeleting(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "")
	c, other := f.checkpoints("../x --help"), f.checkpoints("other")
	task(other, "1", "echo x >theirs")
	task(c, "first", "echo only-here >file")
	task(c, "second", "echo 0 >file")
	blob := f.sh("echo only-here | git hash-object --stdin")
	task(c, "third", "echo 1 >file")
	for i := range KeptSteps - 1 {
		check(c.Before(ctx, fmt.Sprint(i)))
	}
	failsWith(t, errOf(c.Changes(ctx, "second")), ErrNoCheckpoint)
	must(c.Rewind(ctx, "third", true))
	equal(t, "the pruned content", f.sh("git gc -q --prune=now; git cat-file -e "+blob+" || echo gone"), "gone")

	check(c.Delete(ctx))
	check(c.Delete(ctx))
	for _, err := range []error{c.After(ctx, "0"), errOf(c.Rewind(ctx, "third", false)), errOf(c.Undo(ctx, "", false))} {
		failsWith(t, err, ErrNoCheckpoint)
	}
	equal(t, "the other session's rewind", must(other.Rewind(ctx, "1", false)).Files, []string{"theirs"})
	check(other.Delete(ctx))
	equal(t, "what is left", f.sh("git for-each-ref refs/agentapi; ls .git | grep agentapi || true"), "")
}

func TestSessionsWorkAtOnce(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "")
	var group sync.WaitGroup
	for i := range 4 {
		dir := f.in(fmt.Sprint(i))
		check(os.Mkdir(string(dir), 0o700))
		c, watcher := dir.checkpoints(fmt.Sprint(i)), f.checkpoints("watcher")
		group.Go(func() {
			task(c, "1", "echo x >file")
			must(c.Rewind(ctx, "1", false))
		})
		if i == 0 {
			for k := range 4 {
				group.Go(func() { task(watcher, fmt.Sprint(k), "") })
			}
		}
	}
	group.Wait()
	equal(t, "the files", f.names(), nil)
	for k := range 4 {
		must(f.checkpoints("watcher").Changes(ctx, fmt.Sprint(k)))
	}
	f.sh("git fsck --no-dangling")
}

func TestBigChanges(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "for i in 1 2; do echo $i | dd of=big$i bs=1048576 seek=11; done; mkdir many; for i in $(seq 1200); do echo $i >many/$i; done")
	before, c := f.contents(), f.checkpoints("s")
	task(c, "1", "rm -r big1 big2 many; seq 300000 >lines")
	changes := must(c.Changes(ctx, "1"))
	equal(t, "the changes", []any{len(changes.Files), changes.Insertions, changes.Truncated, len(changes.Diff) <= MaxText, strings.HasSuffix(changes.Diff, "\n")},
		[]any{1203, 300000, true, true, true})
	must(c.Rewind(ctx, "1", false))
	equal(t, "the files", f.contents(), before)
}
