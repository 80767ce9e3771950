package agent

import "github.com/agentapi/agentapi/internal/mcpconfig"

// FindMCP says where the agent of a command, with this environment and working directory, keeps its
// MCP servers. It returns nil if the command tells the agent to ignore them.
type FindMCP func(argv, env []string, dir string) *mcpconfig.Place
