package codex

import (
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/proc"
)

func FuzzLogLines(f *testing.F) {
	f.Add([]byte(`{"type":"event_msg","payload":{"type":"item_completed","turn_id":"t","item":{"type":"UserMessage","content":[{"text":"hi"}]}}}
{"type":"response_item","payload":{"type":"function_call","name":"exec_command","call_id":"c","arguments":"{\"cmd\":\"ls\"}"}}
{"type":"token_usage_record","payload":{"model":"m","usage":{"input_tokens":1}}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"c","output":"Process running\nOutput:\nx"}}
{"type":"event_msg","payload":{"type":"item_completed","turn_id":"t","item":{"type":"SubAgentActivity","id":"s","kind":"started","agent_path":"/k"}}}
{"type":"response_item","payload":{"type":"agent_message","author":"/k","content":[{"text":"Message Type: FINAL_ANSWER\nPayload:\nhi"}]}}
{"type":"event_msg","payload":{"type":"item_completed","turn_id":"t","item":{"type":"FileChange","id":"f","changes":{"a":{"type":"add"}}}}}
{"type":"event_msg","payload":{"type":"token_count","info":{"model_context_window":9},"rate_limits":{"primary":{"used_percent":1}}}}
{"type":"event_msg","payload":{"type":"task_complete","error":{"message":"no","codex_error_info":"usage_limit_exceeded"}}}`), false)
	agenttest.FuzzLog(f, func(emit func(agent.Event)) func(proc.Frame) { return newLogParser(command{}, emit).Line })
}
