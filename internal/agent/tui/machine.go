package tui

import (
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
	"github.com/agentapi/agentapi/internal/vt"
)

// How long something must last to be believed.
const (
	promptSettles = 40 * time.Millisecond  // the usual prompt is back
	boxSettles    = 100 * time.Millisecond // the box shows with no busy mark
	guessSettles  = time.Second            // something looks like a prompt, or hides the box
	stillSettles  = 2 * time.Second        // nothing tells the state but that output has stopped
	startSettles  = 5 * time.Second        // a known agent shows neither its box nor a question
)

// How long we wait for something that should come at once, on a machine that may be loaded.
const (
	frameLimit = time.Second
	keyLimit   = 15 * time.Second
	startLimit = 30 * time.Second
)

const (
	shownRows = 30   // of the screen, in an error or a dialog that we cannot read
	maxCause  = 2000 // characters of an agent's account of an error
)

// The states of OSC 7501.
const (
	stateIdle    = "idle"
	stateWorking = "working"
	stateBlocked = "blocked"
	stateDone    = "done"
	stateError   = "error"
)

// link is a machine's way out.
type link interface {
	emit(agent.Event)
	// press sends keys, and answer the reply to a query. Neither waits.
	press(keys string)
	answer(reply []byte)
	inputMode() proc.InputMode
}

// A machine makes every decision about one run. It has no goroutine and reads no clock: each call
// goes through at, which says when it next wants one.
type machine struct {
	link
	profile *Profile
	screen  *vt.Emulator
	log     logState
	mender  overlapMender

	now, wake time.Time
	began     time.Time
	// drawnAt is when the screen last changed, and unseenAt when the output that has not been looked
	// at began.
	drawnAt, unseenAt time.Time
	view              view
	// shapeAt is when the box last came or went.
	shapeAt  time.Time
	report   vt.Status
	reportAt time.Time

	announced, started, ready bool
	// guessed: only stillness said that it had started, and it has had no input since.
	guessed bool
	// prompt is the line at which an unknown program waits.
	prompt string
	// lastDraft is what the box last held, which is the prompt of a turn begun by keys.
	lastDraft string
	// strayKeys: a line may hold keys that were never submitted.
	strayKeys bool
	// falseMark: the busy mark outlasted an interrupt, and nothing has been drawn since.
	falseMark bool
	before    shown

	turn     *turn
	asked    *question
	sighted  sighting
	requests int
}

func newMachine(profile *Profile, size agent.TerminalConfig, journal agent.Journal, link link, now time.Time) *machine {
	m := &machine{link: link, profile: profile, began: now, drawnAt: now, shapeAt: now, log: logState{journal: journal}}
	m.screen = vt.New(vt.Config{
		Cols: size.Columns, Rows: size.Rows,
		Reply: link.answer, OnStatus: m.reported,
		OnTitle: func(title string) {
			if m.turn != nil && profile.busyTitle.matches(title) {
				m.turn.sawWork()
			}
			m.drawnAt = m.now
		},
	})
	m.view = profile.look(m.screen)
	return m
}

// at makes a call at the given time and acts on the result. With no output before then, it wants
// another at wake, unless that is zero.
func (m *machine) at(now time.Time, call func(*machine) error) (wake time.Time, err error) {
	m.now, m.wake = now, time.Time{}
	err = call(m)
	if m.observe() {
		m.decide()
	}
	return m.wake, err
}

// lasted says whether d has passed since then. If not, it asks to be woken when it has.
func (m *machine) lasted(since time.Time, d time.Duration) bool {
	due := since.Add(d)
	if m.now.Before(due) && (m.wake.IsZero() || due.Before(m.wake)) {
		m.wake = due
	}
	return !m.now.Before(due)
}

func (m *machine) output(data []byte) {
	if m.unseenAt.IsZero() {
		m.unseenAt = m.now
	}
	if m.profile.overlaps {
		data = m.mender.mend(data)
	}
	_, _ = m.screen.Write(data) // never fails
}

func (m *machine) reported(status vt.Status) {
	if status.ID != "" {
		return
	}
	if m.report, m.reportAt = status, m.now; status.State == "clear" {
		m.report = vt.Status{}
	}
	if m.turn == nil && m.started && status.State == stateWorking {
		m.beginUnprompted()
	}
	if t := m.turn; t != nil && t.phase >= entered && (status.State != stateIdle || t.report.State == stateWorking || t.report.State == stateBlocked) {
		t.report = m.report
		t.sawWork()
	}
}

