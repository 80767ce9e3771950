package pi

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
	"github.com/agentapi/agentapi/internal/mcpconfig"
)

// MCP is the user's servers: a project's count only once Pi trusts it. It is an agent.FindMCP.
func MCP(argv, env []string, dir string) *mcpconfig.Place {
	run := logfile.NewRun(executable, agent.Config{Argv: argv}, agent.Launch{Dir: dir, Env: env})
	flags := readFlags(run.Args)
	if c, err := parseCommand(argv); err == nil && c.agentDir != "" {
		flags["--agent-dir"] = c.agentDir // natively it may also be --agent-dir=DIR
	}
	if _, off := flags["--no-mcp"]; off {
		return nil
	}
	path := run.File("mcp.json", flags["--agent-dir"], run.Getenv("PI_CODING_AGENT_DIR"), "~/.pi/agent")
	return &mcpconfig.Place{
		File: mcpconfig.File{Path: path, Format: mcpconfig.JSON{}, Key: "mcpServers"},
		Dir:  run.Dir, Getenv: run.Getenv, Fault: mcpFault,
		Expand: func(text string) string {
			if strings.HasPrefix(text, "~/") {
				return run.Path(text)
			}
			return text
		},
	}
}

func mcpFault(name string, e mcpconfig.Entry) error {
	switch {
	case !regexp.MustCompile(`^[\w-]+$`).MatchString(name):
		return errors.New(`for Pi, a name may have only letters, digits, "_" and "-"`)
	case !slices.Contains([]string{"", "stdio", "http", "streamable-http"}, e.Type):
		return fmt.Errorf(`the type %q is unknown to Pi: use "stdio" or "http"`, e.Type)
	}
	return nil
}
