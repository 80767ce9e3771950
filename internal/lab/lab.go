// Package lab runs real agent CLIs in tests: against a scripted model, with no account, no network
// and none of the user's settings. See docs/testing.md.
package lab

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/lab/model"
)

// Patience is how long a test waits for something that should happen, even on a loaded machine.
const Patience = 2 * time.Minute

// Lab is one test's model and home. Labs share no state, so their tests may run in parallel.
type Lab struct {
	// Home is a throwaway HOME that holds every agent's settings.
	Home string
	// Dir is an empty git project that the agents trust.
	Dir string
	// Env is the whole environment for a process of this lab.
	Env   []string
	Model *Model

	t    testing.TB
	root string // holds Home and TMPDIR
}

// Model is a lab's scripted model.
type Model struct {
	*model.Model
	URL string

	t testing.TB
}

// New makes a lab, or skips the test under -short. When the test ends, so do the lab's processes.
func New(t testing.TB) *Lab {
	t.Helper()
	requireMain(t)
	if skipReason != "" {
		t.Skip(skipReason)
	}
	// Not t.TempDir: agents put sockets here, and those need short paths.
	root, err := os.MkdirTemp("", "")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(root)) })

	scripted := model.New()
	server := httptest.NewServer(scripted)
	t.Cleanup(func() {
		server.CloseClientConnections() // ends held replies, which Close would wait for
		server.Close()
	})

	home, tmp := filepath.Join(root, "home"), filepath.Join(root, "tmp")
	l := &Lab{
		Home: home,
		Dir:  filepath.Join(home, "project"),
		Env: []string{
			"HOME=" + home, "TMPDIR=" + tmp, "PATH=" + searchPath(agentsDir), "LANG=C.UTF-8", "TERM=xterm-256color",
			"GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(root, "race"),
		},
		Model: &Model{Model: scripted, URL: server.URL, t: t},
		t:     t,
		root:  root,
	}
	t.Cleanup(func() {
		l.endProcesses()
		l.reportRaces()
	})
	must(t, os.Mkdir(tmp, 0o700))
	must(t, os.MkdirAll(l.Dir, 0o700))
	l.shareCaches()
	l.configure()
	if out, err := l.Command("git", "init", "-q").CombinedOutput(); err != nil {
		t.Fatalf("lab: git init: %v\n%s", err, out)
	}
	return l
}

// shareCaches spares each agent the work of compiling or unpacking itself, which is up to half of
// a short test. The caches hold only the agents' own code, and go with the run's other files.
func (l *Lab) shareCaches() {
	shared := filepath.Join(os.TempDir(), "caches")
	l.Setenv("NODE_COMPILE_CACHE", filepath.Join(shared, "node"))
	must(l.t, os.MkdirAll(filepath.Join(shared, "copilot"), 0o700))
	must(l.t, os.Mkdir(filepath.Join(l.Home, ".cache"), 0o700))
	must(l.t, os.Symlink(filepath.Join(shared, "copilot"), filepath.Join(l.Home, ".cache", "copilot")))
}

// Bin returns the absolute path of one of the Agents.
func (l *Lab) Bin(name string) string {
	l.t.Helper()
	if _, ok := setups[name]; !ok {
		l.t.Fatalf("lab: there is no agent %q, only %q", name, Agents())
	}
	return filepath.Join(binDir(agentsDir), name)
}

// Command prepares a program to run in Dir with Env as it is now.
func (l *Lab) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = l.Dir, slices.Clone(l.Env)
	return cmd
}

// Setenv sets a variable in Env.
func (l *Lab) Setenv(name, value string) {
	l.Unsetenv(name)
	l.Env = append(l.Env, name+"="+value)
}

// Unsetenv removes a variable from Env. Whoever was given the old Env sees no change.
func (l *Lab) Unsetenv(name string) {
	l.Env = slices.DeleteFunc(slices.Clone(l.Env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// reportRaces fails the test for a data race in Binary, whose exit code a test may never see.
func (l *Lab) reportRaces() {
	logs, err := filepath.Glob(filepath.Join(l.root, "race.*"))
	must(l.t, err)
	for _, log := range logs {
		text, err := os.ReadFile(log)
		must(l.t, err)
		l.t.Errorf("lab: a process had a data race:\n%s", text)
	}
}

// AwaitHold returns once a reply is waiting at [[hold name]], with all that came before it sent.
func (m *Model) AwaitHold(name string) {
	m.t.Helper()
	Eventually(m.t, "the model to reach [[hold "+name+"]]", func() bool { return m.Holding(name) })
}

// Eventually returns once cond is true, and fails the test if that takes longer than Patience.
// It needs neither Main nor a Lab.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	for began := time.Now(); !cond(); {
		waited := time.Since(began)
		if waited > Patience {
			t.Fatalf("gave up after %v waiting for: %s", Patience, what)
		}
		// Asking often would take the processor from what is awaited.
		time.Sleep(min(10*time.Millisecond+waited/10, 200*time.Millisecond))
	}
}

func requireMain(t testing.TB) {
	t.Helper()
	if binary == nil {
		t.Fatal("lab: this package's TestMain must call lab.Main")
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("lab: %v", err)
	}
}
