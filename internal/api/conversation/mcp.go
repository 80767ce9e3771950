package conversation

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/mcpconfig"
	"github.com/agentapi/agentapi/internal/session"
)

// MCPConfig is the saved servers.
type MCPConfig struct {
	Servers mcpconfig.Servers `json:"servers" doc:"By name, each as the agent's own file has it."`
	Path    string            `json:"path" doc:"That file, which may not exist yet."`
}

// MCPServers is a whole set of servers.
type MCPServers struct {
	Tolerant
	Servers mcpconfig.Servers `json:"servers" doc:"By name, each with the fields that the agent takes."`
}

// MCPServerChange is a server's new entry.
type MCPServerChange struct {
	Tolerant
	Config json.RawMessage `json:"config" doc:"The whole entry, with the fields that the agent takes."`
}

// NewMCPServer is a server to add.
type NewMCPServer struct {
	MCPServerChange
	Name string `json:"name"`
}

// MCPSaved is the reply to a change of the servers.
type MCPSaved struct {
	OK        bool   `json:"ok"`
	Path      string `json:"path"`
	Restarted bool   `json:"restarted"`
}

// MCPCheck says which servers to check.
type MCPCheck struct {
	Tolerant
	Servers mcpconfig.Servers `json:"servers,omitempty" doc:"Absent for the saved ones."`
}

// MCPCheckResult is how the check of one server went.
type MCPCheckResult struct {
	Name      string `json:"name"`
	Status    string `json:"status" enum:"ready,unreachable,invalid"`
	Kind      string `json:"kind" enum:"stdio,http,unknown"`
	Detail    string `json:"detail" doc:"The executable, the HTTP status or the problem."`
	LatencyMS int64  `json:"latency_ms,omitempty" doc:"Of an HTTP answer."`
}

// MCPCheckResults is sorted by name.
type MCPCheckResults struct {
	Results []MCPCheckResult `json:"results"`
}

// MCPProfiles is the saved sets of servers.
type MCPProfiles struct {
	Profiles map[string]mcpconfig.Servers `json:"profiles"`
	Path     string                       `json:"path"`
}

// MCPRestart is the query of every route that changes the servers.
type MCPRestart struct {
	Restart bool `query:"restart" doc:"Restart the agent on its conversation, to use them now. If that gives a 409, they are saved all the same."`
}

func (in MCPRestart) restarts() bool { return in.Restart }

// MCPName is that of a server or a profile.
type MCPName struct {
	Name string `path:"name"`
}

type mcpBodyInput[T any] struct {
	MCPRestart
	Body T
}

type mcpNameInput struct {
	MCPRestart
	MCPName
}

type mcpChangeInput struct {
	MCPRestart
	MCPName
	Body MCPServerChange
}

type mcpProfileInput struct {
	MCPName
	Body MCPServers
}

func hasMCP(s *session.Session) bool {
	_, err := s.MCP()
	return err == nil
}

// mcpRoute registers a handler that needs an agent whose servers we can manage.
func mcpRoute[In, Out any](r routes, op huma.Operation, handler func(context.Context, *session.Session, *mcpconfig.Place, *In) (Out, error)) {
	reply(r, op, func(ctx context.Context, s *session.Session, in *In) (out Out, err error) {
		place, err := s.MCP()
		if err == nil {
			out, err = handler(ctx, s, place, in)
		}
		return out, err
	})
}

// mcpChange registers a handler that changes the servers.
func mcpChange[In interface{ restarts() bool }](r routes, op huma.Operation, change func(*session.Session, *mcpconfig.Place, *In) error) {
	mcpRoute(r, op, func(ctx context.Context, s *session.Session, place *mcpconfig.Place, in *In) (MCPSaved, error) {
		restart, err := (*in).restarts(), change(s, place, in)
		if servers, unread := place.Servers(); unread == nil {
			access.Note(ctx, "servers", strings.Join(slices.Sorted(maps.Keys(servers)), ", "))
		}
		if restart && err == nil {
			err = s.ReloadMCP(ctx)
		}
		return MCPSaved{true, place.Path, restart}, err
	})
}

