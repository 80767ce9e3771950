package tui

import (
	"bytes"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"

	"github.com/agentapi/agentapi/internal/proc"
	"github.com/agentapi/agentapi/internal/vt"
)

// boxGap is how many blank rows part a conversation from what is pinned under it.
const boxGap = 8

// A reader turns the rows after the prompt's echo into the reply. It remembers where it stood at
// each line, so that it reads again only from the first row that changed.
type reader struct {
	profile *Profile
	screen  *vt.Emulator
	boxed   bool
	// prompt is the gist of what was typed.
	prompt string

	text []byte
	// intact is how much of text is unchanged since takeIntact.
	intact int
	place
	// first is the place before the first line, and places holds the one before each later line
	// that may still change.
	first  place
	places []place
	// dirty is the first row that may have changed.
	dirty int
}

// place is the state of a reader between two lines.
type place struct {
	row  int // the next to read
	size int // of text
	role role
	// indent is the column where the block's text starts, and last the row where it ends so far.
	indent, last int
	// parted: chrome stands between the text so far and any more.
	parted bool
	// echoRow is where the prompt was last shown, or -1, and unechoed what of it has not been.
	echoRow  int
	unechoed string
	ending   ending
	cut      bool // some of the reply was lost
}

// ending is a failure or a cancellation that no more of the reply has followed.
type ending struct {
	role    role
	message string
}

// newBoxReader reads the end of the conversation above an input box.
func newBoxReader(p *Profile, screen *vt.Emulator, prompt string) *reader {
	return &reader{profile: p, screen: screen, boxed: true, prompt: gist(prompt), first: place{row: math.MaxInt}}
}

// newLineReader reads what follows a prompt that is typed in the given row.
func newLineReader(p *Profile, screen *vt.Emulator, prompt string, row int) *reader {
	r := &reader{profile: p, screen: screen}
	r.next(prompt, row)
	return r
}

// next keeps the text so far, and goes on after another prompt.
func (r *reader) next(prompt string, row int) {
	r.first = place{row: row, size: len(r.text), role: echo, last: row, echoRow: -1, unechoed: squash(prompt), cut: r.cut}
	r.prompt, r.place, r.places, r.dirty = gist(prompt), r.first, nil, row
}

func (r *reader) touch(changes vt.Changes) {
	r.dirty = min(r.dirty, changes.First)
	if changes.ScrollbackCleared && r.boxed {
		r.dirty = -1
	}
	if !r.boxed && changes.ScreenCleared {
		r.first.row, r.first.last, r.first.role, r.dirty = r.screen.Top(), r.screen.Top(), speech, -1
	}
}

// read brings the text up to date with the rows before v.end.
func (r *reader) read(v view) {
	from := min(r.dirty, v.end)
	r.dirty = math.MaxInt
	if r.boxed && (from <= r.first.row || r.first.cut && r.screen.Modes().AltScreen) {
		r.first = r.findEcho(v)
		from = -1
	}
	// A line depends on the row after it.
	for len(r.places) > 0 && r.row >= from {
		r.place, r.places = r.places[len(r.places)-1], r.places[:len(r.places)-1]
	}
	if from < 0 {
		r.place, r.places = r.first, nil
	}
	kept := r.size
	before := bytes.Clone(r.text[kept:])
	r.text = r.text[:kept]
	r.cut = r.cut || r.row < r.screen.First()
	for line := range r.screen.Lines(r.row, v.end-1) {
		if line.Text != "" {
			r.places = append(r.places, r.place)
			r.take(line, v)
			r.row, r.size = line.Last+1, len(r.text)
		}
	}
	if kept > len(r.text) || !bytes.HasPrefix(r.text[kept:], before) {
		r.intact = min(r.intact, kept, len(r.text))
	}
	for len(r.places) > 2 && r.places[2].row < r.screen.Top() { // the scrollback does not change
		r.places = r.places[1:]
	}
}

// takeIntact says how much of the text has stayed as it was at the last call.
func (r *reader) takeIntact() int {
	intact := r.intact
	r.intact = len(r.text)
	return intact
}

// findEcho gives the place before the last prompt that is shown, or else before all that is.
func (r *reader) findEcho(v view) place {
	top := r.screen.First()
	if r.screen.Modes().AltScreen {
		top = r.screen.Top() + r.profile.header
	}
	for n := v.end - 1; n >= top; n-- {
		if row := r.screen.Row(n); row.Text != "" {
			if m, _ := r.markOf(r.trim(row, v), v); m != nil && m.role == echo {
				return place{row: n, last: n, echoRow: -1}
			}
		}
	}
	start := place{row: top, last: top, role: speech, indent: math.MaxInt, echoRow: -1, cut: true}
	for n := top; n < min(v.end, top+boxGap); n++ {
		if text := r.trim(r.screen.Row(n), v).Text; text != "" {
			start.indent = min(start.indent, indentOf(text))
		}
	}
	return start
}

func (r *reader) trim(row vt.Row, v view) vt.Row {
	if v.box != nil && v.box.crops {
		row.Text = crop(row.Text, v.width)
	}
	if r.profile.gutter != "" {
		// A gutter is drawn with box characters, so a row of plain ASCII needs no search.
		if utf8.RuneCountInString(row.Text) != len(row.Text) {
			row.Text = r.profile.gutter.compiled().ReplaceAllLiteralString(row.Text, "")
		}
		row.Text = strings.TrimRight(row.Text, " ")
	}
	return row
}

