package pi

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

// Frames as Pi writes them, less the fields that are not read.
const (
	starts  = `{"type":"agent_start"}`
	settles = `{"type":"agent_settled","aborted":false}`
	aborts  = `{"type":"agent_settled","aborted":true}`
	retries = `{"type":"auto_retry_start","maxAttempts":3,"errorMessage":"529"}`
	selects = `{"type":"extension_ui_request","id":"d","method":"select","title":"T","options":["Yes","No"]}`
)

func success(id, data string) string {
	return fmt.Sprintf(`{"type":"response","id":%q,"success":true,"data":%s}`, id, data)
}

func disposed(id, disposition string) string {
	return success(id, fmt.Sprintf(`{"disposition":%q}`, disposition))
}

func delta(text string) string {
	return fmt.Sprintf(`{"type":"message_update","assistantMessageEvent":{"type":"text_delta","contentIndex":0,"delta":%q}}`, text)
}

func says(text, stopReason string) string {
	return `{"type":"message_end","message":{"role":"assistant","content":[{"type":"text","text":"` + text + `"}],"stopReason":"` + stopReason + `"}}`
}

func toolStarts(id, parent string) string {
	return fmt.Sprintf(`{"type":"tool_execution_start","toolCallId":%q,"toolName":%[1]q,"args":{},"parentToolCallId":%q}`, id, parent)
}

func toolProgress(id string) string {
	return fmt.Sprintf(`{"type":"tool_execution_update","toolCallId":%q,"partialResult":{"content":[]}}`, id)
}

func toolEnds(id, text string) string {
	return `{"type":"tool_execution_end","toolCallId":"` + id + `","result":{"content":[{"type":"text","text":"` + text +
		`"},{"type":"image","mimeType":"image/png","data":"AAAA"}]}}`
}

// sent is a frame from the driver.
type sent struct {
	Type, ID, Message string
	Cancelled         bool
}

// bench is a translator after its handshake, with no process.
type bench struct {
	*agenttest.Recorder
	*translator
	posted []sent
	timers []func()
}

func newBench(t agenttest.T) *bench {
	b := &bench{Recorder: agenttest.NewRecorder(t)}
	b.translator = newTranslator(setup{}, b.Emit, b)
	b.ready = true
	return b
}

func (b *bench) Post(frame any) {
	b.posted = append(b.posted, agent.Decode[sent]([]byte(agenttest.JSON(frame))))
}

func (b *bench) After(_ time.Duration, f func()) func() {
	i := len(b.timers)
	b.timers = append(b.timers, f)
	return func() { b.timers[i] = func() {} }
}

func (b *bench) feed(lines ...string) {
	for _, line := range lines {
		b.Receive([]byte(line), false)
	}
}

func (b *bench) last() sent { return b.posted[len(b.posted)-1] }

func (b *bench) ends() int { return len(agenttest.All[agent.TurnEnded](b.Recorder)) }

// begin returns a bench in the middle of a run.
func begin(t *testing.T) *bench {
	b := newBench(t)
	b.Expect("p")
	must(t, b.Send(agent.Prompt{ID: "p"}))
	b.feed(disposed(b.last().ID, "started"), starts)
	return b
}

// play runs the rest of a turn.
func (b *bench) play(t *testing.T, lines ...string) agenttest.Turn {
	t.Helper()
	b.feed(lines...)
	equal(t, "turns ended", b.ends(), 1)
	return b.AwaitTurnEnd()
}

func TestTextThatPiDropsIsTakenBack(t *testing.T) {
	b := begin(t)
	b.feed(delta("bro"), says("bro", "error"), `{"type":"agent_end","willRetry":true}`, retries, starts, delta("cut"), says("cut", "length"),
		`{"type":"compaction_end","willRetry":true,"result":{"tokensBefore":9}}`, starts, delta("draft"))
	completed(t, b.play(t, says("rewritten", "stop"), settles), "rewritten")
	equal(t, "notices", len(agenttest.All[agent.Notice](b.Recorder)), 1)
}

func TestAReplyCutAtTheOutputLimitIsKeptAndFails(t *testing.T) {
	turn := begin(t).play(t, delta("half"), says("half", "length"), settles)
	equal(t, "end", turn.TurnEnded, agent.TurnEnded{PromptID: "p", Failure: agent.CutOff()})
	equal(t, "reply", turn.Reply(), "half")
}

func TestAnExtensionsAbortAfterTheAnswerCancelsNothing(t *testing.T) {
	completed(t, begin(t).play(t, says("all", "stop"), aborts), "all")
}

func TestASteerThatCrossesTheEndOfTheRunKeepsTheTurnOpen(t *testing.T) {
	b := begin(t)
	b.Steer(agent.Prompt{ID: "s"}, func(err error) { must(t, err) })
	steer := b.last().ID
	b.feed(says("one", "stop"), settles)
	completed(t, b.play(t, disposed(steer, "started"), starts, says("two", "stop"), settles), "one\ntwo")
}

func TestARefusedSteerFailsTheTurn(t *testing.T) {
	b := begin(t)
	b.Steer(agent.Prompt{ID: "s"}, func(err error) { must(t, err) })
	refusal := fmt.Sprintf(`{"type":"response","id":%q,"success":false,"error":"not now"}`, b.last().ID)
	equal(t, "end", b.play(t, refusal, says("one", "stop"), settles).TurnEnded,
		agent.TurnEnded{PromptID: "p", Failure: &agent.Failure{Kind: agent.FailureProtocol, Message: "not now"}})
}

