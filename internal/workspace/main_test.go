package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

var ctx = context.Background()

// TestMain keeps the developer's own git configuration away from the tests.
func TestMain(m *testing.M) {
	home := must(os.MkdirTemp("", "workspace-home-"))
	check(errors.Join(os.Setenv("HOME", home), os.Unsetenv("XDG_CONFIG_HOME")))
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		check(os.RemoveAll(home))
		os.Exit(code)
	}))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// fataler is what tests and rapid's runs have in common.
type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

func equal[T any](t fataler, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %.3000s\nwant %.3000s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func contains(t fataler, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in %.3000q", part, text)
		}
	}
}

func failsWith(t fataler, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("the error is %v, want %v", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

func conflictOn(t fataler, err error, paths ...string) ConflictError {
	t.Helper()
	conflict, ok := errors.AsType[*ConflictError](err)
	if !ok {
		t.Fatalf("the error is %v, want a conflict on %q", err, paths)
	}
	equal(t, "the paths in conflict", conflict.Paths, paths)
	return *conflict
}

// A folder is a directory that a test works in as a user would.
type folder string

func newFolder(t testing.TB) folder { return folder(must(filepath.EvalSymlinks(t.TempDir()))) }

// newRepo has one commit, made after a script.
func newRepo(t testing.TB, script string) folder {
	f := newFolder(t)
	f.sh("git init -q -b main\n" + script + "\ngit add -A; git commit -q --allow-empty -m first")
	return f
}

func (f folder) in(name string) folder   { return folder(f.path(name)) }
func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) sh(script string) string {
	cmd := exec.Command("sh", "-ec", "umask 022\n"+script)
	cmd.Dir = string(f)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "GIT_CONFIG_NOSYSTEM=1", "GIT_OPTIONAL_LOCKS=0",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@localhost", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@localhost",
		"GIT_CONFIG_COUNT=3", "GIT_CONFIG_KEY_0=protocol.file.allow", "GIT_CONFIG_VALUE_0=always",
		"GIT_CONFIG_KEY_1=gc.auto", "GIT_CONFIG_VALUE_1=0", "GIT_CONFIG_KEY_2=maintenance.auto", "GIT_CONFIG_VALUE_2=false",
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		panic(fmt.Sprintf("%s: %v: %s%s", script, err, out, &stderr))
	}
	return strings.TrimSpace(string(out))
}

// contents gives "MODE BYTES" or "-> TARGET" for every file that is not in a .git below the folder.
func (f folder) contents() map[string]string {
	all := map[string]string{}
	check(fs.WalkDir(os.DirFS(string(f)), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			all[name] = "-> " + must(os.Readlink(f.path(name)))
		case entry.Type().IsRegular() && entry.Name() != ".git":
			all[name] = fmt.Sprintf("%o %s", must(entry.Info()).Mode(), must(os.ReadFile(f.path(name))))
		}
		return nil
	}))
	return all
}

func (f folder) names() []string { return slices.Sorted(maps.Keys(f.contents())) }

// usersGit is all in .git that is not ours to change.
func (f folder) usersGit() map[string]string {
	all := f.in(".git").contents()
	maps.DeleteFunc(all, func(name, _ string) bool {
		return strings.HasPrefix(name, "objects/") || strings.HasPrefix(name, "refs/agentapi/") || strings.Contains(name, "agentapi-cache-")
	})
	return all
}

func (f folder) checkpoints(sessionID string) *Checkpoints {
	return NewCheckpoints(string(f), sessionID)
}

// task runs a script between two checkpoints.
func task(c *Checkpoints, key, script string) {
	check(c.Before(ctx, key))
	folder(c.dir).sh(script)
	check(c.After(ctx, key))
}

func (f folder) files(t testing.TB) *Files {
	files := must(OpenFiles(string(f)))
	t.Cleanup(files.Close)
	return files
}
