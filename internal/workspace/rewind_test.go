package workspace

import (
	"fmt"
	"os"
	"testing"
)

func TestRewindRefusesOthersEdits(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "for name in a b c d e; do echo 0 >$name; done")
	c, other := f.checkpoints("s"), f.checkpoints("other")
	task(c, "1", "echo 1 >a")
	f.sh("echo user >b; echo user >e")
	task(c, "2", "echo 2 >b; echo 2 >c; rm d")
	task(other, "1", "echo other >c")
	f.sh("echo user >d")
	before := f.contents()
	for _, dryRun := range []bool{true, false} {
		_, err := c.Rewind(ctx, "1", dryRun)
		conflictOn(t, err, "b", "c", "d")
		contains(t, err.Error(), "b, c, d")
		conflictOn(t, errOf(c.Rewind(ctx, "2", dryRun)), "c", "d")
	}
	equal(t, "the files", f.contents(), before)

	f.sh("echo 2 >c; rm d")
	done := must(c.Rewind(ctx, "2", false))
	equal(t, "the files", f.sh("cat a b c d e | xargs"), "1 user 0 0 user")
	task(c, "3", "echo 3 >c")
	conflictOn(t, errOf(c.Undo(ctx, done.Undo, false)), "c")
}

func TestRewindRefusesWhatAnotherSessionMayHaveDoneMeanwhile(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "")
	c, other := f.checkpoints("s"), f.checkpoints("other")
	check(c.Before(ctx, "1"))
	f.sh("touch ours")
	task(other, "1", "touch theirs")
	check(other.Before(ctx, "running"))
	f.sh("touch either")
	check(c.After(ctx, "1"))
	conflictOn(t, errOf(c.Rewind(ctx, "1", false)), "either", "theirs")
}

func TestATaskWithNoEnd(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "")
	check(f.checkpoints("s").Before(ctx, "1"))
	f.sh("echo x >a")

	c := f.checkpoints("s")
	check(c.Before(ctx, "1"))
	changes := must(c.Changes(ctx, "1"))
	equal(t, "the changes", []any{changes.Files, changes.Unfinished}, []any{[]FileChange{{"a", Added, 1, 0, false}}, true})
	equal(t, "the cause", conflictOn(t, errOf(c.Rewind(ctx, "1", false)), "a").Unfinished, []string{"1"})

	task(c, "2", "touch b")
	f.sh("touch users")
	equal(t, "the changes", must(c.Changes(ctx, "1")), changes)
	conflictOn(t, errOf(c.Rewind(ctx, "1", false)), "a")
	check(c.After(ctx, "1"))
	check(c.After(ctx, "2"))
	must(c.Rewind(ctx, "1", false))
	equal(t, "the files", f.names(), []string{"users"})
}

func TestATaskThatBeginsAgain(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "")
	c := f.checkpoints("s")
	task(c, "1", "echo 1 >a")
	f.sh("touch users")
	task(c, "1", "echo 2 >>a")
	equal(t, "the changes", must(c.Changes(ctx, "1")).Files, []FileChange{{"a", Added, 2, 0, false}})
	must(c.Rewind(ctx, "1", false))
	equal(t, "the files", f.names(), []string{"users"})
}

func TestARewindThatWasCutShort(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "echo 0 >a; echo 0 >b")
	c := f.checkpoints("s")
	task(c, "1", "echo 1 >a; echo 1 >b")
	done := must(c.Rewind(ctx, "1", false))
	f.sh("echo 1 >b") // as if it had not got this far
	equal(t, "what an undo has to do", must(c.Undo(ctx, done.Undo, true)).Files, []string{"a"})
	equal(t, "what is left to do", must(c.Rewind(ctx, "1", false)).Files, []string{"b"})
}

