package tui

import (
	"cmp"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
	"github.com/agentapi/agentapi/internal/vt"
)

const (
	// keyGap keeps two presses of Esc from being read as one sequence.
	keyGap = 200 * time.Millisecond
	// interruptAgain is how long an agent may go on working before its key is pressed again.
	interruptAgain = 2500 * time.Millisecond
	// stopLimit is how long a busy mark is believed on a still screen after an interrupt. It must be
	// less than the 10 s after which the session restarts the agent.
	stopLimit = 2 * interruptAgain
)

const (
	loginTrouble pattern = `(?i)\b401\b|unauthori[sz]ed|not logged in|/login\b|invalid api key|authentication(?:_| )?(?:error|failed)`
	limitTrouble pattern = `(?i)usage limit|hit your .*limit`
)

type turn struct {
	promptID, text string
	// next is a prompt that came during the agent's own work.
	next *agent.Prompt
	// boxed says that the prompt went into an input box.
	boxed bool

	phase phase
	// movedAt is when we last pressed a key for the prompt, and shownAt when its paste showed.
	movedAt, shownAt time.Time
	redrawn          bool
	draft            string // being erased
	leftShell        bool
	erases, enters   int

	// Without a box: the program's prompt, its row, the terminal's modes there, and the lines to come.
	prompt    string
	row       int
	mode      proc.InputMode
	bracketed bool
	rest      []string

	// worked: the agent has said or shown that it was busy. report is the last that it said.
	worked bool
	// moved: the conversation has been drawn on since Enter.
	moved  bool
	report vt.Status
	// restAt is since when it has looked idle with the reply unchanged.
	restAt time.Time
	fence  fence

	// interrupted: we were asked to stop it. stopped: a key for that was pressed.
	interrupted, stopped     bool
	presses                  int
	interruptedAt, pressedAt time.Time
	// cleaned is the end of the user's turn, while this one runs the profile's afterInterrupt.
	cleaned *agent.TurnEnded

	reader *reader
	reply
	logged turnLog
}

// fence is a space that was typed at the given time, with the cursor in the given column.
type fence struct {
	at     time.Time
	column int
	passed bool
}

func (m *machine) newTurn(promptID, text string) *turn {
	return &turn{promptID: promptID, text: text, movedAt: m.now, logged: turnLog{calls: map[string]bool{}}}
}

func (t *turn) sawWork() {
	if t.phase >= entered {
		if t.worked, t.restAt = true, (time.Time{}); t.fence.passed {
			t.fence = fence{}
		}
		if t.boxed {
			t.phase = taken
		}
	}
}

func (m *machine) beginUnprompted() {
	t := m.newTurn("", "")
	t.phase, t.boxed = taken, m.view.box != nil || m.profile.prompt == "" && !m.profile.learns
	if t.boxed {
		t.reader, t.worked = newBoxReader(m.profile, m.screen, m.lastDraft), true
	} else {
		t.atPrompt(m)
		t.reader = newLineReader(m.profile, m.screen, "", t.row)
	}
	m.turn = t
	m.emit(agent.TurnStarted{})
}

// advance moves the turn on, and ends it when the agent has.
func (m *machine) advance() {
	t := m.turn
	if m.busy() {
		t.sawWork()
	}
	if t.phase < taken {
		if m.deliver(t); m.turn != t || t.phase < entered || t.boxed && t.phase < taken {
			return
		}
	}
	follow := m.followPrompt
	if t.boxed {
		follow = m.followBox
	}
	if over := follow(t); over && m.logHasCaughtUp(t) {
		m.finish(t)
	} else if !over && t.interrupted && m.turn == t {
		m.pressInterrupt(t)
	}
}

// followBox streams the reply, and says when the agent is idle again.
func (m *machine) followBox(t *turn) (over bool) {
	v := m.view
	if v.box != nil || v.dialog != nil {
		if v.box == nil {
			v.frame, v.width = m.before.frame, m.before.width
		}
		t.reader.read(v)
	}
	changed := m.stream(t)
	// The screen may lag behind a report, but not for long.
	behind := v.box == nil || v.busy && t.logged.end == nil
	if m.leftToShell() {
		return m.lasted(m.drawnAt, guessSettles)
	}
	if m.busy() || v.queued || m.report.State == stateBlocked || behind && (t.report.State == "" || !m.lasted(m.reportAt, stillSettles)) {
		t.restAt = time.Time{}
		return false
	}
	if changed && t.logged.end == nil || t.restAt.IsZero() {
		t.restAt = m.now
	}
	if m.profile.lags && !m.drawnAll(t) {
		return false
	}
	answered := m.answered(t)
	m.awaitLog(t)
	switch {
	case t.logged.end != nil:
		// The log can be ahead of the terminal, whose late report of this work would start a turn.
		return m.report.State == "" || t.report.State != "" || m.lasted(t.restAt, stillSettles)
	case t.worked && !answered && !t.stopped && !t.logged.seen && t.report.State != stateIdle: // a reply or an error may follow
		return m.lasted(t.restAt, guessSettles)
	case t.worked, answered && !m.profile.learns && m.report.State == "":
		return m.lasted(t.restAt, boxSettles)
	case slashCommand.matches(t.text), answered && !m.profile.learns: // too quick for a report
		return m.lasted(t.restAt, guessSettles)
	case answered && m.profile.learns:
		return m.lasted(t.restAt, stillSettles) && m.lasted(m.drawnAt, stillSettles) || m.lasted(t.restAt, startLimit)
	}
	return m.lasted(t.restAt, keyLimit)
}