func TestAnUnknownRequestIsDismissedWithAWarning(t *testing.T) {
	b := begin(t)
	b.feed(`{"type":"extension_ui_request","id":"x","method":"pickFile"}`)
	equal(t, "reply", b.last(), sent{Type: "extension_ui_response", ID: "x", Cancelled: true})
	contains(t, "warning", agenttest.Await[agent.Notice](b.Recorder, nil).Message, "pickFile")
}

func TestDialogsClose(t *testing.T) {
	for name, closeIt := range map[string]func(*bench){
		"at their time-out": func(b *bench) { b.timers[0]() },
		"with their tool":   func(b *bench) { b.feed(toolEnds("a", "")) },
		"with the turn":     func(b *bench) { b.feed(settles) },
	} {
		b := begin(t)
		b.feed(toolStarts("a", ""), `{"type":"extension_ui_request","id":"d","method":"input","timeout":500}`)
		request := b.AwaitRequest()
		closeIt(b)
		equal(t, name, agenttest.All[agent.RequestWithdrawn](b.Recorder), []agent.RequestWithdrawn{{RequestID: request.ID}})
		equal(t, name, slices.Contains(b.posted, sent{Type: "extension_ui_response", ID: "d", Cancelled: true}), true)
		equal(t, name, errors.Is(b.Respond(request.ID, answer("value", "x")), agent.ErrNotPending), true)
	}
}

func TestTheCallThatAnApprovalNames(t *testing.T) {
	a := toolStarts("a", "")
	for _, c := range []struct {
		lines []string
		want  string // the tool, and the call in the conversation
	}{
		{[]string{a, toolStarts("b", "")}, "b b"},
		{[]string{a, toolStarts("b", ""), toolProgress("b")}, "a a"},
		{[]string{a, toolProgress("a"), toolStarts("n", "a")}, "n a"},
		{[]string{a, toolStarts("n", "a"), toolStarts("m", "a")}, "a a"},
		{[]string{a, toolEnds("a", "")}, " "},
	} {
		b := begin(t)
		b.feed(append(c.lines, selects)...)
		request := b.AwaitRequest()
		equal(t, strings.Join(c.lines, "\n"), request.ToolName+" "+request.ToolUseID, c.want)
	}
}

func TestOnlyPlainLabelsHaveAKind(t *testing.T) {
	b := begin(t)
	b.feed(toolStarts("a", ""), `{"type":"extension_ui_request","id":"d","method":"select",
		"options":["YES","","YES","Yes, delete everything","No questions asked","Allow for this session"]}`)
	equal(t, "options", options(b.AwaitRequest()),
		"YES=allow; Yes, delete everything=other; No questions asked=other; Allow for this session=allow_always; cancel=cancel")
}

func TestFailureKinds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for text, want := range map[string]struct {
			kind  agent.FailureKind
			reset time.Duration
		}{
			`OpenAI API error (401): {"message":"Incorrect key"}`:                      {kind: agent.FailureLogin},
			`Authentication failed for "anthropic". Credentials may have expired`:      {kind: agent.FailureLogin},
			`OAuth refresh failed for openai-codex`:                                    {kind: agent.FailureLogin},
			`You have hit your ChatGPT usage limit (plus plan). Try again in ~42 min.`: {agent.FailureLimit, 42 * time.Minute},
			`Quota exceeded for metric: requests. Please retry in 20.5s.`:              {agent.FailureLimit, 20500 * time.Millisecond},
			`429: {"code":"insufficient_quota"}`:                                       {kind: agent.FailureLimit},
			`429 {"type":"rate_limit_error","message":"Try again in 5s"}`:              {kind: agent.FailureProvider},
			`400 prompt is too long: 401 tokens over`:                                  {kind: agent.FailureProvider},
		} {
			got := newBench(t).failureOf(text, "p", agent.FailureProvider)
			equal(t, text, []any{got.Kind, max(time.Until(got.ResetsAt), 0)}, []any{want.kind, want.reset})
		}
	})
}

func FuzzTranslation(f *testing.F) {
	f.Add(strings.Join([]string{disposed("1", "started"), starts, delta("a"), says("a", "length"), retries, toolStarts("a", ""),
		toolStarts("n", "a"), selects, toolProgress("a"), toolEnds("a", "b"), "interrupt", aborts, starts, settles}, "\n"))
	f.Add(strings.Join([]string{"steer", disposed("1", "handled"), `{"type":"compaction_start"}`, `{"type":"response","id":"2"}`,
		`{"type":"compaction_end","willRetry":true,"result":{"usage":{"input":1}}}`, success("3", `{"sessionId":"s"}`),
		`{"type":"extension_ui_request","method":"notify","message":"m"}`, `{"type":"extension_error","event":"command"}`}, "\n"))
	// The Recorder fails the test on any event that breaks the contract.
	f.Fuzz(func(t *testing.T, input string) {
		b := newBench(t)
		b.Expect("p")
		must(t, b.Send(agent.Prompt{ID: "p"}))
		for i, line := range strings.Split(input, "\n") {
			switch line {
			case "interrupt":
				must(t, b.Interrupt())
			case "steer":
				b.Steer(agent.Prompt{ID: fmt.Sprint(i)}, func(error) {})
			default:
				b.Receive([]byte(line), strings.HasSuffix(line, " "))
			}
		}
	})
}
