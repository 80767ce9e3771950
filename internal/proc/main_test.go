package proc

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// patience is how long a test waits for what should happen at once.
const patience = time.Minute

// roles are programs that the test binary plays, with the remaining arguments.
var roles = map[string]func(args []string){
	"agent":    playAgent,
	"server":   playServer,
	"reaper":   playReaper,
	"terminal": playTerminal,
}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		roles[os.Args[1]](os.Args[2:])
		return
	}
	goleak.VerifyTestMain(m)
}

func role(args ...string) Spec {
	return Spec{Argv: append([]string{must(os.Executable())}, args...), Env: Environ(os.Environ(), nil)}
}

func shell(script string) Spec {
	return Spec{Argv: []string{"sh", "-c", script}, Env: []string{"PATH=" + os.Getenv("PATH")}}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// report is what a role says once it is set up.
type report struct {
	PIDs     map[string]int
	Child    Identity
	Watchdog int
}

// playAgent starts a descendant of each kind, all holding its stdout. It exits when its input
// ends, unless it is "stubborn": then it and they ignore SIGTERM too.
func playAgent(args []string) {
	stubborn := slices.Contains(args, "stubborn")
	if stubborn {
		signal.Ignore(syscall.SIGTERM)
	}
	pids := map[string]int{"agent": os.Getpid()}
	for _, kind := range []struct {
		name           string
		attr           syscall.SysProcAttr
		orphan, noMark bool
	}{
		{name: "plain"},
		{name: "own group", attr: syscall.SysProcAttr{Setpgid: true}},
		{name: "own session", attr: syscall.SysProcAttr{Setsid: true}},
		{name: "tied by mark only", attr: syscall.SysProcAttr{Setsid: true}, orphan: true},
		{name: "tied by session only", attr: syscall.SysProcAttr{Setpgid: true}, orphan: true, noMark: true},
		{name: "tied by parent only", attr: syscall.SysProcAttr{Setsid: true}, noMark: true},
	} {
		cmd := exec.Command("/bin/sh", "-c", `echo $$; exec sleep 600 >&3`)
		if kind.orphan {
			cmd.Args[2] = `sleep 600 >&3 & echo $!`
		}
		if kind.noMark {
			cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
		}
		cmd.SysProcAttr, cmd.ExtraFiles = &kind.attr, []*os.File{os.Stdout}
		out := must(cmd.StdoutPipe())
		check(cmd.Start())
		var pid int
		must(fmt.Fscan(out, &pid))
		pids[kind.name] = pid
		if kind.orphan {
			check(cmd.Wait())
		}
	}
	check(json.NewEncoder(os.Stdout).Encode(report{PIDs: pids}))
	if stubborn {
		time.Sleep(10 * time.Minute)
	}
	_, _ = bufio.NewReader(os.Stdin).ReadString('\n')
}

// playServer runs a role as its child, and stops it when its own input ends.
func playServer(args []string) {
	p := must(Start(role(args...)))
	var r report
	check(json.Unmarshal(must(p.Next()).Data, &r))
	if r.Watchdog != 0 {
		r.PIDs["inner server"], r.PIDs["inner watchdog"] = p.child.id.PID, r.Watchdog
	}
	r.Child, r.Watchdog = p.child.id, guard.shell.Process.Pid
	check(json.NewEncoder(os.Stdout).Encode(r))
	must(io.Copy(io.Discard, os.Stdin))
	p.Stop(0)
}

// playReaper is a server that reaps the mark that it inherited, and then talks to its own child.
func playReaper([]string) {
	p := must(Start(Spec{Argv: []string{"cat"}}))
	Reap(Identity{Mark: inheritedMarks[0]})
	must(p.stdin.WriteString(`{"spared":true}` + "\n"))
	fmt.Printf("%s", must(p.Next()).Data)
	p.Stop(patience)
}

func start(t testing.TB, spec Spec) *Process {
	t.Helper()
	p, err := Start(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Stop(0) })
	return p
}

func wantFrame(t testing.TB, p *Process, want string) {
	t.Helper()
	if frame, err := p.Next(); err != nil || string(frame.Data) != want {
		t.Fatalf("Next = %.80q, %v; want %q", frame.Data, err, want)
	}
}

func wantEOF(t testing.TB, p *Process) {
	t.Helper()
	if frame, err := p.Next(); !errors.Is(err, io.EOF) {
		t.Fatalf("Next = %.80q, %v; want EOF", frame.Data, err)
	}
}

func eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// crowd is a set of named processes.
type crowd map[string]entry

// track pins running processes down, and kills those that are left when the test ends.
func track(t testing.TB, pids map[string]int) crowd {
	t.Helper()
	c := crowd{}
	for name, pid := range pids {
		e, ok := lookUp(pid)
		if !ok || e.dead {
			t.Fatalf("%s is not running", name)
		}
		c[name] = e
		t.Cleanup(func() { e.signal(syscall.SIGKILL) })
	}
	return c
}

func (c crowd) left() []string {
	var names []string
	for name, e := range c {
		if e.running() {
			names = append(names, name)
		}
	}
	return names
}

func (c crowd) wantGone(t testing.TB) {
	t.Helper()
	if left := c.left(); len(left) > 0 {
		t.Errorf("still running: %q", left)
	}
}

func (c crowd) awaitGone(t testing.TB) {
	t.Helper()
	defer c.wantGone(t)
	eventually(t, "all are gone", func() bool { return len(c.left()) == 0 })
}

func readReport(t testing.TB, frames interface{ Next() (Frame, error) }) (report, crowd) {
	t.Helper()
	frame, err := frames.Next()
	if err != nil {
		t.Fatal(err)
	}
	var r report
	check(json.Unmarshal(frame.Data, &r))
	return r, track(t, r.PIDs)
}