func TestRewindLeavesWhatItHasNoCopyOf(t *testing.T) {
	t.Parallel()
	big := func(name string, size int) string {
		return fmt.Sprintf("dd if=/dev/null of=%s bs=1 seek=%d; ", name, size)
	}
	const over = MaxUntrackedFile + 1
	for name, test := range map[string]struct {
		before, task   string
		files, skipped []string
	}{
		"too big": {
			big("edited", over) + big("deleted", over) + big("same", over) + "touch grown",
			big("added", over) + big("grown", over) + big("fits", over-1) + "echo >>edited; rm deleted",
			[]string{"fits"}, []string{"added", "deleted", "edited", "grown"},
		},
		"no longer ignored": {
			"printf '.env\nout/\n' >.gitignore; mkdir out; touch .env out/old", "rm .gitignore",
			[]string{".gitignore"}, []string{".env", "out/old"},
		},
		"added by force": {
			"printf 'out/\n' >.gitignore; mkdir out; touch out/a out/b", "git add -f out/a", []string{}, []string{"out/a"},
		},
		"newly ignored": {
			"mkdir out; touch notes out/same out/edited", "printf 'notes\nout/\n' >.gitignore; echo x >out/edited",
			[]string{".gitignore"}, []string{"notes", "out/edited", "out/same"},
		},
		"always ignored": {
			"echo '*.o' >.gitignore; mkdir src; touch src/a.o b.o", "touch src/new.c c.o; rm b.o", []string{"src/new.c"}, []string{},
		},
		"nested repositories": {
			"for name in edited undone; do git init -q $name; touch $name/file; done; mkdir made; touch made/file",
			"echo x >edited/file; rm -rf undone/.git; git init -q made",
			[]string{}, []string{"made", "made/file", "undone", "undone/file"},
		},
		"a FIFO": {"touch file; git add file", "rm file; mkfifo file other", []string{}, []string{"file"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newRepo(t, "")
			f.sh(test.before)
			before, c := f.contents(), f.checkpoints("s")
			task(c, "1", test.task)
			want := f.contents()
			for _, name := range test.files {
				if want[name] = before[name]; want[name] == "" {
					delete(want, name)
				}
			}
			equal(t, "what the changes skip", must(c.Changes(ctx, "1")).Skipped, test.skipped)
			done := must(c.Rewind(ctx, "1", false))
			equal(t, "the files and those skipped", [][]string{done.Files, done.Skipped}, [][]string{test.files, test.skipped})
			equal(t, "the directory", f.contents(), want)
		})
	}
}

func TestRewindSeesAFileThatIsIgnoredByNow(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "mkdir out; echo 0 >out/a; git config core.excludesFile .git/ignore")
	c := f.checkpoints("s")
	task(c, "1", "git rm -qr out")
	f.sh("echo out >.git/ignore; echo out.log >>.git/ignore; mkdir out; echo precious >out/a; touch out.log")
	conflictOn(t, errOf(c.Rewind(ctx, "1", false)), "out/a")
	f.sh("mv out/a out/b")
	must(c.Undo(ctx, must(c.Rewind(ctx, "1", false)).Undo, false))
	equal(t, "the files", f.names(), []string{"out.log", "out/b"})
}

func TestRewindWritesThroughNoLink(t *testing.T) {
	t.Parallel()
	outside := newFolder(t)
	outside.sh("echo outside >file; echo outside >hard")
	before := outside.contents()
	f := newRepo(t, "mkdir a b c inside; for name in a/file b/file c/file soft hard; do echo 0 >$name; done")
	want, c := f.contents(), f.checkpoints("s")
	task(c, "1", "O="+string(outside)+"; rm -r a b c; ln -s $O a; ln -sf $O/file soft; ln -f $O/hard hard")

	f.sh("ln -s " + string(outside) + " b; ln -s inside c")
	conflictOn(t, errOf(c.Rewind(ctx, "1", false)), "b", "c")
	f.sh("rm b c; mkdir -p b/file/empty; touch b/file/users")
	conflictOn(t, errOf(c.Rewind(ctx, "1", false)), "b/file/users")
	f.sh("rm b/file/users")
	must(c.Rewind(ctx, "1", false))
	equal(t, "the files", f.contents(), want)
	equal(t, "the files outside", outside.contents(), before)
}

func TestRewindStaysInItsSubdirectory(t *testing.T) {
	t.Parallel()
	f := newRepo(t, "mkdir sub; touch sub/file")
	c := f.in("sub").checkpoints("s")
	task(c, "1", "rm file; touch ../beside")
	must(c.Undo(ctx, must(c.Rewind(ctx, "1", false)).Undo, false))
	equal(t, "the directory", f.sh("ls | xargs"), "beside sub")
}

func TestASnapshotTakesOnlySoMuch(t *testing.T) {
	t.Parallel()
	const fit = MaxUntrackedTotal / MaxUntrackedFile
	c := newRepo(t, "").checkpoints("s")
	task(c, "1", fmt.Sprintf("for i in $(seq %d); do dd if=/dev/null of=$i bs=1 seek=%d; done", fit+2, MaxUntrackedFile))
	done := must(c.Rewind(ctx, "1", true))
	equal(t, "the files and those skipped", []int{len(done.Files), len(done.Skipped)}, []int{fit, 2})
}

func TestFilesWithoutPermission(t *testing.T) {
	t.Parallel()
	if os.Geteuid() == 0 {
		t.Skip("root may read and write everything")
	}
	f := newRepo(t, "mkdir dir; echo 0 >a; echo 0 >dir/file; echo 0 >unreadable")
	c := f.checkpoints("s")
	task(c, "1", "echo 1 >a; echo 1 >dir/file; chmod 0 unreadable; chmod 500 dir")
	stopped, err := c.Rewind(ctx, "1", false)
	f.sh("chmod 700 dir")
	failsWith(t, err, os.ErrPermission)
	equal(t, "what an undo has to do", must(c.Undo(ctx, stopped.Undo, true)).Files, []string{"a"})
	done := must(c.Rewind(ctx, "1", false))
	equal(t, "the files and those skipped", [][]string{done.Files, done.Skipped}, [][]string{{"dir/file"}, {"unreadable"}})
}
