package vt

// control runs a C0 control character.
func (e *Emulator) control(b byte) {
	switch b {
	case '\b':
		e.x = max(0, e.column()-1)
	case '\t':
		e.tabForward(1)
	case '\n', '\v', '\f':
		if e.index(); e.newline {
			e.x = 0
		}
	case '\r':
		e.x = 0
	case 0x0e: // SO
		e.shift = 1
	case 0x0f: // SI
		e.shift = 0
	}
}

// escape runs a sequence that is ESC, at most one intermediate byte, and final.
func (e *Emulator) escape(final byte) {
	p := &e.parser
	if p.intermediate != 0 {
		if p.intermediate == '(' || p.intermediate == ')' {
			e.graphics[p.intermediate-'('] = final == '0'
		}
		return
	}
	switch final {
	case '[':
		p.state = inSequence
	case ']':
		p.state, p.command = inCommand, p.command[:0]
	case 'P', 'X', '^', '_':
		p.state = inString
	case '7':
		e.saveCursor()
	case '8':
		e.restoreCursor()
	case 'D': // IND
		e.index()
	case 'E': // NEL
		e.index()
		e.x = 0
	case 'H': // HTS
		e.tabs[e.column()] = true
	case 'M':
		e.reverseIndex()
	case 'c':
		e.reset()
	}
}

// controlSequence runs a CSI sequence. Its marks tell apart those with the same final byte.
func (e *Emulator) controlSequence(final byte) {
	p := &e.parser
	if p.private == 0 && p.intermediate == 0 {
		e.plainSequence(final)
		return
	}
	switch [3]byte{p.private, p.intermediate, final} {
	case [3]byte{'?', 0, 'h'}, [3]byte{'?', 0, 'l'}:
		e.setModes(final == 'h')
	case [3]byte{'?', 0, 'J'}, [3]byte{'?', 0, 'K'}: // selective, but no cell is protected
		e.plainSequence(final)
	case [3]byte{0, '!', 'p'}:
		e.softReset()
	default:
		e.answer(final)
	}
}

func (e *Emulator) plainSequence(final byte) {
	p := &e.parser
	n := p.param(0, 1)
	switch final {
	case 'A': // CUU
		e.moveDown(-n)
	case 'B', 'e': // CUD, VPR
		e.moveDown(n)
	case 'C', 'a': // CUF, HPR
		e.moveTo(e.x+n, e.y)
	case 'D': // CUB
		e.moveTo(e.column()-n, e.y)
	case 'E': // CNL
		e.x = 0
		e.moveDown(n)
	case 'F': // CPL
		e.x = 0
		e.moveDown(-n)
	case 'G', '`': // CHA, HPA
		e.moveTo(n-1, e.y)
	case 'H', 'f': // CUP, HVP
		e.moveTo(p.param(1, 1)-1, e.originY()+n-1)
	case 'd': // VPA
		e.moveTo(e.x, e.originY()+n-1)
	case 'I': // CHT
		e.tabForward(n)
	case 'Z': // CBT
		e.tabBack(n)
	case 'g': // TBC
		switch p.params[0] {
		case 0:
			e.tabs[e.column()] = false
		case 3:
			clear(e.tabs)
		}
	case 'J':
		e.eraseInDisplay(p.params[0])
	case 'K':
		e.eraseInLine(p.params[0])
	case 'X': // ECH
		e.erase(e.x, e.x+n)
	case '@': // ICH
		e.edit(e.y).insert(e.x, n, e.cols)
	case 'P': // DCH
		e.edit(e.y).delete(e.x, n)
	case 'L': // IL
		e.shiftLines(-n)
	case 'M': // DL
		e.shiftLines(n)
	case 'S': // SU
		e.scrollUp(n)
	case 'T': // SD; with more parameters it is about the mouse
		if p.count == 1 {
			e.scroll(e.regionTop, -n)
		}
	case 'b': // REP
		for ; n > 0 && e.lastRune != 0; n-- {
			e.print(e.lastRune)
		}
	case 'h', 'l':
		e.setModes(final == 'h')
	case 'm':
		e.setStyle()
	case 'r': // DECSTBM
		e.setRegion(n-1, p.param(1, e.rows))
	case 's':
		e.saveCursor()
	case 'u':
		e.restoreCursor()
	default:
		e.answer(final)
	}
}

// mode is the number of a mode, plus dec for DEC's private ones.
type mode int

const (
	dec mode = maxSize + 1

	modeOrigin       = dec + 6
	modeSaveCursor   = dec + 1048
	modeAltAndCursor = dec + 1049
	modeSynchronized = dec + 2026
	modeGraphemes    = dec + 2027
)

func (s *sequence) mode(i int) mode {
	if s.private == '?' {
		return dec + mode(s.params[i])
	}
	return mode(s.params[i])
}

// flag returns where a mode is kept, or nil for one that we lack.
func (e *Emulator) flag(m mode) *bool {
	switch m {
	case 4:
		return &e.insert
	case 20:
		return &e.newline
	case dec + 1:
		return &e.modes.AppCursorKeys
	case modeOrigin:
		return &e.origin
	case dec + 7:
		return &e.autowrap
	case dec + 25:
		return &e.modes.CursorVisible
	case dec + 47, dec + 1047, modeAltAndCursor:
		return &e.modes.AltScreen
	case dec + 1004:
		return &e.modes.FocusReports
	case dec + 2004:
		return &e.modes.BracketedPaste
	case modeSynchronized:
		return &e.modes.Synchronized
	}
	return nil
}

func (e *Emulator) setModes(on bool) {
	for i := range e.parser.count {
		e.setMode(e.parser.mode(i), on)
	}
}

func (e *Emulator) setMode(m mode, on bool) {
	switch flag := e.flag(m); {
	case m == modeSaveCursor && on:
		e.saveCursor()
	case m == modeSaveCursor:
		e.restoreCursor()
	case m == modeOrigin:
		e.origin = on
		e.moveTo(0, 0)
	case flag == nil || *flag == on:
	case m == modeAltAndCursor && on:
		e.saveCursor()
		e.useAltScreen(true)
	case flag == &e.modes.AltScreen:
		if e.useAltScreen(on); m == modeAltAndCursor {
			e.restoreCursor()
		}
	default:
		*flag = on
	}
}
