package logfile_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/agent/claude"
	"github.com/agentapi/agentapi/internal/agent/codex"
	"github.com/agentapi/agentapi/internal/agent/logfile"
	"github.com/agentapi/agentapi/internal/agent/pi"
	"github.com/agentapi/agentapi/internal/lab"
	"github.com/agentapi/agentapi/internal/proc"
	"github.com/agentapi/agentapi/internal/vt"
)

func TestMain(m *testing.M) {
	agenttest.ServeStandIn(map[string]func(*agenttest.Peer){"mcp": serveMCP})
	lab.Main(m, lab.NoLeaks)
}

// A subject is an agent that has a journal.
type subject struct {
	name    string
	journal agent.OpenJournal
	native  func(agent.Config) (agent.Driver, error)
	// ready is on the screen once it takes input.
	ready string
	// home is the variable that moves its directory, which is otherwise at usualHome.
	home, usualHome string
	// latest are the arguments that open the last conversation, and anew the command that starts one.
	latest []string
	anew   string
}

var (
	claudeCode = subject{"claude", claude.Journal, claude.New, "❯", "CLAUDE_CONFIG_DIR", ".claude", []string{"--continue"}, "/clear"}
	codexCLI   = subject{"codex", codex.Journal, codex.New, "›", "CODEX_HOME", ".codex", []string{"resume", "--last"}, "/clear"}
	piAgent    = subject{"pi", pi.Journal, pi.New, "scripted", "PI_CODING_AGENT_DIR", ".pi/agent", []string{"--continue"}, "/new"}
	subjects   = []subject{claudeCode, codexCLI, piAgent}
)

func eachSubject(t *testing.T, test func(t *testing.T, s subject, l *lab.Lab)) {
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) { test(t, s, newLab(t)) })
	}
}

// newLab makes one whose agents soon give up on a model that fails.
func newLab(t *testing.T) *lab.Lab {
	l := lab.New(t)
	l.Setenv("CLAUDE_CODE_MAX_RETRIES", "0")
	replaceIn(t, filepath.Join(l.Home, ".codex/config.toml"), "wire_api", "request_max_retries = 0\nstream_max_retries = 0\nwire_api")
	replaceIn(t, filepath.Join(l.Home, ".pi/agent/settings.json"), "{", `{"retry": {"maxRetries": 2, "baseDelayMs": 700},`)
	return l
}

func replaceIn(t *testing.T, path, old, text string) {
	data, err := os.ReadFile(path)
	agenttest.Must(t, err)
	write(t, path, strings.Replace(string(data), old, text, 1))
}

func write(t testing.TB, path, text string) {
	t.Helper()
	agenttest.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	agenttest.Must(t, os.WriteFile(path, []byte(text), 0o600))
}

// A ui is a real terminal UI with its journal, whose events are checked against the contract.
type ui struct {
	*agenttest.Recorder
	t       *testing.T
	journal agent.Journal
	term    *proc.Terminal
	stop    func()
	inTurn  bool
	// ended counts the turns that the journal has ended, and taken those that the test has seen.
	ended, taken int

	mu     sync.Mutex
	screen *vt.Emulator
	state  string
}

// how is the way in which a ui is started.
type how struct {
	args       []string
	resume     string
	journalDir string
	// script runs the agent, as $AGENT, in a shell.
	script string
	dir    string
	// unknownProcess leaves the journal to go by prompts alone.
	unknownProcess bool
}

func (s subject) open(l *lab.Lab, h how) (proc.Spec, agent.Journal, error) {
	config := agent.Config{Argv: append([]string{l.Bin(s.name)}, h.args...), Terminal: agent.TerminalConfig{JournalDir: h.journalDir}}
	if h.script != "" {
		config.Argv = []string{"bash", "-c", strings.ReplaceAll(h.script, "$AGENT", l.Bin(s.name))}
	}
	launch := agent.Launch{Dir: l.Dir, Env: l.Env, Resume: h.resume}
	if h.dir != "" {
		launch.Dir = h.dir
	}
	argv, journal, err := s.journal(config, launch)
	if err == nil && !h.unknownProcess {
		launch.Spawned = journal.(*logfile.Journal).Started
	}
	return launch.Spec(argv), journal, err
}

