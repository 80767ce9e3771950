package proc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

// large is more than any pipe holds.
var large = map[string]string{"text": strings.Repeat("x", 2*pipeCapacity)}

func TestStartNamesTheCauseOfAFailure(t *testing.T) {
	dir := t.TempDir()
	text, script := filepath.Join(dir, "text"), filepath.Join(dir, "script")
	check(os.WriteFile(text, nil, 0o600))
	check(os.WriteFile(script, []byte("#!/no/such/interpreter\n"), 0o700))
	for want, spec := range map[string]Spec{
		"no command": {},
		"no-such-agent: executable file not found": {Argv: []string{"no-such-agent"}},
		"gone: no such file":                       {Argv: []string{dir + "/gone"}},
		"text: permission denied":                  {Argv: []string{text}},
		"interpreter is missing":                   {Argv: []string{script}},
		"directory " + dir + "/gone: no such":      {Argv: []string{"cat"}, Dir: dir + "/gone"},
		"text: not a directory":                    {Argv: []string{"cat"}, Dir: text},
	} {
		spec.OnStart = func(Identity) { t.Error("OnStart was called") }
		if _, err := Start(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Start(%q) = %v; want %q", spec.Argv, err, want)
		}
	}
	if guard.shell != nil {
		t.Error("a watchdog is left")
	}
}

func TestStartFindsTheProgramFromWhereWeAre(t *testing.T) {
	ours, theirs := t.TempDir(), t.TempDir()
	check(os.WriteFile(ours+"/agent", []byte("#!/bin/sh\necho \"$1\" >here; echo $PWD\n"), 0o700))
	t.Chdir(ours)
	t.Setenv("PATH", ours)
	for _, name := range []string{"agent", "./agent"} {
		out, exit, err := Output(t.Context(), Spec{Argv: []string{name, "a;b $c"}, Dir: theirs, Env: []string{"PATH=/nowhere"}})
		if err != nil || string(out) != theirs+"\n" {
			t.Fatalf("%s: %q, %v, %v", name, out, exit, err)
		}
		if got := string(must(os.ReadFile(theirs + "/here"))); got != "a;b $c\n" {
			t.Errorf("argument = %q", got)
		}
	}
}

func TestTheChildGetsOnlyItsEnvironmentAndMarks(t *testing.T) {
	t.Setenv("NOT_PASSED", "1")
	var id Identity
	out, _, err := Output(t.Context(), Spec{
		Argv: []string{"env"}, Dir: "/", Env: []string{"A=1", "A=2", "PWD=/stale"},
		OnStart: func(got Identity) { id = got },
	})
	check(err)
	got := strings.Split(strings.TrimSpace(string(out)), "\n")
	if want := []string{"A=2", "PWD=/", marksEntry(id.Mark)}; !slices.Equal(got, want) {
		t.Errorf("environment = %q; want %q", got, want)
	}
	if id.PID == 0 || id.Started == "" || id.Mark == "" {
		t.Errorf("identity = %+v", id)
	}
}

func TestEnvironDropsSecretsAndMarkersOnly(t *testing.T) {
	base := []string{"AGENTAPI_AUTH_TOKEN=s", "HOME=/h", "CLAUDECODE=1", "ANTHROPIC_API_KEY=k", "PAGER=a=b", "AGENTAPI_MARKS=m"}
	before := slices.Clone(base)
	got := Environ(base, func(name, value string) bool { return name == "CLAUDECODE" || value == "a=b" })
	if want := []string{"HOME=/h", "ANTHROPIC_API_KEY=k"}; !slices.Equal(got, want) {
		t.Errorf("Environ = %q; want %q", got, want)
	}
	if got := Environ(base, nil); !slices.Equal(got, base[1:5]) || !slices.Equal(base, before) {
		t.Errorf("Environ = %q, and its input is now %q", got, base)
	}
}

