package lab_test

import (
	"net"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/lab"
)

// start runs cmd for no longer than the test or lab.Patience, and returns how to wait for it.
func start(t *testing.T, cmd *exec.Cmd) (wait func() error) {
	t.Helper()
	cmd.WaitDelay = 10 * time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	wait = sync.OnceValue(cmd.Wait)
	go func() { _ = wait() }() // so that its PID goes when it exits
	timer := time.AfterFunc(lab.Patience, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		timer.Stop()
		_ = cmd.Process.Kill()
		_ = wait()
	})
	return wait
}

func TestOnlyLoopbackExists(t *testing.T) {
	lab.New(t)
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	// Some kernels give every namespace a few tunnel devices, which are down.
	var up []string
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 {
			up = append(up, i.Name)
		}
	}
	if !slices.Equal(up, []string{"lo"}) {
		t.Errorf("interfaces up: %q, want only lo", up)
	}
}

func TestAgentsAreOnThePath(t *testing.T) {
	l := lab.New(t)
	for _, name := range lab.Agents() {
		if path, err := exec.LookPath(name); path != l.Bin(name) {
			t.Errorf("found %s at %q (%v), want %q", name, path, err, l.Bin(name))
		}
	}
}

func TestSetenvLeavesEarlierCopiesAlone(t *testing.T) {
	l := lab.New(t)
	given, before := l.Env, slices.Clone(l.Env)
	l.Setenv("LANG", "C")
	l.Setenv("TERM_PROGRAM", "a=b")
	l.Unsetenv("TERM")
	out, err := l.Command("sh", "-c", `echo "$LANG $TERM_PROGRAM ${TERM-unset}"`).Output()
	if err != nil || string(out) != "C a=b unset\n" {
		t.Errorf("got %q, %v", out, err)
	}
	if !slices.Equal(given, before) {
		t.Errorf("the old Env became %q", given)
	}
}

func TestProcessesBelongToOneLabAndEndWithIt(t *testing.T) {
	other := lab.New(t)
	start(t, other.Command("sleep", "1000"))

	var left []lab.Process
	t.Run("leave orphans", func(t *testing.T) {
		l := lab.New(t)
		// One is known by its environment, one by its directory and one by its parent.
		script := `(cd /; exec sleep 1001) & env -i sleep 1002 & ( (cd /; exec env -i sleep 1003) & exec sleep 1004) &`
		if err := l.Command("sh", "-c", script).Run(); err != nil {
			t.Fatal(err)
		}
		lab.Eventually(t, "exactly this lab's four processes", func() bool {
			left = l.Processes()
			return slices.Equal(commands(left), []string{"sleep 1001", "sleep 1002", "sleep 1003", "sleep 1004"})
		})
	})
	for _, p := range left {
		lab.Eventually(t, p.Command+" to be killed and reaped", func() bool { return syscall.Kill(p.PID, 0) != nil })
	}
	if got := commands(other.Processes()); !slices.Equal(got, []string{"sleep 1000"}) {
		t.Errorf("the other lab has %q", got)
	}
}

func TestProcessesLeavesOutZombies(t *testing.T) {
	l := lab.New(t)
	// The sleep inherits a child that it never waits for.
	start(t, l.Command("sh", "-c", "true & exec sleep 1000"))
	lab.Eventually(t, "only the parent", func() bool { return slices.Equal(commands(l.Processes()), []string{"sleep 1000"}) })
}

func commands(processes []lab.Process) []string {
	var lines []string
	for _, p := range processes {
		lines = append(lines, p.Command)
	}
	slices.Sort(lines)
	return lines
}
