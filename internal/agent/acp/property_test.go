package acp

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

var profiles = []*Profile{Generic, Gemini, Copilot, Kimi, OpenCode}

// In any order of events: the contract holds, each prompt ends once and not before its result, no
// text is lost or repeated, and each request gets one reply.
func TestTurnsInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newBench(t, rapid.SampledFrom(profiles).Draw(t, "profile"))
		var said strings.Builder
		prompts, asked, owed := 0, 0, false
		callID := rapid.SampledFrom([]string{"a", "b"})
		result := func(reason string) {
			if owed {
				owed = false
				b.answer("session/prompt", `{"stopReason":"`+reason+`"}`)
			}
			if b.posted[len(b.posted)-1].Method == "session/close" {
				b.answer("session/close", `{}`)
				b.answer("session/load", withModes)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"send": func(*rapid.T) {
				if b.turn == nil || b.turn.promptID == "" {
					prompts, owed = prompts+1, true
					b.send(fmt.Sprint("p", prompts))
				}
			},
			"say": func(*rapid.T) {
				word := fmt.Sprint("w", said.Len())
				if !b.replaying {
					said.WriteString(word)
				}
				b.feed(says(word))
			},
			"think": func(*rapid.T) { b.feed(thinks("hm")) },
			"call":  func(t *rapid.T) { b.feed(calls(callID.Draw(t, "call"))) },
			"output": func(t *rapid.T) {
				status := rapid.SampledFrom([]string{"in_progress", "completed", "failed"}).Draw(t, "status")
				b.feed(outputs(callID.Draw(t, "call"), status, rapid.StringMatching(`x{0,2}y?`).Draw(t, "text")))
			},
			"ask": func(t *rapid.T) {
				asked++
				b.feed(asks(asked, callID.Draw(t, "call")))
			},
			"respond": func(t *rapid.T) {
				if len(b.requests) > 0 {
					must(t, b.Respond(b.requests[0].ID, agent.Answer{OptionID: rapid.SampledFrom([]string{"yes", "no"}).Draw(t, "option")}))
				}
			},
			"interrupt": func(t *rapid.T) { must(t, b.Interrupt()) },
			"result": func(t *rapid.T) {
				result(rapid.SampledFrom([]string{"end_turn", "cancelled", "refusal"}).Draw(t, "reason"))
			},
			"elapse": func(*rapid.T) { b.elapse() },
			"":       func(t *rapid.T) { equal(t, "ended before its result", owed && b.turn == nil, false) },
		})
		result("end_turn")
		for len(b.requests) > 0 {
			must(t, b.Respond(b.requests[0].ID, agent.Answer{OptionID: "yes"}))
		}
		b.elapse()
		b.elapse()
		equal(t, "running turn", b.turn, nil)

		var heard strings.Builder
		for range b.ends() {
			turn := b.AwaitTurnEnd()
			heard.WriteString(strings.ReplaceAll(turn.Reply(), "\n", ""))
			if turn.PromptID != "" {
				prompts--
			}
		}
		equal(t, "text", heard.String(), said.String())
		equal(t, "prompts that did not end", prompts, 0)
		replied := map[string]bool{}
		for _, frame := range b.posted {
			if frame.Method == "" {
				equal(t, "replied twice", replied[string(frame.ID)], false)
				replied[string(frame.ID)] = true
			}
		}
		equal(t, "replies", len(replied), asked)
	})
}

// Whatever an agent writes, the events keep the contract and the prompt's turn ends.
func FuzzTranslate(f *testing.F) {
	for i := range profiles {
		f.Add(uint8(i), strings.Join([]string{
			thinks("[Retry 1/2] x. Retrying in 1s..."), says("a"), calls("c"), asks(0, "c"), says("[MODE_UPDATE] plan"), outputs("c", "failed", "[]"),
			updates("tool_call", `"toolCallId":"d__1","status":"completed","rawOutput":[{"imageUrl":{"url":"data:a;base64,YQ=="}}],"content":[{"type":"diff","newText":"a"}]`),
			updates("plan", `"entries":[{"content":"a"}]`), updates("config_option_update", `"configOptions":[{"id":"mode","currentValue":"plan"}]`),
			copilotSays("session.error", `{"message":"m"}`), copilotSays("assistant.usage", `{"inputTokens":1}`), says("Error: m"),
			requests(1, "elicitation/create", strings.ReplaceAll(formParams, "\n", "")), `{"id":3,"result":` + endTurn + `}`, says("late"),
		}, "\n"))
	}
	f.Fuzz(func(t *testing.T, profile uint8, lines string) {
		b := newBench(t, profiles[int(profile)%len(profiles)])
		b.send("p")
		for line := range strings.Lines(lines) {
			if json.Valid([]byte(line)) {
				b.feed(line)
			}
		}
		must(t, b.Interrupt())
		b.answer("session/prompt", endTurn)
		b.finish()
		equal(t, "prompt", agenttest.All[agent.TurnEnded](b.Recorder)[0].PromptID, "p")
	})
}
