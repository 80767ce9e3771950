package codex

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
)

func TestCommandLines(t *testing.T) {
	for line, want := range map[string]string{
		"codex": "codex app-server",
		"codex app-server --stdio --no-alt-screen --no-daemon": "codex app-server",
		"codex -c a=b -cx=y -c=p=q --enable f --strict-config": "codex app-server --config=a=b --config=x=y --config=p=q --enable=f --strict-config",
		"codex -m codex -C codex":                              "codex app-server",
		"npx -y @openai/codex@latest -m m":                     "npx -y @openai/codex@latest app-server",
		"npx -p @openai/codex codex --disable=f":               "npx -p @openai/codex codex app-server --disable=f",
		"docker run -i --rm image codex -a never":              "docker run -i --rm image codex app-server",
		"./run.sh --fast one -C codex -c a=b":                  "./run.sh --fast one app-server --config=a=b",
		"./run.sh app-server":                                  "./run.sh app-server",
	} {
		c, err := parseCommand(strings.Fields(line))
		must(t, err)
		equal(t, line, strings.Join(c.launch(), " "), want)
	}
	c, err := parseCommand(strings.Fields("codex -m=o3 -sread-only --ask-for-approval untrusted --cd=dir"))
	must(t, err)
	equal(t, "thread settings", []string{c.model, c.sandbox, c.approval, c.dir}, []string{"o3", "read-only", "untrusted", "dir"})
}

func TestRefusedCommandLines(t *testing.T) {
	for line, want := range map[string]string{
		"":                             "name the command",
		"codex fix-it":                 "--initial-prompt",
		"codex exec":                   `remove "exec"`,
		"codex -- -m":                  `remove "--"`,
		"codex -pwork":                 "remove -p from the codex command: set the profile's keys",
		"codex --search":               "-c web_search=live",
		"codex --listen=off":           "must run here",
		"./run.sh --add-dir x":         "writable_roots",
		"codex --novel":                "does not know",
		"codex -m":                     "give -m a value",
		"codex -m --stdio":             "give -m a value",
		"codex -c key":                 "takes KEY=VALUE",
		"codex -s none":                `takes one of ["read-only"`,
		"codex -a on-failure":          `takes one of ["untrusted"`,
		"codex " + bypassFlag + "=no":  "no value",
		"codex -s read-only --yolo":    "contradicts the read-only",
		"codex --yolo -a on-request  ": "contradicts the never",
	} {
		_, err := New(agent.Config{Argv: strings.Fields(line)})
		errorHas(t, err, want)
	}
}

func TestRefusedModes(t *testing.T) {
	_, err := New(agent.Config{Argv: []string{"codex"}, Mode: agent.ModeAcceptEdits})
	errorHas(t, err, "no acceptEdits mode")
	for _, flags := range []string{"-a never", "-s read-only", bypassFlag, "-c approval_policy.granular.rules=true", "-c sandbox_mode=read-only"} {
		_, err := New(agent.Config{Argv: strings.Fields("codex " + flags), Mode: agent.ModeAsk})
		errorHas(t, err, "set twice")
	}
}

func TestLoginCommandShowsNoSecret(t *testing.T) {
	for line, want := range map[string]string{
		"npx @openai/codex": "npx @openai/codex", "env KEY=secret codex": "codex", "./run.sh token": "codex",
		"vault --token secret codex": "codex", "env CODEX_HOME=/srv/codex KEY=secret codex": "codex",
	} {
		c, err := parseCommand(strings.Fields(line))
		must(t, err)
		equal(t, line, c.loginCommand(), want+" login --device-auth")
	}
}

func FuzzCommand(f *testing.F) {
	f.Add("codex -m=o3 -c a=b --yolo")
	f.Add("npx -p codex codex app-server -")
	f.Fuzz(func(t *testing.T, line string) {
		argv := strings.Split(line, " ")
		if c, err := parseCommand(argv); err == nil && (c.launch()[0] != argv[0] || !slices.Contains(c.launch(), subcommand)) {
			t.Errorf("%q became %q", argv, c.launch())
		}
	})
}
