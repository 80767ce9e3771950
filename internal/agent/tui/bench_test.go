package tui

import (
	"strings"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/proc"
)

const pasteOn = "\x1b[?2004h"

// bench runs a machine with no process, on a clock of its own.
type bench struct {
	*agenttest.Recorder
	t       agenttest.T
	machine *machine
	record  func(agent.Event)

	now, wake time.Time
	mode      proc.InputMode
	pressed   []string
	log       []agent.Event // not yet read
	ready     bool
	ended     int
}

func newBench(t agenttest.T, p *Profile) *bench {
	b := &bench{Recorder: agenttest.NewRecorder(t), t: t, now: time.Unix(1e9, 0)}
	b.record = contract(b.Recorder)
	b.machine = newMachine(p, agent.TerminalConfig{Columns: 60, Rows: 50}, nil, b, b.now)
	b.do(func(*machine) error { return nil })
	return b
}

func (b *bench) emit(event agent.Event) {
	switch e := event.(type) {
	case agent.Readiness:
		b.ready = e.Ready
	case agent.TurnEnded:
		b.ended++
	}
	b.record(event)
}

func (b *bench) press(keys string)         { b.pressed = append(b.pressed, keys) }
func (b *bench) answer([]byte)             {}
func (b *bench) inputMode() proc.InputMode { return b.mode }

// benchLog is a Journal that gives what the test has logged.
type benchLog struct{ b *bench }

func (benchLog) Started(proc.Identity) {}
func (benchLog) Expect(string)         {}
func (benchLog) Close()                {}
func (l benchLog) Read() (events []agent.Event) {
	events, l.b.log = l.b.log, nil
	return events
}

func (b *bench) try(call func(*machine) error) (err error) {
	b.wake, err = b.machine.at(b.now, call)
	if !b.wake.IsZero() && !b.wake.After(b.now) {
		b.t.Fatalf("the machine asks to be woken in the past")
	}
	return err
}

func (b *bench) do(call func(*machine) error) {
	b.t.Helper()
	agenttest.Must(b.t, b.try(call))
}

// pass moves the clock on, and wakes the machine only when it asks.
func (b *bench) pass(d time.Duration) {
	until := b.now.Add(d)
	for !b.wake.IsZero() && !b.wake.After(until) {
		b.now = b.wake
		b.do(func(*machine) error { return nil })
	}
	b.now = until
}

func (b *bench) write(output string) {
	b.do(func(m *machine) error {
		m.output([]byte(output))
		return nil
	})
}

func (b *bench) print(text string) { b.write(strings.ReplaceAll(text, "\n", "\r\n")) }

func (b *bench) draw(rows ...string) { b.print(frame(rows...)) }

func frame(rows ...string) string {
	return frameStart + pasteOn + "\x1b[?25l\x1b[H\x1b[2J" + strings.Join(rows, "\n") + frameEnd
}

func (b *bench) send(text string) {
	b.t.Helper()
	prompt := agenttest.Prompt(text)
	b.Expect(prompt.ID)
	b.do(func(m *machine) error { return m.send(prompt) })
}

// keys returns what has been pressed since the last call.
func (b *bench) keys() string {
	keys := strings.Join(b.pressed, "")
	b.pressed = nil
	return keys
}

func (b *bench) wantKeys(want string) {
	b.t.Helper()
	agenttest.Equal(b.t, "keys", []byte(b.keys()), []byte(want))
}

// goesOn checks that a long silence does not end the turn.
func (b *bench) goesOn() {
	b.t.Helper()
	ended := b.ended
	b.pass(time.Hour)
	agenttest.Equal(b.t, "ended turns", b.ended, ended)
}

// ends checks that the turn ends in time, and leaves no timer running.
func (b *bench) ends(within time.Duration) agenttest.Turn {
	b.t.Helper()
	if b.pass(within); b.machine.turn != nil {
		b.t.Fatalf("the turn goes on after %v, at:\n%s", within, b.machine.screen.Text())
	}
	b.pass(time.Second)
	agenttest.Equal(b.t, "wake", b.wake, time.Time{})
	return b.AwaitTurnEnd()
}

const promptly = 150 * time.Millisecond

func (b *bench) request() agent.Request {
	b.t.Helper()
	if b.pass(dialogSettles); b.machine.asked == nil {
		b.t.Fatalf("no dialog is reported at:\n%s", b.machine.screen.Text())
	}
	return b.AwaitRequest()
}

// respond returns a channel for the outcome.
func (b *bench) respond(request agent.Request, kind agent.OptionKind) chan error {
	b.t.Helper()
	result := make(chan error, 1)
	b.do(func(m *machine) error {
		return m.respond(request.ID, optionOf(b.t, request, kind), func(err error) { result <- err })
	})
	return result
}

// BenchmarkAppend shows that a line costs the same however long the reply is.
func BenchmarkAppend(bm *testing.B) {
	b := newBench(bm, Custom)
	b.record = func(agent.Event) {}
	line := strings.Repeat("x", 50) + "\r\n"
	for i := 0; bm.Loop(); i++ {
		if i%500_000 == 0 {
			b.print("> ")
			b.pass(time.Second)
			b.send("go")
			b.print("go\n")
		}
		b.write(line)
	}
}
