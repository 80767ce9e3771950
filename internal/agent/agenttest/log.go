package agenttest

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
)

// FuzzLog checks that whatever a log holds, a parser's events keep to the contract.
// The seeds are a log and whether its lines were truncated.
func FuzzLog(f *testing.F, newParser func(emit func(agent.Event)) func(proc.Frame)) {
	f.Fuzz(func(t *testing.T, log []byte, truncated bool) {
		recorder := NewRecorder(t)
		recorder.Emit(agent.TurnStarted{})
		parse := newParser(func(event agent.Event) {
			recorder.Emit(event)
			if _, ended := event.(agent.TurnEnded); ended {
				recorder.Emit(agent.TurnStarted{})
			}
		})
		for line := range bytes.Lines(log) {
			if json.Valid(line) {
				parse(proc.Frame{Data: line, Truncated: truncated})
			}
		}
	})
}
