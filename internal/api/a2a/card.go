package a2a

import (
	"fmt"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentapi/agentapi/internal/delegate"
)

// Card is the agent card of a server that its callers reach at url.
func Card(server delegate.Server, version, url string) *sdk.AgentCard {
	modes := []string{"text/plain", "application/json"}
	c := &sdk.AgentCard{
		Name: "agentapi", Version: version,
		Description:         "Runs a coding agent on a task in a directory, and gives its reply. A context is one conversation.",
		SupportedInterfaces: []*sdk.AgentInterface{sdk.NewAgentInterface(strings.TrimRight(url, "/")+Path, sdk.TransportProtocolJSONRPC)},
		Capabilities:        sdk.AgentCapabilities{Streaming: true},
		DefaultInputModes:   modes, DefaultOutputModes: modes,
		SecuritySchemes: sdk.NamedSecuritySchemes{"bearer": sdk.HTTPAuthSecurityScheme{
			Scheme: "Bearer", Description: "The server's token or a scoped one. A server with none asks its own user for none.",
		}},
		SecurityRequirements: sdk.SecurityRequirementsOptions{{"bearer": {}}},
		Skills:               []sdk.AgentSkill{},
	}
	for i, r := range server.Runtimes {
		how := fmt.Sprintf("Choose it with the metadata {\"runtime\": %q}.", r.Runtime)
		if i == 0 {
			how = "It is the default."
		}
		c.Skills = append(c.Skills, sdk.AgentSkill{ID: r.Runtime, Name: r.Name, Description: r.Name + " works on the task. " + how, Tags: []string{"coding"}})
	}
	return c
}
