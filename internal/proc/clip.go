package proc

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

const (
	// keptBuffer is the largest line buffer that is kept for the next line.
	keptBuffer = 64 << 10
	// widestChar is the length of a surrogate pair, \ud83d\ude00.
	widestChar = 12
)

// clipper collects one line of JSON. Once the line passes the limit, it shortens the strings in
// what it has and in what follows: to 1/64 of the limit, then harder if it must.
type clipper struct {
	limit int
	buf   []byte
	round int  // how often the limit was passed
	lost  bool // clipping was not enough

	open    int  // where the open string's text starts in buf, or 0
	escaped bool // the last byte was a backslash that starts an escape
}

// clipShifts gives the share of the limit that a string keeps in each round: of MaxLine, 1 MiB
// down to 256 bytes, which still spares IDs. As multiples of 4, they leave base64 readable.
var clipShifts = [...]int{6, 10, 14, 18}

func (c *clipper) reset() {
	buf := c.buf[:0]
	if cap(buf) > keptBuffer {
		buf = nil
	}
	*c = clipper{limit: c.limit, buf: buf}
}

func (c *clipper) add(part []byte) {
	if c.lost {
		return
	}
	if need := len(c.buf) + len(part); need > cap(c.buf) {
		size := 2 * need // append's smaller steps would leave several times the line as garbage
		if size > c.limit/2 {
			size = max(need, c.limit+1+readSize)
		}
		c.buf = append(make([]byte, 0, size), c.buf...)
	}
	if c.round == 0 {
		c.buf = append(c.buf, part...)
	} else {
		c.clip(part)
	}
	c.shrinkTo(c.limit + 1) // a CR at the end does not count
}

// finish returns the line, whether it passed the limit, and whether it is now within it.
func (c *clipper) finish() (line []byte, clipped, fits bool) {
	c.buf = bytes.TrimSuffix(c.buf, []byte{'\r'})
	c.shrinkTo(c.limit)
	return c.buf, c.round > 0, !c.lost
}

func (c *clipper) shrinkTo(size int) {
	for len(c.buf) > size && !c.lost {
		if c.round == len(clipShifts) {
			c.lost = true
			return
		}
		old, escaped := c.buf, c.escaped
		c.buf, c.open, c.escaped = old[:0], 0, false
		c.round++
		c.clip(old) // in place: writing never overtakes reading
		if c.round > 1 {
			c.escaped = escaped // the last byte read may not have been kept
		}
	}
}

// clip appends p to buf, but for the ends of long strings.
func (c *clipper) clip(p []byte) {
	keep := c.limit >> clipShifts[c.round-1]
	for _, b := range p {
		switch {
		case c.open == 0:
			c.buf = append(c.buf, b)
			if b == '"' {
				c.open = len(c.buf)
			}
		case b == '"' && !c.escaped:
			c.buf = append(c.buf[:c.open+wholeChars(c.buf[c.open:], keep)], b)
			c.open = 0
		default:
			c.escaped = b == '\\' && !c.escaped
			if len(c.buf)-c.open < keep+widestChar { // enough to see a character that straddles the cut
				c.buf = append(c.buf, b)
			}
		}
	}
}

// wholeChars returns how much of a JSON string's text fits in size without splitting a character.
func wholeChars(text []byte, size int) int {
	if len(text) <= size {
		return len(text)
	}
	for end := 0; ; {
		width := charWidth(text[end:])
		if end+width > size {
			return end
		}
		end += width
	}
}

func charWidth(text []byte) int {
	switch {
	case text[0] != '\\':
		_, width := utf8.DecodeRune(text)
		return width
	case !bytes.HasPrefix(text, []byte(`\u`)):
		return 2
	case len(text) >= widestChar && codeUnit(text)&0xfc00 == 0xd800 && codeUnit(text[6:])&0xfc00 == 0xdc00:
		return widestChar
	}
	return 6
}

// codeUnit reads the \uXXXX escape that text starts with, or returns 0.
func codeUnit(text []byte) uint64 {
	digits, _ := bytes.CutPrefix(text[:6], []byte(`\u`))
	if len(digits) != 4 {
		return 0
	}
	unit, _ := strconv.ParseUint(string(digits), 16, 16)
	return unit
}
