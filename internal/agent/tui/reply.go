package tui

import (
	"bytes"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/vt"
)

// shown is the end of the conversation above the box at some moment, by which an old reply is told
// from a new one.
type shown struct {
	echoRow int
	text    []byte
	ending  ending
	frame   vt.Style
	width   int
}

func (m *machine) shown() shown {
	if m.view.box == nil {
		return m.before
	}
	r := newBoxReader(m.profile, m.screen, m.lastDraft)
	r.read(m.view)
	return shown{r.echoRow, r.text, r.ending, m.view.frame, m.view.width}
}

// reply is the item that holds text from the screen.
type reply struct {
	// items counts those that the log has replaced.
	items int
	open  bool
	sent  []byte
	// from is where in the reader's text the item starts.
	from int
	// fresh: the screen has moved on from the reply before.
	fresh bool
	// covered is the end of the gist of the log's last text, and coveredTo where the screen has it.
	covered   string
	coveredTo int
	found     bool
}

func (r *reply) id() string { return "screen-" + strconv.Itoa(r.items) }

// settle decides, at the end of a turn, whether a screen that looks as before shows a new reply.
// It can only where the agent scrolls a full screen itself.
func (m *machine) settle(t *turn, stopped bool) {
	scrolls := m.screen.Modes().AltScreen && t.reader.last+2*boxGap > m.view.end
	if stopped { // the agent may have taken the prompt off the screen again
		t.fresh = false
	} else if scrolls && (t.worked || t.moved) && t.promptID != "" && !slashCommand.matches(t.text) {
		t.fresh = true
	}
}

// stale says whether the screen still shows the reply before, to which this turn can only add.
func (m *machine) stale(t *turn) bool {
	r := t.reader
	t.fresh = t.fresh || !t.boxed || r.echoRow > m.before.echoRow || !bytes.HasPrefix(r.text, m.before.text)
	return !t.fresh
}

// onScreen is this turn's text.
func (m *machine) onScreen(t *turn) []byte {
	if m.stale(t) {
		return bytes.TrimLeft(t.reader.text[len(m.before.text):], "\n")
	}
	return t.reader.text
}

func (m *machine) endingOf(t *turn) ending {
	if m.stale(t) && t.reader.ending == m.before.ending {
		return ending{}
	}
	return t.reader.ending
}

// answered says whether anything follows the echo of this turn's prompt.
func (m *machine) answered(t *turn) bool {
	r := t.reader
	return (r.echoRow >= 0 || t.worked) && !m.stale(t) && (len(r.text) > 0 || r.ending.role != chrome)
}

// stream reports the text that the screen has and the log has not, and says whether that changed.
func (m *machine) stream(t *turn) (changed bool) {
	if t.cleaned != nil || t.logged.end != nil && t.logged.texts > 0 {
		return false
	}
	all, intact := t.reader.text, t.reader.takeIntact()
	text := m.onScreen(t)
	if t.boxed && t.reader.echoRow < 0 && m.before.echoRow < 0 && !t.worked {
		text = nil // a welcome that is drawn anew
	}
	if t.covered != "" {
		start := len(all) - len(text)
		if !t.found || intact < t.coveredTo || t.coveredTo < start {
			t.coveredTo, t.found = endOfGist(text, t.covered)
			t.coveredTo += start
		}
		text = bytes.TrimLeft(all[t.coveredTo:], "\n")
	}
	from := len(all) - len(text)
	same := 0
	if from == t.from {
		same = max(0, min(intact-from, len(t.sent), len(text)))
	}
	t.from = from
	more, grew := bytes.CutPrefix(text[same:], t.sent[same:])
	switch {
	case grew && len(more) == 0:
		return false
	case grew && t.open:
		m.emit(agent.Delta{ItemID: t.id(), Text: string(more)})
	default:
		m.emit(agent.Item{ID: t.id(), Kind: agent.ItemText, Text: string(text)})
	}
	t.open, t.sent = true, append(t.sent[:same], text[same:]...)
	return true
}

// endOfGist finds the end of the last line in which the text's letters and digits end as given.
// If there is none it gives the end of the text, which is then not known to be new.
func endOfGist(text []byte, wanted string) (end int, found bool) {
	for end = len(text); end > 0; end = max(0, bytes.LastIndexByte(text[:end], '\n')) {
		rest, line := wanted, text[:end]
		for rest != "" && len(line) > 0 {
			r, size := utf8.DecodeLastRune(line)
			if line = line[:len(line)-size]; unicode.IsLetter(r) || unicode.IsDigit(r) {
				if last, _ := utf8.DecodeLastRuneInString(rest); last != r {
					break
				}
				rest = rest[:len(rest)-size]
			}
		}
		if rest == "" {
			return end, true
		}
	}
	return len(text), false
}

// closeReply gives the screen's item its last value. A log that saw the turn out has all the text.
func (m *machine) closeReply(t *turn, end agent.TurnEnded) {
	m.stream(t)
	if !t.open {
		return
	}
	item := agent.Item{ID: t.id(), Kind: agent.ItemText, Done: true}
	if t.logged.end == nil || t.logged.texts == 0 && (end.Cancelled || t.logged.items == 0 && end.Failure == nil) {
		item.Text, item.Truncated = string(t.sent), t.reader.cut && t.covered == "" && t.from == 0
	}
	t.open = false
	m.emit(item)
}
