package catalog

import "github.com/agentapi/agentapi/internal/mcpconfig"

// FindMCP is nil for an agent whose MCP servers we cannot manage.
func (a Agent) FindMCP(argv, env []string, dir string) *mcpconfig.Place {
	if a.MCP == nil {
		return nil
	}
	return a.MCP(argv, env, dir)
}

// MCPFiles are the files in which any agent's plain command finds its MCP servers.
func MCPFiles(env []string, dir string) (paths []string) {
	for _, a := range Agents {
		if place := a.FindMCP(a.Commands, env, dir); place != nil {
			paths = append(paths, place.Path)
		}
	}
	return paths
}
