package tui

import (
	"slices"
	"strings"

	"github.com/clipperhouse/displaywidth"

	"github.com/agentapi/agentapi/internal/vt"
)

// How far the parts of an input box can be from the end of the screen, in rows that are not blank.
const (
	maxFooter = 24 // a list of completions may be open
	maxStatus = 6
)

// view is what one frame shows.
type view struct {
	// box is nil if there is no input box.
	box *box
	// draft is the text in the box.
	draft string
	// frame is the style of the box's edge, and width the columns that belong to the conversation.
	frame vt.Style
	width int
	// end is the row after the conversation.
	end  int
	busy bool
	// queued: the agent holds a prompt back. shell: the box would run its text as a command.
	queued, shell bool

	// Without a box: the cursor's line, the row where it starts, and whether the cursor is at the
	// end of all output, as it is at a prompt.
	line    string
	lineRow int
	atEnd   bool
	dialog  *dialog
}

func (p *Profile) look(screen *vt.Emulator) view {
	cols, _ := screen.Size()
	v := view{width: cols, end: screen.Last() + 1, busy: p.busyTitle.matches(screen.Title())}
	row, col := screen.Cursor()
	// An unknown program with the cursor under all its output has no box, whatever it printed.
	for i := 0; i < len(p.boxes) && (!p.learns || row < screen.Last()); i++ {
		if p.readBox(screen, &p.boxes[i], &v) {
			return v
		}
	}
	v.lineRow = screen.LineStart(row)
	for line := range screen.Lines(max(v.lineRow, row-maxFooter), row) {
		v.line = line.Text
	}
	current := screen.Row(row)
	before := crop(current.Text, col)
	if hint := current.Text[len(before):]; hint != "" && current.StyleAt(len(current.Text)-1).Has(vt.Dim) {
		v.line, current.Text = strings.TrimSuffix(v.line, hint), before
	}
	v.atEnd = row >= screen.Last() && col+1 >= displaywidth.String(current.Text)
	if p.prompt != "" {
		v.busy = v.busy || p.busy.matches(v.line)
	}
	if v.dialog = p.findDialog(screen, v); v.dialog != nil {
		v.end = v.dialog.top
	}
	return v
}

// readBox fills in the view if this box is at the end of the screen.
func (p *Profile) readBox(screen *vt.Emulator, b *box, v *view) bool {
	end, ok := b.findEnd(screen)
	if !ok {
		return false
	}
	width := v.width
	if edge, _, _ := strings.Cut(strings.TrimLeft(screen.Row(end).Text, " "), " "); b.crops {
		width = indentOf(screen.Row(end).Text) + displaywidth.String(edge) + 1 // a wide character may stick out
	}
	text := func(n int) string { return crop(screen.Row(n).Text, width) }
	first, top := end, 0
	for ; ; first-- {
		if first < screen.Top() {
			return false
		}
		if first == end && b.bottom != "" {
			continue
		}
		if top, ok = b.startsAt(first, text); ok {
			break
		}
		if !b.more.matches(text(first)) {
			return false
		}
	}
	last := end
	if b.bottom != "" {
		last = end - 1 - b.labels
	}
	for b.bottom == "" && text(last+1) != "" && b.more.matches(text(last+1)) {
		last++
	}
	if row, _ := screen.Cursor(); b.holdsCursor && (row < first || row > last) {
		return false
	}

	v.box, v.width, v.draft = b, width, b.draft(screen, first, last, text)
	v.shell = b.shell.matches(text(first)) || b.labels > 0 && b.shell.matches(text(end-1))
	edge := screen.Row(first)
	v.frame = edge.StyleAt(indentOf(edge.Text))
	v.end = top
	for n, seen := top-1, 0; n >= max(screen.Top(), top-2*maxStatus) && seen < maxStatus; n-- {
		if row := screen.Row(n).Text; p.status.matches(row) {
			v.end, seen = n, seen+1
		} else if row != "" {
			break
		}
	}
	for n := v.end - 1; n >= v.end-2*maxStatus && p.queued != ""; n-- {
		if p.queued.matches(screen.Row(n).Text) {
			v.end, v.queued = n, true
			break
		}
	}
	for n := v.end; n <= screen.Last() && !v.busy; n++ {
		row := screen.Row(n).Text
		v.busy = (n < first || n > last) && row != "" && p.busy.matches(row)
	}
	return true
}

// findEnd gives the row of the box's bottom or, if it has none, of the cursor.
func (b *box) findEnd(screen *vt.Emulator) (row int, ok bool) {
	if b.bottom == "" {
		row, _ = screen.Cursor()
		return row, screen.Modes().CursorVisible || !b.showsCursor
	}
	for n, seen := screen.Last(), 0; n >= screen.Top() && seen < maxFooter; n-- {
		if text := screen.Row(n).Text; text != "" {
			if seen++; b.bottom.matches(text) {
				return n, true
			}
		}
	}
	return 0, false
}

// startsAt says whether the input starts in this row, and where the box's top then is.
func (b *box) startsAt(row int, text func(int) string) (top int, ok bool) {
	if !b.first.matches(text(row)) {
		return 0, false
	}
	for n := row - 1; n >= row-max(1, b.reach); n-- {
		if b.top.matches(text(n)) {
			return n + b.labels, true // a box with labels has no top of its own
		}
	}
	return row, b.top == ""
}

func (b *box) draft(screen *vt.Emulator, first, last int, text func(int) string) string {
	var rows []string
	for n, shape := first, b.first; n <= last; n, shape = n+1, b.more {
		typed, at, _ := shape.group(text(n))
		// The first character may be drawn as the cursor.
		if typed != "" && screen.Row(n).StyleAt(at+len(typed)-1).Has(vt.Dim) && n == first {
			typed = ""
		}
		rows = append(rows, typed)
	}
	draft := strings.TrimSpace(strings.Join(rows, "\n"))
	if b.placeholder.matches(draft) {
		return ""
	}
	return draft
}

func indentOf(text string) int { return len(text) - len(strings.TrimLeft(text, " ")) }

func crop(text string, width int) string {
	if len(text) <= width {
		return text
	}
	return strings.TrimRight(displaywidth.TruncateString(text, width, ""), " ")
}

// tail is the end of the screen for a person to read, without its long gaps.
func tail(screen *vt.Emulator, rows int) string {
	var kept []string
	for n := screen.Last(); n >= screen.Top() && len(kept) < rows; n-- {
		if text := screen.Row(n).Text; text != "" || len(kept) > 0 && kept[len(kept)-1] != "" {
			kept = append(kept, text)
		}
	}
	slices.Reverse(kept)
	return strings.Trim(strings.Join(kept, "\n"), "\n")
}

// greeting is what stands above the input box or the prompt, with no run of blank lines.
func (v view) greeting(screen *vt.Emulator) string {
	end := v.end
	if v.box == nil && v.atEnd && v.line != "" {
		end = v.lineRow
	}
	var lines []string
	for line := range screen.Lines(screen.Top(), end-1) {
		if line.Text != "" || len(lines) > 0 && lines[len(lines)-1] != "" {
			lines = append(lines, line.Text)
		}
	}
	return strings.TrimSuffix(strings.Join(lines, "\n"), "\n")
}
