package opencode

import (
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
)

func TestCommandLines(t *testing.T) {
	const serve = " serve --hostname=127.0.0.1 --port=0 --mdns=false"
	for line, want := range map[string]struct {
		argv, agent, login string
		settings           agent.Settings
	}{
		"opencode": {argv: "opencode" + serve, login: "opencode"},
		"opencode serve --pure --log-level DEBUG": {argv: "opencode" + serve + " --pure --log-level=DEBUG", login: "opencode"},
		"/opt/opencode -m p/org/m --variant=high --agent opencode --auto": {
			argv: "/opt/opencode" + serve, login: "/opt/opencode", agent: "opencode",
			settings: agent.Settings{Mode: agent.ModeBypass, Model: "p/org/m", Effort: "high"},
		},
		"npx -c -p opencode-ai@1 opencode --agent=plan": {
			argv: "npx -c -p opencode-ai@1 opencode" + serve, login: "npx -c -p opencode-ai@1 opencode", agent: "plan",
			settings: agent.Settings{Mode: agent.ModePlan},
		},
		"env KEY=secret opencode":     {argv: "env KEY=secret opencode" + serve, login: "opencode"},
		"sh wrap.sh -x --model=p/m y": {argv: "sh wrap.sh -x y" + serve, login: "opencode", settings: agent.Settings{Model: "p/m"}},
	} {
		got, err := parseCommand(strings.Fields(line))
		must(t, err)
		equal(t, line, got, command{argv: strings.Fields(want.argv), agent: want.agent, settings: want.settings, login: want.login + " auth login"})
	}
}

func TestRefusedCommandLines(t *testing.T) {
	for _, c := range []struct {
		line string
		mode agent.Mode
		want string
	}{
		{"", "", "name the command"},
		{"opencode --hostname 0.0.0.0", "", "remove --hostname"},
		{"opencode serve --port=80", "", "remove --port"},
		{"wrap.sh --mdns", "", "remove --mdns"},
		{"opencode --cors x", "", "remove --cors"},
		{"opencode -c", "", "chooses the conversation"},
		{"opencode --session=ses_1", "", "chooses the conversation"},
		{"opencode --prompt hi", "", "--initial-prompt"},
		{"opencode -cm p/m", "", `remove "-cm"`},
		{"opencode run hi", "", `remove "run"`},
		{"opencode ../project", "", `remove "../project"`},
		{"opencode --auto=false", "", `remove "--auto"`},
		{"opencode -m", "", "give -m a value"},
		{"opencode --agent --mdns", "", "give --agent a value"},
		{"opencode -m sonnet", "", "PROVIDER/MODEL"},
		{"opencode --auto --agent plan", "", "--auto would let"},
		{"opencode", agent.ModeAuto, "has no auto mode"},
		{"opencode --auto", agent.ModeAsk, "set twice"},
		{"opencode --agent plan", agent.ModeBypass, "set twice"},
		{"opencode --agent review", agent.ModePlan, "remove --agent review"},
	} {
		_, err := New(agent.Config{Argv: strings.Fields(c.line), Mode: c.mode})
		errorHas(t, err, c.want)
		lacks(t, "the error", err.Error(), "\n")
	}
}

func FuzzCommand(f *testing.F) {
	f.Add("npx opencode-ai -m p/m --agent=plan --log-level INFO")
	f.Add("wrap.sh --hostname=x serve")
	f.Fuzz(func(t *testing.T, line string) {
		if c, err := parseCommand(strings.Fields(line)); err == nil {
			_, after, found := strings.Cut(strings.Join(c.argv, " "), strings.Join(serveWords, " "))
			equal(t, "serves on loopback", found, true)
			lacks(t, "what follows our flags", after, " --hostname")
		}
	})
}
