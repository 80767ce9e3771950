package vt

import "fmt"

// The size in pixels that we claim for a cell.
const cellWidth, cellHeight = 8, 16

func (e *Emulator) reply(format string, args ...any) {
	if e.config.Reply != nil {
		e.config.Reply(fmt.Appendf(nil, format, args...))
	}
}

// answer replies to a CSI sequence if it is a query that we know. No reply holds text from the
// stream, such as the title: whatever a program prints could then type into it. CSI ? u gets
// none, which is how a terminal says that it lacks the Kitty keyboard protocol.
func (e *Emulator) answer(final byte) {
	p := &e.parser
	if p.intermediate != 0 {
		if p.intermediate == '$' && final == 'p' && (p.private == 0 || p.private == '?') {
			e.reportMode(p.mode(0))
		}
		return
	}
	type query struct {
		private byte
		param   int
		final   byte
	}
	row, col := e.y-e.originY()+1, e.column()+1
	switch (query{p.private, p.params[0], final}) {
	case query{0, 0, 'c'}: // DA1: a VT220 with color
		e.reply("\x1b[?62;22c")
	case query{'>', 0, 'c'}: // DA2
		e.reply("\x1b[>1;10;0c")
	case query{'>', 0, 'q'}: // XTVERSION
		e.reply("\x1bP>|agentapi\x1b\\")
	case query{0, 5, 'n'}: // DSR
		e.reply("\x1b[0n")
	case query{0, 6, 'n'}: // CPR
		e.reply("\x1b[%d;%dR", row, col)
	case query{'?', 6, 'n'}: // DECXCPR
		e.reply("\x1b[?%d;%dR", row, col)
	case query{0, 14, 't'}:
		e.reply("\x1b[4;%d;%dt", e.rows*cellHeight, e.cols*cellWidth)
	case query{0, 16, 't'}:
		e.reply("\x1b[6;%d;%dt", cellHeight, cellWidth)
	case query{0, 18, 't'}:
		e.reply("\x1b[8;%d;%dt", e.rows, e.cols)
	}
}

// reportMode answers DECRQM.
func (e *Emulator) reportMode(m mode) {
	const unknown, set, reset, alwaysSet = 0, 1, 2, 3
	value := unknown
	switch flag := e.flag(m); {
	case m == modeGraphemes:
		value = alwaysSet
	case flag != nil && *flag:
		value = set
	case flag != nil:
		value = reset
	}
	if m >= dec {
		e.reply("\x1b[?%d;%d$y", m-dec, value)
	} else {
		e.reply("\x1b[%d;%d$y", m, value)
	}
}
