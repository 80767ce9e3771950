package sessions

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/agentapi/agentapi/internal/session"
)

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

// codexEvent gives a live tool event of Codex the name and shape that its SDK has for it. input is
// that of the call, and result is nil for the call itself.
func codexEvent(event AgentEvent, input json.RawMessage, result *session.Item) AgentEvent {
	var in struct {
		Command, Query string
		Changes        []struct {
			Path string
			Kind struct{ Type string }
		}
	}
	_ = json.Unmarshal(input, &in) // an MCP tool's arguments may have any shape
	given, output := event.Input, object{}
	if result != nil {
		output["status"] = result.Status
	}
	completed := output["status"] == session.ToolCompleted
	switch mcp, isMCP := strings.CutPrefix(event.Tool, "mcp__"); {
	case event.Tool == "exec_command":
		event.Tool, given, output["output"] = "command_execution", object{"command": in.Command}, event.Output
		if result != nil && result.ExitCode != nil {
			output["exitCode"] = *result.ExitCode
		}
	case event.Tool == "apply_patch":
		changes := []object{}
		for _, change := range in.Changes {
			changes = append(changes, object{"path": change.Path, "kind": change.Kind.Type})
		}
		event.Tool, given, output["changes"] = "file_change", object{"changes": changes}, changes
	case event.Tool == "web_search":
		output = object{"query": in.Query}
		given = output
	case isMCP:
		if event.Tool = "mcp:" + strings.Replace(mcp, "__", ".", 1); completed {
			output["result"] = event.Output
		} else {
			output["error"] = event.Output
		}
	default:
		return event
	}
	if result == nil {
		event.Input = given
	} else {
		event.Output = output
	}
	return event
}
