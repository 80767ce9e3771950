package logfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/agent/claude"
	"github.com/agentapi/agentapi/internal/agent/codex"
	"github.com/agentapi/agentapi/internal/agent/pi"
	"github.com/agentapi/agentapi/internal/proc"
)

// A desk has a journal of a script that runs Pi, and logs that the test writes in its place.
type desk struct {
	agent.Journal
	t   testing.TB
	dir string
}

func newDesk(t testing.TB) *desk { return &desk{t: t, dir: t.TempDir()} }

func (d *desk) open() *desk {
	launch := agent.Launch{Dir: d.dir, Env: []string{"PI_CODING_AGENT_SESSION_DIR=" + d.dir}}
	_, journal, err := pi.Journal(agent.Config{Argv: []string{"./script"}}, launch)
	agenttest.Must(d.t, err)
	d.Journal = journal
	return d
}

func (d *desk) path(id string) string { return filepath.Join(d.dir, "time_"+id+".jsonl") }

func piLine(fields string) string {
	return fmt.Sprintf(`{"timestamp":%q,%s}`+"\n", time.Now().Format("2006-01-02T15:04:05.000Z07:00"), fields)
}

func (d *desk) log(id string, lines ...string) {
	if _, err := os.Stat(d.path(id)); err != nil {
		add(d.t, d.path(id), piLine(fmt.Sprintf(`"type":"session","id":%q,"cwd":%q`, id, d.dir)))
	}
	for _, fields := range lines {
		add(d.t, d.path(id), piLine(fields))
	}
}

func prompt(text string) string {
	return `"type":"message","message":{"role":"user","content":"` + text + `"}`
}

func reply(text, stopReason string) string {
	return `"type":"message","id":"r","message":{"role":"assistant","content":"` + text + `","stopReason":"` + stopReason + `"}`
}

// turn logs one, a moment from now.
func (d *desk) turn(id, asked, answer string) {
	time.Sleep(time.Millisecond)
	d.log(id, prompt(asked), reply(answer, "stop"))
	time.Sleep(time.Millisecond)
}

// gives checks the words for what a Read returns.
func (d *desk) gives(want string) {
	d.t.Helper()
	var words []string
	for _, event := range d.Read() {
		switch e := event.(type) {
		case agent.Identified:
			words = append(words, "@"+e.ID)
		case agent.Item:
			if e.Truncated {
				words = append(words, "truncated:"+e.Text[:3])
			} else if e.Text != "" {
				words = append(words, e.Text)
			}
		case agent.TurnEnded:
			words = append(words, map[bool]string{false: "end", true: "failed"}[e.Failure != nil])
		}
	}
	agenttest.Equal(d.t, "events", strings.Join(words, " "), want)
}

func TestFindingByPrompts(t *testing.T) {
	tests := map[string]func(d *desk){
		"earlier runs are not read": func(d *desk) {
			d.log("a", prompt("hi"), reply(strings.Repeat("old ", 100_000), "stop"))
			d.turn("a", "hi", "old")
			d.open().Expect("hi")
			d.gives("")
			d.turn("a", " h i", "new")
			d.gives("@a new end")
		},
		"another directory's log is not ours": func(d *desk) {
			add(d.t, d.path("b"), piLine(`"type":"session","id":"b","cwd":"/elsewhere"`))
			d.open().Expect("hi")
			d.turn("b", "hi", "theirs")
			d.gives("")
		},
		"two that took the prompt wait for the next, and the turn that is over is left out": func(d *desk) {
			d.open().Expect("hi")
			d.turn("a", "hi", "ours")
			d.turn("b", "hi", "theirs")
			d.gives("")
			d.Expect("more")
			d.turn("a", "more", "second")
			d.gives("@a second end")
		},
		"a wrong choice is mended": func(d *desk) {
			d.open().Expect("hi")
			d.turn("b", "hi", "theirs")
			d.gives("@b theirs end")
			d.turn("a", "hi", "ours")
			d.Expect("more")
			d.turn("a", "more", "second")
			d.gives("")
			time.Sleep(3 * time.Second)
			d.gives("@a second end")
		},
		"a slow log is not left for one that has other prompts too": func(d *desk) {
			d.open().Expect("hi")
			d.turn("a", "hi", "ours")
			d.turn("b", "other", "theirs")
			d.gives("@a ours end")
			d.Expect("go on")
			d.turn("b", "go on", "theirs")
			time.Sleep(time.Minute)
			d.gives("")
			d.turn("a", "go on", "second")
			d.gives("second end")
		},
		"a log that is written anew gives nothing twice": func(d *desk) {
			d.open().Expect("hi")
			d.turn("a", "hi", "first")
			d.gives("@a first end")
			data, err := os.ReadFile(d.path("a"))
			agenttest.Must(d.t, err)
			write(d.t, d.path("a"), "\n"+string(data))
			d.turn("a", "more", "second")
			d.gives("second end")
		},
		"a failure is the end only if Pi does not take it back": func(d *desk) {
			d.open().Expect("hi")
			d.log("a", prompt("hi"), reply("half", "length"))
			d.gives("@a")
			d.log("a", `"type":"context_edit","targetId":"r"`)
			time.Sleep(time.Minute)
			d.gives("")
			d.log("a", reply("whole", "stop"), prompt("more"), reply("lost", "error"))
			d.gives("whole end")
			time.Sleep(time.Second)
			d.gives("failed")
		},
		"a line past the limit is cut, and the turn ends": func(d *desk) {
			d.open().Expect("hi")
			d.log("a", prompt("hi"))
			d.gives("@a")
			d.log("a", reply(strings.Repeat("x", proc.MaxLine+1), "stop"))
			d.gives("truncated:xxx end")
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(newDesk(t)) }) })
	}
}