// observe looks at new output. It returns false while a frame is half drawn.
func (m *machine) observe() bool {
	if m.unseenAt.IsZero() {
		return true
	}
	if m.screen.Modes().Synchronized && !m.lasted(m.unseenAt, frameLimit) {
		return false
	}
	m.unseenAt = time.Time{}
	changes, was := m.screen.TakeChanges(), m.view
	if changes.Any() {
		m.drawnAt, m.falseMark = m.now, false
		m.started, m.guessed = m.started && !m.guessed, false
	}
	if m.view = m.profile.look(m.screen); (was.box == nil) != (m.view.box == nil) {
		m.shapeAt = m.now
	}
	if m.view.draft != "" {
		m.lastDraft = m.view.draft
	}
	if t := m.turn; t != nil {
		if t.redrawn = true; t.reader != nil {
			t.reader.touch(changes)
		}
		t.moved = t.moved || t.phase >= entered && changes.First < m.view.end
	}
	m.log.unread = true
	return true
}

func (m *machine) decide() {
	if m.turn == nil && m.started && m.view.box != nil && m.busy() {
		m.beginUnprompted()
	}
	m.readLog()
	m.watchDialog()
	if !m.started && m.asked == nil && m.hasStarted() {
		m.started, m.guessed = true, m.view.box == nil && m.view.line == ""
		m.before = m.shown()
		m.emit(agent.Greeted{Text: m.view.greeting(m.screen)})
	}
	if m.turn != nil {
		m.advance()
	}
	ready := m.started && m.asked == nil && (m.turn != nil || m.sighted.identity == "")
	if ready != m.ready || !m.announced {
		m.ready, m.announced = ready, true
		m.emit(agent.Readiness{Ready: ready})
	}
}

// busy goes by the agent's own report where it makes one.
func (m *machine) busy() bool {
	if m.report.State != "" {
		return m.report.State == stateWorking
	}
	return m.view.busy && !m.falseMark
}

// hasStarted says whether the agent can take its first prompt.
func (m *machine) hasStarted() bool {
	p, v := m.profile, m.view
	switch {
	case v.dialog != nil || m.busy() || m.report.State == stateBlocked:
		return false
	case v.box != nil && p.reports && m.report.State == "": // a dialog may yet take the place of the box
		return m.lasted(m.shapeAt, startSettles)
	case v.box != nil && !m.screen.Modes().BracketedPaste: // it may not be reading yet
		return m.lasted(m.shapeAt, keyLimit) || p.learns && m.lasted(m.shapeAt, stillSettles)
	case v.box != nil:
		return m.lasted(m.shapeAt, boxSettles)
	case !p.learns:
		return v.atEnd && p.isPrompt(v.line) && m.lasted(m.drawnAt, promptSettles)
	case m.hidesInput():
		return false
	case v.atEnd && promptLike.matches(v.line):
		return m.lasted(m.drawnAt, promptSettles)
	}
	// A program with no prompt cannot be told from one that is slow to start, so give that time.
	if m.screen.Last() >= m.screen.First() {
		return m.lasted(m.drawnAt, startSettles)
	}
	return m.inputMode().Canonical && m.lasted(m.drawnAt, keyLimit)
}

// hidesInput is true at a prompt for a password.
func (m *machine) hidesInput() bool {
	mode := m.inputMode()
	return mode.Canonical && !mode.Echo
}

// typed takes note of keys that go to the agent as they are.
func (m *machine) typed(keys string) {
	submits := strings.ContainsAny(keys, "\r\n")
	switch t := m.turn; {
	case t != nil:
		t.stopped = t.stopped || !t.boxed && strings.Contains(keys, ctrlC)
	case !m.started || m.sighted.identity != "":
	case m.view.box != nil:
		if submits {
			m.before = m.shown()
		}
	case submits:
		m.learnPrompt()
		m.beginUnprompted()
	default:
		m.learnPrompt()
	}
	m.guessed = false
	m.drawnAt = m.now // what was still before these keys says nothing now
	m.strayKeys = !strings.HasSuffix(keys, enter) && !strings.HasSuffix(keys, "\n")
}

// exited is the last call.
func (m *machine) exited(exit proc.Exit, now time.Time) {
	m.now = now
	m.log.unread = true
	m.readLog()
	if m.log.journal != nil {
		m.log.journal.Close()
	}
	if m.asked != nil && m.asked.done != nil {
		m.asked.done(agent.ErrNotPending)
	}
	exit.Stderr = agent.Excerpt(tail(m.screen, shownRows/3), maxCause)
	m.emit(agent.Exited{Reason: exit.String()})
}
