package acp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

func TestOnlyEndTurnIsASuccess(t *testing.T) {
	for reason, want := range map[string]string{
		"refusal": "provider: The agent refused", "max_tokens": "provider: The agent stopped at the model's limit",
		"max_turn_requests": "protocol: The agent stopped at its limit", "cancelled": "protocol: The agent cancelled",
		"new_reason": `unknown reason "new_reason"`, "": "unknown reason",
	} {
		b := newBench(t, Generic)
		b.send("p")
		b.feed(says("half"))
		b.answer("session/prompt", `{"stopReason":"`+reason+`"}`)
		turn := b.settle()
		equal(t, "reply", turn.Reply(), "half")
		contains(t, reason, fmt.Sprintf("%s: %s", turn.Failure.Kind, turn.Failure.Message), want)
	}
}

func TestEndTurnWithNoOutputIsAFailure(t *testing.T) {
	b := newBench(t, Generic)
	failed(t, b.play(), agent.FailureProvider, "without a reply")
	failed(t, b.play(thinks("hm"), says("")), agent.FailureProvider, "without a reply")
	completed(t, b.play(calls("c"), outputs("c", "completed", "")), "")
}

func TestANoteIsAnAnswerOnlyToACommand(t *testing.T) {
	b := newBench(t, Generic)
	compacted, told := updates("compaction_update", `"status":"completed"`), updates("notice", `"severity":"info","title":"Hello"`)
	failed(t, b.play(compacted, told), agent.FailureProvider, "without a reply")

	b.Expect("command")
	must(t, b.Send(agent.Prompt{ID: "command", Text: "/compact"}))
	b.feed(compacted)
	b.answer("session/prompt", endTurn)
	completed(t, b.settle(), "")
	completed(t, b.play(updates(messageChunk, `"content":{"type":"image","data":"AAAA"}`)), "")
}

func TestInterruptOfARequestAfterTheResultCancels(t *testing.T) {
	b := newBench(t, Generic)
	b.send("p")
	b.feed(calls("c"))
	b.answer("session/prompt", endTurn)
	b.sync()
	b.feed(asks(0, "c"))
	must(t, b.Interrupt())
	cancelled(t, b.AwaitTurnEnd())
}

func TestPasswordStaysOutOfEvents(t *testing.T) {
	b := newBench(t, OpenCode)
	b.password = agent.NewPassword()
	completed(t, b.play(says("PASSWORD="+b.password)), "PASSWORD=[redacted]")
}

func TestErrorsHaveKinds(t *testing.T) {
	for code, kind := range map[int]agent.FailureKind{
		codeAuthRequired: agent.FailureLogin, -32602: agent.FailureProtocol, -32603: agent.FailureProvider, 429: agent.FailureProvider,
	} {
		b := newBench(t, Generic)
		b.send("p")
		b.feed(fmt.Sprintf(`{"id":%s,"error":{"code":%d,"message":"No","data":{"details":"why"}}}`, b.last("session/prompt").ID, code))
		failed(t, b.settle(), kind, "No: why")
	}
}

func TestOutputAfterTheResultStaysInItsTurn(t *testing.T) {
	b := newBench(t, Generic)
	b.send("punctual")
	b.feed(says("a"))
	b.answer("session/prompt", endTurn)
	b.sync()
	equal(t, "turns ended with no wait", b.ends(), 1)
	b.AwaitTurnEnd()

	b.send("late")
	b.feed(says("a"), calls("c"))
	b.answer("session/prompt", endTurn)
	b.sync()
	b.feed(outputs("c", "completed", "out"), says("b"))
	equal(t, "result", only(t, completed(t, b.settle(), "a\nb"), agent.ItemToolResult).Text, "out")

	b.send("now expected to be late")
	b.feed(says("a"))
	b.answer("session/prompt", endTurn)
	b.sync()
	b.feed(says("b"))
	completed(t, b.settle(), "ab")
}

func TestUpdateOfAnEarlierTurnsCallIsNotThisTurns(t *testing.T) {
	b := newBench(t, Generic)
	b.play(calls("c"))
	equal(t, "items", len(b.play(outputs("c", "completed", "old"), says("new")).Items), 1)
	turn := b.play(calls("c"), outputs("c", "completed", "one"), calls("c"), outputs("c", "completed", "two"))
	equal(t, "results of an ID that is used again", len(turn.Of(agent.ItemToolResult)), 2)
}

