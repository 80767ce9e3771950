package tui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agentapi/agentapi/internal/vt"
)

// The sizes of a dialog, in rows.
const (
	maxOptionRows = 40
	maxHints      = 8   // under the options
	maxDialogRows = 400 // where its top is a guess
	dialogGap     = 3
)

const (
	boxTop      pattern = `^ ?[╭┌]─`
	dialogEdge  pattern = boxTop + `|^ ?[─▔]{8}`
	selectedRow pattern = `^\s*[❯›●▶→>] +(\S.*)`
	numberedRow pattern = `^\s*(?:[❯›●▶→>↑↓] +)?(\d+)\. +\S`
	// A question in a line of text lists its keys as [y/n/t] or as (Y)es/(N)o.
	keyList     pattern = `(?i)[\[(]((?:y|yes)/(?:n|no)(?:/\w+)*)[\])]\s*[:?]?$`
	keyedWords  pattern = `(\(Y\)es/\(N\)o(?:/\(\w\)[\w' ]+?)*)(?: \[\w+\])?:$`
	escapeHint  pattern = `(?i)\(esc\b[^)]*\)$`
	frameMarks          = "│┃ "
	denyLabel   pattern = `(?i)^(?:no\b|reject|deny|decline|don.t (?:trust|allow)|skip)`
	cancelLabel pattern = `(?i)^(?:cancel|exit|quit|abort)`
	allowLabel  pattern = `(?i)^(?:yes|allow|approve|accept|confirm|proceed|run\b|trust|always|auto-run|add .* allowlist|all$|don.t ask)`
	alwaysLabel pattern = `(?i)always|don.t ask|session|\ball\b|allowlist|\bauto|future|remember|switch to|bypass|parent`
)

// dialog is a question that the screen shows.
type dialog struct {
	top     int
	title   string
	screen  string
	choices []choice
	// selected is the choice that Enter takes, and previous and next are the arrows that move it.
	selected       int
	previous, next byte
	// identity is the same for as long as the question is, wherever the selection is.
	identity string
}

type choice struct {
	label, description string
	// keys picks the choice at once, wherever the selection is.
	keys string
}

func (p *Profile) findDialog(screen *vt.Emulator, v view) *dialog {
	if len(p.boxes) == 0 || p.learns {
		if d := p.findQuestion(screen, v); d != nil {
			return d
		}
		// A list that a program merely prints leaves the cursor showing.
		if screen.Modes().CursorVisible {
			return nil
		}
	}
	last := screen.Last()
	var rows []string // without their frames
	first := max(screen.Top(), last-maxOptionRows)
	for n := first; n <= last; n++ {
		rows = append(rows, unframe(screen.Row(n).Text))
	}
	for i := len(rows) - 1; i >= 0; i-- {
		d, from, to := p.buttonsIn(screen.Row(first+i)), i, i
		if d == nil && selectedRow.matches(rows[i]) && !continuesOption(rows, i) {
			d, from, to = listAt(rows, i)
		}
		if d != nil && len(slices.DeleteFunc(slices.Clone(rows[to+1:]), isBlank)) <= maxHints {
			p.describe(d, screen, first+from)
			return d
		}
	}
	return nil
}

// continuesOption says whether a row is the wrapped text of a numbered option, which may quote anything.
func continuesOption(rows []string, at int) bool {
	for i := at - 1; i >= 0 && rows[i] != ""; i-- {
		if n, column := numberOf(rows[i]); n > 0 && column < indentOf(rows[at]) {
			return true
		}
	}
	return false
}

// numberOf gives the number of an option's row, or 0, and the column where it starts.
func numberOf(row string) (n, column int) {
	digits, at, _ := numberedRow.group(row)
	n, _ = strconv.Atoi(digits)
	return n, utf8.RuneCountInString(row[:at])
}

func isBlank(row string) bool { return row == "" }