// drawnAll types a space and takes it back. Once the space shows, so does all that came before it.
func (m *machine) drawnAll(t *turn) bool {
	_, column := m.screen.Cursor()
	switch f := &t.fence; {
	case !t.worked || f.passed:
	case f.at.IsZero():
		m.press(" ")
		f.at, f.column = m.now, column
		fallthrough
	default:
		if f.passed = column != f.column || m.lasted(f.at, stillSettles); f.passed {
			m.press(backspace)
		}
		return f.passed
	}
	return true
}

func (m *machine) interrupt() error {
	t := m.turn
	switch {
	case t == nil:
		return agent.ErrNoTurn
	case t.cleaned != nil:
	case t.phase < entered:
		m.strayKeys = m.strayKeys || t.phase == pasted
		m.endTurn(agent.TurnEnded{Cancelled: true})
	case !t.interrupted:
		t.interrupted, t.interruptedAt = true, m.now
	}
	return nil
}

// pressInterrupt presses the agent's key only while it works or asks: at rest, the same key may
// rewind the conversation or quit.
func (m *machine) pressInterrupt(t *turn) {
	// What passes for an unknown agent's busy mark may be text, which no key removes.
	guessed := m.profile.learns && t.boxed && m.report.State == "" && m.busy()
	if guessed && m.lasted(t.interruptedAt, stopLimit) && m.lasted(m.drawnAt, stopLimit) {
		t.stopped, m.falseMark = true, true
		m.finish(t)
		return
	}
	keys := m.profile.interrupt
	switch asking := m.sighted.identity != ""; {
	case !t.boxed:
		keys = []string{ctrlC}
	case !asking && !m.busy() && (t.worked || !m.profile.learns):
		return
	case asking || keys == nil:
		keys = []string{esc}
		t.presses = 0
	}
	wait := keyGap
	if t.presses %= len(keys); t.presses == 0 {
		wait = interruptAgain
	}
	if !t.stopped || m.lasted(t.pressedAt, wait) {
		m.press(keys[t.presses])
		t.stopped, t.pressedAt = true, m.now
		t.presses++
		m.lasted(m.now, keyGap)
	}
}

// finish ends a turn that the agent took, with the outcome that the best evidence gives.
func (m *machine) finish(t *turn) {
	logged := cmp.Or(t.logged.end, &agent.TurnEnded{})
	wasStopped := t.report.State == stateIdle && t.logged.end == nil || logged.Cancelled || t.stopped && t.report.State != stateDone
	m.settle(t, wasStopped)
	shown := m.endingOf(t)
	if t.report.State == stateDone || t.logged.end != nil && t.report.State != stateError {
		shown = ending{}
	}
	var end agent.TurnEnded
	switch {
	case wasStopped || shown.role == cancelled:
		end.Cancelled = true
	case logged.Failure != nil:
		end.Failure = logged.Failure
	case t.report.State == stateError || shown.role == failure:
		end.Failure = m.failure(cmp.Or(t.report.Message, shown.message, m.profile.name+" failed without saying why."))
	case t.boxed && !t.worked && !t.logged.seen && !m.answered(t) && !slashCommand.matches(t.text):
		m.refuse("showed no sign of working on the message")
		return
	}
	m.closeReply(t, end)
	if command := m.profile.afterInterrupt; command != "" && t.interrupted && t.cleaned == nil {
		m.leaveLog(t)
		m.turn = m.newTurn(t.promptID, command)
		m.turn.cleaned, m.turn.next = &end, t.next
		m.advance()
		return
	}
	m.endTurn(end)
}

func (m *machine) failure(message string) *agent.Failure {
	f := &agent.Failure{Kind: agent.FailureProvider, Message: agent.Excerpt(message, maxCause)}
	if limitTrouble.matches(message) {
		f.Kind = agent.FailureLimit
	} else if loginTrouble.matches(message) {
		f.Kind, f.LoginCommand = agent.FailureLogin, cmp.Or(m.profile.login, m.profile.command)
	}
	return f
}

func (m *machine) endTurn(end agent.TurnEnded) {
	t := m.turn
	if t.cleaned != nil {
		end = *t.cleaned
	}
	if m.asked != nil { // the session closes it with the turn, so it is asked again if it stays
		m.closeQuestion()
		m.sighted.since = m.now
		m.lasted(m.now, promptSettles)
	}
	m.leaveLog(t)
	end.PromptID, m.turn, m.before = t.promptID, nil, m.shown()
	m.emit(end)
	if t.next == nil {
		return
	}
	if m.turn = m.newTurn(t.next.ID, asText(t.next.Text)); t.interrupted {
		m.endTurn(agent.TurnEnded{Cancelled: true})
	} else {
		m.advance()
	}
}
