package tui

import (
	"flag"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

// simulation is an agent with Claude Code's layout, which may or may not report its state.
type simulation struct {
	*bench
	rt      *rapid.T
	reports bool

	conversation []string
	draft        string
	busy         bool
	reply        []string
	dialogs      int // how many it has opened
	asking       bool
	selected     int

	// What the user has asked for: a prompt that the agent has yet to take, and an option.
	sent    *string
	running bool
	wanted  int
	stopped bool
}

func (s *simulation) redraw(state string) {
	rows := s.conversation
	if len(s.reply) > 0 {
		rows = append(rows[:len(rows):len(rows)], indented("● ", "  ", strings.Join(s.reply, "\n")))
	}
	rows = strings.Split(strings.Join(rows, "\n"), "\n")
	rows = rows[max(0, len(rows)-24):] // it scrolls
	output := frame(claudeScreen(rows, s.draft, s.busy)...)
	if s.asking {
		output = frame(claudeDialog(rows, "command "+strconv.Itoa(s.dialogs), s.selected)...)
	}
	if output = strings.ReplaceAll(output, "\n", "\r\n"); s.reports && state != "" {
		output += report(state)
	}
	cut := rapid.IntRange(0, len(output)).Draw(s.rt, "cut")
	s.write(output[:cut])
	s.pass(time.Duration(rapid.IntRange(0, 50).Draw(s.rt, "lag")) * time.Millisecond)
	s.write(output[cut:])
}

// readKeys lets the agent act on all that has been pressed.
func (s *simulation) readKeys() {
	for len(s.pressed) > 0 {
		keys := s.pressed[0]
		s.pressed = s.pressed[1:]
		switch text, pasted := strings.CutPrefix(keys, pasteStart); {
		case keys == esc && s.busy:
			s.stopped = true
			s.finish("idle")
		case s.asking && keys == esc+"[B":
			s.selected++
			s.redraw("")
		case s.asking && keys == enter:
			agenttest.Equal(s.t, "the option under Enter", s.selected, s.wanted)
			s.asking, s.wanted = false, -1
			s.redraw("working")
		case s.busy || s.sent == nil:
			s.t.Fatalf("the keys %q came out of turn", keys)
		case pasted:
			if text = strings.TrimSuffix(text, pasteEnd); strings.ContainsFunc(strings.ReplaceAll(text, "\n", ""), unicode.IsControl) {
				s.t.Fatalf("a paste holds keys: %q", text)
			}
			s.draft += text
			s.redraw("")
		case keys == enter:
			agenttest.Equal(s.t, "the prompt", s.draft, asText(*s.sent))
			s.conversation = append(s.conversation, "", indented("❯ ", "  ", s.draft), "")
			s.sent, s.draft, s.busy = nil, "", true
			s.redraw("working")
		case strings.Contains(keys, ctrlU):
			s.draft = ""
			s.redraw("")
		default:
			s.t.Fatalf("unknown keys %q", keys)
		}
	}
}

func (s *simulation) finish(state string) {
	agenttest.Equal(s.t, "the turn runs as long as the agent works", s.machine.turn != nil, true)
	s.busy, s.asking = false, false
	s.redraw(state)
	want, within := strings.Join(s.reply, "\n"), promptly
	if !s.stopped && !s.machine.answered(s.machine.turn) {
		within += guessSettles
	}
	turn := s.ends(within)
	if s.stopped {
		agenttest.Cancelled(s.t, turn)
	} else {
		agenttest.Completed(s.t, turn, want)
	}
	if want != "" {
		s.conversation = append(s.conversation, indented("● ", "  ", want))
	}
	s.reply, s.running, s.stopped, s.wanted = nil, false, false, -1
	s.wantKeys("")
}

func (s *simulation) step() {
	working := s.busy && !s.asking
	switch action := rapid.SampledFrom(strings.Fields("send draft say ask answer keys stop wait end")).Draw(s.rt, "action"); {
	case action == "send" && !s.running:
		text := rapid.SampledFrom([]string{"same", "1. a\n2. b", "a\x1b[201~\r\x03", "你好"}).Draw(s.rt, "prompt")
		s.sent, s.running = &text, true
		s.send(text)
	case action == "draft" && !s.running:
		s.draft += "draft"
		s.redraw("")
	case action == "say" && working && len(s.reply) < 8:
		s.reply = append(s.reply, rapid.SampledFrom([]string{"same", "❯ 1. Yes", "2. No", "esc to interrupt", "好"}).Draw(s.rt, "line"))
		s.redraw("")
	case action == "ask" && working:
		s.asking, s.selected = true, 0
		s.dialogs++
		s.redraw("blocked")
	case action == "answer" && s.asking:
		s.pass(dialogSettles)
		s.wanted = rapid.IntRange(0, 2).Draw(s.rt, "option")
		s.do(func(m *machine) error {
			return m.respond(m.asked.id, strconv.Itoa(s.wanted+1), func(err error) { agenttest.Must(s.t, err) })
		})
	case action == "keys" && s.asking:
		s.asking = false
		s.redraw("working")
		agenttest.Equal(s.t, "a request outlives its dialog", s.machine.asked != nil, false)
	case action == "stop" && s.busy:
		s.do((*machine).interrupt)
	case action == "wait":
		s.goesOn()
	case action == "end" && working:
		s.finish("done")
	}
	s.readKeys()
}

func TestAnyOrderOfEvents(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		agenttest.Must(t, seed.Value.Set("1"))
	}
	rapid.Check(t, func(rt *rapid.T) {
		s := &simulation{bench: newBench(rt, Claude), rt: rt, reports: rapid.Bool().Draw(rt, "reports"), wanted: -1}
		s.write("\x1b[?1049h")
		s.redraw("idle")
		s.pass(time.Minute)
		for range 150 {
			s.step()
		}
	})
}

