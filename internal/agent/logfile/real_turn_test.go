package logfile_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

const picture = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

// toolScripts use each agent's own tools.
var toolScripts = map[string][]string{
	"claude": {`[[tool Read {"file_path":"p.png"}]] [[say seen]]`},
	"codex": {
		`[[tool view_image {"path":"p.png"}]] [[tool update_plan {"plan":[{"step":"s","status":"pending"}]}]]`,
		`[[tool apply_patch "*** Begin Patch\n*** Add File: z\n+x\n*** Add File: a\n+x\n*** End Patch"]] ` +
			`[[tool apply_patch "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n*** Delete File: z\n*** End Patch"]]`,
		`[[tool exec_command {"cmd":"sleep 600","yield_time_ms":250}]]`,
	},
	"pi": {`[[tool read {"path":"p.png"}]] [[say seen]]`},
}

// shape words a turn's items, with a number in place of each ID.
func shape(turn agenttest.Turn) string {
	numbers := map[string]string{"": ""}
	number := func(id string) string {
		if _, ok := numbers[id]; !ok {
			numbers[id] = fmt.Sprint(len(numbers))
		}
		return numbers[id]
	}
	var lines []string
	for _, item := range turn.Items {
		item.ID, item.Step, item.ToolUseID = "", number(item.Step), number(item.ToolUseID)
		lines = append(lines, agenttest.JSON(item))
	}
	return "\n" + strings.Join(lines, "\n") + "\n"
}

func TestRealItemsAreThoseOfTheNativeDriver(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject, l *lab.Lab) {
		png, err := base64.StdEncoding.DecodeString(picture)
		agenttest.Must(t, err)
		write(t, filepath.Join(l.Dir, "p.png"), string(png))
		args := map[string][]string{"claude": {"--permission-mode=default", "--allowedTools=Bash"}, "codex": {"-c", "tools.update_plan.enabled=true"}}[s.name]
		prompts := append([]string{
			"[[think a]] [[say 你好\n\n  *b* ]] [[run echo c]] [[run echo d; exit 3]] [[say end]]",
			strings.Repeat("a long paste\n", 100) + "[[words 3000 0]]",
		}, toolScripts[s.name]...)

		driver, err := s.native(agent.Config{Argv: append([]string{l.Bin(s.name)}, args...)})
		agenttest.Must(t, err)
		native := agenttest.Start(t, driver, agent.Launch{Dir: l.Dir, Env: l.Env})
		var want []agenttest.Turn
		for _, prompt := range prompts {
			want = append(want, native.Ask(prompt))
		}
		native.Close()
		agenttest.Must(t, os.RemoveAll(filepath.Join(l.Dir, "b")))

		u := s.start(t, l, how{args: args})
		for i, prompt := range prompts {
			got := agenttest.Completed(t, u.ask(prompt), want[i].Reply())
			agenttest.Equal(t, prompt, shape(got), shape(want[i]))
		}
		agenttest.Equal(t, "prompts", u.prompts(), prompts)
		agenttest.Equal(t, "notices", agenttest.Notices(u.Recorder), "")
		if s.name == "codex" {
			agenttest.Equal(t, "context", u.Current().Usage.Context, native.Current().Usage.Context)
			agenttest.Equal(t, "limits", len(u.Current().Usage.RateLimits), 2)
		}
	})
}

func TestRealOutcomes(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject, l *lab.Lab) {
		u := s.start(t, l, how{args: map[string][]string{"claude": {"--permission-mode=default", "--allowedTools=Bash"}}[s.name]})

		// A message typed during a command joins the turn.
		first, steer := "[[run until test -e go; do sleep 0.1; done]] [[say unsteered]]", "[[say steered]] by a message"
		u.send(first)
		u.awaitItem(agent.ItemToolCall)
		u.journal.Expect(steer)
		u.enter(steer)
		u.see("by a message")
		write(t, filepath.Join(l.Dir, "go"), "")
		agenttest.Completed(t, u.turn(), "steered")
		agenttest.Equal(t, "prompts", u.prompts(), []string{first, steer})

		u.send("[[run touch begun; sleep 600]]")
		u.awaitItem(agent.ItemToolCall)
		u.until("the command", func() bool { _, err := os.Stat(filepath.Join(l.Dir, "begun")); return err == nil })
		u.press("\x1b")
		result := agenttest.Only(t, agenttest.Cancelled(t, u.turn()), agent.ItemToolResult)
		agenttest.Equal(t, "the stopped command failed", result.IsError, true)

		u.send("[[say begun]] [[hold reply]] [[say never]]")
		l.Model.AwaitHold("reply")
		if s.name != "pi" { // which logs only whole replies
			u.awaitItem(agent.ItemText)
		}
		u.press("\x1b")
		agenttest.Cancelled(t, u.turn())

		// Pi retries this twice, which are no ends of turns.
		agenttest.Failed(t, u.ask("[[fail 500]]"), agent.FailureProvider, "")
		if s.name == "pi" {
			agenttest.Contains(t, "notices", agenttest.Notices(u.Recorder), "retries")
		}
		u.says("well again")
		login := agenttest.Failed(t, u.ask("[[fail 401]]"), agent.FailureLogin, "scripted failure")
		agenttest.Contains(t, "login command", login.LoginCommand, "login")
		agenttest.Equal(t, "turns", u.ended, 6)
	})
}

