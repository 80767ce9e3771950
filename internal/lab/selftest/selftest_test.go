//go:build linux

// Package selftest watches lab.Main from outside, which a package that uses it cannot do.
package selftest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/lab"
)

const fixturePackage = "./testdata/fixture"

func TestLabMain(t *testing.T) {
	if testing.Short() {
		t.Skip("needs namespaces and the agents, which -short does without")
	}
	// Listing these makes `go test` run this again when they change.
	for _, dir := range []string{"..", "../agents", fixturePackage, "testdata/product"} {
		_, err := os.ReadDir(dir)
		must(t, err)
	}
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	goTest := func(args ...string) *exec.Cmd {
		return exec.Command("go", append([]string{"test", fmt.Sprintf("-race=%t", race), fixturePackage}, args...)...)
	}
	path := filepath.Join(publicDir(t), "fixture.test")
	expect(t, goTest("-c", "-o", path), 0)
	fixture := func(test string, env ...string) *exec.Cmd {
		cmd := exec.Command(path, "-test.v", "-test.run="+test)
		cmd.Env = append(os.Environ(), env...)
		return cmd
	}

	t.Run("passes on the exit code and output", func(t *testing.T) {
		expect(t, fixture("TestPass"), 0, "--- PASS: TestPass")
		expect(t, fixture("TestExit"), 7)
	})
	t.Run("runs the checks", func(t *testing.T) {
		expect(t, fixture("TestLeak"), 1, "found unexpected goroutines")
	})
	t.Run("inherits only what tests need", func(t *testing.T) {
		cmd := fixture("TestDescribe")
		cmd.Env = []string{"XDG_CACHE_HOME=" + cacheDir(t), "OPENAI_API_KEY=secret", "GOTRACEBACK=all", "RAPID_CHECKS=5"}
		expect(t, cmd, 0, "variables: [GOTRACEBACK HOME LAB_AGENTS LAB_BUILDER PATH RAPID_CHECKS TMPDIR]")
	})
	t.Run("asks for the agents unless short", func(t *testing.T) {
		noAgents := "XDG_CACHE_HOME=" + t.TempDir()
		if out := expect(t, fixture("TestPass", noAgents), 1, "make agents"); strings.Count(out, "\n") != 1 {
			t.Errorf("want one line, got %q", out)
		}
		cmd := fixture("TestPass", noAgents)
		cmd.Args = append(cmd.Args, "-test.short")
		expect(t, cmd, 0, "--- SKIP: TestPass", "do not run with -short")
	})
	t.Run("gives a user no privileges", func(t *testing.T) {
		cmd, uid := fixture("TestDescribe"), os.Geteuid()
		if uid == 0 {
			uid = 65534
			cmd = fixture("TestDescribe", "XDG_CACHE_HOME="+emptyInstall(t), "TMPDIR=/tmp")
			cmd.Dir = "/"
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}}
			probe := exec.Command("unshare", "--map-root-user", "--net", "true")
			probe.SysProcAttr = cmd.SysProcAttr
			if probe.Run() != nil { // on this machine only root may have namespaces
				expect(t, cmd, 1, "go test -short")
				return
			}
		}
		expect(t, cmd, 0, fmt.Sprintf("uid %d\n", uid), "CapEff:\t0000000000000000")
	})
	t.Run("leaves nothing after a timeout", func(t *testing.T) {
		tmp := publicDir(t)
		cmd := fixture("TestHang", "TMPDIR="+tmp)
		cmd.Args = append(cmd.Args, "-test.timeout=500ms")
		expect(t, cmd, 2, "test timed out")
		if left, err := os.ReadDir(tmp); err != nil || len(left) > 0 {
			t.Errorf("left %v, %v", left, err)
		}
	})
	for signal, want := range map[syscall.Signal]string{
		syscall.SIGQUIT: "fixture.TestHang", syscall.SIGTERM: "signal: terminated", syscall.SIGKILL: "",
	} {
		t.Run("leaves no process after "+signal.String(), func(t *testing.T) {
			if out := interrupt(t, fixture("TestHang", "TMPDIR="+publicDir(t)), signal); !strings.Contains(out, want) {
				t.Errorf("want %q in:\n%s", want, out)
			}
		})
	}

	standIn := "GOFLAGS=-buildvcs=false -overlay=" + overlay(t)
	t.Run("builds the product and is never cached", func(t *testing.T) {
		for _, short := range []string{"-short=true", "-short=true", "-short=false", "-short=false"} {
			cmd := goTest("-v", "-run=TestBuild", short)
			cmd.Env = append(os.Environ(), standIn)
			if out := expect(t, cmd, 0, "stand-in true"); strings.Contains(out, "(cached)") {
				t.Errorf("cached with %s:\n%s", short, out)
			}
		}
	})
	t.Run("reports a failed build", func(t *testing.T) {
		expect(t, fixture("TestBuild", "GOFLAGS=-nonsense"), 1, "build agentapi", "-nonsense")
	})
	t.Run("finds the product's races with the race detector", func(t *testing.T) {
		if race {
			expect(t, fixture("TestRace", standIn), 1, "DATA RACE")
		} else {
			expect(t, fixture("TestRace", standIn), 0)
		}
	})
}