var allProfiles = []*Profile{Claude, Codex, Pi, Kimi, Goose, Aider, Gemini, Copilot, Amp, Auggie, Cursor, AmazonQ, OpenCode, Custom}

// FuzzOutput feeds a machine anything. The bytes from 0xf8 up are calls and pauses. The Recorder
// checks the contract, and the machine must come to rest.
func FuzzOutput(f *testing.F) {
	const send, stop, keys, answer, wait = "\xf8", "\xf9", "\xfa", "\xfb", "\xfc"
	rows := func(rows []string) string { return strings.ReplaceAll(frame(rows...), "\n", "\r\n") }
	turn := []string{"❯ hi", "", "● a", "  b"}
	for i := range allProfiles {
		f.Add(uint8(i), "> "+wait+send+"hi\r\nout\r\nGo? [y/n] "+wait+answer+"y\r\n> "+wait+keys+"\r\n\x1b[2J"+stop)
		f.Add(uint8(i), rows(claudeScreen(nil, "", false))+wait+send+rows(claudeScreen(nil, "hi", false))+rows(claudeScreen(turn, "", true))+
			rows(claudeDialog(turn, "x", 0))+wait+answer+rows(claudeScreen(turn, "", false))+report("error"))
	}
	for _, l := range boxLayouts {
		f.Add(uint8(3), rows(l.box("", false))+wait+send+rows(l.box("hi", false))+rows(append(append(l.echo, l.reply...), l.box("", true)...)))
	}
	f.Fuzz(func(t *testing.T, profile uint8, script string) {
		b := newBench(t, allProfiles[int(profile)%len(allProfiles)])
		for script != "" {
			n := 0
			for n < len(script) && script[n] < send[0] {
				n++
			}
			b.write(script[:n])
			if n == len(script) {
				break
			}
			switch m := b.machine; script[n : n+1] {
			case send:
				if m.turn == nil || m.turn.promptID == "" && m.turn.next == nil {
					b.send("hi\nthere")
				}
			case stop:
				_ = b.try((*machine).interrupt) // there may be no turn
			case keys:
				b.do(func(m *machine) error {
					m.typed("x\r")
					return nil
				})
			case answer:
				_ = b.try(func(m *machine) error { return m.respond("dialog-"+strconv.Itoa(m.requests), "2", func(error) {}) })
			default:
				b.pass(6 * time.Second)
			}
			script = script[n+1:]
		}
		if b.pass(5 * time.Minute); !b.wake.IsZero() && (b.machine.turn == nil || !b.machine.turn.interrupted) {
			t.Errorf("a timer still runs")
		}
		for _, e := range agenttest.All[agent.RequestOpened](b.Recorder) {
			if e.Request.Screen == "" {
				t.Errorf("a dialog has no screen: %+v", e)
			}
		}
	})
}
