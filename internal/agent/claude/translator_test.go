package claude

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

// Frames as Claude Code writes them, less the fields that are not read.
const (
	running   = `{"type":"system","subtype":"session_state_changed","state":"running"}`
	idle      = `{"type":"system","subtype":"session_state_changed","state":"idle"}`
	succeeded = `{"type":"result","subtype":"success","num_turns":1,"terminal_reason":"completed"}`
	apiFailed = `{"type":"result","subtype":"success","num_turns":1,"is_error":true,"terminal_reason":"api_error","result":"API Error: 500"}`
	aborted   = `{"type":"result","subtype":"error_during_execution","is_error":true,"terminal_reason":"aborted_streaming"}`
	stops     = `{"type":"stream_event","event":{"type":"message_stop"}}`
	launched  = `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"u"}]},"tool_use_result":{"status":"async_launched"}}`
	reports   = `{"type":"system","subtype":"task_notification","tool_use_id":"u","status":"completed","summary":"report"}`
)

func lifecycle(id, state string) string {
	return fmt.Sprintf(`{"type":"command_lifecycle","command_uuid":%q,"state":%q}`, id, state)
}

func success(id, body string) string {
	return fmt.Sprintf(`{"type":"control_response","response":{"subtype":"success","request_id":%q,"response":%s}}`, id, body)
}

func begins(id string) string {
	return fmt.Sprintf(`{"type":"stream_event","event":{"type":"message_start","message":{"id":%q,"usage":{"input_tokens":5,"output_tokens":1}}}}`, id)
}

func delta(text string) string {
	return fmt.Sprintf(`{"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"text":%q}}}`, text)
}

func says(id, text string) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"id":%q,"content":[{"type":"text","text":%q}]}}`, id, text)
}

func calls(id, toolUseID string) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"id":%q,"content":[{"type":"tool_use","id":%q,"name":"Agent","input":{}}]}}`, id, toolUseID)
}

func toolResult(toolUseID, text string) string {
	return `{"type":"user","message":{"content":[{"type":"tool_result","content":"` + text + `","tool_use_id":"` + toolUseID + `"}]},"tool_use_result":"a string"}`
}

func asks(id string) string {
	return fmt.Sprintf(`{"type":"control_request","request_id":%q,"request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"a\nb"}}}`, id)
}

// sent is a frame from the driver.
type sent struct {
	frame
	UUID string `json:"uuid"`
}

// bench is a translator after its handshake, with no process.
type bench struct {
	*agenttest.Recorder
	*translator
	posted []sent
}

func newBench(t agenttest.T) *bench {
	b := &bench{Recorder: agenttest.NewRecorder(t)}
	b.translator = newTranslator(setup{sessionID: "s", persistent: true}, b.Emit, func(frame any) {
		b.posted = append(b.posted, agent.Decode[sent]([]byte(agenttest.JSON(frame))))
	})
	b.ready = true
	return b
}

func (b *bench) feed(lines ...string) {
	for _, line := range lines {
		b.Receive([]byte(line), false)
	}
}

func (b *bench) send(id string) error {
	b.Expect(id)
	return b.Send(agent.Prompt{ID: id, Text: "do the whole job"})
}

func (b *bench) ends() int { return len(agenttest.All[agent.TurnEnded](b.Recorder)) }

// play runs a whole turn with the given frames inside.
func play(t *testing.T, lines ...string) (*bench, agenttest.Turn) {
	t.Helper()
	b := newBench(t)
	must(t, b.send("p"))
	b.feed(running, lifecycle("p", "started"))
	b.feed(lines...)
	b.feed(lifecycle("p", "completed"), idle)
	equal(t, "turns ended", b.ends(), 1)
	return b, b.AwaitTurnEnd()
}

