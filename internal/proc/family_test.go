package proc

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestStopEscalatesAndLeavesNothing(t *testing.T) {
	for _, tc := range []struct {
		name  string
		spec  Spec
		grace time.Duration
		want  string
	}{
		{"end of input", role("agent"), patience, "exit status 0"},
		{"SIGTERM", shell(`echo "{\"PIDs\":{\"agent\":$$}}"; exec sleep 600`), time.Millisecond, "signal: terminated"},
		{"SIGKILL", role("agent", "stubborn"), 0, "signal: killed"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := start(t, tc.spec)
			_, all := readReport(t, p)
			all["watchdog"], _ = lookUp(guard.shell.Process.Pid)
			p.Stop(tc.grace)
			all.wantGone(t)
			if got := p.Wait().String(); got != tc.want {
				t.Errorf("exit = %q; want %q", got, tc.want)
			}
			wantEOF(t, p)
		})
	}
}

func TestTheShortestGraceCounts(t *testing.T) {
	p := start(t, Spec{Argv: []string{"sleep", "600"}})
	var stops sync.WaitGroup
	for _, grace := range []time.Duration{time.Hour, time.Hour, 0, 0} {
		stops.Go(func() {
			p.Stop(grace)
			select {
			case <-p.Done():
			default:
				t.Error("Stop returned before Done")
			}
		})
	}
	stops.Wait()
	p.Stop(time.Hour)
}

func TestDescendantsEndWhenTheChildExits(t *testing.T) {
	p := start(t, role("agent"))
	_, all := readReport(t, p)
	// With its parent this one loses its last tie. It holds stdout, which must end all the same.
	delete(all, "tied by parent only")
	check(p.Write(t.Context(), must(JSONLine("exit"))))
	wantEOF(t, p)
	p.Wait()
	all.wantGone(t)
}

func TestADaemonStartedAtTheLastMomentEnds(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("needs the setsid command")
	}
	for range 20 {
		out, _, err := Output(t.Context(), shell(`setsid env env env sleep 600 & echo $!`))
		check(err)
		if e, ok := lookUp(must(strconv.Atoi(strings.TrimSpace(string(out))))); ok && e.signal(syscall.SIGKILL) {
			t.Fatal("the daemon still ran")
		}
	}
}

func TestStopLeavesOtherChildrenAlone(t *testing.T) {
	stopped, other := start(t, role("agent")), start(t, role("agent"))
	_, gone := readReport(t, stopped)
	_, kept := readReport(t, other)
	stopped.Stop(0)
	gone.wantGone(t)
	if left := kept.left(); len(left) != len(kept) {
		t.Errorf("of the other child, only %q are left", left)
	}
}

