package pi

import (
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/proc"
)

func FuzzLogLines(f *testing.F) {
	f.Add([]byte(`{"type":"message","message":{"role":"user","content":"hi"}}
{"type":"message","message":{"role":"assistant","stopReason":"length","content":[{"type":"thinking","thinking":"a"},{"type":"toolCall","id":"c","name":"read"}]}}
{"type":"message","message":{"role":"toolResult","toolCallId":"c","content":[{"type":"image","data":"aGk="}]}}
{"type":"message","id":"e","message":{"role":"assistant","stopReason":"error","errorMessage":"429"}}
{"type":"context_edit","targetId":"e"}
{"type":"compaction","tokensBefore":9,"usage":{"input":1}}
{"type":"custom_message","display":true,"content":"note"}
{"type":"message","message":{"role":"assistant","stopReason":"aborted","content":"b"}}
{"type":"session_info","name":"t"}`), false)
	agenttest.FuzzLog(f, func(emit func(agent.Event)) func(proc.Frame) { return newLogParser(command{}, emit).Line })
}