func TestIdleWrittenBeforeOurMessageWasReadEndsNothing(t *testing.T) {
	b := newBench(t)
	b.feed(running, says("m0", "unprompted"))
	must(t, b.send("p"))
	b.feed(lifecycle("other", "completed"), succeeded, idle, running, lifecycle("p", "started"), says("m1", "one"), succeeded, lifecycle("p", "completed"))
	must(t, b.steer(agent.Prompt{ID: "s"}))
	b.feed(idle, running, lifecycle("s", "queued"), lifecycle("s", "started"), says("m2", "two"), succeeded, lifecycle("s", "completed"))
	equal(t, "turns ended", b.ends(), 0)
	b.feed(idle)
	equal(t, "prompt", completed(t, b.AwaitTurnEnd(), "unprompted\none\ntwo").PromptID, "p")
}

func TestInterruptThatComesTooLateCancelsNothing(t *testing.T) {
	b := newBench(t)
	must(t, b.send("p"))
	b.feed(running, lifecycle("p", "started"), says("m", "all"))
	_ = b.Interrupt()
	equal(t, "steering", b.steer(agent.Prompt{ID: "s"}), agent.ErrNoTurn)
	b.feed(succeeded, lifecycle("p", "completed"), idle)
	completed(t, b.AwaitTurnEnd(), "all")
}

func TestLastResultIsTheOutcome(t *testing.T) {
	b, turn := play(t, apiFailed, says("m", "recovered"), succeeded)
	completed(t, turn, "recovered")
	equal(t, "notices", agenttest.All[agent.Notice](b.Recorder), []agent.Notice{{Level: agent.LevelWarning, Message: "API Error: 500"}})

	_, turn = play(t, succeeded, apiFailed, `{"type":"result","num_turns":0}`)
	failed(t, turn, agent.FailureProvider, "500")
}

func TestDroppedPromptIsAFailure(t *testing.T) {
	b := newBench(t)
	must(t, b.send("p"))
	b.feed(lifecycle("p", "refused"))
	failed(t, b.AwaitTurnEnd(), agent.FailureProtocol, "refused")
}

func TestAgentWithNoStateEventsEndsAtItsResult(t *testing.T) {
	b := newBench(t)
	must(t, b.send("p"))
	b.feed(says("m", "old"), succeeded)
	completed(t, b.AwaitTurnEnd(), "old")
}

func TestWholeValueWinsAndUsageIsMerged(t *testing.T) {
	b, turn := play(t, begins("m"), delta("dra"), says("m", "final"), says("m", "second"),
		`{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"max_tokens"},"usage":{"input_tokens":null,
		"output_tokens":7,"cache_read_input_tokens":8,"cache_creation_input_tokens":9,"cache_creation":{"ephemeral_1h_input_tokens":9}}}}`,
		stops, succeeded)
	usage := only(t, completed(t, turn, "final\nsecond"), agent.ItemUsage)
	equal(t, "tokens", *usage.Tokens, agent.Tokens{Input: 5, Output: 7, CacheRead: 8, CacheWrite: 9})
	equal(t, "stop reason", usage.StopReason, "max_tokens")
	equal(t, "cache lifetime", b.Current().Usage.PromptCache.TTLSeconds, 3600)
}

func TestSubagentMayReportBeforeItsLaunchIsNoted(t *testing.T) {
	_, turn := play(t, calls("m", "u"), reports, launched, succeeded)
	equal(t, "result", only(t, turn, agent.ItemToolResult).Text, "report")
}

func TestWorkThatBeginsDuringCompactIsATurn(t *testing.T) {
	b := newBench(t)
	var outcome error
	b.Compact(func(err error) { outcome = err })
	id := b.posted[0].UUID
	b.feed(running, begins("m"), says("m", "woke"), succeeded,
		fmt.Sprintf(`{"type":"result","result":"Too little.","user_message_uuids":[%q]}`, id), lifecycle(id, "completed"), idle)
	errorHas(t, outcome, "Too little.")
	completed(t, b.AwaitTurnEnd(), "woke")
}

