package codex

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

// Frames as Codex writes them, less the fields that are not read. The conversation is thread "m".

func notice(method, thread, turn, fields string) string {
	return fmt.Sprintf(`{"method":%q,"params":{"threadId":%q,"turnId":%q,%s}}`, method, thread, turn, fields)
}

func started(thread, turn string) string {
	return notice("turn/started", thread, "", fmt.Sprintf(`"turn":{"id":%q}`, turn))
}

func ended(thread, turn, status string) string {
	return notice("turn/completed", thread, "", fmt.Sprintf(`"turn":{"id":%q,"status":%q}`, turn, status))
}

func opens(turn, item string) string  { return notice("item/started", "m", turn, `"item":`+item) }
func closes(turn, item string) string { return notice("item/completed", "m", turn, `"item":`+item) }
func hears(turn string) string        { return closes(turn, `{"type":"userMessage","content":[{}]}`) }

func message(id, text string) string {
	return fmt.Sprintf(`{"type":"agentMessage","id":%q,"text":%q}`, id, text)
}

func delta(kind, id, text string) string {
	return notice("item/"+kind, "m", "t", fmt.Sprintf(`"itemId":%q,"delta":%q`, id, text))
}

func tokens(turn string, total int, last string) string {
	return notice("thread/tokenUsage/updated", "m", turn, fmt.Sprintf(`"tokenUsage":{"total":{"totalTokens":%d},"last":%s}`, total, last))
}

func asks(method, fields string) string {
	return fmt.Sprintf(`{"id":0,"method":%q,"params":{"threadId":"m",%s}}`, method, fields)
}

func spawned(turn, child string) string {
	return closes(turn, fmt.Sprintf(`{"type":"subAgentActivity","id":"spawn-%s","kind":"started","agentThreadId":%[1]q}`, child))
}

// sent is a frame from the driver.
type sent struct {
	ID, Result, Error json.RawMessage
	Method            string
	Params            struct {
		ThreadID, TurnID string
		Input            []struct{ Text string }
	}
}

func (s sent) reply(result string) string { return fmt.Sprintf(`{"id":%s,"result":%s}`, s.ID, result) }

func (s sent) refuse(message string) string {
	return fmt.Sprintf(`{"id":%s,"error":{"code":-32600,"message":%q}}`, s.ID, message)
}

func (s sent) joins(turn string) string { return s.reply(fmt.Sprintf(`{"turn":{"id":%q}}`, turn)) }

// bench is a translator after its handshake, with no process.
type bench struct {
	*agenttest.Recorder
	*translator
	posted []sent
	timers []func()
}

func newBench(t agenttest.T) *bench {
	b := &bench{Recorder: agenttest.NewRecorder(t)}
	b.translator = newTranslator(command{}, agent.Launch{Resume: "m", Emit: b.Emit}, b)
	b.own = policy{approval: `"on-request"`, reviewer: byUser, sandbox: `{"type":"workspaceWrite"}`, model: "model"}
	b.ready, b.inForce = true, b.own
	return b
}

func (b *bench) Post(frame any) { b.posted = append(b.posted, agent.Decode[sent](encode(frame))) }

func (b *bench) After(_ time.Duration, f func()) func() {
	stopped := false
	b.timers = append(b.timers, func() {
		if !stopped {
			stopped = true
			f()
		}
	})
	return func() { stopped = true }
}

func (b *bench) timePasses() {
	for _, fire := range b.timers {
		fire()
	}
}

func (b *bench) last() sent { return b.posted[len(b.posted)-1] }

func (b *bench) feed(lines ...string) {
	for _, line := range lines {
		b.Receive([]byte(line), false)
	}
}

func (b *bench) send(id string) error {
	b.Expect(id)
	return b.Send(agent.Prompt{ID: id, Text: id})
}

func (b *bench) ends() int { return len(agenttest.All[agent.TurnEnded](b.Recorder)) }

// begin returns a bench in Codex's turn "t".
func begin(t *testing.T) *bench {
	t.Helper()
	b := newBench(t)
	must(t, b.send("p"))
	b.feed(b.last().joins("t"), started("m", "t"), hears("t"))
	return b
}

// play runs a whole turn with the given frames inside.
func play(t *testing.T, lines ...string) (*bench, agenttest.Turn) {
	t.Helper()
	b := begin(t)
	b.feed(append(lines, ended("m", "t", "completed"))...)
	equal(t, "turns ended", b.ends(), 1)
	return b, b.AwaitTurnEnd()
}
