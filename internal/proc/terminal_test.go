package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// raw makes a script's terminal pass bytes as they are, and says so.
const raw = "stty raw -echo; echo ready; "

func startTerminal(t testing.TB, spec Spec) *Terminal {
	t.Helper()
	term, err := StartTerminal(spec, 80, 1000)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { term.Stop(0) })
	return term
}

// readUntil returns the output up to and with end.
func readUntil(t testing.TB, term *Terminal, end string) string {
	t.Helper()
	var out []byte
	for b := []byte{0}; !bytes.HasSuffix(out, []byte(end)); out = append(out, b...) {
		if _, err := term.Read(b); err != nil {
			t.Fatalf("after %q: %v; want %q", out, err, end)
		}
	}
	return string(out)
}

func wantRest(t testing.TB, term *Terminal, want string) {
	t.Helper()
	if out, err := io.ReadAll(term); err != nil || string(out) != want {
		t.Errorf("the output ends with %.200q (%d bytes), %v; want %.200q (%d)", out, len(out), err, want, len(want))
	}
}

func typeIn(t testing.TB, term *Terminal, text string) {
	t.Helper()
	if n, err := term.Write(t.Context(), []byte(text)); err != nil || n != len(text) {
		t.Errorf("Write = %d, %v; want %d", n, err, len(text))
	}
}

func TestTheChildLeadsASessionOnItsTerminal(t *testing.T) {
	var id Identity
	spec := shell(`stty size </dev/tty; head -n 1 >&2; exit 3`)
	spec.OnStart = func(started Identity) { id = started }
	term := startTerminal(t, spec)
	readUntil(t, term, "1000 80\r\n")
	if e, _ := lookUp(id.PID); e.session != id.PID || !slices.Contains(marksOf(id.PID), id.Mark) {
		t.Errorf("the child %+v is in session %d with the marks %q", id, e.session, marksOf(id.PID))
	}
	typeIn(t, term, "hi\r")
	wantRest(t, term, "hi\r\nhi\r\n")
	if got := term.Wait().String(); got != "exit status 3" {
		t.Errorf("exit = %q", got)
	}
}

func TestATerminalThatCannotStartSaysWhy(t *testing.T) {
	script := t.TempDir() + "/script"
	check(os.WriteFile(script, []byte("#!/no/such/shell\n"), 0o700))
	startTerminal(t, shell("true")).Wait() // starts the poller, which keeps descriptors
	open := len(must(os.ReadDir("/dev/fd")))
	for _, tc := range []struct {
		program    string
		cols, rows int
		want       string
	}{
		{"no-such-program", 80, 24, "cannot start no-such-program"},
		{script, 80, 24, "interpreter is missing"},
		{"cat", 0, 24, "cannot be 0x24"},
		{"cat", 80, 65536, "cannot be 80x65536"},
	} {
		if _, err := StartTerminal(Spec{Argv: []string{tc.program}}, tc.cols, tc.rows); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("error = %v; want %q", err, tc.want)
		}
	}
	startTerminal(t, Spec{Argv: []string{"cat"}}).Stop(patience)
	if now := len(must(os.ReadDir("/dev/fd"))); now > open {
		t.Errorf("%d descriptors were left open", now-open)
	}
}

func TestAllOutputComesBeforeEOF(t *testing.T) {
	for _, size := range []int{1, 900, 300_000} {
		for range 5 {
			wantRest(t, startTerminal(t, shell(fmt.Sprintf("head -c %d /dev/zero", size))), strings.Repeat("\x00", size))
		}
	}
}

func TestOutputEndsThoughAGrandchildHoldsTheTerminal(t *testing.T) {
	term := startTerminal(t, role("agent"))
	_, all := readReport(t, NewFrames(term))
	escaped := crowd{"it": all["tied by parent only"]}
	delete(all, "tied by parent only") // with its parent it loses its last tie
	typeIn(t, term, "bye\r")
	wantRest(t, term, "bye\r\n")
	term.Wait()
	all.wantGone(t)
	if len(escaped.left()) == 0 {
		t.Error("nothing held the terminal")
	}
}

func TestAChildMayReopenItsTerminal(t *testing.T) {
	term := startTerminal(t, shell(`exec </dev/null >/dev/null 2>&1; env true; echo back >/dev/tty`))
	wantRest(t, term, "back\r\n")
}

func TestStopHangsUpThenEscalates(t *testing.T) {
	const ready = `echo "{\"PIDs\":{\"agent\":$$}}"; `
	for _, tc := range []struct {
		name, script string
		hasty        bool
		want         string
	}{
		{"SIGHUP", ready + "exec sleep 600", false, "signal: hangup"},
		{"end of input", `trap '' HUP; ` + ready + "cat; exit 7", false, "exit status 7"},
		{"end of output", `trap '' HUP; ` + ready + "yes; exit 7", false, "exit status 7"},
		{"SIGTERM", `trap '' HUP; ` + ready + "exec sleep 600", true, "signal: terminated"},
		{"SIGKILL", `trap '' HUP TERM; ` + ready + "exec sleep 600", true, "signal: killed"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			term := startTerminal(t, shell(tc.script))
			_, all := readReport(t, NewFrames(term))
			grace := patience
			if tc.hasty {
				grace = 0
			}
			term.Stop(grace)
			all.wantGone(t)
			if got := term.Wait().String(); got != tc.want {
				t.Errorf("exit = %q; want %q", got, tc.want)
			}
		})
	}
}

func TestStopEndsATerminalsDescendants(t *testing.T) {
	term := startTerminal(t, role("agent"))
	_, all := readReport(t, NewFrames(term))
	all["watchdog"], _ = lookUp(guard.shell.Process.Pid)
	term.Stop(patience)
	all.wantGone(t)
}