func TestOversizeRequestSaysSoAndIsAllowedUnchanged(t *testing.T) {
	b := newBench(t)
	b.Receive([]byte(asks("r")), true)
	request := b.AwaitRequest()
	equal(t, "title", request.Title, "Bash: a ⏎ b")
	contains(t, "detail", request.Detail, "too large")
	must(t, b.Respond(request.ID, agent.Answer{OptionID: "allow"}))
	equal(t, "reply", string(b.posted[0].Response.Body), `{"behavior":"allow"}`)

	b.Receive([]byte("{}"), true)
	contains(t, "notice", agenttest.Await[agent.Notice](b.Recorder, nil).Message, "skipped")
}

func TestStartFailsIfBypassCannotBeLeft(t *testing.T) {
	b := newBench(t)
	b.ready, b.wanted.Mode = false, agent.ModeAuto
	var outcome error
	b.Handshake(func(err error) { outcome = err })
	b.feed(success(b.posted[0].RequestID, `{"current_permission_mode":"bypassPermissions"}`))
	b.feed(fmt.Sprintf(`{"type":"control_response","response":{"subtype":"error","request_id":%q,"error":"unavailable"}}`, b.posted[1].RequestID))
	errorHas(t, outcome, "cannot leave the bypass mode")
}

func TestAModeThatDoesNotTakeNeverLeavesAWiderOne(t *testing.T) {
	refused := func(id string) string {
		return fmt.Sprintf(`{"type":"control_response","response":{"subtype":"error","request_id":%q,"error":"unavailable"}}`, id)
	}
	overruled := func(id string) string { return success(id, `{"mode":"acceptEdits"}`) }
	for _, reply := range []func(string) string{refused, overruled} {
		b := newBench(t)
		b.ready, b.wanted.Mode = false, agent.ModeAsk
		var outcome error
		b.Handshake(func(err error) { outcome = err })
		b.feed(success(b.posted[0].RequestID, `{"current_permission_mode":"acceptEdits"}`))
		b.feed(reply(b.posted[1].RequestID))
		errorHas(t, outcome, "cannot leave the acceptEdits mode for ask")
	}
}

func TestRequestThatItsTurnLeavesOpenIsDenied(t *testing.T) {
	b, _ := play(t, asks("r"), succeeded)
	var replies []string
	for _, f := range b.posted {
		if f.Response.RequestID == "r" {
			replies = append(replies, agent.Decode[struct{ Behavior string }](f.Response.Body).Behavior)
		}
	}
	equal(t, "replies", replies, []string{"deny"})
}

func TestSessionHeldElsewhereIsBusy(t *testing.T) {
	if err := startupError(&frame{StartupFailure: "session_held_by_background"}); !errors.Is(err, agent.ErrSessionBusy) {
		t.Error(err)
	}
}

