package claude

import (
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/proc"
)

func FuzzLogLines(f *testing.F) {
	f.Add([]byte(`{"type":"user","origin":{"kind":"human"},"message":{"content":"\n\n<pasted_content id=\"a\">\nhi\n</pasted_content id=\"a\">\n"}}
{"type":"assistant","message":{"id":"m","content":[{"type":"text","text":"a"},{"type":"tool_use","id":"c","name":"Agent","input":{}}],"usage":{"input_tokens":1}}}
{"type":"user","toolUseResult":{"status":"async_launched"},"message":{"content":[{"type":"tool_result","tool_use_id":"c","content":"x"}]}}
{"type":"queue-operation","operation":"enqueue","content":"<tool-use-id>c</tool-use-id>"}
{"type":"system","subtype":"turn_duration","pendingBackgroundAgentCount":1}
{"type":"attachment","attachment":{"type":"queued_command","prompt":"<task-notification><tool-use-id>c</tool-use-id><result>r"}}
{"type":"user","message":{"content":"[Request interrupted by user]"}}
{"type":"assistant","isApiErrorMessage":true,"error":"authentication_failed","message":{"content":"no"}}
{"type":"custom-title","customTitle":"t"}`), false)
	agenttest.FuzzLog(f, func(emit func(agent.Event)) func(proc.Frame) { return newLogParser("claude auth login", emit).Line })
}