func TestStopEndsReadsAndWritesBeforeTheChild(t *testing.T) {
	term := startTerminal(t, shell(`trap '' HUP; `+raw+`head -c 1; exec sleep 600`))
	readUntil(t, term, "ready\n")
	var calls, stops sync.WaitGroup
	calls.Go(func() {
		if _, err := term.Write(t.Context(), bytes.Repeat([]byte("x"), 1<<20)); !errors.Is(err, ErrStopped) {
			t.Errorf("Write = %v", err)
		}
	})
	readUntil(t, term, "x")
	calls.Go(func() { wantRest(t, term, "") })
	stops.Go(func() { term.Stop(10 * patience) })
	calls.Wait()

	_, writeErr := term.Write(t.Context(), []byte("x"))
	_, modeErr := term.InputMode()
	for _, err := range []error{writeErr, modeErr, term.Resize(10, 10)} {
		if !errors.Is(err, ErrStopped) {
			t.Errorf("after the hang-up: %v", err)
		}
	}
	select {
	case <-term.Done():
		t.Error("the calls ended only with the child")
	default:
	}
	term.Stop(0)
	stops.Wait()
}

func TestStopKeepsUnreadOutput(t *testing.T) {
	written := t.TempDir() + "/written"
	term := startTerminal(t, shell(`echo last words; : >"`+written+`"; exec sleep 600`))
	eventually(t, "the child has written", func() bool { _, err := os.Stat(written); return err == nil })
	term.Stop(patience)
	wantRest(t, term, "last words\r\n")
}

func TestWritesArriveWhole(t *testing.T) {
	const size, letters = 100_000, "abcd"
	term := startTerminal(t, shell(fmt.Sprintf("%s head -c %d", raw, size*len(letters))))
	readUntil(t, term, "ready\n")
	var writers sync.WaitGroup
	for _, letter := range letters {
		writers.Go(func() { typeIn(t, term, strings.Repeat(string(letter), size)) })
	}
	out := must(io.ReadAll(term))
	writers.Wait()
	if n := len(out); n != size*len(letters) || len(slices.Compact(out)) != len(letters) {
		t.Errorf("%d bytes came back, or they were mixed", n)
	}
}

func TestACancelledWriteStopsShortAndSaysWhere(t *testing.T) {
	gate := t.TempDir() + "/gate"
	check(syscall.Mkfifo(gate, 0o600))
	term := startTerminal(t, shell(raw+`dd bs=1 count=1 2>/dev/null; cat "`+gate+`"; exec cat`))
	readUntil(t, term, "ready\n")
	ctx, cancel := context.WithCancel(t.Context())
	var taken int
	var writers sync.WaitGroup
	writers.Go(func() {
		var err error
		if taken, err = term.Write(ctx, bytes.Repeat([]byte("x"), 1<<20)); !errors.Is(err, context.Canceled) {
			t.Errorf("Write = %d, %v", taken, err)
		}
	})
	readUntil(t, term, "x")
	writers.Go(func() {
		if n, err := term.Write(ctx, []byte("queued")); n != 0 || !errors.Is(err, context.Canceled) {
			t.Errorf("the Write behind it = %d, %v", n, err)
		}
	})
	cancel()
	writers.Wait()

	check(os.WriteFile(gate, nil, 0))
	writers.Go(func() { typeIn(t, term, "next") })
	if got := readUntil(t, term, "next"); got != strings.Repeat("x", taken-1)+"next" {
		t.Errorf("%d more bytes arrived after a Write of %d", len(got), taken)
	}
	writers.Wait()
}

func TestResizeSignalsTheChild(t *testing.T) {
	term := startTerminal(t, shell(`trap 'stty size' WINCH; echo ready; while :; do sleep 0.05; done`))
	readUntil(t, term, "ready\r\n")
	check(term.Resize(67, 1190))
	readUntil(t, term, "1190 67\r\n")
}

func TestInputModeFollowsTheChild(t *testing.T) {
	term := startTerminal(t, shell(`echo ready; read x; stty -echo; echo ready; read x; `+raw+`read x`))
	for _, want := range []InputMode{{Canonical: true, Echo: true}, {Canonical: true}, {}} {
		readUntil(t, term, "ready")
		if got := must(term.InputMode()); got != want {
			t.Errorf("mode = %+v; want %+v", got, want)
		}
		typeIn(t, term, "\n")
	}
}

func TestACanonicalLineHoldsMaxInputLine(t *testing.T) {
	term := startTerminal(t, shell(`stty -echo; echo ready; head -n 2`))
	readUntil(t, term, "ready\r\n")
	line := strings.Repeat("x", MaxInputLine)
	typeIn(t, term, "a世\x7fb\r"+line+"\r")
	wantRest(t, term, "ab\r\n"+line+"\r\n")
}

// playTerminal says how two children end: one at Ctrl-C, and one at the hang-up.
func playTerminal([]string) {
	for _, keys := range []string{"\x03", ""} {
		term := must(StartTerminal(Spec{Argv: []string{"sleep", "60"}}, 80, 24))
		if must(term.Write(context.Background(), []byte(keys))) == 0 {
			term.Stop(patience)
		}
		must(io.Copy(io.Discard, term))
		fmt.Println(term.Wait())
	}
}

func TestSignalsThatWeIgnoreReachTheChild(t *testing.T) {
	spec := shell(`trap '' HUP INT; exec "$0" terminal`)
	spec.Argv = append(spec.Argv, must(os.Executable()))
	out, exit, err := Output(t.Context(), spec)
	if want := "signal: interrupt\nsignal: hangup\n"; string(out) != want {
		t.Errorf("got %q, %v, %v; want %q", out, exit, err, want)
	}
}
