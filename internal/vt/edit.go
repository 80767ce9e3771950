package vt

// edit returns the line at y for a change.
func (e *Emulator) edit(y int) *line {
	s := e.screen
	slot := s.slot(y)
	if *slot == nil {
		*slot = &line{}
	}
	s.used, s.inked = max(s.used, y+1), max(s.inked, y+1)
	e.touch(y, y+1)
	(*slot).stale = true
	return *slot
}

// column is where the cursor shows.
func (e *Emulator) column() int { return min(e.x, e.cols-1) }

func (e *Emulator) inRegion() bool { return e.y >= e.regionTop && e.y < e.regionEnd }

// originY is the row that the program calls the first.
func (e *Emulator) originY() int {
	if e.origin {
		return e.regionTop
	}
	return 0
}

func (e *Emulator) moveTo(x, y int) {
	end := e.rows
	if e.origin {
		end = e.regionEnd
	}
	e.x, e.y = clamp(x, 0, e.cols-1), clamp(y, e.originY(), end-1)
}

// moveDown moves by n rows, up if n is negative, and stops at a margin in its way.
func (e *Emulator) moveDown(n int) {
	y := e.y + n
	if e.y >= e.regionTop {
		y = max(y, e.regionTop)
	}
	if e.y < e.regionEnd {
		y = min(y, e.regionEnd-1)
	}
	e.moveTo(e.x, y)
}

func (e *Emulator) index() {
	if e.x = e.column(); e.y == e.regionEnd-1 {
		e.scrollUp(1)
	} else if e.y < e.rows-1 {
		e.y++
	}
}

func (e *Emulator) reverseIndex() {
	if e.x = e.column(); e.y == e.regionTop {
		e.scroll(e.regionTop, -1)
	} else if e.y > 0 {
		e.y--
	}
}

// scrollUp scrolls the region. What leaves the top of the main screen goes to the scrollback.
func (e *Emulator) scrollUp(n int) {
	if e.regionTop > 0 || e.screen != e.main {
		e.scroll(e.regionTop, n)
		return
	}
	n = min(n, e.regionEnd)
	e.keep(n)
	e.screen.scroll(0, e.regionEnd, n)
	if e.regionEnd < e.screen.used { // rows below the region stay in place, so their numbers change
		e.touch(e.regionEnd-n, e.screen.used)
	}
}

// keep copies the first n rows of the main screen to the scrollback.
func (e *Emulator) keep(n int) {
	for y := range n {
		e.history.push(e.packer.pack(e.main.at(y)))
	}
}

// scroll moves the rows from top to the region's end by n, upwards if n is positive.
func (e *Emulator) scroll(top, n int) {
	size := e.regionEnd - top
	e.unwrap(top - 1)
	e.screen.scroll(top, e.regionEnd, clamp(n, -size, size))
	e.touch(top, min(e.regionEnd, e.screen.used))
	if n < 0 {
		e.unwrap(e.regionEnd - 1)
	}
}

// unwrap takes the wrap mark off a row whose sequel is gone. Row -1 is the scrollback's last.
func (e *Emulator) unwrap(y int) {
	if y >= 0 {
		if l := e.screen.at(y); l != nil && l.wrapped {
			e.edit(y).wrapped = false
		}
	} else if last := e.Row(e.Top() - 1); last.Wrapped {
		e.packer.add(last)
		*e.history.at(e.Top() - 1) = e.packer.finish(false)
		e.touch(-1, 0)
	}
}

// shiftLines deletes n lines at the cursor, or inserts them if n is negative.
func (e *Emulator) shiftLines(n int) {
	if e.inRegion() {
		e.scroll(e.y, n)
		e.x = 0
	}
}

func (e *Emulator) setRegion(top, end int) {
	if end = min(end, e.rows); end-top >= 2 {
		e.regionTop, e.regionEnd = top, end
		e.moveTo(0, 0)
	}
}

// erase empties the cursor's row from x up to end. With a wrap pending, the cursor is past the
// last column, as in tmux: erasing the rest of a full row keeps its last character.
func (e *Emulator) erase(x, end int) {
	if l := e.screen.at(e.y); l != nil && x < e.cols && (x < len(l.cells) || l.wrapped) {
		e.edit(e.y).erase(x, end, e.cols)
	}
}

func (e *Emulator) eraseInLine(mode int) {
	switch mode {
	case 0:
		e.erase(e.x, e.cols)
	case 1:
		e.erase(0, e.x+1)
	case 2:
		e.erase(0, e.cols)
	}
}

func (e *Emulator) eraseInDisplay(mode int) {
	switch {
	case mode == 2, mode == 0 && e.x == 0 && e.y == 0:
		e.clearScreen()
	case mode == 0 && e.x == 0:
		e.eraseRows(e.y, e.rows)
	case mode == 0:
		e.eraseInLine(0)
		e.eraseRows(e.y+1, e.rows)
	case mode == 1:
		e.eraseRows(0, e.y)
		e.eraseInLine(1)
	case mode == 3:
		e.history.ring, e.history.head = nil, 0
		e.changes.ScrollbackCleared = true
	}
}

func (e *Emulator) eraseRows(y, end int) {
	s := e.screen
	e.unwrap(y - 1)
	e.touch(y, min(end, s.used))
	s.clear(y, end)
	if end >= s.used {
		s.used = min(s.used, y)
	}
}

func (e *Emulator) clearScreen() {
	e.eraseRows(0, e.rows)
	e.changes.ScreenCleared = true
}

// useAltScreen switches screens. The alternate one starts blank each time.
func (e *Emulator) useAltScreen(on bool) {
	if on == e.modes.AltScreen {
		return
	}
	used := e.screen.used
	if e.modes.AltScreen, e.screen = on, e.main; on {
		e.screen = newScreen(e.rows)
	}
	e.touch(0, max(used, e.screen.used))
	e.touchSeam()
	e.changes.ScreenCleared = true
}

// touchSeam notes the scrollback's last row if it has a wrap mark, which the alternate screen hides.
func (e *Emulator) touchSeam() {
	if len(e.history.ring) > 0 && e.history.at(e.Top()-1).row().Wrapped {
		e.touch(-1, 0)
	}
}

func (e *Emulator) saveCursor() { e.screen.saved = e.cursor }

func (e *Emulator) restoreCursor() {
	e.cursor = e.screen.saved
	e.moveTo(e.x, e.y)
	e.x = e.screen.saved.x // a wrap may be pending
}

// resetTabs gives each column its default stop.
func (e *Emulator) resetTabs() {
	e.tabs = make([]bool, e.cols)
	for x := 0; x < e.cols; x += 8 {
		e.tabs[x] = true
	}
}

func (e *Emulator) tabForward(n int) {
	for n > 0 && e.x < e.cols-1 {
		if e.x++; e.tabs[e.x] {
			n--
		}
	}
}

func (e *Emulator) tabBack(n int) {
	for e.x = e.column(); n > 0 && e.x > 0; {
		if e.x--; e.tabs[e.x] {
			n--
		}
	}
}
