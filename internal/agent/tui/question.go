package tui

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// dialogSettles also outlasts the moment in which agents ignore keys in a new dialog.
const dialogSettles = 200 * time.Millisecond

// unreadable is the identity of whatever waits for keys but shows no options.
const unreadable = "unreadable"

const asksForText pattern = `[:?]$`

// sighting is the dialog that the screen shows, which may be gone in a moment.
type sighting struct {
	identity string
	since    time.Time
}

// question is a dialog that has been reported.
type question struct {
	id, identity, screen string

	// done is set while we move to the wanted option. from is where the last arrow was pressed.
	done         func(error)
	wanted, from int
	pressedAt    time.Time
	answered     bool
}

// watchDialog keeps the open request in step with the screen.
func (m *machine) watchDialog() {
	d, settled := m.sight()
	if q := m.asked; q != nil {
		// If an answered dialog stays, the key was lost or the same question follows. Ask again.
		if d == nil || d.identity != q.identity || q.answered && m.lasted(q.pressedAt, stillSettles) {
			m.closeQuestion()
		}
	}
	switch q := m.asked; {
	case q == nil && settled:
		m.requests++
		m.asked = &question{id: "dialog-" + strconv.Itoa(m.requests), identity: d.identity, screen: d.screen}
		m.emit(agent.RequestOpened{Request: d.request(m.asked.id)})
	case q == nil || q.answered:
	case q.done != nil:
		m.choose(q, d)
	case d.screen != q.screen && (d.identity != unreadable || m.lasted(m.drawnAt, dialogSettles)):
		q.screen = d.screen
		m.emit(agent.RequestOpened{Request: d.request(q.id)})
	}
}

// sight finds what the agent waits at, if that is not its prompt, and says whether that has lasted.
func (m *machine) sight() (d *dialog, settled bool) {
	if d = m.view.dialog; d == nil && m.stuck() {
		d = &dialog{identity: unreadable, title: m.profile.name + " waits at a screen that only keys can answer", screen: tail(m.screen, shownRows)}
		if d.screen == "" {
			d.screen = "(The screen is blank.)"
		}
	}
	if d == nil {
		m.sighted = sighting{}
		return nil, false
	}
	if d.identity != m.sighted.identity {
		m.sighted = sighting{d.identity, m.now}
	}
	return d, d.identity == unreadable || m.lasted(m.sighted.since, dialogSettles)
}

// stuck says whether the agent has been neither working nor at its prompt for too long.
func (m *machine) stuck() bool {
	p, v, t := m.profile, m.view, m.turn
	already := m.sighted.identity == unreadable
	switch {
	case m.report.State == stateBlocked:
		return already || m.lasted(m.drawnAt, guessSettles) || m.lasted(m.shapeAt, guessSettles) && v.box == nil
	case !m.started:
		if m.hasStarted() {
			return false
		}
		still := v.box == nil && m.screen.Last() >= m.screen.Top() && m.lasted(m.drawnAt, startSettles)
		return already || still || m.lasted(m.began, startLimit)
	case v.box != nil || m.report.State == stateWorking || t != nil && t.boxed && m.leftToShell():
		return false
	case t != nil && t.boxed, !p.learns && p.prompt == "":
		return m.lasted(m.shapeAt, guessSettles)
	case t == nil || t.phase < entered:
		return (t == nil || t.phase == waiting) && m.offPrompt() && m.lasted(m.drawnAt, guessSettles)
	}
	asks := v.atEnd && v.lineRow > t.row && asksForText.matches(v.line) && t.prompt != "" && !samePrompt(v.line, t.prompt)
	return asks && m.lasted(m.drawnAt, stillSettles)
}

func (m *machine) closeQuestion() {
	q := m.asked
	if m.asked = nil; q.done != nil {
		q.done(agent.ErrNotPending)
	}
	if !q.answered {
		m.emit(agent.RequestWithdrawn{RequestID: q.id})
	}
}

// respond starts to pick an option. Unless it fails, done is called once.
func (m *machine) respond(requestID, optionID string, done func(error)) error {
	q, d := m.asked, m.view.dialog
	if q == nil || q.id != requestID || q.answered || q.done != nil {
		return agent.ErrNotPending
	}
	n, err := strconv.Atoi(optionID)
	if d == nil || err != nil || n < 1 || n > len(d.choices) {
		return fmt.Errorf("the dialog has no option %q", optionID)
	}
	q.done, q.wanted, q.from = done, n-1, -1
	return nil
}

// choose moves one option at a time, and presses Enter only when the screen shows the wanted one.
// No arrow is sent twice: a late one would move the selection under Enter.
func (m *machine) choose(q *question, d *dialog) {
	keys := d.choices[q.wanted].keys
	switch {
	case keys != "" || d.selected == q.wanted:
		if keys == "" {
			keys = enter
		}
		m.press(keys)
		q.done(nil)
		q.done, q.answered, q.pressedAt = nil, true, m.now
		m.lasted(m.now, stillSettles)
	case d.selected != q.from:
		arrow, prefix := d.next, esc+"["
		if q.wanted < d.selected {
			arrow = d.previous
		}
		if m.screen.Modes().AppCursorKeys {
			prefix = esc + "O"
		}
		m.press(prefix + string(arrow))
		q.from, q.pressedAt = d.selected, m.now
		fallthrough
	default:
		if m.lasted(q.pressedAt, keyLimit) {
			q.done(errors.New("the dialog's selection does not move: answer it with raw keys"))
			q.done = nil
		}
	}
}
