package pi

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

// simulation is Pi at the far end of two pipes. Its model repeats each prompt.
type simulation struct {
	*bench
	read      int      // how many of the driver's frames Pi has read
	out       []string // written by Pi, and not yet read by the driver
	preflight []sent   // prompts that are with the extensions' input handlers
	active    bool
	aborted   bool
	taken     []string
	waiting   []string
}

func (s *simulation) write(lines ...string) { s.out = append(s.out, lines...) }

func (s *simulation) setQueue(waiting []string) {
	s.waiting = waiting
	s.write(agenttest.JSON(object{"type": "queue_update", "steering": waiting}))
}

func (s *simulation) readCommand() bool {
	if s.read == len(s.posted) {
		return false
	}
	command := s.posted[s.read]
	s.read++
	data := object{"isStreaming": s.active, "steering": s.waiting, "sessionId": "s", "userMessages": 1, "leafId": "leaf"}
	switch command.Type {
	case "prompt":
		s.preflight = append(s.preflight, command)
		return true
	case "clear_queue":
		s.setQueue(nil)
	case "abort":
		s.aborted = s.active
	}
	s.write(success(command.ID, agenttest.JSON(data)))
	return true
}

func (s *simulation) admit() bool {
	if len(s.preflight) == 0 {
		return false
	}
	prompt := s.preflight[0]
	s.preflight = s.preflight[1:]
	switch {
	case strings.HasPrefix(prompt.Message, "/"):
		s.write(disposed(prompt.ID, "handled"))
	case s.active:
		s.setQueue(append(s.waiting, prompt.Message))
		s.write(disposed(prompt.ID, "queued"))
	default:
		s.write(disposed(prompt.ID, "started"))
		s.run(prompt.Message)
	}
	return true
}

func (s *simulation) run(text string) {
	s.active, s.aborted, s.taken = true, false, []string{text}
	s.write(starts)
}

func (s *simulation) work() bool {
	switch {
	case !s.active:
		return false
	case s.aborted:
		s.active = false
		s.write(says("", "aborted"), aborts)
	case len(s.taken) > 0:
		s.write(delta(s.taken[0]), says(s.taken[0], "stop"))
		s.taken = nil
	case len(s.waiting) > 0:
		s.taken = s.waiting[:1]
		s.setQueue(s.waiting[1:])
	default:
		s.active = false
		s.write(settles)
	}
	return true
}

func (s *simulation) deliver() bool {
	if len(s.out) == 0 {
		return false
	}
	line := s.out[0]
	s.out = s.out[1:]
	s.feed(line)
	return true
}

// However the two sides interleave, each Send gets one end, a turn that completes has answered each
// of its prompts once, no other turn answers them, and only an interrupt cancels.
func TestTurnsUnderAnyInterleaving(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		must(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		s := &simulation{bench: newBench(t)}
		var sends []string
		texts, interrupted := map[string]string{}, map[string]bool{}
		prompt := func() agent.Prompt {
			id := fmt.Sprint("p", len(texts))
			texts[id] = rapid.SampledFrom([]string{id, id, "/command"}).Draw(t, "text")
			return agent.Prompt{ID: id, Text: texts[id]}
		}
		prompted := func() bool { return s.turn != nil && s.turn.promptID != "" }
		actions := []func() bool{s.readCommand, s.admit, s.work, s.deliver}
		for range 200 {
			switch n := rapid.IntRange(0, 23).Draw(t, "action"); {
			case n < 20:
				actions[n%4]()
			case n == 20 && !prompted():
				p := prompt()
				sends = append(sends, p.ID)
				s.Expect(p.ID)
				must(t, s.Send(p))
			case n == 21 && prompted():
				s.Steer(prompt(), func(err error) { equal(t, "refused", errors.Is(err, agent.ErrNoTurn), s.turn.interrupted) })
			case n == 22 && prompted():
				interrupted[s.turn.promptID] = true
				must(t, s.Interrupt())
			case n == 23 && !s.active:
				s.run("unprompted")
			}
		}
		for slices.ContainsFunc(actions, func(act func() bool) bool { return act() }) {
		}

		equal(t, "a turn or a message is left", s.turn != nil || len(s.waiting) > 0, false)
		var ended []string
		for range s.ends() {
			turn := s.AwaitTurnEnd()
			var asked []string
			for _, id := range append([]string{turn.PromptID}, turn.Steered...) {
				if texts[id] == id && id != "" {
					asked = append(asked, id)
				}
			}
			answered := slices.DeleteFunc(strings.Fields(turn.Reply()), func(text string) bool { return text == "unprompted" })
			if turn.Failure != nil || turn.Completed() && !slices.Equal(answered, asked) ||
				slices.ContainsFunc(answered, func(id string) bool { return !slices.Contains(asked, id) }) {
				t.Fatalf("asked %v, got %v", asked, turn)
			}
			if turn.PromptID != "" {
				ended = append(ended, turn.PromptID)
				equal(t, "cancelled with no interrupt", turn.Cancelled && !interrupted[turn.PromptID], false)
			}
		}
		equal(t, "turns", ended, sends)
	})
}
