package session

import (
	"context"

	"github.com/agentapi/agentapi/internal/mcpconfig"
	"github.com/agentapi/agentapi/internal/workspace"
)

// MCP is where the agent keeps its MCP servers, or ErrNotFound if we cannot manage them.
func (s *Session) MCP() (*mcpconfig.Place, error) {
	if s.config.MCP != nil {
		if place := s.config.MCP(); place != nil {
			return place, nil
		}
	}
	return nil, refuse(ErrNotFound, "%s, as it runs here, has no MCP servers that agentapi can manage", s.config.AgentName)
}

// MCPProfiles are those of the working directory.
func (s *Session) MCPProfiles() mcpconfig.Profiles { return mcpconfig.ProfilesIn(s.config.Dir) }

// mcpFiles may hold MCP servers' secrets. Other agents' are among them, as sessions share directories.
func (s *Session) mcpFiles() workspace.Secrets {
	files := workspace.Secrets{s.MCPProfiles().Path}
	if place, err := s.MCP(); err == nil {
		files = append(files, place.Path)
	}
	if s.config.MCPFiles != nil {
		files = append(files, s.config.MCPFiles()...)
	}
	return files
}

// ReloadMCP restarts the agent on its conversation, so that it reads the servers that were just
// saved. A parked one is started, which shows whether it still can.
func (s *Session) ReloadMCP(ctx context.Context) error {
	return s.await(ctx, func(reply func(error)) {
		switch {
		case s.working():
			reply(refuse(ErrConflict, "the MCP servers are saved, but the agent is working; restart it when its turn is over"))
		case s.restarting:
			reply(refuse(ErrConflict, "the MCP servers are saved, but the agent is already restarting and may miss them; restart it again shortly"))
		default:
			s.restart(func(err error) {
				if err != nil {
					err = refuse(ErrConflict, "the MCP servers are saved, but the agent did not start: %v", err)
				}
				reply(err)
			})
		}
	})
}
