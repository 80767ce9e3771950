package tui

import (
	"strings"
	"time"
	"unicode"
)

// This file is for programs that wait at a prompt, and have no input box.

const promptLike pattern = `(?:[>$#%❯›»➜λ]|^\.\.\.:?|^\(\w+\)|^In \[\d+\]:)$`

// learnPrompt takes the line at which the program waits for its prompt.
func (m *machine) learnPrompt() {
	switch line := m.view.line; {
	case m.strayKeys:
	case !m.view.atEnd:
		m.prompt = ""
	case m.prompt == "" || !strings.HasSuffix(line, m.prompt): // else output with no newline is before it
		m.prompt = line
	}
}

// atPrompt notes how the terminal is when the program waits.
func (t *turn) atPrompt(m *machine) {
	t.prompt, t.row, t.mode, t.bracketed = m.prompt, m.view.lineRow, m.inputMode(), m.screen.Modes().BracketedPaste
}

// samePrompt allows for a counter or a clock.
func samePrompt(a, b string) bool {
	noDigits := func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}
	return a != "" && b != "" && strings.Map(noDigits, a) == strings.Map(noDigits, b)
}

// offPrompt says whether a line that is typed now would go to something else than the usual prompt.
func (m *machine) offPrompt() bool {
	p, v := m.profile, m.view
	return v.line != "" && m.hidesInput() || p.prompt != "" && !m.strayKeys && !p.isPrompt(v.line)
}

// leftToShell says whether an unknown agent's box has given way to a prompt.
func (m *machine) leftToShell() bool {
	v := m.view
	return m.profile.learns && v.box == nil && v.atEnd && m.screen.Modes().CursorVisible && promptLike.matches(v.line)
}

// promptWait says how long the screen must stay as it is to mean that the program waits again, and
// whether the cursor's line is then its prompt. It returns 0 if the program is at work.
func (m *machine) promptWait(t *turn) (wait time.Duration, atPrompt bool) {
	v := m.view
	below := v.atEnd && (v.lineRow > t.row || t.reader.first.role != echo)
	usual := below && (samePrompt(v.line, t.prompt) || m.profile.isPrompt(v.line))
	likely := below && m.profile.learns && t.prompt != "" && promptLike.matches(v.line)
	if v.box != nil || t.prompt == "" && m.profile.learns { // a shell may have started an agent
		return stillSettles, false
	}
	if !usual && !likely {
		return 0, false
	}
	// A line editor gives the terminal back while it works, so a prompt without it is only output.
	if t.bracketed && !m.screen.Modes().BracketedPaste || !t.mode.Canonical && m.inputMode().Canonical {
		if usual { // the change of mode may come after the prompt, and makes no output
			m.lasted(m.drawnAt, promptSettles)
			m.lasted(m.drawnAt, guessSettles)
		}
		if !usual && m.profile.learns && t.bracketed != m.screen.Modes().BracketedPaste {
			return startSettles, true // another program, started from the first, waits
		}
		return 0, true
	}
	if usual || len(t.rest) > 0 && !strings.HasSuffix(v.line, t.prompt) {
		return promptSettles, true
	}
	return guessSettles, true
}

// followPrompt streams the output, and says when the program waits again.
func (m *machine) followPrompt(t *turn) (over bool) {
	v := m.view
	wait, atPrompt := m.promptWait(t)
	over = wait > 0 && m.asked == nil && m.sighted.identity == "" && !m.busy() && m.report.State != stateBlocked &&
		m.lasted(m.drawnAt, wait) && m.lasted(t.movedAt, wait)
	if over && v.box != nil && t.prompt == "" && t.promptID != "" {
		m.refuse("was still starting when the message was typed")
		return false
	}
	if t.report.State != "" {
		over = !m.busy() && m.report.State != stateBlocked && m.lasted(m.drawnAt, promptSettles)
	}
	// Hold back what may be the prompt, or the start of it, rather than take it back later.
	if v.atEnd && v.line != "" && (atPrompt || strings.HasPrefix(t.prompt, v.line)) {
		v.end = min(v.end, v.lineRow)
	}
	t.reader.read(v)
	if before, ok := strings.CutSuffix(v.line, t.prompt); over && atPrompt && ok && !samePrompt(v.line, t.prompt) {
		t.reader.add(strings.Repeat("\n", min(1, len(t.reader.text))), before)
	}
	m.stream(t)
	if !over || len(t.rest) == 0 || t.interrupted {
		return over
	}
	line := m.profile.escaped(t.rest[0])
	t.rest, t.row = t.rest[1:], v.lineRow
	t.reader.next(line, t.row)
	m.typeText(t, line)
	return false
}