// mcpProfiles registers a handler whose result is all the profiles.
func mcpProfiles[In any](r routes, op huma.Operation, handler func(mcpconfig.Profiles, *In) (map[string]mcpconfig.Servers, error)) {
	mcpRoute(r, op, func(_ context.Context, s *session.Session, _ *mcpconfig.Place, in *In) (MCPProfiles, error) {
		all, err := handler(s.MCPProfiles(), in)
		return MCPProfiles{all, s.MCPProfiles().Path}, err
	})
}

func checkMCP(ctx context.Context, _ *session.Session, place *mcpconfig.Place, in *body[*MCPCheck]) (MCPCheckResults, error) {
	var servers mcpconfig.Servers
	var err error
	if in.Body != nil && in.Body.Servers != nil {
		servers = in.Body.Servers
	} else {
		servers, err = place.Servers()
	}
	results := []MCPCheckResult{}
	for _, r := range place.Check(ctx, servers) {
		roundedUp := (r.Latency + time.Millisecond - 1).Milliseconds() // since 0 is left out
		results = append(results, MCPCheckResult{r.Name, r.Status, r.Kind, r.Detail, roundedUp})
	}
	return MCPCheckResults{results}, err
}

func (r routes) mcp() {
	mcpRoute(r, r.operation("GET /mcp", "getMCP", "Get the agent's MCP servers"),
		func(_ context.Context, _ *session.Session, place *mcpconfig.Place, _ *struct{}) (MCPConfig, error) {
			servers, err := place.Servers()
			return MCPConfig{servers, place.Path}, err
		})
	mcpChange(r, r.operation("PUT /mcp", "replaceMCP", "Replace all the MCP servers"),
		func(_ *session.Session, place *mcpconfig.Place, in *mcpBodyInput[MCPServers]) error {
			return place.Replace(in.Body.Servers)
		})
	mcpRoute(r, r.operation("POST /mcp/check", "checkMCP", "Look for MCP servers' executables, and ask their URLs for an answer"), checkMCP)
	mcpChange(r, r.operation("POST /mcp/servers", "addMCPServer", "Add an MCP server"),
		func(_ *session.Session, place *mcpconfig.Place, in *mcpBodyInput[NewMCPServer]) error {
			return place.Add(in.Body.Name, in.Body.Config)
		})
	mcpChange(r, r.operation("PATCH /mcp/servers/{name}", "updateMCPServer", "Replace an MCP server's entry"),
		func(_ *session.Session, place *mcpconfig.Place, in *mcpChangeInput) error {
			return place.Update(in.Name, in.Body.Config)
		})
	mcpChange(r, r.operation("DELETE /mcp/servers/{name}", "removeMCPServer", "Remove an MCP server"),
		func(_ *session.Session, place *mcpconfig.Place, in *mcpNameInput) error { return place.Remove(in.Name) })

	mcpProfiles(r, r.operation("GET /mcp/profiles", "getMCPProfiles", "Get the saved sets of MCP servers"),
		func(p mcpconfig.Profiles, _ *struct{}) (map[string]mcpconfig.Servers, error) { return p.All() })
	mcpProfiles(r, r.operation("PUT /mcp/profiles/{name}", "saveMCPProfile", "Add or replace an MCP profile"),
		func(p mcpconfig.Profiles, in *mcpProfileInput) (map[string]mcpconfig.Servers, error) {
			return p.Put(in.Name, in.Body.Servers)
		})
	mcpProfiles(r, r.operation("DELETE /mcp/profiles/{name}", "deleteMCPProfile", "Delete an MCP profile"),
		func(p mcpconfig.Profiles, in *MCPName) (map[string]mcpconfig.Servers, error) {
			return p.Delete(in.Name)
		})
	mcpChange(r, r.operation("POST /mcp/profiles/{name}/apply", "applyMCPProfile", "Replace all the MCP servers with a profile's"),
		func(s *session.Session, place *mcpconfig.Place, in *mcpNameInput) error {
			servers, err := s.MCPProfiles().Get(in.Name)
			if err != nil {
				return err
			}
			return place.Replace(servers)
		})
}
