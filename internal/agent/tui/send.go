package tui

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
)

const (
	esc        = "\x1b"
	enter      = "\r"
	ctrlC      = "\x03"
	ctrlK      = "\x0b"
	ctrlU      = "\x15"
	backspace  = "\x7f"
	deleteKey  = "\x1b[3~"
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
)

const (
	// enterAgain is the first wait before Enter is repeated. Each later one is twice as long.
	enterAgain = 500 * time.Millisecond
	maxEnters  = 5
	maxErases  = 200
)

const (
	slashCommand pattern = `^/[\w:-]+(?:\s|$)`
	// At such an end, Enter would take a completion or start a new line.
	openEnd pattern = `(?:(?:^|\s)[@#$]\S*|\s[/:]\S*|\\)$`
)

const wouldRun = "would run the message as a shell command"

// phase is how far a prompt has got.
type phase uint8

const (
	waiting phase = iota // for an empty box or line
	pasted               // and not yet shown
	entered              // Enter was pressed
	taken                // the agent has it
)

// send begins a turn. The prompt is typed as the screen allows, and a failure to do so ends the turn.
func (m *machine) send(prompt agent.Prompt) error {
	if m.turn != nil && m.turn.promptID != "" {
		return errors.New("a turn is running")
	}
	if m.turn != nil { // the agent's own work, after which it takes the prompt
		m.turn.next = &prompt
		return nil
	}
	m.turn = m.newTurn(prompt.ID, asText(prompt.Text))
	return nil
}

// asText makes control characters visible, so that none acts as a key or ends a paste.
func asText(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t' || !unicode.IsControl(r):
			return r
		case r == '\r':
			return '\n'
		case r < ' ':
			return '␀' + r
		case r == 0x7f:
			return '␡'
		}
		return utf8.RuneError
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// deliver takes the prompt as far as it can go now. It never presses a key while a dialog may show.
func (m *machine) deliver(t *turn) {
	v := m.view
	free := m.started && m.asked == nil && m.sighted.identity == "" && (v.box != nil || m.profile.learns && !t.boxed || m.profile.prompt != "") &&
		(t.phase != waiting || !m.offPrompt())
	switch {
	case t.phase == entered && (!t.boxed || m.asked != nil || free && v.draft == ""):
		t.phase = taken
	case !free:
		if t.phase == pasted && m.asked != nil {
			t.phase = waiting
		}
		t.movedAt = m.now
	case t.phase == waiting:
		if t.boxed = v.box != nil; m.erased(t) {
			m.paste(t)
		}
	case v.shell:
		m.refuse(wouldRun)
	case t.phase == pasted && (t.boxed && v.draft != "" && v.draft != t.draft || !t.boxed && t.redrawn):
		if t.shownAt.IsZero() {
			t.shownAt = m.now
		}
		if !t.boxed || m.lasted(t.shownAt, m.profile.pasteDelay) {
			m.pressEnter(t)
		}
	case t.phase == pasted:
		if m.lasted(t.movedAt, keyLimit) {
			m.strayKeys = true
			m.refuse("did not show the message that was typed")
		}
	// An agent that has drawn nothing since may not have read it, and could act on both.
	// After a command, the second would choose in the picker that the first opens.
	case !t.redrawn && strings.HasPrefix(strings.TrimSpace(t.text), "/"):
		if m.lasted(t.movedAt, keyLimit) {
			m.refuse("did not react to Enter, and may yet run the command")
		}
	case t.redrawn && m.lasted(t.movedAt, enterAgain<<(t.enters-1)) || m.lasted(t.movedAt, startSettles):
		if t.enters == maxEnters {
			m.refuse("did not take the message")
		} else {
			m.pressEnter(t)
		}
	}
}

func (m *machine) pressEnter(t *turn) {
	m.press(enter)
	t.phase, t.movedAt, t.redrawn, m.strayKeys = entered, m.now, false, false
	t.enters++
	m.lasted(m.now, startSettles)
}

