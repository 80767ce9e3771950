package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// label starts every reply.
const label = "[Simulated] "

// turn has the moves that scenes are made of. Once it is stopped they emit nothing and take no
// time, so a scene need not check after each one.
type turn struct {
	conn   *conn
	id     string
	done   chan struct{}
	stop   func() // closes done, once
	answer chan agent.Answer

	// The rest belongs to the goroutine that plays.
	ids, step     int
	input, output int // bytes in this step
	failure       *agent.Failure
	rest          string // the prompt after its first word
	wantsJSON     bool   // a prompt had a schema
	structured    string // the answer to that
}

func newTurn(c *conn, promptID string) *turn {
	t := &turn{conn: c, id: promptID, done: make(chan struct{}), answer: make(chan agent.Answer, 1)}
	t.stop = sync.OnceFunc(func() { close(t.done) })
	return t
}

func (t *turn) stopped() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// locked runs f under the conn's lock, unless the turn is stopped.
func (t *turn) locked(f func(c *conn)) {
	t.conn.mu.Lock()
	defer t.conn.mu.Unlock()
	if !t.stopped() {
		f(t.conn)
	}
}

func (t *turn) emit(event agent.Event) { t.locked(func(c *conn) { c.emit(event) }) }

func (t *turn) pause(d time.Duration) {
	select {
	case <-time.After(d):
	case <-t.done:
	}
}

func (t *turn) steered() (waiting bool) {
	t.locked(func(c *conn) { waiting = len(c.steers) > 0 })
	return waiting
}

func (t *turn) mode() (mode agent.Mode) {
	t.locked(func(c *conn) { mode = c.settings.Mode })
	return mode
}

func (t *turn) setMode(mode agent.Mode) {
	_ = t.conn.Configure(context.Background(), agent.Settings{Mode: mode}) // fails only once closed
}

func (t *turn) newID() string {
	t.ids++
	return fmt.Sprintf("%s-%d", t.id, t.ids)
}

// open starts an item of this step.
func (t *turn) open(item agent.Item) *agent.Item {
	item.ID, item.Step = t.newID(), fmt.Sprintf("%s-step-%d", t.id, t.step)
	t.emit(item)
	return &item
}

func (t *turn) grow(item *agent.Item, text string) {
	item.Text += text
	t.output += len(text)
	t.emit(agent.Delta{ItemID: item.ID, Text: text})
}

func (t *turn) finish(item *agent.Item) {
	item.Done = true
	t.emit(*item)
}

// stream emits a whole item, word by word.
func (t *turn) stream(kind agent.ItemKind, text string) {
	item := t.open(agent.Item{Kind: kind})
	for word := range strings.SplitAfterSeq(text, " ") {
		t.grow(item, word)
	}
	t.finish(item)
}

// say emits a reply, which ends the step.
func (t *turn) say(text string) {
	t.stream(agent.ItemText, label+strings.TrimSpace(text))
	t.endStep("end_turn")
}

func (t *turn) note(text string) {
	t.open(agent.Item{Kind: agent.ItemSystem, Text: label + text, Done: true})
}

// endStep accounts for one imagined model call, at four bytes to a token.
func (t *turn) endStep(reason string) {
	usage := agent.Item{Kind: agent.ItemUsage, Done: true, StopReason: reason}
	t.locked(func(c *conn) {
		usage.Model = c.settings.Model
		usage.Tokens = &agent.Tokens{Input: t.input/4 + 1, Output: t.output/4 + 1, CacheRead: systemTokens + c.history}
		c.history = min(c.history+usage.Tokens.Input+usage.Tokens.Output, contextSize-systemTokens)
		c.reportContext()
	})
	t.open(usage)
	t.step, t.input, t.output = t.step+1, 0, 0
}

// ask waits for the answer to a request. It is empty if the turn is stopped first.
func (t *turn) ask(request agent.Request) agent.Answer {
	request.ID = t.newID()
	t.locked(func(c *conn) {
		c.pending = request.ID
		c.emit(agent.RequestOpened{Request: request})
	})
	select {
	case answer := <-t.answer:
		if answer.OptionID == optionCancel.ID {
			t.stop()
		}
		return answer
	case <-t.done:
		return agent.Answer{}
	}
}

// tool is an imagined tool call and its result.
type tool struct {
	name   string
	input  string // JSON
	effect effect
	detail string // shown with a request for approval
	output string
	failed bool
	images []agent.Image
}

// use plays a tool call, if the mode and the user permit it. It ends the step.
func (t *turn) use(call tool) (refusal string) {
	if call.effect != reads && t.mode() == agent.ModePlan && !approved(t.proposePlan()) {
		t.endStep("tool_use")
		return "No plan is approved, so nothing may change."
	}
	useID := t.newID()
	t.open(agent.Item{Kind: agent.ItemToolCall, ToolUseID: useID, ToolName: call.name, ToolInput: json.RawMessage(call.input)})
	t.output += len(call.input)
	if refusal = t.permit(call, useID); refusal != "" {
		call.output, call.failed, call.images = refusal, true, nil
	}
	result := t.open(agent.Item{Kind: agent.ItemToolResult, ToolUseID: useID, ToolName: call.name})
	for line := range strings.Lines(call.output) {
		t.pause(60 * time.Millisecond)
		t.grow(result, line)
	}
	result.IsError, result.Images = call.failed, call.images
	t.finish(result)
	t.endStep("tool_use")
	return refusal
}

// quote sets the user's text apart as a Markdown code block, where it stays text.
func quote(text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return " "
	}
	const indent = "\n    "
	return "\n" + indent + strings.NewReplacer("\r\n", indent, "\r", indent, "\n", indent).Replace(agent.Excerpt(text, 500)) + "\n\n"
}
