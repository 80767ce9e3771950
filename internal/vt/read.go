package vt

import (
	"iter"
	"math"
	"strings"
)

// Changes is what happened since TakeChanges was last called.
type Changes struct {
	// First and Last are the numbers of the topmost and bottommost rows that may differ. If none
	// does, First is math.MaxInt and Last is -1. Scrolling into the scrollback changes no row, and
	// First may have left it since.
	First, Last int
	// ScreenCleared: the whole screen was erased, or swapped for the other one.
	ScreenCleared bool
	// ScrollbackCleared: the program dropped the scrollback, usually to print it all again.
	ScrollbackCleared bool
}

var noChanges = Changes{First: math.MaxInt, Last: -1}

// Any says whether anything changed. Moving the cursor is no change.
func (c Changes) Any() bool { return c != noChanges }

// TakeChanges returns the changes and starts afresh.
func (e *Emulator) TakeChanges() Changes {
	changes := e.changes
	e.changes = noChanges
	return changes
}

// touch notes a change in the screen's rows from y up to end.
func (e *Emulator) touch(y, end int) {
	if y < end {
		e.changes.First = min(e.changes.First, e.Top()+y)
		e.changes.Last = max(e.changes.Last, e.Top()+end-1)
	}
}

// Size is that of the screen.
func (e *Emulator) Size() (cols, rows int) { return e.cols, e.rows }

// Modes returns the modes that are on.
func (e *Emulator) Modes() Modes { return e.modes }

// Title is the window's title.
func (e *Emulator) Title() string { return e.title }

// Cursor gives the number of the cursor's row, and its column counted from 0.
func (e *Emulator) Cursor() (row, col int) { return e.Top() + e.y, e.column() }

// First is the number of the first row that is still kept.
func (e *Emulator) First() int { return e.history.end - len(e.history.ring) }

// Top is the number of the screen's first row.
func (e *Emulator) Top() int { return e.history.end }

// Last is the number of the last row that is not blank, or First()-1 if there is none.
func (e *Emulator) Last() int {
	if end := e.inkEnd(e.screen); end > 0 {
		return e.Top() + end - 1
	}
	return max(e.history.inkEnd, e.First()) - 1
}

// inkEnd is the index after a screen's last row that is not blank.
func (e *Emulator) inkEnd(s *screen) int {
	s.inked = min(s.inked, s.used)
	for s.inked > 0 && e.packer.pack(s.at(s.inked-1)).blank() {
		s.inked--
	}
	return s.inked
}

// Row returns the row with this number, which is blank if it is not kept. Reading a row again
// before it changes allocates nothing.
func (e *Emulator) Row(n int) Row {
	switch y := n - e.Top(); {
	case n < e.First() || y >= e.rows:
		return Row{}
	case y >= 0:
		return e.packer.pack(e.screen.at(y)).row()
	case y == -1 && e.modes.AltScreen: // its end is on the hidden screen
		return e.history.at(n).row().unwrapped()
	}
	return e.history.at(n).row()
}

// Line is rows that soft wraps join. It is Wrapped only if it goes on past the rows asked for.
type Line struct {
	Row
	// First and Last are the numbers of its rows.
	First, Last int
}

// LineStart is the number of the row where the line that holds row n starts.
func (e *Emulator) LineStart(n int) int {
	for e.Row(n - 1).Wrapped {
		n--
	}
	return n
}

// Lines gives the kept rows from first to last, both included, with soft wraps rejoined.
func (e *Emulator) Lines(first, last int) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		last := min(last, e.Top()+e.rows-1)
		for n := max(first, e.First()); n <= last; n++ {
			line := Line{Row: e.Row(n), First: n}
			for n < last && e.Row(n).Wrapped {
				n++
			}
			if line.Last = n; line.Last > line.First {
				line.Row = e.join(line.First, line.Last)
			}
			if !yield(line) {
				return
			}
		}
	}
}

func (e *Emulator) join(first, last int) Row {
	var joined packer
	for n := first; n <= last; n++ {
		joined.add(e.Row(n))
	}
	return joined.finish(e.Row(last).Wrapped).row()
}

// Text is the screen as plain text, with no space at the end of a row and no blank rows at the end.
func (e *Emulator) Text() string {
	rows := make([]string, e.inkEnd(e.screen))
	for y := range rows {
		rows[y] = strings.TrimRight(e.Row(e.Top()+y).Text, " ")
	}
	return strings.Join(rows, "\n")
}
