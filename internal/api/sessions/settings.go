package sessions

import (
	"cmp"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
)

// Application is the end of each reply to a setting.
type Application struct {
	Applied string `json:"applied" enum:"live,pending" doc:"live if the running turn has it, or else it holds from the next."`
}

var pending = Application{"pending"}

func (c call) prefer(change func(*session.Preferences)) (Application, error) {
	live, err := c.session.Prefer(c.Context(), change)
	if live && c.session.Summary().Status.Lifecycle == session.Running {
		return Application{"live"}, err
	}
	return pending, err
}

func modeName(mode agent.Mode) string {
	return cmp.Or(map[agent.Mode]string{agent.ModeAsk: "default", agent.ModeBypass: "bypassPermissions"}[mode], string(mode))
}

// ModeChoice is a permission mode.
type ModeChoice struct {
	Mode string `json:"mode" minLength:"1" doc:"default, acceptEdits, bypassPermissions, plan, dontAsk or auto, where the runtime has it."`
}

// ModelChoice is a model, or none.
type ModelChoice struct {
	Model *string `json:"model" doc:"Null or blank goes back to the agent's default. It is not checked against the list."`
}

// PermissionModeSet is the reply to a permission mode.
type PermissionModeSet struct {
	ModeChoice
	Application
}

// ModelSet is the reply to a model.
type ModelSet struct {
	ModelChoice
	Application
}

func (r routes) settings() {
	serve(r, r.op("POST S/permission-mode", "setPermissionMode", "Set the permission mode"),
		func(c call, in ModeChoice) (PermissionModeSet, error) {
			mode, err := agent.ParseMode(in.Mode)
			if err != nil {
				return PermissionModeSet{}, invalid("%v", err)
			}
			applied, err := c.prefer(func(p *session.Preferences) { p.Mode = mode })
			return PermissionModeSet{ModeChoice{modeName(mode)}, applied}, err
		})
	serve(r, r.op("POST S/model", "setModel", "Set or reset the model"),
		func(c call, in ModelChoice) (out ModelSet, err error) {
			model := trimmed(in.Model)
			if model != "" {
				out.Model = &model
			}
			out.Application, err = c.prefer(func(p *session.Preferences) { p.Model = model })
			return out, err
		})
}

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

// EffortSet is the reply to an effort.
type EffortSet struct {
	Effort string `json:"effort"`
	Application
}

func (c call) setEffort(effort string) (EffortSet, error) {
	applied, err := c.prefer(func(p *session.Preferences) { p.Effort = effort })
	return EffortSet{effort, applied}, err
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

// SandboxChoice is what Codex may write.
type SandboxChoice struct {
	Mode string `json:"mode" enum:"read-only,workspace-write,danger-full-access"`
}

type codexEffortBody struct {
	Effort string `json:"effort" enum:"minimal,low,medium,high,xhigh"`
}

// WebSearchChoice is how Codex may search.
type WebSearchChoice struct {
	Mode    string `json:"mode,omitempty" enum:"disabled,cached,live"`
	Enabled *bool  `json:"enabled,omitempty" doc:"Counts only while there is no mode."`
}

// DirectoryList is where else Codex may write.
type DirectoryList struct {
	Directories []string `json:"directories" doc:"Absolute paths. Replaces the list."`
}

// CodexSandboxSet is the reply to a sandbox.
type CodexSandboxSet struct {
	SandboxChoice
	Application
}

// CodexWebSearchSet is the reply to a web search setting, with what was stored before.
type CodexWebSearchSet struct {
	WebSearchChoice
	Application
}

// CodexDirectoriesSet is the reply to a list of directories.
type CodexDirectoriesSet struct {
	DirectoryList
	Application
}

func (r routes) codexSettings() {
	serve(r, r.op("POST S/codex-sandbox-mode", "setCodexSandbox", "Set Codex's sandbox").only(codex),
		func(c call, in SandboxChoice) (CodexSandboxSet, error) {
			_, err := c.prefer(func(p *session.Preferences) { p.Sandbox = in.Mode })
			return CodexSandboxSet{in, pending}, err
		})
	serve(r, r.op("POST S/codex-reasoning-effort", "setCodexEffort", "Set Codex's effort").only(codex),
		func(c call, in codexEffortBody) (EffortSet, error) { return c.setEffort(in.Effort) })
	serve(r, r.op("POST S/codex-web-search", "setCodexWebSearch", "Set Codex's web search").only(codex),
		func(c call, in WebSearchChoice) (CodexWebSearchSet, error) {
			if in == (WebSearchChoice{}) {
				return CodexWebSearchSet{}, invalid("give mode, enabled or both")
			}
			_, err := c.prefer(func(p *session.Preferences) {
				p.WebSearch, p.WebSearchEnabled = cmp.Or(in.Mode, p.WebSearch), cmp.Or(in.Enabled, p.WebSearchEnabled)
			})
			p := c.session.Summary().Preferences
			return CodexWebSearchSet{WebSearchChoice{p.WebSearch, p.WebSearchEnabled}, pending}, err
		})
	serve(r, r.op("POST S/codex-additional-directories", "setCodexDirectories", "Let Codex write in more directories").only(codex),
		func(c call, in DirectoryList) (CodexDirectoriesSet, error) {
			return CodexDirectoriesSet{in, pending}, c.session.AllowDirs(c.Context(), in.Directories)
		})
}
