package lab_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

func TestMain(m *testing.M) { lab.Main(m, lab.NoLeaks) }

// oneShot holds the arguments, up to the prompt, that make each agent run one turn and allow a command.
var oneShot = map[string][]string{
	"claude":   {"--allowedTools=Bash", "-p"},
	"codex":    {"exec", "--sandbox", "danger-full-access"},
	"copilot":  {"--allow-all-tools", "-p"},
	"gemini":   {"--yolo", "-p"},
	"kimi":     {"-p"},
	"opencode": {"run"},
	"pi":       {"-p"},
}

func TestEveryAgentFollowsAScript(t *testing.T) {
	for _, name := range lab.Agents() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := lab.New(t)
			// The reply is not in the prompt, which some agents echo.
			script := "[[think hmm]] [[run touch made]] [[hold reply]] [[words 3 0]]"
			cmd := l.Command(l.Bin(name), append(oneShot[name], script)...)
			var stdout strings.Builder
			cmd.Stdout, cmd.Stderr = &stdout, t.Output()
			wait := start(t, cmd)

			lab.Eventually(t, "the agent to ask for its reply, or exit", func() bool {
				return l.Model.Holding("reply") || syscall.Kill(cmd.Process.Pid, 0) != nil
			})
			if !l.Model.Holding("reply") {
				t.Fatalf("the agent exited early: %v\n%s", wait(), stdout.String())
			}
			if _, err := os.Stat(filepath.Join(l.Dir, "made")); err != nil {
				t.Errorf("the scripted command did not run: %v", err)
			}
			l.Model.Release("reply")
			if err := wait(); err != nil || !strings.Contains(stdout.String(), "w0 w1 w2") {
				t.Errorf("got %q and error %v, want the scripted reply", stdout.String(), err)
			}
		})
	}
}

func TestHeldReplyEndsWithTheAgent(t *testing.T) {
	l := lab.New(t)
	cmd := l.Command("claude", "-p", "[[say a]] [[hold forever]]")
	start(t, cmd)
	l.Model.AwaitHold("forever")
	if requests := l.Model.Requests(); !strings.Contains(string(requests[len(requests)-1].Body), "hold forever") {
		t.Error("the prompt was not recorded")
	}
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	lab.Eventually(t, "the hold to end", func() bool { return !l.Model.Holding("forever") })
}
