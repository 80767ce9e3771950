package codex

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

// simulated is Codex's side of a turn, with its frames still on their way to us.
type simulated struct {
	pipe   []string
	serial int
	turns  []*simulatedTurn // not completed
	inbox  []string         // messages that the conversation's turn has yet to answer
	// commands holds the threads that have one running.
	commands map[string]bool
}

type simulatedTurn struct {
	thread, id string
	started    bool
}

func (s *simulated) newID() string {
	s.serial++
	return fmt.Sprint("id", s.serial)
}

func (s *simulated) write(lines ...string) { s.pipe = append(s.pipe, lines...) }

func (s *simulated) turnOf(thread string) *simulatedTurn {
	if i := slices.IndexFunc(s.turns, func(turn *simulatedTurn) bool { return turn.thread == thread }); i >= 0 {
		return s.turns[i]
	}
	s.turns = append(s.turns, &simulatedTurn{thread: thread, id: s.newID()})
	return s.turns[len(s.turns)-1]
}

func (s *simulated) end(turn *simulatedTurn, status string) {
	if turn.thread == "m" {
		s.inbox = nil
	}
	s.turns = slices.DeleteFunc(s.turns, func(other *simulatedTurn) bool { return other == turn })
	s.write(ended(turn.thread, turn.id, status))
}

func (s *simulated) read(in sent) {
	switch in.Method {
	case "turn/start":
		for _, part := range in.Params.Input {
			s.inbox = append(s.inbox, part.Text)
		}
		s.write(in.joins(s.turnOf("m").id))
	case "turn/interrupt":
		if i := slices.IndexFunc(s.turns, func(turn *simulatedTurn) bool { return turn.started && turn.id == in.Params.TurnID }); i >= 0 {
			s.end(s.turns[i], "interrupted")
		}
	case "thread/backgroundTerminals/clean":
		delete(s.commands, in.Params.ThreadID)
		fallthrough
	case "thread/backgroundTerminals/list":
		s.write(in.reply("{}"))
	}
}

func (s *simulated) work(turn *simulatedTurn, deed string) {
	switch {
	case !turn.started:
		turn.started = true
		s.write(started(turn.thread, turn.id))
	case turn.thread == "m" && len(s.inbox) > 0:
		s.write(hears(turn.id), closes(turn.id, message(s.newID(), s.inbox[0])))
		s.inbox = s.inbox[1:]
	case deed == "spawn" && turn.thread == "m":
		s.write(spawned(turn.id, s.turnOf(s.newID()).thread))
	case deed == "run":
		s.commands[turn.thread] = true
	default:
		s.end(turn, "completed")
	}
}

// However our commands cross Codex's frames, a prompt's turn ends once. If it was not interrupted,
// each of its messages has been answered. If it was, no command is left.
func TestTurnsEndOnceAndLast(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, codex := newBench(t), &simulated{commands: map[string]bool{}}
		var owed []string
		read, interrupted, woken := 0, false, false
		codexReads := func(*rapid.T) {
			if read < len(b.posted) {
				codex.read(b.posted[read])
				read++
			}
		}
		weRead := func(t *rapid.T) {
			for range min(len(codex.pipe), 3) {
				before := b.ends()
				b.feed(codex.pipe[0])
				if codex.pipe = codex.pipe[1:]; b.ends() == before {
					continue
				}
				turn := b.AwaitTurnEnd()
				replies := strings.Split(turn.Reply(), "\n")
				switch {
				case len(owed) > 0 && turn.PromptID != owed[0], turn.Failure != nil, turn.Cancelled && !interrupted:
					t.Fatalf("the turn of %v ended as %v", owed, turn)
				case !turn.Cancelled && slices.ContainsFunc(owed, func(id string) bool { return !slices.Contains(replies, id) }):
					t.Fatalf("%v is owed, and the turn ended as %v", owed, turn)
				case !woken && (len(codex.turns) > 0 || interrupted && len(codex.commands) > 0):
					t.Fatalf("the turn ended with turns %v and commands %v", codex.turns, codex.commands)
				}
				owed, interrupted = nil, false
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"send or steer": func(t *rapid.T) {
				id := codex.newID()
				if owed != nil {
					b.Steer(agent.Prompt{ID: id, Text: id}, func(err error) {
						if err == nil {
							owed = append(owed, id)
						}
					})
				} else if owed = []string{id}; b.send(id) != nil {
					t.Fatal("an idle driver refused a prompt")
				}
			},
			"interrupt": func(*rapid.T) {
				interrupted = interrupted || b.turn != nil
				_ = b.Interrupt()
			},
			"Codex works": func(t *rapid.T) {
				if len(codex.turns) > 0 {
					codex.work(rapid.SampledFrom(codex.turns).Draw(t, "turn"), rapid.SampledFrom([]string{"spawn", "run", "end"}).Draw(t, "deed"))
				} else if rapid.IntRange(0, 9).Draw(t, "wakes") == 9 {
					woken = true
					codex.turnOf("m")
				}
			},
			"Codex reads": codexReads, "we read": weRead,
		})
		for len(codex.turns)+len(codex.pipe) > 0 || read < len(b.posted) {
			if codexReads(t); len(codex.turns) > 0 {
				codex.work(codex.turns[0], "end")
			}
			weRead(t)
		}
		if owed != nil || b.turn != nil {
			t.Fatalf("%v is owed, and %+v is left", owed, b.turn)
		}
	})
}

