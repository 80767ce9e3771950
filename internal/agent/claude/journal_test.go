package claude

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/proc"
)

// Whatever a log holds, its events keep to the contract.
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
	f.Fuzz(func(t *testing.T, log []byte, truncated bool) {
		recorder := agenttest.NewRecorder(t)
		recorder.Emit(agent.TurnStarted{})
		parser := newLogParser("claude auth login", func(event agent.Event) {
			recorder.Emit(event)
			if _, ended := event.(agent.TurnEnded); ended {
				recorder.Emit(agent.TurnStarted{})
			}
		})
		for line := range bytes.Lines(log) {
			if json.Valid(line) {
				parser.Line(proc.Frame{Data: line, Truncated: truncated})
			}
		}
	})
}
