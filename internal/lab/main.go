package lab

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

// What the process outside the namespaces tells the one inside.
const (
	agentsVariable  = "LAB_AGENTS"
	builderVariable = "LAB_BUILDER"
)

// What Main found, for New and Binary.
var (
	// agentsDir is set only inside the namespaces.
	agentsDir string
	// skipReason is set where tests run outside them.
	skipReason string
	// binary builds a program of the product once.
	binary func(name string) (string, error)
)

// Main is the TestMain of a package that uses New or Binary. It runs the tests in namespaces with
// no network but loopback and an empty environment, then the checks if the tests passed, and exits.
// With -short or -fuzz it runs them in place, and New skips.
//
// The test binary is started three times over (outside, as init and inside), so code that comes
// before Main in TestMain must do no more than choose whether to call it.
func Main(m *testing.M, checks ...func() error) {
	if isInit() {
		exitWrapper(runInit())
	}
	flag.Parse()
	switch {
	case flagValue("test.fuzz") != "" || flagValue("test.fuzzworker") == "true":
		skipReason = "real agents do not run with -fuzz"
		os.Exit(runInPlace(m, nil)) // the fuzzing engine leaves goroutines of its own
	case testing.Short() || flagValue("test.list") != "":
		skipReason = "real agents do not run with -short"
		os.Exit(runInPlace(m, checks))
	case isIsolated():
		agentsDir = os.Getenv(agentsVariable)
		binary = remoteBuild(os.Getenv(builderVariable))
		code := run(m, checks)
		forbidCaching()
		os.Exit(code)
	default:
		exitWrapper(runOutside())
	}
}

// NoLeaks is a check for Main that fails if the tests left a goroutine running.
func NoLeaks() error { return goleak.Find() }

func run(m *testing.M, checks []func() error) int {
	if code := m.Run(); code != 0 {
		return code
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return report(err)
		}
	}
	return 0
}

func runInPlace(m *testing.M, checks []func() error) int {
	scratch, err := os.MkdirTemp("", "lab")
	if err != nil {
		return report(err)
	}
	defer removeAll(scratch)
	binary = localBuild(context.Background(), scratch)
	return run(m, checks)
}

// runOutside starts the tests in their namespaces, and serves them until they end.
func runOutside() (int, error) {
	if errNoNamespaces != nil {
		return 0, errNoNamespaces
	}
	agents, err := installDir()
	if err != nil {
		return 0, err
	}
	// Every temporary file goes in here, so that even a run that times out leaves none.
	scratch, err := os.MkdirTemp("", "lab")
	if err != nil {
		return 0, err
	}
	defer removeAll(scratch)
	home, socket := filepath.Join(scratch, "home"), filepath.Join(scratch, "builder")
	if err := os.Mkdir(home, 0o700); err != nil {
		return 0, err
	}
	stop, err := serveBuild(socket, scratch)
	if err != nil {
		return 0, err
	}
	defer stop()

	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return !testsNeed(entry) })
	return isolate(append(env,
		"HOME="+home, "TMPDIR="+scratch, "PATH="+searchPath(agents), agentsVariable+"="+agents, builderVariable+"="+socket))
}

// testsNeed reports whether an environment entry tunes the Go runtime or a test library.
func testsNeed(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return strings.HasPrefix(name, "RAPID_") ||
		slices.Contains([]string{"GOCOVERDIR", "GODEBUG", "GOGC", "GOMAXPROCS", "GOMEMLIMIT", "GORACE", "GOTRACEBACK"}, name)
}

// forbidCaching keeps `go test` from reusing this run's result, which depends on things that it
// cannot see. It caches no run whose log of inputs is missing.
func forbidCaching() {
	if log := flagValue("test.testlogfile"); log != "" {
		removeAll(log)
	}
}

// exitWrapper ends a process that ran no tests, without the coverage files and the race
// detector's pause of a second that os.Exit would bring.
func exitWrapper(code int, err error) {
	if err != nil {
		code = report(err)
	}
	syscall.Exit(code)
}

func report(err error) (exitCode int) {
	fmt.Fprintln(os.Stderr, "lab:", err)
	return 1
}

func removeAll(path string) {
	if err := os.RemoveAll(path); err != nil {
		report(err)
	}
}

func flagValue(name string) string { return flag.Lookup(name).Value.String() }

func cannotIsolate(cause error) error {
	return fmt.Errorf("real agents cannot be isolated here (%w): run `go test -short` instead", cause)
}