// unframe puts spaces in place of a row's frame, so that columns stay as they are.
func unframe(row string) string {
	inner := strings.TrimLeft(row, frameMarks)
	indent := utf8.RuneCountInString(row[:len(row)-len(inner)])
	return strings.TrimRight(strings.Repeat(" ", indent)+inner, frameMarks)
}

// listAt reads the list whose selected option is in rows[at], and gives its first and last rows.
func listAt(rows []string, at int) (d *dialog, from, to int) {
	_, start, _ := selectedRow.group(rows[at])
	column := utf8.RuneCountInString(rows[at][:start])
	starts := numberedAround(rows, at)
	if starts == nil {
		starts = alignedAround(rows, at, column)
	}
	if len(starts) < 2 {
		return nil, 0, 0
	}
	d = &dialog{selected: slices.Index(starts, at), previous: 'A', next: 'B'}
	for i, row := range starts {
		label := strings.TrimSpace(strings.TrimLeft(rows[row], " ❯›●▶→>↑↓"))
		if number, _, ok := numberedRow.group(rows[row]); ok {
			label = strings.TrimSpace(strings.TrimPrefix(label, number+"."))
		}
		var more []string
		for to = row; to+1 < len(rows) && indentOf(rows[to+1]) >= column && (i+1 == len(starts) || to+1 < starts[i+1]); to++ {
			more = append(more, strings.TrimSpace(rows[to+1]))
		}
		c := choice{label: label, description: strings.Join(more, " ")}
		if escapeHint.matches(label) { // Enter on such an option may ask for a reason
			c.keys = esc
		}
		d.choices = append(d.choices, c)
	}
	return d, starts[0], to
}

// numberedAround finds the rows that count up to rows[at] and on from it.
func numberedAround(rows []string, at int) []int {
	_, column := numberOf(rows[at])
	number := func(i int) int {
		// A 9 may stand one column further in than a 10.
		if n, c := numberOf(rows[i]); c <= column+1 {
			return n
		}
		return 0
	}
	if number(at) == 0 {
		return nil
	}
	starts := []int{at}
	for i := at - 1; i >= 0 && number(starts[0]) > 1; i-- {
		if number(i) == number(starts[0])-1 {
			starts = slices.Insert(starts, 0, i)
		}
	}
	for i := at + 1; i < len(rows); i++ {
		if number(i) == number(starts[len(starts)-1])+1 {
			starts = append(starts, i)
		}
	}
	return starts
}

// alignedAround finds the options of a list with no numbers: the rows that start in the column of
// the selected one or, where blank rows part them, the first of each group.
func alignedAround(rows []string, at, column int) []int {
	inList := func(i int) bool {
		return i >= 0 && i < len(rows) && (i == at || rows[i] != "" && indentOf(rows[i]) == column)
	}
	from := at
	for inList(from-1) || inList(from-2) && rows[from-1] == "" {
		from--
	}
	var heads, all []int
	for i := from; inList(i) || inList(i+1) && rows[i] == ""; i++ {
		if rows[i] != "" {
			if all = append(all, i); !inList(i - 1) {
				heads = append(heads, i)
			}
		}
	}
	if len(heads) > 1 && slices.Contains(heads, at) {
		return heads
	}
	return all
}

// buttonsIn reads options that share a row. The selected one has the background that no other has.
func (p *Profile) buttonsIn(row vt.Row) *dialog {
	labels, at, ok := p.buttons.group(row.Text)
	if !ok {
		return nil
	}
	d := &dialog{selected: -1, previous: 'D', next: 'C'}
	accent := row.StyleAt(indentOf(row.Text)).Fg()
	for label := range strings.SplitSeq(labels, "   ") {
		if row.StyleAt(at).Bg() == accent {
			d.selected = len(d.choices)
		}
		d.choices = append(d.choices, choice{label: label})
		at += len(label) + len("   ")
	}
	if d.selected < 0 {
		return nil
	}
	return d
}

