package claude

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
)

func TestCommandRules(t *testing.T) {
	for line, refusal := range map[string]string{
		"claude":                            "",
		"claude --model opus --verbose":     "",
		"claude --append-system-prompt -p":  "",
		"claude --system-prompt=--continue": "",
		"claude -n -c":                      "",
		"claude -nproject":                  "",
		"claude -dapi":                      "",
		"claude --add-dir a b --future x":   "",
		"npx -y -p pkg claude --model opus": "",
		"docker run -p 80 img claude":       "",
		"./wrapper -- --model opus":         "",

		"":                                     "name the command",
		"claude -p":                            "remove -p",
		"claude -pc":                           "remove -p",
		"claude -xr":                           "remove -r",
		"claude -d -c":                         "remove -c",
		"claude --add-dir a --continue":        "remove --continue",
		"claude --model=opus --resume=x":       "remove --resume",
		"claude -nx --output-format json":      "remove --output-format",
		"claude --permission-prompts none":     "remove --permission-prompts",
		"claude --bg":                          "remove --bg",
		"claude --model":                       "give --model a value",
		"claude -- x":                          "remove --",
		"claude hello":                         `remove "hello"`,
		"./wrapper -c --name claude":           "remove -c",
		"npx @anthropic-ai/claude-code@2.1 -c": "remove -c",
	} {
		t.Run(line, func(t *testing.T) {
			_, err := New(agent.Config{Argv: strings.Fields(line)})
			if refusal == "" {
				must(t, err)
				return
			}
			errorHas(t, err, refusal)
			equal(t, "line breaks", strings.Count(err.Error(), "\n"), 0)
		})
	}
}

func TestModeIsGivenOnce(t *testing.T) {
	withMode := func(mode agent.Mode, line string) error {
		_, err := New(agent.Config{Argv: strings.Fields(line), Mode: mode})
		return err
	}
	errorHas(t, withMode(agent.ModeAsk, "claude --permission-mode=plan"), "remove --permission-mode")
	errorHas(t, withMode(agent.ModeAsk, "claude --dangerously-skip-permissions"), "remove --dangerously-skip-permissions")
	must(t, withMode(agent.ModeAsk, "claude --system-prompt --permission-mode"))
	must(t, withMode("", "claude --permission-mode plan"))

	var asThisUser error
	if os.Getuid() == 0 {
		asThisUser = errRootBypass
	}
	t.Setenv("IS_SANDBOX", "")
	equal(t, "bypass outside a sandbox", withMode(agent.ModeBypass, "claude"), asThisUser)
	t.Setenv("IS_SANDBOX", "1")
	must(t, withMode(agent.ModeBypass, "claude"))
	errorHas(t, withMode(agent.ModeBypass, "claude --restricted"), "--restricted")
}

func TestLaunchAddsNoPolicyOfItsOwn(t *testing.T) {
	c, err := parseCommand([]string{"npx", "claude", "--thinking-display=omitted"})
	must(t, err)
	equal(t, "argv", c.launch("id", agent.Launch{}), slices.Concat(c.argv, protocolFlags, []string{"--session-id", "id"}))
}

func TestFlagsThatTakeACapabilityAway(t *testing.T) {
	all := newDriver(t, "claude").Capabilities()
	less := newDriver(t, "claude", "--no-session-persistence", "--disable-slash-commands").Capabilities()
	equal(t, "resume and compact", []bool{all.Resume, all.Compact, less.Resume, less.Compact}, []bool{true, true, false, false})
}

func TestLoginCommand(t *testing.T) {
	for want, commands := range map[string][][]string{
		"npx -y @anthropic-ai/claude-code auth login": {{"npx", "-y", "@anthropic-ai/claude-code", "--model", "opus"}},
		"claude auth login":                           {{"claude"}, {"./wrapper"}, {"env", "KEY=secret", "claude"}, {"/my tools/claude"}, {"vault", "--token", "secret", "claude"}},
	} {
		for _, argv := range commands {
			c, err := parseCommand(argv)
			must(t, err)
			equal(t, "command", c.loginCommand(), want)
		}
	}
}

func TestMarkerKeepsTheUsersOwnVariables(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_USE_BEDROCK", "GIT_EDITOR"} {
		equal(t, name, Marker(name, "vim"), false)
	}
}

// A command that is accepted never swallows the flags that follow it.
func FuzzCommand(f *testing.F) {
	f.Add("claude --model opus -dn --add-dir a b")
	f.Add("npx -p pkg claude -xn name --settings=x")
	f.Fuzz(func(t *testing.T, line string) {
		argv := strings.Split(line, " ")
		if _, err := parseCommand(argv); err != nil {
			return
		}
		_, err := parseCommand(append(argv, "-p"))
		errorHas(t, err, "remove -p")
	})
}