// outsider starts a command that this package does not supervise.
func outsider(t testing.TB, env []string, argv ...string) (cmd *exec.Cmd, stdin io.Closer, stdout *Frames) {
	t.Helper()
	cmd = exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stderr = append(Environ(os.Environ(), nil), env...), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, stdout = must(cmd.StdinPipe()), NewFrames(must(cmd.StdoutPipe()))
	check(cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd, stdin, stdout
}

// crash kills a server's process group, and returns when its agent and its watchdog are gone.
func crash(t testing.TB, server *exec.Cmd, r report, all crowd) {
	all["watchdog"], _ = lookUp(r.Watchdog)
	check(syscall.Kill(-server.Process.Pid, syscall.SIGKILL))
	all.awaitGone(t)
}

func TestNothingOutlivesAKilledServer(t *testing.T) {
	for name, args := range map[string][]string{
		"alone":  {"server", "agent", "stubborn"},
		"nested": {"server", "server", "agent", "stubborn"},
	} {
		t.Run(name, func(t *testing.T) {
			server, _, out := outsider(t, nil, role(args...).Argv...)
			r, all := readReport(t, out)
			crash(t, server, r, all)
		})
	}
}

func TestTheWatchdogOutlivesOurProgramsFile(t *testing.T) {
	program := t.TempDir() + "/server"
	check(os.WriteFile(program, must(os.ReadFile(must(os.Executable()))), 0o700))
	server, _, out := outsider(t, nil, program, "server", "agent", "stubborn")
	r, all := readReport(t, out)
	check(os.Remove(program))
	if path, files, _ := ownProgram(); files == nil {
		t.Logf("this system runs %s by name, so only the agent's group is ended", path)
		all = crowd{"agent": all["agent"], "plain": all["plain"]}
	} else {
		closeAll(files...)
	}
	crash(t, server, r, all)
}

func TestTheWatchdogKillsTheGroupIfItCannotSweep(t *testing.T) {
	agent, _, out := outsider(t, nil, role("agent", "stubborn").Argv...)
	_, all := readReport(t, out)
	sh := exec.Command("/bin/sh", "-c", watchdogScript)
	sh.Env = []string{"PROGRAM=/no/such/program"}
	sh.Stdin = strings.NewReader("\n" + strconv.Itoa(agent.Process.Pid) + ":boot/1 \n")
	check(sh.Run())
	crowd{"agent": all["agent"], "plain": all["plain"]}.awaitGone(t)
}

func TestADeadWatchdogIsReplaced(t *testing.T) {
	start(t, Spec{Argv: []string{"cat"}})
	old := track(t, map[string]int{"watchdog": guard.shell.Process.Pid})
	check(guard.shell.Process.Kill())
	old.awaitGone(t)
	start(t, Spec{Argv: []string{"cat"}})
	track(t, map[string]int{"new watchdog": guard.shell.Process.Pid})
}

func TestReapEndsWhatAServerAndItsWatchdogLeft(t *testing.T) {
	for name, agentDied := range map[string]bool{"agent runs": false, "agent died": true} {
		t.Run(name, func(t *testing.T) {
			server, _, out := outsider(t, nil, role("server", "agent", "stubborn").Argv...)
			r, all := readReport(t, out)
			check(syscall.Kill(r.Watchdog, syscall.SIGKILL))
			check(server.Process.Kill())
			_ = server.Wait()
			if agentDied {
				all["agent"].signal(syscall.SIGKILL)
				delete(all, "tied by parent only")
			}
			if len(all.left()) < 5 {
				t.Fatalf("only %q were left to reap", all.left())
			}
			Reap(r.Child)
			all.wantGone(t)
		})
	}
}

func TestReapFindsANestedServersAgentByTheOuterMark(t *testing.T) {
	mark := newMark()
	server, _, out := outsider(t, []string{marksVar + "=" + mark}, role("server", "agent", "stubborn").Argv...)
	r, all := readReport(t, out)
	check(syscall.Kill(r.Watchdog, syscall.SIGKILL))
	check(server.Process.Kill())
	_ = server.Wait()
	Reap(Identity{Mark: mark})
	all.wantGone(t)
}

func TestReapSparesStrangers(t *testing.T) {
	mark := newMark()
	stranger, stdin, out := outsider(t, []string{marksVar + "=" + mark + "X", "OTHER=" + mark}, role("agent").Argv...)
	_, all := readReport(t, out)
	e := all["agent"]
	self, _ := lookUp(os.Getpid())
	for _, id := range []Identity{
		{},
		{PID: -1},
		{PID: e.pid, Mark: mark},
		{PID: e.pid, Mark: mark, Started: entry{start: e.start - 1}.started()},
		{PID: e.pid, Mark: mark, Started: "another-boot/" + strconv.FormatUint(e.start, 10)},
		{PID: self.pid, Mark: mark, Started: self.started()},
	} {
		if Reap(id); len(all.left()) != len(all) {
			t.Fatalf("Reap(%+v) left only %q", id, all.left())
		}
	}

	// The stranger's session lives on under the PID that we recorded.
	check(stdin.Close())
	check(stranger.Wait())
	if Reap(Identity{PID: e.pid, Mark: mark, Started: "earlier"}); len(all.left()) != len(all)-1 {
		t.Errorf("Reap left only %q", all.left())
	}
}

func TestReapSparesItsCallerWhoCarriesTheMark(t *testing.T) {
	env := []string{marksVar + "=" + newMark()}
	leftover, _, _ := outsider(t, env, "sleep", "600")
	old := track(t, map[string]int{"leftover": leftover.Process.Pid})
	wrapper, _, out := outsider(t, env, "sh", "-c", `"$0" reaper; exit $?`, must(os.Executable()))
	if frame, err := out.Next(); string(frame.Data) != `{"spared":true}` {
		t.Fatalf("the reaper said %q, %v", frame.Data, err)
	}
	if err := wrapper.Wait(); err != nil {
		t.Errorf("the reaper's parent: %v", err)
	}
	old.wantGone(t)
}

func TestAProcessNameCannotConfuseTheTable(t *testing.T) {
	name := t.TempDir() + "/a) Z 1 (b"
	check(os.Symlink("/bin/sh", name))
	cmd, _, _ := outsider(t, nil, name, "-c", "read -r _")
	pid := cmd.Process.Pid
	if e, ok := lookUp(pid); !ok || e.dead || e.parent != os.Getpid() || e.session != pid {
		t.Errorf("lookUp = %+v, %v", e, ok)
	}
}

// BenchmarkKilledServer times from SIGKILL until a family that ignores SIGTERM is gone.
func BenchmarkKilledServer(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		server, _, out := outsider(b, nil, role("server", "agent", "stubborn").Argv...)
		r, all := readReport(b, out)
		b.StartTimer()
		crash(b, server, r, all)
	}
}
