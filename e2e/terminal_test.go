package e2e

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
	"github.com/agentapi/agentapi/internal/proc"
	"github.com/agentapi/agentapi/internal/vt"
)

// repl is a program that knows nothing of us, in the terminal's line mode.
func repl(*agenttest.Peer) {
	fmt.Print("a tiny program\n> ")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Printf("you said: %s\n> ", lines.Text())
	}
}

func replCommand(flags ...string) []string {
	return append(append(flags, "--"), agenttest.StandIn("repl")...)
}

func keys(text string) obj { return obj{"type": "raw", "content": text} }

func TestAnyProgramInATerminal(t *testing.T) {
	t.Parallel()
	s := newSite(t).start(replCommand("-W", "40")...)
	s.get("/status").is(obj{"transport": "pty", "agent_type": "custom", "terminal_columns": 40, "terminal_prompt": "", "terminal": absent})
	screen := s.stream("/internal/screen")
	screen.until(event("screen", obj{"screen": "a tiny program\n>"}))
	s.get("/messages").at("messages").is(arr{obj{"id": 0, "role": "agent", "content": "a tiny program"}})
	s.get("/handoff").is(obj{"request": nil})

	url := "https://example.com/a/path/that/is/much/longer/than/the/terminal/is/wide?a=1&b=2"
	s.ask("see " + url + ".").is("you said: see " + url + ".")
	s.get("/links").at("links").is(arr{obj{"url": url, "source": "timeline", "id": 1}})

	s.ok("POST /message", keys("by hand")).is(obj{"ok": true, "task_key": absent})
	screen.until(event("screen", obj{"screen": matching("> by hand$")}))
	s.call("POST /message", obj{"type": "raw", "content": "x", "dispatch_mode": "steer"}).problem(400)
	s.ask("mine").is("you said: mine")
	s.call("PUT /settings", obj{"model": "x"}).problem(400)
	s.call("POST /terminal/input", obj{"data": "x"}).problem(404)

	s.ok("DELETE /messages?new_session=false", nil).is(obj{"ok": true, "count": 5, "new_session": false})
	s.ask("same program").is("you said: same program")
	s.ok("DELETE /messages", nil).is(obj{"restarted": true})
	screen.until(event("screen", obj{"screen": "a tiny program\n>"}))
	s.get("/links").at("links").is(arr{})
	s.ask("again")
	s.get("/messages").at("messages").each("content").is(arr{"a tiny program", "again", "you said: again"})
}

// shellShows reads a shell's stream until its output has the text.
func shellShows(s *stream, text string) {
	s.t.Helper()
	for output := ""; !strings.Contains(output, text); {
		data, err := base64.StdEncoding.DecodeString(s.until(obj{"event": "output"}).at("-1.data.data").str())
		must(s.t, err)
		output += string(data)
	}
}

func TestSharedShell(t *testing.T) {
	t.Parallel()
	s := newSite(t).with("PATH=/usr/bin:/bin", "AGENTAPI_WEBHOOK_SECRET=leaked").start("--", demo)
	s.get("/status").is(obj{"terminal": true})
	s.call("GET /internal/screen", nil).problem(400)
	s.call("POST /terminal/input", obj{"data": "x"}).problem(409)
	s.call("POST /terminal/resize", obj{"cols": 0, "rows": 1}).problem(422)
	s.ok("POST /terminal/resize", obj{"cols": 99, "rows": 33})

	first := s.stream("/terminal")
	s.ok("POST /terminal/input", obj{"data": "touch here; echo \"[$(stty size)$AGENTAPI_WEBHOOK_SECRET]\"\n"})
	shellShows(first, "[33 99]")
	expect(t, "it runs in the session's directory", s.site.exists("here"), true)
	first.close()

	second := s.stream("/terminal")
	shellShows(second, "[33 99]")
	s.ok("POST /terminal/input", obj{"data": "exit 7\n"})
	second.until(event("exit", obj{"reason": containing("7")}))
	_, more := second.read()
	expect(t, "the stream goes on after the exit", more, false)

	third := s.stream("/terminal")
	s.ok("POST /terminal/input", obj{"data": "nohup sleep 600 & echo $! >pid; echo started-$((1+1))\n"})
	shellShows(third, "started-2")
	s.stop()
	stat, _ := os.ReadFile("/proc/" + strings.TrimSpace(readFile(t, s.site.path("pid"))) + "/stat")
	expect(t, "what the shell started", string(stat), not(matching(`\(sleep\) [^Z]`)))

	off := startDemo(t, "--terminal=false")
	off.get("/status").is(obj{"terminal": absent})
	off.stream("/terminal").until(obj{"event": "exit"}).is(arr{present})
	off.call("POST /terminal/resize", obj{"cols": 1, "rows": 1}).problem(404)
}