func TestRealUsageLimit(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject, l *lab.Lab) {
		l.Unsetenv("ANTHROPIC_API_KEY")
		l.Setenv("CLAUDE_CODE_OAUTH_TOKEN", "scripted")
		prompt := "[[limit 3600]]"
		if s.name == "codex" {
			prompt = "[[fail 429 usage_limit_reached]]"
		}
		failure := agenttest.Failed(t, s.start(t, l, how{}).ask(prompt), agent.FailureLimit, "limit")
		if s.name != "pi" && !failure.ResetsAt.After(time.Now()) {
			t.Errorf("the limit ends at %v", failure.ResetsAt)
		}
	})
}

func TestRealCommandsAreNotPrompts(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject, l *lab.Lab) {
		u := s.start(t, l, how{})
		u.says("one")
		u.ask("[[words 100 0]]")
		u.send(map[string]string{"claude": "/rename", "codex": "/rename", "pi": "/name"}[s.name] + " My title")
		u.until("the title", func() bool { return u.Current().Title == "My title" })
		u.send("/compact")
		u.until("the compaction", func() bool {
			return slices.ContainsFunc(agenttest.All[agent.Item](u.Recorder), func(item agent.Item) bool {
				return item.Kind == agent.ItemSystem && strings.HasPrefix(item.Text, "Context compacted")
			})
		})
		if s.name == "codex" { // for which it is a turn
			agenttest.Completed(t, u.turn(), "")
		}
		u.says("two")
		agenttest.Equal(t, "prompts", u.prompts(), []string{"[[say one]]", "[[words 100 0]]", "[[say two]]"})
		agenttest.Equal(t, "title", u.Current().Title, "My title")
	})
}

func TestRealClaudeTurnWaitsForHooksAndSubagents(t *testing.T) {
	l := newLab(t)
	hook := func(command string) string {
		return `[{"hooks": [{"type": "command", "command": ` + agenttest.JSON(command) + `}]}]`
	}
	write(t, filepath.Join(l.Home, ".claude/settings.json"), `{"showTurnDuration": false, "hooks": {`+
		`"UserPromptSubmit": `+hook(`if grep -q BLOCK; then echo nope >&2; exit 2; fi`)+
		`, "Stop": `+hook(`if rm again; then echo go on >&2; exit 2; fi`)+`}}`)
	write(t, filepath.Join(l.Dir, ".claude/commands/mine.md"), "[[say custom $ARGUMENTS]]")
	u := claudeCode.start(t, l, how{args: []string{"--permission-mode=default"}})

	agenttest.Completed(t, u.ask("/mine x"), "custom x")
	write(t, filepath.Join(l.Dir, "again"), "")
	agenttest.Completed(t, u.ask("[[say twice]]"), "twice\ntwice")

	prompt := agenttest.Tool("Agent", map[string]any{"description": "d", "prompt": "[[hold sub]] [[say <b> & c]]"}) + " [[say waiting]]"
	u.send(prompt)
	u.until("the first reply to be counted", func() bool {
		return len(agenttest.Turn{Items: u.Current().Items}.Of(agent.ItemUsage)) == 2
	})
	l.Model.Release("sub")
	turn := agenttest.Completed(t, u.turn(), "waiting\nwaiting")
	agenttest.Equal(t, "report", agenttest.Only(t, turn, agent.ItemToolResult).Text, "<b> & c")

	agenttest.Failed(t, u.ask("BLOCK"), agent.FailureProtocol, "nope")
	agenttest.Equal(t, "prompts", u.prompts(), []string{"/mine x", "[[say twice]]", prompt})
}