// describe adds the text that leads up to the options, which start in the given row.
func (p *Profile) describe(d *dialog, screen *vt.Emulator, options int) {
	var question, heading string
	var body []string
	d.top = p.topOf(d, screen, options)
	for n := options - 1; n >= d.top; n-- {
		text := screen.Row(n).Text
		if n == d.top && dialogEdge.matches(text) {
			break
		}
		if text = strings.Trim(text, frameMarks+"▶△╭╮╰╯─╌"); text == "" {
			continue
		}
		if heading, body = text, append(body, text); question == "" && strings.HasSuffix(text, "?") {
			question = text
		}
	}
	if strings.HasSuffix(heading, "?") {
		question = heading
	}
	d.title = cmp.Or(question, heading, p.name+" asks")
	d.screen = rowsText(screen, d.top, screen.Last())
	for _, c := range d.choices {
		body = append(body, c.label)
	}
	d.identity = strings.Join(body, "\n")
}

// topOf finds a dialog's first row. A quoted command may hold gaps, marks and headings, so it takes
// the edge or else the highest heading, and guesses only where there is neither.
func (p *Profile) topOf(d *dialog, screen *vt.Emulator, options int) int {
	top, guess, heading := options, options, options
	parted := false // by what usually stands between a dialog and the conversation
	for n := options - 1; n >= screen.Top(); n-- {
		text := screen.Row(n).Text
		if p.dialogTop.matches(text) {
			break
		}
		if text == "" {
			parted = parted || top-n >= dialogGap
			continue
		}
		if cmp.Or(p.dialogEdge, dialogEdge).matches(text) {
			if parted && boxTop.matches(text) { // a box has no gaps, so this is another
				break
			}
			return n
		}
		if p.dialogHeading.matches(text) {
			heading = n
		}
		if top, parted = n, parted || p.toolRow.matches(text) || options-n > maxDialogRows; !parted {
			guess = n
		}
	}
	switch {
	case heading < options:
		return heading
	case p.approvals && d.approves(): // better too much than too little
		return top
	}
	return guess
}

func rowsText(screen *vt.Emulator, first, last int) string {
	var rows []string
	for line := range screen.Lines(first, last) {
		rows = append(rows, line.Text)
	}
	return strings.Join(rows, "\n")
}

// findQuestion reads a question that a key and Enter answer, in the cursor's line or above a prompt.
func (p *Profile) findQuestion(screen *vt.Emulator, v view) *dialog {
	text, row := v.line, v.lineRow
	if !v.atEnd {
		return nil
	}
	if p.isPrompt(text) {
		for row--; row > v.lineRow-dialogGap && screen.Row(row).Text == ""; {
			row--
		}
		start := screen.LineStart(row)
		// At the usual prompt, only a colon says that a reply is not merely quoting such keys.
		if text, row = rowsText(screen, start, row), start; !strings.HasSuffix(text, "]:") {
			return nil
		}
	}
	d := &dialog{top: row, title: text, identity: strconv.Itoa(row) + text}
	if keys, _, ok := keyList.group(text); ok {
		for key := range strings.SplitSeq(strings.ToLower(keys), "/") {
			label := map[string]string{"y": "Yes", "yes": "Yes", "n": "No", "no": "No", "t": "Trust always"}[key]
			d.choices = append(d.choices, choice{label: cmp.Or(label, key), keys: key + enter})
		}
	} else if words, _, ok := keyedWords.group(text); ok {
		for word := range strings.SplitSeq(words, "/") {
			d.choices = append(d.choices, choice{label: word[1:2] + word[3:], keys: strings.ToLower(word[1:2]) + enter})
		}
	} else {
		return nil
	}
	d.screen = tail(screen, shownRows)
	return d
}

// isPrompt says whether a line is the profile's prompt and no more.
func (p *Profile) isPrompt(line string) bool {
	return p.prompt != "" && line != "" && p.prompt.compiled().FindString(line) == line
}
