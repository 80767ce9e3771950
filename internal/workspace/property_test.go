package workspace

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var modelPaths = []string{"a", "a/b", "a/b/c", "a.b", "d/e", "d/f", "g"}

type contents = map[string]string

// A modelStep keeps whole copies of the directory, where the real one compares trees.
type modelStep struct {
	task, rewind  string
	before, after contents
}

type model struct {
	folder
	c     *Checkpoints
	steps []modelStep
}

func (m *model) edit(t *rapid.T) {
	for range rapid.IntRange(1, 3).Draw(t, "edits") {
		name := rapid.SampledFrom(modelPaths).Draw(t, "path")
		for _, dir := range ancestors(name) {
			if info, err := os.Lstat(m.path(dir)); err == nil && !info.IsDir() {
				check(os.Remove(m.path(dir)))
			}
		}
		check(os.MkdirAll(filepath.Dir(m.path(name)), 0o700))
		check(os.RemoveAll(m.path(name)))
		text := rapid.SampledFrom([]string{"d", "g", "x\r\n"}).Draw(t, "text")
		switch mode := rapid.SampledFrom([]fs.FileMode{0o644, 0, 0o755, 0o600, fs.ModeSymlink}).Draw(t, "mode"); mode {
		case 0:
		case fs.ModeSymlink:
			check(os.Symlink(text, m.path(name)))
		default:
			check(os.WriteFile(m.path(name), []byte(text), 0o600))
			check(os.Chmod(m.path(name), mode))
		}
	}
}

// expect works out what reversing the steps must give, or which paths must stop it.
func expect(steps []modelStep, now contents) (want contents, files, conflicts []string) {
	want, files = maps.Clone(now), []string{}
	for _, name := range slices.Sorted(slices.Values(append([]string{"d"}, modelPaths...))) {
		ours, foreign := false, false
		for i, s := range steps {
			next := now
			if i+1 < len(steps) {
				next = steps[i+1].before
			}
			ours = ours || s.before[name] != s.after[name]
			cutShort := s.rewind != "" && next[name] == s.before[name]
			foreign = foreign || next[name] != s.after[name] && !cutShort
		}
		if target := steps[0].before[name]; ours && target != now[name] {
			files = append(files, name)
			if want[name] = target; target == "" {
				delete(want, name)
			}
			if foreign {
				conflicts = append(conflicts, name)
			}
		}
	}
	for name := range want {
		for other := range want {
			if now[name] == "" && (strings.HasPrefix(name, other+"/") || strings.HasPrefix(other, name+"/")) {
				conflicts = append(conflicts, other)
			}
		}
	}
	slices.Sort(conflicts)
	return want, files, slices.Compact(conflicts)
}

func (m *model) reverse(t *rapid.T) {
	if len(m.steps) == 0 {
		t.Skip("nothing to reverse yet")
	}
	i := len(m.steps) - 1 - rapid.IntRange(0, len(m.steps)-1).Draw(t, "back")
	steps, call, id := m.steps[i:], m.c.Rewind, m.steps[i].task
	if id == "" {
		steps, call, id = steps[:1], m.c.Undo, steps[0].rewind
	}
	now, dryRun := m.contents(), rapid.IntRange(0, 4).Draw(t, "dry") == 4
	want, files, conflicts := expect(steps, now)
	got, err := call(ctx, id, dryRun)
	if len(conflicts) > 0 {
		conflictOn(t, err, conflicts...)
	} else {
		equal(t, "the error", err, nil)
		equal(t, "the files", got.Files, files)
	}
	if len(conflicts) > 0 || dryRun || len(files) == 0 {
		want = now
		equal(t, "the ID", got.Undo, "")
	} else {
		m.steps = append(m.steps, modelStep{rewind: got.Undo, before: now, after: want})
	}
	equal(t, "the directory", m.contents(), want)
}

func TestRewindsAgainstAModel(t *testing.T) {
	// Each step starts several processes. Flags that are given win.
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "20", "rapid.steps": "15"} {
		if !given[name] {
			check(flag.Set(name, value))
		}
	}
	rapid.Check(t, func(rt *rapid.T) {
		f := newRepo(t, "mkdir d; echo 0 >a; echo 0 >d/e")
		m := &model{folder: f, c: f.checkpoints("s")}
		task := func(t *rapid.T) {
			s := modelStep{task: fmt.Sprint(len(m.steps)), before: m.contents()}
			check(m.c.Before(ctx, s.task))
			m.edit(t)
			check(m.c.After(ctx, s.task))
			s.after = m.contents()
			m.steps = append(m.steps, s)
		}
		task(rt)
		rt.Repeat(map[string]func(*rapid.T){
			"task": task, "user": m.edit, "reverse": m.reverse, "reverse again": m.reverse,
			"user stages": func(*rapid.T) { f.sh("git add -A") },
		})
	})
}
