package vt

import (
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
	"github.com/clipperhouse/uax29/v2/graphemes"
)

// maxCluster is the most bytes in one cell. The longest emoji has 35.
const maxCluster = 64

// lineDrawing is what DEC's special graphics set shows for the characters from _ to ~.
var lineDrawing = [...]rune{
	' ', '◆', '▒', '␉', '␌', '␍', '␊', '°', '±', '␤', '␋', '┘', '┐', '┌', '└', '┼',
	'⎺', '⎻', '─', '⎼', '⎽', '├', '┤', '┴', '┬', '│', '≤', '≥', 'π', '≠', '£', '·',
}

// printASCII prints a run of printable ASCII, a row at a time.
func (e *Emulator) printASCII(text []byte) {
	if e.graphics[e.shift] {
		for _, b := range text {
			if e.lastRune = rune(b); b >= '_' {
				e.lastRune = lineDrawing[b-'_']
			}
			e.put(e.lastRune, 1, e.pen)
		}
		return
	}
	e.lastRune = rune(text[len(text)-1])
	for pen := e.pen; len(text) > 0; {
		e.makeRoom(1)
		cells := e.advance(min(len(text), e.cols-e.x))
		for i, b := range text[:len(cells)] {
			cells[i] = cell{rune(b), pen}
		}
		text = text[len(cells):]
	}
}

// print prints any character that is not a control.
func (e *Emulator) print(r rune) {
	width := 2
	if !isIdeograph(r) {
		width = displaywidth.Rune(r)
	}
	if !standsAlone(r) && e.combine(r, width) || width == 0 {
		return
	}
	e.lastRune = r
	e.put(r, width, e.pen)
}

// standsAlone spares ASCII, box drawing, and ideographs with their punctuation the search for a cluster.
func standsAlone(r rune) bool {
	return r < utf8.RuneSelf || r >= 0x2500 && r <= 0x259f || isIdeograph(r) ||
		r >= 0x3000 && r <= 0x3029 || r >= 0xff01 && r <= 0xff60
}

func isIdeograph(r rune) bool { return r >= 0x4e00 && r <= 0x9fff }

func (e *Emulator) put(r rune, width int, style Style) {
	if !e.makeRoom(width) {
		return
	}
	cells := e.advance(width)
	cells[0] = cell{r, style}
	if width == 2 {
		cells[1] = cell{rightHalf, style}
	}
}

// makeRoom wraps if a character would pass the edge. Without autowrap, a narrow one replaces the
// last and a wide one has no room.
func (e *Emulator) makeRoom(width int) bool {
	switch {
	case e.x+width <= e.cols:
	case !e.autowrap && width == 1:
		e.x = e.cols - 1
	case !e.autowrap:
		return false
	default:
		if e.y < e.rows-1 || e.inRegion() { // else there is no next row
			e.edit(e.y).wrapped = true
		}
		e.index()
		e.x = 0
	}
	return true
}

// advance moves the cursor over n cells, and returns them for the caller to fill.
func (e *Emulator) advance(n int) []cell {
	l := e.edit(e.y)
	if e.insert {
		l.insert(e.x, n, e.cols)
	}
	e.x += n
	return l.span(e.x-n, e.x, e.cols)
}

// combine adds r to the character before the cursor if it has no width, or if the two are one
// grapheme cluster. Nothing is held back, so it makes no difference where a write ends.
func (e *Emulator) combine(r rune, width int) bool {
	l, x := e.screen.at(e.y), e.x-1
	if x < 0 || l.char(x) == empty {
		return false
	}
	if l.char(x) == rightHalf {
		x--
	}
	base := l.cells[x]
	before := l.appendText(e.parser.cluster[:0], base)
	text := utf8.AppendRune(before, r)
	if len(text) > maxCluster || width > 0 && len(graphemes.FromBytes(text).First()) < len(text) {
		return false
	}
	if l.char(x+1) != rightHalf && max(width, displaywidth.Bytes(text)) > 1 && (e.autowrap || x+2 <= e.cols) {
		// It has become an emoji, which is wide and so may belong in the next row.
		if e.x = x; e.insert {
			e.edit(e.y).delete(x, 1)
		} else {
			e.edit(e.y).cells[x] = cell{}
		}
		e.put(' ', 2, base.style)
		x = e.x - 2
	}
	l = e.edit(e.y)
	char := l.addCluster(text)
	l.cells[x].char = char
	return true
}