func TestAChildMayFillBothPipesBeforeItReads(t *testing.T) {
	p := start(t, shell(`yes banner | head -c 3000000; yes noise | head -c 3000000 >&2
		printf '\033[31mno model\033[0m\n' >&2; head -n 1 >/dev/null; echo; echo '{"read":true}'; exit 3`))
	if err := p.Write(t.Context(), must(JSONLine(large))); err != nil {
		t.Fatal(err)
	}
	wantFrame(t, p, `{"read":true}`)
	got := p.Wait().String()
	if !strings.HasPrefix(got, "exit status 3: ") || !strings.HasSuffix(got, "noise\nno model") || len(got) > tailSize+20 {
		t.Errorf("exit = %.40q…%q (%d bytes)", got, got[max(0, len(got)-40):], len(got))
	}
}

func TestExitIsValidText(t *testing.T) {
	got := start(t, shell(`yes € | tr -d '\n' | head -c 9001 >&2; kill -KILL $$`)).Wait().String()
	if !strings.HasPrefix(got, "signal: killed: €€") || !utf8.ValidString(got) {
		t.Errorf("exit = %.40q", got)
	}
}

func TestLinesOutliveTheChildInOrder(t *testing.T) {
	const n = 5000
	p := start(t, shell(fmt.Sprintf(`sleep 600 & seq %d | sed 's/.*/{"n":&}/'; printf '{"last":1}'`, n)))
	p.Wait() // the slowest reader of all
	for i := 1; i <= n; i++ {
		wantFrame(t, p, fmt.Sprintf(`{"n":%d}`, i))
	}
	wantFrame(t, p, `{"last":1}`)
	wantEOF(t, p)
	wantEOF(t, p)
}

func TestWhatIsStillInThePipeIsKeptThoughAStrangerHoldsIt(t *testing.T) {
	r, w, err := os.Pipe()
	check(err)
	defer closeAll(w)
	must(w.WriteString("last words"))
	endDrain(r)
	var got strings.Builder
	drain(r, &got)
	if got.String() != "last words" {
		t.Errorf("drained %q", got.String())
	}
}

func TestAnUnreadFloodIsBoundedAndCanBeStopped(t *testing.T) {
	p := start(t, Spec{Argv: []string{"yes", "{}"}})
	held := func() (size int) {
		p.stdout.change(func() { size = p.stdout.size })
		return size
	}
	eventually(t, "the spool is full", func() bool { return held() >= readAhead })
	p.Stop(0)
	if held() > readAhead+2*pipeCapacity {
		t.Errorf("holding %d bytes", held())
	}
	wantFrame(t, p, "{}")
}

func TestA70MBLineIsClippedAndTheNextOneFollows(t *testing.T) {
	p := start(t, shell(`printf '{"text":"'; head -c 70000000 /dev/zero | tr '\0' x; echo '","id":"t1"}'; echo '{"end":1}'`))
	frame := must(p.Next())
	var got struct{ Text, ID string }
	check(json.Unmarshal(frame.Data, &got))
	if !frame.Truncated || got.ID != "t1" || got.Text != strings.Repeat("x", 1<<20) {
		t.Errorf("truncated %v, id %q, %d bytes of text", frame.Truncated, got.ID, len(got.Text))
	}
	wantFrame(t, p, `{"end":1}`)
}

func TestDiagnosticsShowWhatASilentChildWaitsFor(t *testing.T) {
	p := start(t, shell(`echo 'old version' >&2; printf 'Welcome\n{"a":1}\n\033[1mLog in? '; read -r answer`))
	var reader sync.WaitGroup
	reader.Go(func() {
		for _, err := p.Next(); err == nil; _, err = p.Next() {
		}
	})
	eventually(t, "the question shows", func() bool { return p.Diagnostics() == "stderr: old version\nstdout: Welcome\nLog in?" })
	p.Stop(0)
	reader.Wait()
}

func TestNextLineReadsPlainText(t *testing.T) {
	p := start(t, shell(`printf '\033[32mlistening on\033[0m :80\r\n'; read -r _`))
	if line, err := p.NextLine(); line != "listening on :80" || err != nil || p.Diagnostics() != "stdout: "+line {
		t.Errorf("NextLine = %q, %v; diagnostics %q", line, err, p.Diagnostics())
	}
}