// However our commands cross the agent's frames, a prompt's turn ends once, and only after the
// agent has dealt with every message of it.
func TestTurnsEndOnceAndLast(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newBench(t)
		var pipe, queue []string // frames on their way to us, and messages that the agent holds
		owed := map[string]bool{}
		read, serial, prompts, working := 0, 0, 0, false
		newID := func() string { serial++; return fmt.Sprint("id", serial) }
		wake := func() {
			if !working {
				working, pipe = true, append(pipe, running)
			}
		}
		ended := func() (n int) {
			for _, e := range agenttest.All[agent.TurnEnded](b.Recorder) {
				if e.PromptID != "" {
					n++
				}
			}
			return n
		}
		agentReads := func(*rapid.T) {
			if read == len(b.posted) {
				return
			}
			in := b.posted[read]
			if read++; in.Type == "user" {
				wake()
				queue, pipe = append(queue, in.UUID), append(pipe, lifecycle(in.UUID, "queued"))
			} else if in.Request.Subtype == "interrupt" {
				for _, id := range queue {
					pipe = append(pipe, lifecycle(id, "cancelled"))
				}
				queue = nil
			}
		}
		agentWorks := func(*rapid.T) {
			if len(queue) > 0 {
				pipe = append(pipe, lifecycle(queue[0], "started"), says(newID(), "x"), succeeded, lifecycle(queue[0], "completed"))
				queue = queue[1:]
			} else if working {
				working, pipe = false, append(pipe, idle)
			}
		}
		weRead := func(t *rapid.T) {
			for range min(len(pipe), 3) {
				if f := agent.Decode[frame]([]byte(pipe[0])); f.State == "completed" || f.State == "cancelled" {
					delete(owed, f.CommandUUID)
				}
				before := b.ends()
				b.feed(pipe[0])
				if pipe = pipe[1:]; b.ends() > before && len(owed) > 0 {
					t.Fatalf("the turn ended before %v", owed)
				}
			}
		}
		b.feed(lifecycle("earlier", "completed"))
		t.Repeat(map[string]func(*rapid.T){
			"send or steer": func(t *rapid.T) {
				id := newID()
				if ended() < prompts {
					if b.steer(agent.Prompt{ID: id}) == nil {
						owed[id] = true
					}
				} else if err := b.send(id); err != nil {
					t.Fatal(err)
				} else {
					prompts, owed[id] = prompts+1, true
				}
			},
			"interrupt":   func(*rapid.T) { _ = b.Interrupt() },
			"agent wakes": func(*rapid.T) { wake(); pipe = append(pipe, says(newID(), "y"), succeeded) },
			"agent reads": agentReads, "agent works": agentWorks, "we read": weRead,
		})
		for working || len(pipe) > 0 || read < len(b.posted) {
			agentReads(t)
			agentWorks(t)
			weRead(t)
		}
		if ended() != prompts || b.turn != nil {
			t.Fatalf("%d of %d turns ended, and %+v is left", ended(), prompts, b.turn)
		}
	})
}

// lenient forgives a step's ID that comes twice, which only the provider can prevent.
type lenient struct{ *testing.T }

func (l lenient) Errorf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !strings.Contains(text, "counted twice") {
		l.Error(text)
	}
}

// Whatever the agent writes, the events keep the contract. Lines that are not JSON stand for
// our own commands.
func FuzzTranslator(f *testing.F) {
	for _, lines := range [][]string{
		{"send", running, lifecycle("p0", "started"), begins("m"), delta("a"), says("m", "a"), calls("m", "u"), stops,
			asks("r"), "respond", toolResult("u", "out"), succeeded, lifecycle("p0", "completed"), idle},
		{running, calls("m", "u"), launched, "steer", reports, "interrupt", aborted, idle, "compact", apiFailed},
		{`{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"AskUserQuestion","input":{"questions":[{"question":"Q"}]}}}`,
			"respond", `{"type":"control_cancel_request","request_id":"r"}`},
		{`{"type":"rate_limit_event","rate_limit_info":{"rateLimitType":"five_hour","utilization":1e308,"resetsAt":1e99}}`,
			`{"type":"system","subtype":"init","session_id":"new","permissionMode":"plan"}`, success("agentapi-1", `{"title":"t"}`)},
	} {
		f.Add(strings.Join(lines, "\n"))
	}
	f.Fuzz(func(t *testing.T, transcript string) {
		b := newBench(lenient{t})
		for i, line := range strings.Split(transcript, "\n") {
			id := fmt.Sprint("p", i)
			switch {
			case json.Valid([]byte(line)):
				b.Receive([]byte(line), len(line)%7 == 0)
			case line == "send" && (b.turn == nil || b.turn.promptID == ""):
				must(t, b.send(id))
			case line == "steer":
				_ = b.steer(agent.Prompt{ID: id}) // there may be no turn
			case line == "interrupt":
				_ = b.Interrupt()
			case line == "compact":
				b.Compact(func(error) {})
			case line == "respond":
				for _, opened := range agenttest.All[agent.RequestOpened](b.Recorder) {
					_ = b.Respond(opened.Request.ID, agent.Answer{OptionID: "allow", Text: "note"}) // it may be closed
				}
			}
		}
	})
}
