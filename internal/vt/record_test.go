package vt

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/user"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/lab"
	"github.com/agentapi/agentapi/internal/proc"
)

var record = flag.Bool("record", false, "run the real agents and rewrite their recordings in testdata")

// Only recording needs the lab.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "-record") {
		lab.Main(m, lab.NoLeaks)
	}
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const (
	recordedCols = 80
	cjkReply     = "你好，世界。こんにちは\n\n안녕하세요 cafe\u0301 🙂\n\n" +
		"这一行很长所以界面必须把它折成两行这一行很长所以界面必须把它折成两行这一行很长所以界面必须把它折成两行"
	emojiReply = "A " + family + " B 👍🏽 C 🇯🇵 D " + heart + " E"
	longWords  = 900
)

// tuis says how to start each agent so that it has a dialog to show, and what the screen then holds.
var tuis = map[string]struct {
	args                []string
	ready, open, dialog string
}{
	"claude":   {[]string{"--permission-mode", "default"}, "❯", "[[run touch made]]", "1. Yes"},
	"codex":    {[]string{"--sandbox", "read-only"}, "›", `[[tool exec_command {"cmd": "touch made", "sandbox_permissions": "require_escalated", "justification": "May I?"}]]`, "1. Yes"},
	"copilot":  {nil, "❯", "[[run touch made]]", "1. Yes"},
	"gemini":   {nil, "Type your message", "[[run touch made]]", "1. Allow once"},
	"kimi":     {nil, "│ >", "[[run touch made]]", "1. Approve once"},
	"opencode": {nil, "Ask anything", "[[run touch made]]", "Allow once"},
	"pi":       {nil, "scripted", "/settings", "Auto-compact"},
}

// eachRecording runs a subtest for each agent, on a usual screen and on the product's tall one.
func eachRecording(t *testing.T, test func(t *testing.T, agent string, rows int, file string)) {
	for _, agent := range lab.Agents() {
		for _, rows := range []int{40, 1000} {
			name := fmt.Sprintf("%s-%dx%d", agent, recordedCols, rows)
			t.Run(name, func(t *testing.T) { test(t, agent, rows, "testdata/"+name+".gz") })
		}
	}
}

// stage is the output of one step of a recording. Each is a gzip member with its name, so zcat
// gives the whole stream.
type stage struct {
	name   string
	output []byte
}

func loadStages(t testing.TB, file string) (stages []stage) {
	data, err := os.ReadFile(file)
	must(t, err)
	for members := bytes.NewReader(data); members.Len() > 0; {
		member, err := gzip.NewReader(members)
		must(t, err)
		member.Multistream(false)
		output, err := io.ReadAll(member)
		must(t, err)
		stages = append(stages, stage{member.Name, output})
	}
	return stages
}

func TestRecord(t *testing.T) {
	if !*record {
		t.Skip("rewrites testdata, so it runs only with -record")
	}
	eachRecording(t, func(t *testing.T, agent string, rows int, file string) {
		l, tui := lab.New(t), tuis[agent]
		l.Setenv("OPENCODE_PERMISSION", `{"bash": "ask"}`)
		r := startRecorder(t, proc.Spec{Argv: append([]string{l.Bin(agent)}, tui.args...), Dir: l.Dir, Env: l.Env}, rows)
		r.endStage("start", tui.ready)
		ask := func(name, script, last string) {
			r.submit(script + " [[hold " + name + "]]")
			l.Model.AwaitHold(name)
			l.Model.Release(name)
			r.endStage(name, last)
		}
		ask("cjk", "[[say "+cjkReply+"]]", "你好")
		ask("long", fmt.Sprintf("[[words %d 1]]", longWords), fmt.Sprintf("w%d", longWords-1))
		r.submit(tui.open)
		r.endStage("dialog", tui.dialog)
		r.press("\x1b")
		ask("emoji", "[[say "+emojiReply+"]]", family)

		account, err := user.Current()
		must(t, err)
		host, err := os.Hostname()
		must(t, err)
		installed, _, _ := strings.Cut(l.Bin(agent), "/node_modules")
		for _, private := range []string{account.HomeDir + "/", account.Username + "@", "//" + host, "@" + host, installed} {
			for _, s := range r.stages {
				if bytes.Contains(s.output, []byte(private)) {
					t.Fatalf("the stage %s shows %q", s.name, private)
				}
			}
		}
		r.save(file)
	})
}

type recorder struct {
	t      *testing.T
	term   *proc.Terminal
	stages []stage

	mu       sync.Mutex
	screen   *Emulator
	output   []byte
	lastRead time.Time
}

func startRecorder(t *testing.T, spec proc.Spec, rows int) *recorder {
	term, err := proc.StartTerminal(spec, recordedCols, rows)
	must(t, err)
	r := &recorder{t: t, term: term}
	r.screen = New(Config{Cols: recordedCols, Rows: rows, Reply: func(reply []byte) { _, _ = term.Write(t.Context(), reply) }})
	var reader sync.WaitGroup
	reader.Go(func() { _, _ = io.Copy(r, term) })
	t.Cleanup(func() {
		began := time.Now()
		term.Stop(10 * time.Second)
		reader.Wait()
		t.Logf("%v after the hang-up: %v", time.Since(began).Round(time.Millisecond), term.Wait())
		if t.Failed() {
			t.Log(r.screen.Text())
		}
	})
	return r
}

func (r *recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.output, r.lastRead = append(r.output, p...), time.Now()
	return r.screen.Write(p)
}

// await waits for text, and then for the screen to rest, which some dialogs never do.
func (r *recorder) await(text string) {
	const rest, restless = 1500 * time.Millisecond, 5 * time.Second
	var seen time.Time
	lab.Eventually(r.t, text+" on the screen", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		if seen.IsZero() || !strings.Contains(r.screen.Text(), text) {
			seen = time.Now()
		}
		return min(time.Since(seen), time.Since(r.lastRead)) > rest || time.Since(seen) > restless
	})
}

func (r *recorder) press(keys string) {
	_, err := r.term.Write(r.t.Context(), []byte(keys))
	must(r.t, err)
	r.await("")
}

func (r *recorder) submit(prompt string) {
	r.press("\x1b[200~" + prompt + "\x1b[201~")
	r.press("\r")
}

func (r *recorder) endStage(name, text string) {
	r.await(text)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stages, r.output = append(r.stages, stage{name, r.output}), nil
}

func (r *recorder) save(file string) {
	var data bytes.Buffer
	for _, s := range r.stages {
		member, err := gzip.NewWriterLevel(&data, gzip.BestCompression)
		must(r.t, err)
		member.Name = s.name
		_, err = member.Write(s.output)
		must(r.t, errors.Join(err, member.Close()))
	}
	must(r.t, os.WriteFile(file, data.Bytes(), 0o644))
}
