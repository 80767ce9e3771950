package opencode

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

// world is a server with OpenCode's loop, whose events and replies reach the translator at any pace.
type world struct {
	*rig
	t       *rapid.T
	events  []string
	replies []func()

	serial   int
	stored   []string // the user messages
	answered string   // the newest one that has a finished reply
	run      *pendingCall
	step     string // the open assistant message, and its parent
	parent   string
	exiting  bool // the loop has looked for messages for the last time

	// What really happened in the turn.
	texts               []string
	failed, interrupted bool
	steers, answers     int
}

func (w *world) say(events ...string) { w.events = append(w.events, events...) }

func (w *world) reply(c *pendingCall, status int) {
	w.replies = append(w.replies, func() { c.then(reply{status: status}) })
}

func (w *world) oneIn(n int, what string) bool { return rapid.IntRange(1, n).Draw(w.t, what) == n }

func (w *world) handle(c *pendingCall) {
	switch m := c.posted(); {
	case strings.HasSuffix(c.path, "/abort"):
		if w.step != "" {
			w.halt(problemOf("MessageAbortedError", "Aborted"))
		}
		w.stop(http.StatusOK)
	case c.method == http.MethodDelete:
		equal(w.t, "a message is deleted during a run", w.run != nil, false)
		w.stored = slices.DeleteFunc(w.stored, func(id string) bool { return strings.HasSuffix(c.path, id) })
	case len(m.Parts) > 0 && w.oneIn(10, "refuse"):
		w.failed = w.failed || !m.NoReply
		w.reply(c, http.StatusBadRequest)
		return
	default:
		if len(m.Parts) > 0 {
			w.stored = append(w.stored, m.MessageID)
		}
		if w.say(userEvent(m.MessageID)); !m.NoReply {
			equal(w.t, "a run begins inside another", w.run != nil, false)
			w.run = c
			w.say(statusEvent("busy"))
			return
		}
	}
	w.reply(c, http.StatusOK)
}

func (w *world) halt(problem object) {
	w.say(eventOf("session.error", object{"error": problem}), statusEvent("idle"), assistantEvent(w.step, w.parent, finished(problem)))
	w.step = ""
}

func (w *world) stop(status int) {
	if w.say(statusEvent("idle")); w.run != nil {
		w.reply(w.run, status)
	}
	w.run, w.exiting = nil, false
}

func (w *world) loop() {
	switch newest := w.stored[len(w.stored)-1]; {
	case w.exiting:
		w.stop(http.StatusOK)
	case w.step != "" && w.oneIn(8, "API error"):
		w.halt(problemOf("APIError", "no"))
		w.failed, w.exiting = true, true
	case w.step != "":
		w.say(textEvent(w.step, w.step, true), assistantEvent(w.step, w.parent, finished(nil)), statusEvent("busy"), userEvent(w.stored[0]))
		w.texts, w.answered, w.step = append(w.texts, w.step), w.parent, ""
	case newest == w.answered:
		w.exiting = true
	case w.oneIn(12, "model not found"):
		w.say(eventOf("session.error", object{"error": problemOf("UnknownError", "Model not found")}))
		w.failed = true
		w.stop(http.StatusInternalServerError)
	default:
		w.serial++
		w.step, w.parent = fmt.Sprint("a", w.serial), newest
		subagentIdle := eventOf("session.status", object{"sessionID": "ses_subagent", "status": object{"type": "idle"}})
		w.say(assistantEvent(w.step, newest, nil), subagentIdle, textEvent(w.step, "", false))
	}
}

// moves lists what can happen next, apart from what the user does.
func (w *world) moves() (moves []func()) {
	if len(w.events) > 0 {
		moves = append(moves, func() {
			event := w.events[0]
			w.events = w.events[1:]
			w.feed(event)
		})
	}
	for i, deliver := range w.replies {
		moves = append(moves, func() {
			w.replies = slices.Delete(w.replies, i, i+1)
			deliver()
		})
	}
	for i, c := range w.calls {
		moves = append(moves, func() {
			w.calls = slices.Delete(w.calls, i, i+1)
			w.handle(c)
		})
	}
	if w.run != nil {
		moves = append(moves, w.loop)
	}
	return moves
}

func (w *world) play() {
	w.texts, w.failed, w.interrupted = nil, false, false
	prompt := agenttest.Prompt("hi")
	w.Expect(prompt.ID)
	must(w.t, w.send(prompt))
	for steers := 2; w.turn != nil; {
		moves := w.moves()
		equal(w.t, "the turn hangs", len(moves) == 0, false)
		// A session gives one command at a time.
		if free := w.steers == w.answers; free && steers > 0 && w.oneIn(10, "steer") {
			steers--
			w.steers++
			w.steer(agenttest.Prompt("more"), func(error) { w.answers++ })
		} else if free && !w.interrupted && w.oneIn(40, "interrupt") {
			w.interrupted = !errors.Is(w.interrupt(), agent.ErrNoTurn)
		} else {
			moves[rapid.IntRange(0, len(moves)-1).Draw(w.t, "move")]()
		}
	}

	turn := w.AwaitTurnEnd()
	equal(w.t, "prompt", turn.PromptID, prompt.ID)
	equal(w.t, "steers that were answered", w.answers, w.steers)
	equal(w.t, "the loop still runs, or a call is on its way", w.run != nil || len(w.calls) > 0, false)
	equal(w.t, "reply", turn.Reply(), strings.Join(w.texts, "\n"))
	switch {
	case turn.Cancelled:
		equal(w.t, "interrupted", w.interrupted, true)
	case turn.Failure != nil:
		equal(w.t, "failed", w.failed, true)
	default:
		equal(w.t, "failed", w.failed, false)
		equal(w.t, "the message answered last", w.answered, w.stored[len(w.stored)-1])
	}
}

func TestTurnsEndOnceAndTruly(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		must(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		w := &world{rig: newRig(t, ""), t: t}
		for range 4 {
			w.play()
		}
	})
}
