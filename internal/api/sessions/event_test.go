package sessions

import (
	"encoding/json"
	"testing"

	"github.com/agentapi/agentapi/internal/session"
)

func TestToolEventsOfCodex(t *testing.T) {
	for _, c := range []struct {
		name, input         string
		status              session.ToolStatus
		tool, given, output string
	}{
		{"exec_command", `{"command":"false","cwd":"/"}`, session.ToolFailed, "command_execution", `{"command":"false"}`, `{"output":"text","status":"failed"}`},
		// It goes on in the background, so it has no exit code yet.
		{"exec_command", `{"command":"serve"}`, session.ToolCompleted, "command_execution", `{"command":"serve"}`, `{"output":"text","status":"completed"}`},
		{
			"apply_patch", `{"changes":[{"path":"a","kind":{"type":"add"},"diff":"x"}]}`, session.ToolCompleted,
			"file_change", `{"changes":[{"kind":"add","path":"a"}]}`, `{"changes":[{"kind":"add","path":"a"}],"status":"completed"}`,
		},
		{"web_search", `{"query":"q","action":{}}`, session.ToolCompleted, "web_search", `{"query":"q"}`, `{"query":"q"}`},
		{"mcp__docs__find", `{"query":1}`, session.ToolCompleted, "mcp:docs.find", `{"query":1}`, `{"result":"text","status":"completed"}`},
		{"mcp__docs__find", `{}`, session.ToolFailed, "mcp:docs.find", `{}`, `{"error":"text","status":"failed"}`},
		{"view_image", `{"path":"a"}`, session.ToolCompleted, "view_image", `{"path":"a"}`, `"text"`},
	} {
		item := session.Item{ToolName: c.name, ToolInput: json.RawMessage(c.input), Status: c.status}
		started, ended := codexEvent(callEvent(item), item.ToolInput, nil), codexEvent(resultEvent(codex, item, "text"), item.ToolInput, &item)
		got, err := json.Marshal([]any{started.Tool, ended.Tool, started.Input, ended.Output})
		if want := `["` + c.tool + `","` + c.tool + `",` + c.given + "," + c.output + "]"; err != nil || string(got) != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}