// markOf finds the row's mark, and where the text after it starts.
func (r *reader) markOf(row vt.Row, v view) (*mark, int) {
	if r.profile.learns && !r.boxed {
		return nil, 0
	}
	for i := range r.profile.marks {
		m := &r.profile.marks[i]
		text, at, ok := m.pattern.group(row.Text)
		if !ok || m.quotes && !r.quoted(text) {
			continue
		}
		if m.style == nil || m.style(looks{row.StyleAt(indentOf(row.Text)), row.StyleAt(at), row.StyleAt(len(row.Text) - 1), v.frame}) {
			return m, at
		}
	}
	return nil, 0
}

func (r *reader) quoted(text string) bool {
	const telling = 12 // less than this could start anything
	text = gist(text)
	return text != "" && len(text) >= min(telling, len(r.prompt)) && strings.HasPrefix(r.prompt, text)
}

// take reads one line.
func (r *reader) take(line vt.Line, v view) {
	row := r.trim(line.Row, v)
	if row.Text == "" || !r.boxed && r.role == echo && r.echoes(line) {
		return
	}
	blanks := line.First - r.last - 1
	m, at := r.markOf(row, v)
	switch indent := indentOf(row.Text); {
	case m != nil && m.role == aside:
		r.parted = true
		return
	case m != nil && m.role == inset && at == len(row.Text): // as good as blank
		return
	case m != nil && m.role == inset && !r.profile.plain && r.role != speech:
	case r.boxed && blanks >= boxGap && (m == nil || m.role == inset):
		r.role = chrome
	case m != nil && m.role == echo:
		r.first = place{row: line.First, last: line.First, echoRow: -1}
		r.text, r.intact, r.places = r.text[:0], 0, []place{r.first}
		r.place = place{role: echo, indent: displaywidth.String(row.Text[:at]), echoRow: line.First}
		if quote, _, _ := m.pattern.group(row.Text); m.quotes {
			r.unechoed = strings.TrimPrefix(r.prompt, gist(quote))
		}
	case m != nil && m.role == inset:
		if r.role == speech || blanks > 0 || r.role == echo {
			r.parted, r.role = r.parted || r.role != speech, speech
		}
	case m != nil:
		if m.role != r.role || m.role != failure || blanks > 0 {
			r.begin(m.role, displaywidth.String(row.Text[:at]))
		}
		if m.role == speech && at == len(row.Text) || m.role == speech && !r.boxed {
			r.indent = 0
		}
	case r.profile.plain && r.role != speech && r.resumes(row.Text, blanks):
		r.begin(speech, 0)
		if r.boxed {
			r.indent, at = indent, indent
		}
	case indent < r.indent && r.role == speech && r.profile.plain:
		r.indent, at = indent, indent
	case indent < r.indent && r.role != failure, r.role == failure && blanks > 0:
		r.role = chrome
	default:
		at = min(indent, r.indent)
	}
	if r.role == speech && r.profile.result.matches(r.screen.Row(line.Last+1).Text) {
		r.role = chrome
	}
	switch text := row.Text[at:]; r.role {
	case speech:
		if blanks == 0 && !r.parted && r.wrapsWord(row, v) {
			r.add("", strings.TrimLeft(text, " "))
		} else {
			r.add(r.separator(blanks), text)
		}
	case failure:
		if text = strings.Trim(text, frameMarks); len(r.ending.message) < maxCause {
			r.ending.message = strings.TrimSpace(r.ending.message + " " + text)
		}
	}
	r.last = line.Last
}

// resumes says whether a row with no mark is the reply, after a block that was not.
func (r *reader) resumes(text string, blanks int) bool {
	if r.role == echo {
		rest, quotes := strings.CutPrefix(r.unechoed, gist(text))
		quotes = quotes && r.boxed && r.unechoed != ""
		r.unechoed = rest
		return !quotes
	}
	return blanks > 0 || r.role == chrome && indentOf(text) <= r.indent && !r.boxed
}

func (r *reader) begin(role role, indent int) {
	r.role, r.indent, r.parted = role, indent, true
	if role == failure || role == cancelled {
		r.ending = ending{role: role}
	}
}

// echoes takes the lines in which a line editor shows the prompt: the first, and those that go on
// with it after no more than a short mark.
func (r *reader) echoes(line vt.Line) bool {
	const longestMark = 4
	text, first := squash(line.Text), r.echoRow < 0
	for at := 0; at < len(text) && (first || at <= longestMark) && r.unechoed != ""; at++ {
		if rest, ok := strings.CutPrefix(r.unechoed, text[at:]); ok {
			r.unechoed, r.echoRow, r.last = rest, line.First, line.Last
			return true
		}
	}
	if r.unechoed = ""; first {
		r.echoRow, r.last = line.First, line.Last
	}
	return first
}

func (r *reader) add(separator, text string) {
	if len(r.text)+len(text) > proc.MaxLine {
		r.cut = true
	} else if text != "" {
		r.text = append(append(r.text, separator...), text...)
		r.parted, r.ending = false, ending{}
	}
}

// separator is what goes between the text so far and a line that follows so many blank rows.
func (r *reader) separator(blanks int) string {
	switch {
	case len(r.text) == 0:
		return ""
	case len(r.text) == r.first.size:
		return "\n"
	case r.parted:
		return "\n\n"
	}
	return strings.Repeat("\n", max(0, blanks)+1)
}

func squash(text string) string { return strings.Join(strings.Fields(text), "") }

// gist is the letters and digits of a text, which are what survives being drawn as Markdown.
func gist(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, text)
}
