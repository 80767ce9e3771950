package tui

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

func startProgram(t *testing.T, argv ...string) *run {
	t.Helper()
	t.Parallel()
	if _, err := exec.LookPath(argv[0]); err != nil && testing.Short() {
		t.Skipf("%s is not installed, and -short needs only Go", argv[0])
	}
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LANG=C.UTF-8", "PS1=$ ", "TERM=dumb", "COLUMNS=7"}
	return startRun(t, Custom, nil, agent.Config{Argv: argv}, agent.Launch{Env: env})
}

func TestShells(t *testing.T) {
	for _, argv := range [][]string{{"sh"}, {"bash", "--norc"}} {
		t.Run(argv[0], func(t *testing.T) {
			r := startProgram(t, argv...)
			r.awaitReady()
			for range 3 {
				agenttest.Completed(t, r.ask("echo same"), "same")
			}
			agenttest.Completed(t, r.ask(`printf '\0337\033[4A\rchanged\0338'; echo after`), "after") // redraws an old reply
			agenttest.Completed(t, r.ask("echo $TERM; stty size"), "xterm-256color\n1000 80")
			agenttest.Completed(t, r.ask("true"), "")
			agenttest.Completed(t, r.ask("echo one\nsleep 0.2; echo '  two'"), "one\n  two")
			agenttest.Completed(t, r.ask("printf unfinished"), "unfinished")
			wide := strings.Repeat("你好 wide ", 40) + "end"
			agenttest.Completed(t, r.ask("echo "+wide), wide)

			var lines []string
			for i := range 30_000 {
				lines = append(lines, fmt.Sprint(i+1))
			}
			agenttest.Completed(t, r.ask("seq 30000"), strings.Join(lines, "\n"))

			r.press("echo draft")
			r.awaitScreen("echo draft")
			agenttest.Completed(t, r.ask("echo clean"), "clean")

			r.press("echo by keys\r")
			if turn := r.AwaitTurnEnd(); turn.PromptID != "" || turn.Reply() != "by keys" {
				t.Errorf("keys gave %v", turn)
			}

			r.send("printf 'Go on? [y/n] '; read a; echo got $a")
			r.pick(r.awaitOptions(), agent.OptionDeny)
			agenttest.Completed(t, r.AwaitTurnEnd(), "Go on? [y/n] n\ngot n")

			r.send("sh -c 'echo began; exec sleep 600'")
			r.AwaitItem(func(item agent.Item) bool { return item.Text == "began" })
			agenttest.Must(t, r.Interrupt(t.Context()))
			if turn := r.AwaitTurnEnd(); !turn.Cancelled {
				t.Errorf("an interrupt gave %v", turn)
			}

			r.send("echo last words; exit 3")
			if exit := agenttest.Await[agent.Exited](r.Recorder, nil); !strings.Contains(exit.Reason, "exit status 3") {
				t.Errorf("the exit is reported as %q", exit.Reason)
			}
		})
	}
}

func TestPython(t *testing.T) {
	r := startProgram(t, "python3", "-i", "-q")
	r.awaitReady()
	agenttest.Completed(t, r.ask("6 * 7"), "42")
	agenttest.Completed(t, r.ask("for i in range(2):\n    print(i)\n"), "0\n1")
}

func TestProgramWithNoPrompt(t *testing.T) {
	r := startProgram(t, "sh", "-c", "echo copying; exec cat")
	r.awaitReady()
	agenttest.Completed(t, r.ask("a\x1b[201~b\x03\x04"), "a␛[201~b␃␄")
	agenttest.Failed(t, r.ask(strings.Repeat("x", 5000)), agent.FailureProtocol, "the message has one of 5000")
}

func TestPasswordPromptGetsNoMessage(t *testing.T) {
	got := filepath.Join(t.TempDir(), "got")
	r := startProgram(t, "sh", "-c", `stty -echo; printf 'Password: '; read a; stty echo; echo "$a" > "$0"; echo; exec sh`, got)
	if request := r.AwaitRequest(); r.ready.Load() {
		t.Fatalf("ready at %+v", request)
	}
	r.send("echo in")
	r.awaitScreen("Password:")
	r.press("secret\r")
	agenttest.Completed(t, r.AwaitTurnEnd(), "in")
	if data, err := os.ReadFile(got); string(data) != "secret\n" {
		t.Errorf("the program read %q, %v", data, err)
	}
}