func TestAttach(t *testing.T) {
	t.Parallel()
	site := newSite(t).with("AGENTAPI_API_TOKEN=secret")
	s := site.serve(replCommand()...)
	site.refusal("attach", "--url", s.url).is(containing("needs a terminal"))
	site.refusal("attach", "--url", s.url, "--api-token", "wrong").is(containing("refused", "token"))
	site.refusal("attach", "--url", startDemo(t).url).is(containing("--transport pty"))

	terminal, err := proc.StartTerminal(proc.Spec{
		Argv: []string{lab.Binary(t), "attach", "--url", strings.TrimPrefix(s.url, "http://")}, Dir: site.dir, Env: site.env,
	}, 60, 3)
	must(t, err)
	var (
		mu      sync.Mutex
		reading sync.WaitGroup
	)
	defer reading.Wait()
	defer terminal.Stop(time.Second)
	screen := vt.New(vt.Config{Cols: 60, Rows: 3})
	reading.Go(func() {
		for buffer := make([]byte, 4096); ; {
			n, err := terminal.Read(buffer)
			if err != nil {
				return
			}
			mu.Lock()
			_, _ = screen.Write(buffer[:n])
			mu.Unlock()
		}
	})
	typeAndSee := func(keys, want string) {
		_, err := terminal.Write(t.Context(), []byte(keys))
		must(t, err)
		lab.Eventually(t, "the screen to show "+want, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return screen.Text() == want
		})
	}
	typeAndSee("", "a tiny program\n>")
	typeAndSee("你好\r", "> 你好\nyou said: 你好\n>")
	typeAndSee("\x03", "")
	expect(t, "the exit code after Ctrl+C", terminal.Wait().Code, 0)
	s.bearer("secret").ask("still there").is("you said: still there")
}

const oldState = `{
  "version": 1,
  "messages": [
    {"id": 0, "message": "Welcome", "role": "agent", "time": "2026-01-02T03:04:05Z"},
    {"id": 1, "message": "the task", "role": "user", "time": "2026-01-02T03:04:06+02:00"},
    {"id": 2, "message": "完成", "role": "agent", "time": "2026-01-02T03:04:07Z"}
  ],
  "initial_prompt": "the task",
  "initial_prompt_sent": true
}`

// This is how Coder's modules start and stop coder/agentapi.
func TestCoderLaunchScript(t *testing.T) {
	t.Parallel()
	for _, basePath := range []string{"", "/@me/work.main/apps/agent/chat"} {
		site := newSite(t)
		saved := "\ufeff" + strings.ReplaceAll(oldState, "\n", "\r\n")
		site = site.with("PATH=/usr/bin:/bin", "AGENTAPI_ALLOWED_HOSTS=*", "AGENTAPI_CHAT_BASE_PATH="+basePath,
			"AGENTAPI_STATE_FILE="+site.write("state.json", saved), "AGENTAPI_SAVE_STATE=true", "AGENTAPI_LOAD_STATE=true",
			"AGENTAPI_PID_FILE="+site.path("agentapi.pid"))
		launch := func(prompt string) *server {
			return site.start("--term-width", "67", "--term-height", "1190", "-I="+prompt, "--", "bash", "-c", strings.Join(agenttest.StandIn("repl"), " "))
		}
		s := launch("the task")
		s.header("Host", "agent--work.coder.example").get("/status").is(obj{"status": "stable", "transport": "pty", "terminal_columns": 67})
		s.get("/tasks").at("tasks").is(arr{obj{"id": 1, "status": "completed", "reply_id": 2}})
		s.ask("more").is("you said: more")
		s.signal(syscall.SIGUSR1)
		s.ask("alive").is("you said: alive")
		s.stop()

		s = launch("a new task")
		s.await("task_update", obj{"prompt": "a new task", "outcome": "completed"})
		s.kill()
		s = launch("a new task")
		s.ask("last")
		s.prompts().is(arr{"the task", "more", "alive", "a new task", "last"})
		s.get("/messages").at("messages.2").is(obj{"id": 2, "role": "agent", "content": "完成", "time": "2026-01-02T03:04:07Z"})
		expect(t, "the old file, and the new", arr{readFile(t, site.path("state.json")) == saved, site.exists("state.db")}, arr{true, true})
		s.stop()
	}
}

func TestAStateFileThatCannotBeImportedIsRefused(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	args := replCommand("--state-file", "old")
	for text, says := range map[string]string{
		oldState[:100]: "not a state file",
		strings.Replace(oldState, `"version": 1`, `"version": 2`, 1): "version is 2",
		strings.Replace(oldState, `"user"`, `"robot"`, 1):            `message 1 has the role "robot"`,
	} {
		site.write("old", text)
		site.refusal(append([]string{"server"}, args...)...).is(containing(says, "--load-state=false"))
	}
	// Nothing of the refusals stays behind.
	site.write("old", oldState)
	site.start(args...).get("/messages/count").is(obj{"count": 3})
	site.start(replCommand("--state-file", "old", "--load-state=false", "--state-db", "other.db")...).prompts().is(arr{})
}
