package claude

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
	"github.com/agentapi/agentapi/internal/mcpconfig"
)

// MCP is the project's servers. It is an agent.FindMCP.
func MCP(argv, env []string, dir string) *mcpconfig.Place {
	run := logfile.NewRun(executable, agent.Config{Argv: argv}, agent.Launch{Dir: dir, Env: env})
	if (command{flags: terminalFlags(run.Args)}).has("--strict-mcp-config") {
		return nil
	}
	return &mcpconfig.Place{
		File: mcpconfig.File{Path: filepath.Join(run.Dir, ".mcp.json"), Format: mcpconfig.JSON{}, Key: "mcpServers", Checkout: run.Dir},
		Dir:  run.Dir, Getenv: run.Getenv, Fault: mcpFault,
		Expand: func(text string) string { return expandVariables(text, run.Getenv) },
	}
}

// expandVariables reads ${NAME} and ${NAME:-default}. One with no value stays as it is.
func expandVariables(text string, getenv func(string) string) string {
	variable := regexp.MustCompile(`\$\{(\w+)(:-([^}]*))?\}`)
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		parts := variable.FindStringSubmatch(reference)
		if parts[2] != "" {
			return cmp.Or(getenv(parts[1]), parts[3])
		}
		return cmp.Or(getenv(parts[1]), reference)
	})
}

func mcpFault(_ string, e mcpconfig.Entry) error {
	switch local := e.Type == "" || e.Type == "stdio"; {
	case local && e.Command == "":
		return errors.New(`with a "url", Claude Code needs a "type" such as "http"`)
	case !local && e.URL == "":
		return fmt.Errorf(`with the type %q, Claude Code needs a "url"`, e.Type)
	}
	return nil
}
