package acp

import (
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
)

func TestCommandLines(t *testing.T) {
	for _, c := range []struct {
		profile             *Profile
		given, added, shown string
	}{
		{Gemini, "gemini -m x", " --acp", "gemini"},
		{Gemini, "/opt/gemini --experimental-acp", "", "/opt/gemini"},
		{Gemini, "npx -y -p @google/gemini-cli@1.2 gemini", " --acp", "npx -y -p @google/gemini-cli@1.2 gemini"},
		{Gemini, "docker run -i image", " --acp", "gemini"},
		{Copilot, "env TOKEN=secret copilot --acp", "", "copilot"},
		{Copilot, "vault --token secret copilot --acp", "", "copilot"},
		{Kimi, "npx -y @moonshot-ai/kimi-code", " acp", "npx -y @moonshot-ai/kimi-code"},
		{OpenCode, "opencode acp --pure", "", "opencode"},
		{Generic, "/opt/agent -p --resume", "", "agent"},
		{Generic, "/opt/a;b", "", "'a;b'"},
	} {
		d := newDriver(t, c.profile, strings.Fields(c.given)...).(*driver)
		equal(t, "command", strings.Join(d.argv, " "), c.given+c.added)
		equal(t, "program shown to clients", d.shownProgram(), c.shown)
	}
}

func TestRefusedConfigs(t *testing.T) {
	for _, c := range []struct {
		profile *Profile
		argv    string
		mode    agent.Mode
		want    string
	}{
		{Generic, "", "", "name the command"},
		{Generic, "agent", agent.ModeAuto, `no permission mode "auto"`},
		{Gemini, "gemini -p hello", "", "remove -p"},
		{Gemini, "./wrapper --resume=latest", "", "remove --resume"},
		{Gemini, "gemini -y", agent.ModeAsk, "set twice"},
		{Gemini, "gemini", agent.ModeAuto, `no permission mode "auto"`},
		{Copilot, "copilot --plan", "", "use agentapi's own --permission-mode"},
		{Copilot, "copilot --allow-all-tools", agent.ModeAsk, "set twice"},
		{Kimi, "kimi --plan acp", "", "use agentapi's own --permission-mode"},
		{OpenCode, "opencode", agent.ModeAsk, `choose one of ["plan" "dontAsk" "bypass"]`},
	} {
		_, err := c.profile.New(agent.Config{Argv: strings.Fields(c.argv), Mode: c.mode})
		errorHas(t, err, c.want)
	}
}

func TestCopilotCannotAskWithAllowAllInItsEnvironment(t *testing.T) {
	t.Setenv("COPILOT_ALLOW_ALL", " Yes")
	_, err := Copilot.New(agent.Config{Argv: []string{"copilot"}, Mode: agent.ModeAsk})
	errorHas(t, err, "never asks with COPILOT_ALLOW_ALL")

	launch := inMode(agent.ModeDontAsk)
	launch.Env = []string{"COPILOT_ALLOW_ALL=0", "COPILOT_ALLOW_ALL=1"}
	_, err = newDriver(t, Copilot, "./wrapper").Start(t.Context(), launch)
	errorHas(t, err, "never asks with COPILOT_ALLOW_ALL=1")
	equal(t, "turned off", copilotNeverAsks(nil, []string{"COPILOT_ALLOW_ALL=1", "COPILOT_ALLOW_ALL="}), "")
}
