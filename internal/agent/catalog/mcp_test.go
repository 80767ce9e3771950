package catalog

import (
	"strings"
	"testing"
)

func TestWhereMCPServersAre(t *testing.T) {
	const home = "HOME=/nowhere/home"
	for _, test := range []struct{ agent, command, env, want string }{
		{"claude", "claude", home, "/nowhere/project/.mcp.json"},
		{"claude", "claude --strict-mcp-config", home, "none"},
		{"codex", "codex", home, "/nowhere/home/.codex/config.toml"},
		{"codex", "env CODEX_HOME=/nowhere/b codex", "CODEX_HOME=/nowhere/a", "/nowhere/b/config.toml"},
		{"codex", "codex", "", ""},
		{"pi", "pi", home, "/nowhere/home/.pi/agent/mcp.json"},
		{"pi", "pi", home + " PI_CODING_AGENT_DIR=~/a", "/nowhere/home/a/mcp.json"},
		{"pi", "pi --agent-dir=b", "PI_CODING_AGENT_DIR=/nowhere/a", "/nowhere/project/b/mcp.json"},
		{"pi", "pi --no-mcp", home, "none"},
		{"gemini", "gemini", home, "none"},
	} {
		a, err := named(test.agent)
		if err != nil {
			t.Fatal(err)
		}
		got := "none"
		if place := a.FindMCP(strings.Fields(test.command), strings.Fields(test.env), "/nowhere/project"); place != nil {
			got = place.Path
		}
		if got != test.want {
			t.Errorf("%s %s: got %q, want %q", test.env, test.command, got, test.want)
		}
	}
}