func TestUnpromptedWorkIsATurnOfItsOwn(t *testing.T) {
	b := newBench(t, Generic)
	b.feed(says("news"), asks(0, "c"))
	b.elapse()
	equal(t, "turns ended while a request is open", b.ends(), 0)
	must(t, b.Respond(b.AwaitRequest().ID, agent.Answer{OptionID: "yes"}))
	equal(t, "prompt", completed(t, b.settle(), "news").PromptID, "")

	b.feed(says("more"))
	completed(t, b.play(says("reply")), "more\nreply")
	b.feed(calls("c"))
	must(t, b.Interrupt())
	cancelled(t, b.AwaitTurnEnd())
}

func TestInterruptCancelsRequestsAndIsRepeated(t *testing.T) {
	b := newBench(t, Generic)
	b.send("p")
	b.feed(says("a"), asks(0, "c"))
	must(t, b.Interrupt())
	equal(t, "reply", string(b.last("").Result), `{"outcome":{"outcome":"cancelled"}}`)
	b.feed(asks(1, "d"))
	equal(t, "a later request's reply", string(b.last("").ID), "1")
	b.elapse()
	equal(t, "last frame", b.posted[len(b.posted)-1].Method, "session/cancel")
	b.answer("session/prompt", endTurn)
	posted := len(b.posted)
	cancelled(t, b.settle())
	equal(t, "frames after the result", len(b.posted), posted)
}

func TestAgentMayCancelAtADenial(t *testing.T) {
	b := newBench(t, Generic)
	b.send("p")
	b.feed(asks(0, "c"))
	must(t, b.Respond(b.AwaitRequest().ID, agent.Answer{OptionID: "no"}))
	b.answer("session/prompt", `{"stopReason":"cancelled"}`)
	cancelled(t, b.settle())
}

func TestToolContentReplaces(t *testing.T) {
	b := newBench(t, Generic)
	b.send("p")
	b.feed(calls("c"), outputs("c", "in_progress", "a"), outputs("c", "in_progress", "ab"))
	equal(t, "deltas", agenttest.All[agent.Delta](b.Recorder)[0].Text, "b")
	b.feed(outputs("c", "in_progress", "x"), updates("tool_call_update", `"toolCallId":"c","status":"failed","rawOutput":{"message":"why"}`))
	result := b.Current().Items[1]
	equal(t, "result", []any{result.Text, result.IsError, result.Done}, []any{"x\nwhy", true, true})

	b.feed(updates("tool_call", `"toolCallId":"d","title":"Look","status":"completed","locations":[{"path":"/p"}],"content":[
		{"type":"diff","path":"p","oldText":"a\nb\n","newText":"a\nc\n"},{"type":"content","content":{"type":"image","mimeType":"image/png","data":"cG5n"}}]`))
	items := b.Current().Items
	equal(t, "call", items[2].ToolName+string(items[2].ToolInput), `Look{"title":"Look","path":"/p"}`)
	equal(t, "diff", items[3].Text, "--- p\n+++ p\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n")
	equal(t, "images", items[3].Images, []agent.Image{{MediaType: "image/png", Data: []byte("png")}})

	b.Receive([]byte(outputs("e", "completed", "cut")), true)
	equal(t, "truncated", b.Current().Items[5].Truncated, true)
	b.Receive([]byte("{}"), true)
	contains(t, "warning", warnings(b.Recorder), "too large")
}

func TestKindsOfChunk(t *testing.T) {
	b := newBench(t, Generic)
	inMessage := func(id, text string) string {
		return updates(messageChunk, `"messageId":"`+id+`","content":`+textBlock(text))
	}
	turn := b.play(inMessage("1", "a"), inMessage("1", "b"), inMessage("2", "c "),
		updates(messageChunk, `"content":{"type":"resource_link","name":"n","uri":"file:///n"}`),
		updates(messageChunk, `"content":{"type":"image","data":"cG5n"}`),
		updates("user_message_chunk", `"content":`+textBlock("echo")),
		strings.Replace(says("a subagent's"), `"sessionId":"s"`, `"sessionId":"other"`, 1),
		updates("notice", `"severity":"warning","title":"Careful","description":"now"`))
	completed(t, turn, "ab\nc [n](file:///n)")
	contains(t, "note", only(t, turn, agent.ItemSystem).Text, "image content")
	equal(t, "warnings", warnings(b.Recorder), "Careful: now")
}

