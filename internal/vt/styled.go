package vt

import (
	"fmt"
	"strings"
)

// keptBlanks is the most blank rows in a run that Styled draws. A full-screen program in a tall
// terminal leaves hundreds between its output and its prompt.
const keptBlanks = 3

// Styled is the screen as ANSI for a blank terminal of the same width to draw from its top left:
// the rows of Text, but at least down to the cursor, then the cursor and the modes that affect keys.
// It is made from the cells, so no sequence of the program's gets through.
func (e *Emulator) Styled() string {
	var out []byte
	blanks, up := 0, 0
	for y := range max(e.inkEnd(e.screen), e.y+1) {
		row := e.Row(e.Top() + y)
		if blanks++; y == e.y || strings.TrimRight(row.Text, " ") != "" {
			blanks = 0
		}
		if blanks > keptBlanks {
			continue
		}
		if y > 0 {
			out = append(out, "\r\n"...)
		}
		if out = appendRow(out, row); y > e.y {
			up++
		}
	}
	if out = append(out, '\r'); up > 0 {
		out = fmt.Appendf(out, "\x1b[%dA", up)
	}
	if right := e.column(); right > 0 {
		out = fmt.Appendf(out, "\x1b[%dC", right)
	}
	out = appendMode(out, 25, e.modes.CursorVisible)
	out = appendMode(out, 1, e.modes.AppCursorKeys)
	return string(appendMode(out, 2004, e.modes.BracketedPaste))
}

func appendRow(out []byte, row Row) []byte {
	row.Text = strings.TrimRight(row.Text, " ")
	var pen Style
	for text, style := range row.Spans() {
		if style != pen {
			out, pen = appendStyle(out, style), style
		}
		out = append(out, text...)
	}
	if pen != (Style{}) {
		out = appendStyle(out, Style{})
	}
	return out
}

// appendStyle appends an SGR that holds whatever came before it.
func appendStyle(out []byte, style Style) []byte {
	out = append(out, "\x1b[0"...)
	for code, attr := range attrsOn[:10] {
		if style.Has(attr) {
			out = append(out, ';', '0'+byte(code))
		}
	}
	return append(appendColor(appendColor(out, 30, style.Fg()), 40, style.Bg()), 'm')
}

// appendColor takes the code of black: 30 for the foreground, or 40.
func appendColor(out []byte, black int, color Color) []byte {
	if r, g, b, ok := color.RGB(); ok {
		return fmt.Appendf(out, ";%d;2;%d;%d;%d", black+8, r, g, b)
	}
	switch i, ok := color.Index(); {
	case !ok:
		return out
	case i < 16:
		return fmt.Appendf(out, ";%d", black+int(i%8+i/8*60))
	default:
		return fmt.Appendf(out, ";%d;5;%d", black+8, i)
	}
}

func appendMode(out []byte, mode int, on bool) []byte {
	if on {
		return fmt.Appendf(out, "\x1b[?%dh", mode)
	}
	return fmt.Appendf(out, "\x1b[?%dl", mode)
}
