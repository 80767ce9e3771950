package vt

import (
	"slices"
	"unicode/utf8"
)

// cell is one column of a line.
type cell struct {
	char  rune // a code point, or one of the values below
	style Style
}

const (
	empty        rune = 0                // never written, or erased
	rightHalf    rune = -1               // of the wide character before it
	firstCluster rune = utf8.MaxRune + 1 // from here on, an index into line.clusters
)

// line is a row of a screen. Columns past its cells are empty.
type line struct {
	cells    []cell
	clusters []string // the characters of several code points
	wrapped  bool
	stale    bool // packed is out of date
	packed   packed
}

func (l *line) char(x int) rune {
	if l == nil || x >= len(l.cells) {
		return empty
	}
	return l.cells[x].char
}

func (l *line) appendText(text []byte, c cell) []byte {
	switch {
	case c.char == empty:
		return append(text, ' ')
	case c.char == rightHalf:
		return text
	case c.char >= firstCluster:
		return append(text, l.clusters[c.char-firstCluster]...)
	}
	return utf8.AppendRune(text, c.char)
}

// addCluster returns the value for a cell that holds this text.
func (l *line) addCluster(text []byte) rune {
	if len(l.clusters) > 2*len(l.cells) { // most are overwritten
		var live []string
		for x, c := range l.cells {
			if c.char >= firstCluster {
				l.cells[x].char = firstCluster + rune(len(live))
				live = append(live, l.clusters[c.char-firstCluster])
			}
		}
		l.clusters = live
	}
	l.clusters = append(l.clusters, string(text))
	return firstCluster + rune(len(l.clusters)-1)
}

// split erases a wide character that an edit starting or ending at column x would cut in two.
func (l *line) split(x int) {
	if l.char(x) == rightHalf {
		l.cells[x-1], l.cells[x] = cell{}, cell{}
	}
}

// span returns the cells from x up to end for the caller to fill.
func (l *line) span(x, end, cols int) []cell {
	l.split(x)
	l.split(end)
	if have := len(l.cells); end > have {
		if end > cap(l.cells) {
			l.cells = append(make([]cell, 0, min(cols, max(2*end, 80))), l.cells...)
		}
		l.cells = l.cells[:end]
		clear(l.cells[have:max(have, x)])
	}
	if end == cols {
		l.wrapped = false // until the next character wraps again
	}
	return l.cells[x:end]
}

// cut erases from column x on.
func (l *line) cut(x int) {
	l.split(x)
	l.cells = l.cells[:min(x, len(l.cells))]
	l.wrapped, l.stale = false, true
	if x == 0 {
		l.clusters = nil
	}
}

func (l *line) erase(x, end, cols int) {
	if end >= cols {
		l.cut(x)
	} else if x < len(l.cells) {
		clear(l.span(x, min(end, len(l.cells)), cols))
	}
}

// insert opens n empty cells at x. What it pushes past the edge is lost.
func (l *line) insert(x, n, cols int) {
	if x >= len(l.cells) {
		return
	}
	n = min(n, cols-x)
	l.split(x)
	l.split(cols - n)
	l.cells = slices.Insert(l.cells[:min(len(l.cells), cols-n)], x, make([]cell, n)...)
}

func (l *line) delete(x, n int) {
	if x < len(l.cells) {
		l.split(x)
		l.split(x + n)
		l.cells = slices.Delete(l.cells, x, min(x+n, len(l.cells)))
	}
}