func TestTokensAreCountedOnceEach(t *testing.T) {
	const reported = `{"stopReason":"end_turn","usage":{"inputTokens":100,"outputTokens":10,"thoughtTokens":5,"cachedReadTokens":60}}`
	for p, want := range map[*Profile][2]agent.Tokens{
		Generic: {{Input: 100, Output: 15, CacheRead: 60}, {Input: 100, Output: 15, CacheRead: 60}},
		Gemini:  {{Input: 40, Output: 15, CacheRead: 60}, {Input: 40, Output: 15, CacheRead: 60}},
		Copilot: {{Input: 40, Output: 10, CacheRead: 60}, {}},
	} {
		b := newBench(t, p)
		for _, want := range want {
			b.send("p")
			b.answer("session/prompt", reported)
			equal(t, p.name, tokens(b.settle()), want)
		}
	}
}

func TestGeminiTakesBackABrokenStream(t *testing.T) {
	retry := updates(thoughtChunk, `"_meta":{"retry":true},"content":`+textBlock("_[Stream interrupted. Retrying response...]_"))
	turn := newBench(t, Gemini).play(thinks("**A**\na"), thinks("**B**\nb"), says("half"), retry, says("whole"))
	equal(t, "thinking", only(t, completed(t, turn, "whole"), agent.ItemThinking).Text, "**A**\na\n\n**B**\nb")
}

func copilotSays(kind, data string) string {
	return `{"method":"github.com/copilot/sessionEvent","params":{"sessionId":"s","type":"` + kind + `","data":` + data + `}}`
}

func TestCopilotErrors(t *testing.T) {
	b := newBench(t, Copilot)
	quota := copilotSays("session.error", `{"errorType":"quota","message":"spent"}`)
	failed(t, b.play(quota, says("Error: spent")), agent.FailureLimit, "spent")
	completed(t, b.play(quota, says("Error: spent"), copilotSays("assistant.message_delta", `{"deltaContent":"a"}`), says("a")), "a")

	// Without its events, only an error that is the last chunk can be told from the model's words.
	equal(t, "failure", b.play(says("Error: 500")).Failure, &agent.Failure{Kind: agent.FailureProvider, Message: "Error: 500"})
	completed(t, b.play(says("Error: 500"), says(" means")), "Error: 500 means")
	completed(t, b.play(says("Info: Operation cancelled by user")), "")
}

func TestCompactionNeedsASignOfSuccess(t *testing.T) {
	b := newBench(t, Generic)
	compact := func(lines ...string) error {
		return b.outcome(b.Compact, func() {
			b.feed(lines...)
			b.answer("session/prompt", endTurn)
			b.sync()
		})
	}
	equal(t, "not advertised", b.outcome(b.Compact, func() {}), agent.ErrUnsupported)
	b.feed(updates("available_commands_update", `"availableCommands":[{"name":"compact"}]`), updates("usage_update", `"used":9,"size":10`))
	errorHas(t, compact(says("Nothing to do")), "Nothing to do")
	errorHas(t, compact(updates("compaction_update", `"status":"failed","error":"why"`)), "why")
	must(t, compact(updates("compaction_update", `"status":"completed"`)))
	must(t, compact(updates("usage_update", `"used":2,"size":10`)))
	equal(t, "turns", b.ends(), 0)

	b = newBench(t, Copilot)
	must(t, b.outcome(b.Compact, func() {
		b.feed(says("Compacted conversation history."))
		b.answer("session/prompt", endTurn)
	}))

	b = newBench(t, Kimi)
	errorHas(t, b.outcome(b.Compact, func() {
		b.answer("session/prompt", endTurn)
		b.feed(says("Compaction cancelled."))
	}), "cancelled")
}

func BenchmarkChunk(b *testing.B) {
	t := newBench(b, Generic)
	t.send("p")
	t.emit = func(agent.Event) {}
	frame := []byte(says(strings.Repeat("x", 64)))
	b.ReportAllocs()
	for b.Loop() {
		t.Receive(frame, false)
	}
}
