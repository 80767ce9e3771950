package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

const ledgerVariable = "LEDGER"

// The scenes of a witness. A prompt is a name that is used once, a space, and one of these.
const (
	sceneQuick = "quick"
	sceneSlow  = "slow"
	// This one streams for long enough that the store writes some of it.
	sceneLong = "long"
	// These two ask for an approval, and name the answer that they should get.
	sceneAllow = "allow"
	sceneDeny  = "deny"
)

// witnessReply is what the witness says to a prompt, a word at a time.
func witnessReply(prompt string) string {
	if strings.HasSuffix(prompt, sceneSlow) {
		return strings.Repeat("wörd ", 12) + prompt
	}
	if strings.HasSuffix(prompt, sceneLong) {
		var reply strings.Builder
		for i := range 250 {
			fmt.Fprint(&reply, "ö", i, " ")
		}
		return reply.String() + prompt
	}
	return prompt
}

// A witness stands in for Claude Code, and notes what really happens in a ledger. Each line is an
// event and a prompt, and is written before the server can know of it.
type witness struct {
	*agenttest.Peer
	ledger *os.File
	// turn has the prompt and its steers, and is empty between turns.
	turn   []witnessFrame
	words  []string
	asking bool
}

type witnessFrame struct {
	Type      string
	UUID      string
	RequestID string `json:"request_id"`
	Request   struct{ Subtype string }
	Message   struct{ Content string }
	Response  struct {
		RequestID string `json:"request_id"`
		Response  struct{ Behavior string }
	}
}

func serveWitness(p *agenttest.Peer) {
	// Nothing but the server's care ends a descendant that has detached.
	descendant := exec.Command("/bin/sleep", "3600")
	descendant.SysProcAttr, descendant.Stdout = &syscall.SysProcAttr{Setsid: true}, os.Stdout
	ledger, err := os.OpenFile(os.Getenv(ledgerVariable), os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		err = descendant.Start()
	}
	if err != nil {
		p.Exit(1, err.Error())
	}
	frames := make(chan witnessFrame)
	go func() {
		for {
			var f witnessFrame
			p.Read(&f)
			frames <- f
		}
	}()
	for w := (witness{Peer: p, ledger: ledger}); ; {
		var next <-chan time.Time
		if len(w.turn) > 0 && !w.asking {
			next = time.After(2 * time.Millisecond)
		}
		select {
		case f := <-frames:
			w.receive(f)
		case <-next:
			w.speak()
		}
	}
}

func (w *witness) note(event string, prompt witnessFrame) {
	if _, err := fmt.Fprintln(w.ledger, event, prompt.Message.Content); err != nil {
		w.Exit(1, err.Error())
	}
}

func (w *witness) say(frame obj) { w.Write(agenttest.JSON(frame)) }

func (w *witness) receive(f witnessFrame) {
	switch f.Type {
	case "control_request":
		w.say(obj{"type": "control_response", "response": obj{"subtype": "success", "request_id": f.RequestID, "response": obj{}}})
		if f.Request.Subtype == "interrupt" && len(w.turn) > 0 {
			w.end("cancelled", obj{"type": "result", "subtype": "error_during_execution", "is_error": true, "terminal_reason": "aborted_streaming"})
		}
	case "control_response":
		if w.asking && f.Response.RequestID == w.turn[0].UUID {
			w.note(f.Response.Response.Behavior, w.turn[0])
			w.asking = false
		}
	case "user":
		w.note("received", f)
		if w.turn = append(w.turn, f); len(w.turn) == 1 {
			w.begin(f)
		}
		w.say(obj{"type": "command_lifecycle", "command_uuid": f.UUID, "state": "started"})
	}
}

func (w *witness) begin(f witnessFrame) {
	prompt := f.Message.Content
	w.words = strings.SplitAfter(witnessReply(prompt), " ")
	w.say(obj{"type": "system", "subtype": "session_state_changed", "state": "running"})
	w.say(obj{"type": "system", "subtype": "status", "status": "requesting"})
	w.say(obj{"type": "stream_event", "event": obj{"type": "message_start", "message": obj{"id": f.UUID}}})
	if w.asking = strings.HasSuffix(prompt, sceneAllow) || strings.HasSuffix(prompt, sceneDeny); w.asking {
		w.say(obj{"type": "control_request", "request_id": f.UUID, "request": obj{
			"subtype": "can_use_tool", "tool_name": "Bash", "input": obj{"command": prompt},
		}})
	}
}

func (w *witness) speak() {
	if len(w.words) > 0 {
		w.say(obj{"type": "stream_event", "event": obj{"type": "content_block_delta", "index": 0, "delta": obj{"text": w.words[0]}}})
		w.words = w.words[1:]
		return
	}
	first := w.turn[0]
	w.say(obj{"type": "assistant", "uuid": first.UUID, "message": obj{"id": first.UUID, "content": witnessReply(first.Message.Content)}})
	w.end("completed", obj{"type": "result", "subtype": "success", "num_turns": 1, "terminal_reason": "completed"})
}

func (w *witness) end(state string, result obj) {
	for _, prompt := range w.turn {
		w.note(state, prompt)
	}
	w.say(result)
	for _, prompt := range w.turn {
		w.say(obj{"type": "command_lifecycle", "command_uuid": prompt.UUID, "state": state})
	}
	w.say(obj{"type": "system", "subtype": "session_state_changed", "state": "idle"})
	w.turn, w.asking = nil, false
}