// expect runs cmd and checks its exit code and output, and that nothing keeps its output open.
func expect(t *testing.T, cmd *exec.Cmd, code int, texts ...string) string {
	t.Helper()
	out := launch(t, cmd, func(io.Reader) {})
	if got := cmd.ProcessState.ExitCode(); got != code {
		t.Fatalf("%q: exit code %d, want %d:\n%s", cmd.Args, got, code, out)
	}
	for _, text := range texts {
		if !strings.Contains(out, text) {
			t.Errorf("%q: want %q in:\n%s", cmd.Args, text, out)
		}
	}
	return out
}

// interrupt signals cmd once it hangs, and returns its output from then on.
func interrupt(t *testing.T, cmd *exec.Cmd, signal os.Signal) string {
	t.Helper()
	return launch(t, cmd, func(output io.Reader) {
		for lines := bufio.NewScanner(output); lines.Text() != "hanging"; {
			if !lines.Scan() {
				t.Fatalf("it never hung: %v", lines.Err())
			}
		}
		must(t, cmd.Process.Signal(signal))
	})
}

func launch(t *testing.T, cmd *exec.Cmd, meanwhile func(output io.Reader)) string {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	defer func() { must(t, r.Close()) }()
	must(t, r.SetDeadline(time.Now().Add(3*lab.Patience))) // room for a build with a cold cache
	cmd.Stdout, cmd.Stderr = w, w
	must(t, cmd.Start())
	defer func() { _ = cmd.Process.Kill() }()
	must(t, w.Close())
	meanwhile(r)
	out, err := io.ReadAll(r)
	if err != nil {
		t.Fatalf("%q: a process is still running (%v):\n%s", cmd.Args, err, out)
	}
	_ = cmd.Wait() // the caller checks the exit code
	return string(out)
}

// overlay returns a file that makes Go build testdata/product in place of cmd/agentapi.
func overlay(t *testing.T) string {
	product, err := filepath.Abs("../../../cmd/agentapi")
	must(t, err)
	files, err := filepath.Glob(filepath.Join(product, "*.go"))
	must(t, err)
	replace := map[string]string{}
	for _, file := range files {
		replace[file] = ""
	}
	replace[filepath.Join(product, "main.go")], err = filepath.Abs("testdata/product/main.go")
	must(t, err)
	data, err := json.Marshal(map[string]any{"Replace": replace})
	must(t, err)
	path := filepath.Join(t.TempDir(), "overlay.json")
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

// emptyInstall returns a cache that any user can read, in which the agents pass for installed.
func emptyInstall(t *testing.T) string {
	cache := publicDir(t)
	installs, err := filepath.Glob(filepath.Join(cacheDir(t), "agentapi-dev/agents-*"))
	must(t, err)
	for _, install := range installs {
		for _, marker := range []string{"installed", "node/bin/node"} {
			must(t, os.MkdirAll(filepath.Join(cache, "agentapi-dev", filepath.Base(install), marker), 0o755))
		}
	}
	return cache
}

func cacheDir(t *testing.T) string {
	dir, err := os.UserCacheDir()
	must(t, err)
	return dir
}

// publicDir makes a temporary directory with a short path, which other users can read.
func publicDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "selftest")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o755))
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
