package acp

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

const (
	endTurn      = `{"stopReason":"end_turn"}`
	fullGreeting = `{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"list":{}}}}`
	withModes    = `{"sessionId":"s","modes":{"currentModeId":"default","availableModes":[{"id":"default"},{"id":"plan"},{"id":"acceptEdits"}]}}`
)

// sent is a frame from the driver.
type sent struct {
	ID, Params, Result, Error json.RawMessage
	Method                    string
}

func result(to sent, body string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, to.ID, body)
}

func refusal(to sent, code int, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, to.ID, code, message)
}

// updates wraps the kind of an update, and its other fields.
func updates(kind, fields string) string {
	return `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"` + kind + `",` + fields + `}}}`
}

func textBlock(text string) string { return `{"type":"text","text":` + agenttest.JSON(text) + `}` }

func says(text string) string { return updates(messageChunk, `"content":`+textBlock(text)) }

func thinks(text string) string { return updates(thoughtChunk, `"content":`+textBlock(text)) }

func calls(id string) string {
	return updates("tool_call", `"toolCallId":"`+id+`","title":"List","kind":"execute","rawInput":{"command":"ls"}`)
}

func outputs(id, status, text string) string {
	return updates("tool_call_update", fmt.Sprintf(`"toolCallId":%q,"status":%q,"content":[{"type":"content","content":%s}]`, id, status, textBlock(text)))
}

func permission(callID string) string {
	return `{"sessionId":"s","toolCall":{"toolCallId":"` + callID + `"},"options":[{"optionId":"never","name":"Never","kind":"reject_always"},` +
		`{"optionId":"always","name":"Always","kind":"allow_always"},{"optionId":"no","name":"No","kind":"reject_once"},{"optionId":"yes","name":"Yes","kind":"allow_once"}]}`
}

func requests(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params)
}

func asks(id int, callID string) string {
	return requests(id, "session/request_permission", permission(callID))
}

// bench is a translator with no process, and timers that fire when told to.
type bench struct {
	*agenttest.Recorder
	*translator
	tb     agenttest.T
	posted []sent
	timers []*func()
	// started has the handshake's outcome once there is one.
	started []error
}

func (b *bench) Post(frame any) {
	b.posted = append(b.posted, agent.Decode[sent]([]byte(agenttest.JSON(frame))))
}

func (b *bench) After(_ time.Duration, f func()) func() {
	b.timers = append(b.timers, &f)
	return func() { f = nil }
}

// elapse fires the timers that are set now.
func (b *bench) elapse() {
	timers := b.timers
	b.timers = nil
	for _, f := range timers {
		if *f != nil {
			(*f)()
		}
	}
}

// greeted is a bench that waits for its session.
func greeted(t agenttest.T, s setup) *bench {
	b := &bench{Recorder: agenttest.NewRecorder(t), tb: t}
	b.translator = newTranslator(s, b.Emit, b)
	b.Handshake(func(err error) { b.started = append(b.started, err) })
	b.answer("initialize", fullGreeting)
	return b
}

func newBench(t agenttest.T, p *Profile) *bench {
	b := greeted(t, setup{profile: p})
	b.answer("session/new", withModes)
	equal(t, "handshake", b.started, []error{nil})
	return b
}

func (b *bench) feed(lines ...string) {
	for _, line := range lines {
		b.Receive([]byte(line), false)
	}
}

// last returns the latest frame with a method, or with none the latest reply.
func (b *bench) last(method string) sent {
	b.tb.Helper()
	for _, frame := range slices.Backward(b.posted) {
		if frame.Method == method {
			return frame
		}
	}
	b.tb.Fatalf("no %q was sent", method)
	return sent{}
}

func (b *bench) answer(method, body string) { b.feed(result(b.last(method), body)) }

func (b *bench) sync() { b.feed(refusal(b.last("_agentapi/sync"), -32601, "method not found")) }

func (b *bench) send(id string) {
	b.Expect(id)
	must(b.tb, b.Send(agent.Prompt{ID: id, Text: "work"}))
}

func (b *bench) ends() int { return len(agenttest.All[agent.TurnEnded](b.Recorder)) }

// settle lets all the time pass that a turn with a result can need, and returns that turn.
func (b *bench) settle() agenttest.Turn {
	b.elapse()
	b.elapse()
	if b.turn != nil {
		b.tb.Fatalf("the turn goes on")
	}
	return b.AwaitTurnEnd()
}

// play runs a whole turn with the given frames inside.
func (b *bench) play(lines ...string) agenttest.Turn {
	b.send("p" + b.newID())
	b.feed(lines...)
	b.answer("session/prompt", endTurn)
	return b.settle()
}

// outcome runs an exchange, of which then plays the agent's part.
func (b *bench) outcome(begin agent.Step, then func()) error {
	b.tb.Helper()
	var outcomes []error
	begin(func(err error) { outcomes = append(outcomes, err) })
	then()
	equal(b.tb, "calls of done", len(outcomes), 1)
	return outcomes[0]
}