func TestWritersDoNotInterleave(t *testing.T) {
	p := start(t, Spec{Argv: []string{"cat"}})
	line := func(i int) string { return fmt.Sprintf(`{"<&>":"%s"}`, strings.Repeat(fmt.Sprint(i), 200_000)) }
	var writers sync.WaitGroup
	var want, got []string
	for i := range 8 {
		want = append(want, line(i))
		writers.Go(func() { check(p.Write(t.Context(), must(JSONLine(json.RawMessage("\n"+line(i)))))) })
	}
	writers.Wait()
	for range want {
		got = append(got, string(must(p.Next()).Data))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Error("the lines came back changed")
	}
}

func TestOfferLeavesWhatThePipeDoesNotTake(t *testing.T) {
	spec := shell(`until [ -e go ]; do sleep 0.01; done; exec cat`)
	spec.Dir = t.TempDir()
	p := start(t, spec)
	if rest := p.Offer([]byte("{}\n")); len(rest) != 0 {
		t.Fatalf("an empty pipe left %q", rest)
	}
	line := must(JSONLine(large))
	rest := p.Offer(line)
	if len(rest) == 0 || len(rest) == len(line) {
		t.Fatalf("%d bytes of %d are left", len(rest), len(line))
	}
	check(os.WriteFile(spec.Dir+"/go", nil, 0o600))
	check(p.Write(t.Context(), rest))
	wantFrame(t, p, "{}")
	wantFrame(t, p, string(line[:len(line)-1]))
	p.Stop(0)
	if rest := p.Offer(line); len(rest) != len(line) {
		t.Errorf("a stopped child took %d bytes", len(line)-len(rest))
	}
}

// blockedWrite returns once a line is under way to a child that does not read.
func blockedWrite(ctx context.Context, t *testing.T, p *Process) <-chan error {
	result := make(chan error, 1)
	go func() { result <- p.Write(ctx, must(JSONLine(large))) }()
	eventually(t, "the write has begun", func() bool { return len(p.writing) == 1 })
	return result
}

func TestACancelledWriteLeavesNoHalfLine(t *testing.T) {
	spec := shell(`until [ -e go ]; do sleep 0.05; done; exec cat`)
	spec.Dir = t.TempDir()
	p := start(t, spec)
	ctx, cancel := context.WithCancel(t.Context())
	first := blockedWrite(ctx, t, p)
	cancel()
	for _, err := range []error{<-first, p.Write(ctx, must(JSONLine(map[string]int{"never": 1})))} {
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("Write = %v", err)
		}
	}
	check(os.WriteFile(spec.Dir+"/go", nil, 0o600))
	check(p.Write(t.Context(), must(JSONLine(map[string]int{"next": 1}))))
	wantFrame(t, p, string(must(json.Marshal(large))))
	wantFrame(t, p, `{"next":1}`)
}

func TestStopEndsAWriteToAChildThatDoesNotRead(t *testing.T) {
	p := start(t, Spec{Argv: []string{"sleep", "600"}})
	blocked := blockedWrite(t.Context(), t, p)
	p.Stop(0)
	for _, err := range []error{<-blocked, p.Write(t.Context(), must(JSONLine(1)))} {
		if !errors.Is(err, ErrStopped) {
			t.Errorf("Write = %v", err)
		}
	}
}

func TestOutput(t *testing.T) {
	out, exit, err := Output(t.Context(), shell(`cat; sleep 600 & printf 'a\nb'; echo oops >&2; exit 2`))
	if string(out) != "a\nb" || exit != (Exit{Code: 2, Stderr: "oops"}) || err != nil {
		t.Errorf("a failure: %q, %v, %v", out, exit, err)
	}

	out, _, err = Output(t.Context(), Spec{Argv: []string{"yes"}})
	if len(out) != maxOutput || err == nil || !strings.Contains(err.Error(), "more than 16 MiB") {
		t.Errorf("a flood: %d bytes, %v", len(out), err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	_, exit, err = Output(ctx, Spec{Argv: []string{"sleep", "600"}, OnStart: func(Identity) { cancel() }})
	if !errors.Is(err, context.Canceled) || exit.Signal == 0 {
		t.Errorf("a hang: %v, %v", exit, err)
	}
}

func BenchmarkOutput(b *testing.B) {
	for b.Loop() {
		_, _, err := Output(b.Context(), Spec{Argv: []string{"true"}})
		check(err)
	}
}