func (s subject) start(t *testing.T, l *lab.Lab, h how) *ui {
	t.Helper()
	const columns, rows = 120, 50
	spec, journal, err := s.open(l, h)
	agenttest.Must(t, err)
	u := &ui{Recorder: agenttest.NewRecorder(t), t: t, journal: journal}
	u.term, err = proc.StartTerminal(spec, columns, rows)
	agenttest.Must(t, err)
	u.screen = vt.New(vt.Config{
		Cols: columns, Rows: rows,
		Reply:    func(reply []byte) { _, _ = u.term.Write(t.Context(), reply) },
		OnStatus: func(status vt.Status) { u.state = status.State },
	})
	var reader sync.WaitGroup
	reader.Go(func() { _, _ = io.Copy(u, u.term) })
	u.stop = sync.OnceFunc(func() {
		u.term.Stop(10 * time.Second)
		reader.Wait()
		journal.Close()
	})
	t.Cleanup(func() {
		if u.stop(); t.Failed() {
			events := agenttest.All[agent.Event](u.Recorder)
			t.Logf("%s\n%s", u.screen.Text(), agenttest.JSON(events[max(0, len(events)-10):]))
		}
	})
	u.see(s.ready)
	return u
}

func (u *ui) Write(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.screen.Write(p)
}

// until reads the journal, as a driver would, until something is so.
func (u *ui) until(what string, done func() bool) {
	u.t.Helper()
	lab.Eventually(u.t, what, func() bool {
		for _, event := range u.journal.Read() {
			item, isItem := event.(agent.Item)
			_, ends := event.(agent.TurnEnded)
			if (ends || isItem && item.Kind != agent.ItemSystem) && !u.inTurn {
				u.inTurn = true
				u.Emit(agent.TurnStarted{})
			}
			if u.Emit(event); ends {
				u.inTurn = false
				u.ended++
			}
		}
		u.mu.Lock()
		defer u.mu.Unlock()
		return done()
	})
}

func (u *ui) see(text string) {
	u.t.Helper()
	u.until(text+" on the screen", func() bool { return strings.Contains(u.screen.Text(), text) })
}

func (u *ui) press(keys string) {
	u.t.Helper()
	_, err := u.term.Write(u.t.Context(), []byte(keys))
	agenttest.Must(u.t, err)
}

// enter submits text without telling the journal.
func (u *ui) enter(text string) { u.press("\x1b[200~" + text + "\x1b[201~\r") }

func (u *ui) rest() {
	u.t.Helper()
	u.until("the agent to rest", func() bool { return slices.Contains([]string{"idle", "done", "error"}, u.state) })
}

func (u *ui) send(prompt string) {
	u.t.Helper()
	u.rest()
	u.journal.Expect(prompt)
	u.enter(prompt)
}

func (u *ui) turn() agenttest.Turn {
	u.t.Helper()
	u.until("the end of a turn", func() bool { return u.ended > u.taken })
	u.taken++
	return u.AwaitTurnEnd()
}

func (u *ui) ask(prompt string) agenttest.Turn {
	u.t.Helper()
	u.send(prompt)
	return u.turn()
}

// says checks that a turn gives exactly this reply.
func (u *ui) says(reply string) {
	u.t.Helper()
	agenttest.Completed(u.t, u.ask("[[say "+reply+"]]"), reply)
}

func (u *ui) awaitItem(kind agent.ItemKind) {
	u.t.Helper()
	u.until("an item", func() bool {
		return slices.ContainsFunc(u.Current().Items, func(item agent.Item) bool { return item.Kind == kind })
	})
}

func (u *ui) prompts() (texts []string) {
	for _, prompted := range agenttest.All[agent.Prompted](u.Recorder) {
		texts = append(texts, prompted.Text)
	}
	return texts
}

func (u *ui) identity() agent.Identified { return u.Current().Identified }
