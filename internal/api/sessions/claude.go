package sessions

import (
	"strings"

	"github.com/agentapi/agentapi/internal/session"
)

// ClaudeTools are the tools that Claude Code last had in a project.
type ClaudeTools struct {
	Tools     []string `json:"tools" nullable:"true" doc:"Null until a turn has run in this projectPath."`
	UpdatedAt *string  `json:"updatedAt" format:"date-time"`
}

// DeniedTools are kept from the model.
type DeniedTools struct {
	Deny []string `json:"deny" doc:"Replaces the list."`
}

type claudeEffortBody struct {
	Effort string `json:"effort" enum:"low,medium,high,xhigh"`
}

// ClaudeToolsDenied is the reply to a list of denied tools.
type ClaudeToolsDenied struct {
	DeniedTools
	Application
}

func (r routes) claudeSettings() {
	serve(r, r.op("GET S/claude-tools", "getClaudeTools", "List the tools that Claude Code last had in the project").only(claude), claudeTools)
	serve(r, r.op("POST S/claude-tool-permissions", "denyClaudeTools", "Keep tools from Claude Code").only(claude),
		func(c call, in DeniedTools) (ClaudeToolsDenied, error) {
			for i, tool := range in.Deny {
				if in.Deny[i] = strings.TrimSpace(tool); in.Deny[i] == "" {
					return ClaudeToolsDenied{}, invalid("deny has a blank entry")
				}
			}
			_, err := c.prefer(func(p *session.Preferences) { p.DeniedTools = in.Deny })
			return ClaudeToolsDenied{in, pending}, err
		})
	serve(r, r.op("POST S/claude-effort-level", "setClaudeEffort", "Set Claude Code's effort").only(claude),
		func(c call, in claudeEffortBody) (EffortSet, error) { return c.setEffort(in.Effort) })
}

func claudeTools(c call, _ none) (ClaudeTools, error) {
	tools, at := c.session.ProjectTools()
	if at.IsZero() {
		return ClaudeTools{}, nil
	}
	return ClaudeTools{append([]string{}, tools...), new(Timestamp(at))}, nil
}