// erased removes what was left in the box or the line, and says when it is gone. It uses only keys
// that do nothing to an empty one: Ctrl-C there would end some agents.
func (m *machine) erased(t *turn) bool {
	draft := m.view.draft
	switch {
	case !t.boxed && m.strayKeys:
		keys := ctrlU
		if !m.inputMode().Canonical {
			n := utf8.RuneCountInString(m.view.line)
			if keys = strings.Repeat(backspace, n); !m.view.atEnd {
				keys += strings.Repeat(deleteKey, n)
			}
		}
		m.press(keys)
		m.strayKeys, t.movedAt = false, m.now
		t.erases++
		fallthrough
	case !t.boxed:
		return t.erases == 0 || m.lasted(t.movedAt, boxSettles) && m.lasted(m.drawnAt, promptSettles) || m.lasted(t.movedAt, stillSettles)
	case draft == "" && !m.view.shell:
		t.draft = ""
		return true
	case draft == "" && !t.leftShell:
		m.press(esc)
		t.leftShell, t.movedAt = true, m.now
		fallthrough
	case draft == "":
		if m.lasted(t.movedAt, keyLimit) {
			m.refuse(wouldRun)
		}
	case t.erases == maxErases:
		m.refuse("kept a draft in its input box")
	case draft != t.draft:
		m.press(strings.Repeat(ctrlK+ctrlU+backspace+deleteKey, strings.Count(draft, "\n")+1))
		t.draft, t.movedAt = draft, m.now
		t.erases++
		fallthrough
	default: // what no key removes is a placeholder
		if m.view.shell && m.lasted(t.movedAt, keyLimit) {
			m.refuse(wouldRun)
		}
		return !m.view.shell && m.lasted(t.movedAt, stillSettles)
	}
	return false
}

// escaped keeps an input from being run as a shell command.
func (p *Profile) escaped(input string) string {
	if strings.HasPrefix(strings.TrimSpace(input), "!") {
		return p.escape + input
	}
	return input
}

func (m *machine) paste(t *turn) {
	text := m.profile.escaped(t.text)
	if t.boxed && openEnd.matches(text[max(0, len(text)-maxCause):]) {
		text += " "
	}
	if m.log.journal != nil {
		m.log.journal.Expect(text)
	}
	if !t.boxed {
		m.learnPrompt()
		m.pasteLines(t, text)
		return
	}
	if !m.screen.Modes().BracketedPaste { // Enter would send half of it, and Tab complete it
		text = strings.NewReplacer("\n", " ", "\t", " ").Replace(text)
	}
	m.before, t.reader = m.shown(), newBoxReader(m.profile, m.screen, text)
	m.typeText(t, text)
}

// pasteLines types a message at a prompt. Without bracketed paste each line is an input of its own,
// so the next one waits for the prompt to come back.
func (m *machine) pasteLines(t *turn, text string) {
	m.guessed = false
	t.atPrompt(m)
	for line := range strings.Lines(text) {
		if size := len(strings.TrimSuffix(line, "\n")); t.mode.Canonical && size > proc.MaxInputLine {
			m.refuse(fmt.Sprintf("reads lines of at most %d bytes, and the message has one of %d", proc.MaxInputLine, size))
			return
		}
	}
	if t.rest = nil; !t.bracketed && t.prompt != "" {
		lines := strings.Split(text, "\n")
		text, t.rest = lines[0], lines[1:]
	}
	t.reader = newLineReader(m.profile, m.screen, text, t.row)
	m.typeText(t, text)
}

func (m *machine) typeText(t *turn, text string) {
	switch {
	case text == "":
		m.pressEnter(t)
		return
	case m.screen.Modes().BracketedPaste:
		text = pasteStart + text + pasteEnd
	case !t.mode.Canonical:
		text = strings.ReplaceAll(text, "\t", "    ")
	}
	m.press(text)
	t.phase, t.movedAt, t.shownAt, t.redrawn, t.enters = pasted, m.now, time.Time{}, false, 0
	m.lasted(m.now, keyLimit)
}

// refuse ends a turn whose prompt could not be given.
func (m *machine) refuse(what string) {
	message := m.profile.name + " " + what + "."
	if screen := tail(m.screen, shownRows); screen != "" {
		message += " Its screen ends:\n" + screen
	}
	m.endTurn(agent.TurnEnded{Failure: &agent.Failure{Kind: agent.FailureProtocol, Message: message}})
}
