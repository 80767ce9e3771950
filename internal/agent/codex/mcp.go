package codex

import (
	"fmt"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
	"github.com/agentapi/agentapi/internal/mcpconfig"
)

// MCP is the user's servers. It is an agent.FindMCP.
func MCP(argv, env []string, dir string) *mcpconfig.Place {
	run := logfile.NewRun(executable, agent.Config{Argv: argv}, agent.Launch{Dir: dir, Env: env})
	return &mcpconfig.Place{
		File: mcpconfig.File{Path: run.File("config.toml", run.Getenv("CODEX_HOME"), "~/.codex"), Format: mcpconfig.TOML{}, Key: "mcp_servers"},
		Dir:  run.Path(readArgs(run.Args).dir, run.Dir), Getenv: run.Getenv, Fault: mcpFault, FaultsAreFatal: true,
	}
}

// mcpFault knows the likely slips. One of them in the config stops every Codex of the user.
func mcpFault(_ string, e mcpconfig.Entry) error {
	kind, foreign := "url", []string{"command", "args", "env", "env_vars", "cwd", "bearer_token"}
	if e.Command != "" {
		kind, foreign = "command", []string{"url", "http_headers", "env_http_headers", "bearer_token", "bearer_token_env_var"}
	}
	for _, field := range foreign {
		if e.Has(field) {
			return fmt.Errorf("with a %q, Codex takes no %q", kind, field)
		}
	}
	return e.Decode(&struct {
		Enabled        bool              `json:"enabled"`
		Required       bool              `json:"required"`
		StartupTimeout float64           `json:"startup_timeout_sec"`
		ToolTimeout    float64           `json:"tool_timeout_sec"`
		TokenVariable  string            `json:"bearer_token_env_var"`
		Headers        map[string]string `json:"http_headers"`
		EnvHeaders     map[string]string `json:"env_http_headers"`
		EnabledTools   []string          `json:"enabled_tools"`
		DisabledTools  []string          `json:"disabled_tools"`
	}{})
}
