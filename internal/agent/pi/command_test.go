package pi

import (
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
)

func TestCommandsThatAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"":                         "name the command",
		"pi --mode=json":           "remove --mode",
		"pi -p":                    "remove -p",
		"pi --plan -c":             "remove -c",
		"pi --session-id=a":        "remove --session-id",
		"pi --no-session":          "remove --no-session",
		"pi --list-models":         "exit at once",
		"pi -- hello":              "remove --",
		"pi hello":                 `remove "hello"`,
		"pi --verbose hello":       `remove "hello"`,
		"pi -a hello":              `remove "hello"`,
		"pi --plan=yes hello":      `remove "hello"`,
		"pi --plan @notes.md":      "attach files",
		"pi --agent-dir d update":  "subcommand",
		"pi --model":               "give --model a value",
		"pi --thinking=lots":       "off, minimal",
		"npx -p package pi -r":     "remove -r",
		"./start.sh a --fork=b":    "remove --fork",
		"./start.sh --name pi --x": "",
	} {
		_, err := New(agent.Config{Argv: strings.Fields(line)})
		if want == "" {
			must(t, err)
		} else {
			errorHas(t, err, want)
		}
	}
}

func TestCommandsThatArePassedOn(t *testing.T) {
	for line, want := range map[string]string{
		"pi --model=a=b -xt bash --plan --preset fast --depth=2": "pi --model a=b -xt bash --plan --preset fast --depth=2",
		"pi --tui-mode regular --use-theme=dark -e x.ts":         "pi -e x.ts",
		"pi --system-prompt --print -n @home":                    "pi --system-prompt --print -n @home",
		"npx -p @earendil-works/pi-coding-agent@1 pi -a":         "npx -p @earendil-works/pi-coding-agent@1 pi -a",
		"sh -c script --thinking=low":                            "sh -c script --thinking low",
	} {
		c, err := parseCommand(strings.Fields(line))
		must(t, err)
		equal(t, line, strings.Join(c.argv, " "), want)
	}
}

func TestOnlyTheBypassModeIsTaken(t *testing.T) {
	driver, err := New(agent.Config{Argv: []string{"pi"}, Mode: agent.ModeBypass})
	must(t, err)
	equal(t, "approvals are declared", driver.Capabilities().Approvals, false)
	for _, mode := range []agent.Mode{agent.ModeAsk, agent.ModeAuto, agent.ModePlan, agent.ModeAcceptEdits, agent.ModeDontAsk} {
		_, err := New(agent.Config{Argv: []string{"pi"}, Mode: mode})
		errorHas(t, err, "no "+string(mode)+" mode")
		_, err = driver.Start(t.Context(), agent.Launch{Settings: agent.Settings{Mode: mode}})
		errorHas(t, err, "no "+string(mode)+" mode")
	}
}

func TestLoginCommand(t *testing.T) {
	for line, want := range map[string]string{
		"npx -y @earendil-works/pi-coding-agent --api-key secret": "npx -y @earendil-works/pi-coding-agent",
		"env KEY=secret pi":   "pi",
		"./start.sh secret":   "pi",
		"vault -k secret pi":  "pi",
		"pi --agent-dir=a;'b": `pi --agent-dir 'a;'\''b'`,
	} {
		c, err := parseCommand(strings.Fields(line))
		must(t, err)
		equal(t, line, c.loginCommand(""), want)
		equal(t, line, c.loginCommand("$(x)"), want+" auth login '$(x)'")
	}
}

func FuzzCommand(f *testing.F) {
	f.Add("pi --model=a --plan x --tui-mode regular -e b")
	f.Add("npx -p pkg pi --thinking low")
	f.Fuzz(func(t *testing.T, line string) {
		c, err := parseCommand(strings.Split(line, " "))
		if err != nil || c.program == nil {
			return
		}
		// What is passed on must hold nothing that would be refused or rewritten.
		again, err := parseCommand(c.argv)
		must(t, err)
		equal(t, "argv", again.argv, c.argv)
	})
}