func TestCommandLines(t *testing.T) {
	journals := map[string]agent.OpenJournal{"claude": claude.Journal, "codex": codex.Journal, "pi": pi.Journal}
	const thinking, summary = " --thinking-display summarized", ` -c model_reasoning_summary="auto"`
	home := t.TempDir()
	write(t, filepath.Join(home, "set/config.toml"), "\ufeffmodel_reasoning_summary = \"none\"\r\n")
	for _, test := range [][3]string{
		{"claude", "claude --add-dir a -- -c", "claude --session-id ID" + thinking + " --add-dir a -- -c"},
		{"claude", "npx -y claude --model -c", "npx -y claude --session-id ID" + thinking + " --model -c"},
		{"claude", "claude -c --thinking-display=omitted", "claude -c --thinking-display=omitted"},
		{"claude", "claude attach x", "claude attach x"},
		{"claude", "bash -c claude", "bash -c claude"},
		{"claude", "claude --no-session-persistence", "claude --no-session-persistence (no log)"},
		{"codex", "codex -m resume", "codex" + summary + " -m resume"},
		{"codex", "codex -cmodel_reasoning_summary=none", "codex -cmodel_reasoning_summary=none"},
		{"codex", "env CODEX_HOME=set codex", "env CODEX_HOME=set codex"},
		{"codex", "sh -lc codex", "sh -lc codex"},
		{"pi", "pi --name -c", "pi --session-id ID --name -c"},
		{"pi", "pi --session x", "pi --session x"},
		{"pi", "pi --no-session", "pi --no-session (no log)"},
	} {
		argv, journal, err := journals[test[0]](agent.Config{Argv: strings.Fields(test[1])}, agent.Launch{Dir: home, Env: []string{"HOME=" + home}})
		agenttest.Must(t, err)
		got := strings.Join(argv, " ")
		if journal == nil {
			got += " (no log)"
		} else if events := journal.Read(); events != nil {
			got = strings.Replace(got, events[0].(agent.Identified).ID, "ID", 1)
		}
		agenttest.Equal(t, test[1], got, test[2])
	}
}

func BenchmarkAmongOldLogs(b *testing.B) {
	d := newDesk(b)
	for i := range 5000 {
		id, then := fmt.Sprint("old", i), time.Now().Add(-time.Hour)
		d.log(id, prompt("hi"))
		agenttest.Must(b, os.Chtimes(d.path(id), then, then))
	}
	b.Run("one search", func(b *testing.B) {
		for b.Loop() {
			d.open().Expect("hi")
			d.Read()
		}
	})
	b.Run("nothing new", func(b *testing.B) {
		d.open().Expect("hi")
		d.turn("a", "hi", "ours")
		d.gives("@a ours end")
		for b.Loop() {
			d.Read()
		}
	})
}