// Whatever Codex writes, the events keep the contract. Lines that are not JSON stand for our own
// commands.
func FuzzTranslator(f *testing.F) {
	const command = `{"type":"commandExecution","id":"c","command":"/bin/sh -c 'a b'"}`
	opening := []string{"send", `{"id":1,"result":{"turn":{"id":"t"}}}`, started("m", "t"), hears("t")}
	for _, lines := range [][]string{
		{opens("t", message("a", "")), delta("agentMessage/delta", "a", "x"), closes("t", message("a", "x")), tokens("t", 1, `{"inputTokens":1}`)},
		{opens("t", command), asks("item/commandExecution/requestApproval", `"itemId":"c"`), "respond", delta("commandExecution/outputDelta", "c", "x"),
			"interrupt", closes("t", command), "time"},
		{spawned("t", "k"), started("k", "u"), "steer", ended("k", "u", "failed"), notice("thread/closed", "k", "", `"a":1`), "compact"},
		{notice("thread/settings/updated", "m", "", `"threadSettings":{"collaborationMode":{"mode":"plan"}}`),
			closes("t", `{"type":"plan","text":"p"}`), ended("m", "t", "completed"), "respond", "time"},
		{closes("t", `{"type":"agentMessage","questions":[{"title":"Q"}]}`), "respond", notice("turn/plan/updated", "m", "t", `"plan":[]`),
			asks("mcpServer/elicitation/request", `"mode":"form","requestedSchema":{"properties":{"a":{"type":"number","minimum":1}}}`), "respond"},
		{closes("t", `{"type":"mcpToolCall","result":{"content":[{"type":"image","data":"aGk="}]}}`),
			notice("error", "m", "t", `"willRetry":true,"error":{}`), notice("account/rateLimits/updated", "", "", `"rateLimits":{"primary":{"resetsAt":1e99}}`)},
	} {
		f.Add(strings.Join(slices.Concat(opening, lines, []string{ended("m", "t", "completed")}), "\n"))
	}
	f.Fuzz(func(t *testing.T, transcript string) {
		b := newBench(t)
		for i, line := range strings.Split(transcript, "\n") {
			id := fmt.Sprint("p", i)
			switch {
			case json.Valid([]byte(line)):
				b.Receive([]byte(line), len(line)%7 == 0)
			case line == "send" && (b.turn == nil || b.turn.promptID == ""):
				must(t, b.send(id))
			case line == "steer":
				b.Steer(agent.Prompt{ID: id}, func(error) {})
			case line == "interrupt":
				must(t, b.Interrupt())
			case line == "compact":
				b.Compact(func(error) {})
			case line == "time":
				b.timePasses()
			case line == "respond":
				for _, opened := range agenttest.All[agent.RequestOpened](b.Recorder) {
					_ = b.Respond(opened.Request.ID, anyAnswer(opened.Request, i)) // it may be closed
				}
			}
		}
	})
}

func anyAnswer(r agent.Request, seed int) agent.Answer {
	if len(r.Questions) > 0 {
		return agent.Answer{Answers: map[string][]string{r.Questions[0].ID: {fmt.Sprint(seed)}}}
	}
	return pick(r.Options[seed%len(r.Options)].ID)
}
