package proc

import (
	"strings"
	"sync"
)

// tailSize is how much of a stream's text is kept for error messages.
const tailSize = 4 << 10

// tail keeps the end of a stream, without its escape codes. It is safe for concurrent use.
type tail struct {
	mu      sync.Mutex
	escapes escapes
	text    []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.add(p)
	return len(p), nil
}

func (t *tail) add(p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, b := range p {
		if !t.escapes.isText(b) {
			continue
		}
		if len(t.text) == 2*tailSize {
			t.text = append(t.text[:0], t.text[tailSize:]...)
		}
		t.text = append(t.text, b)
	}
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return printable(t.text[max(0, len(t.text)-tailSize):])
}

func printable(text []byte) string { return strings.TrimSpace(strings.ToValidUTF8(string(text), "")) }

// escapes follows a stream through the escape codes of ECMA-48.
type escapes uint8

const (
	inText     escapes = iota
	inEscape           // after ESC
	inCharset          // after ESC and an intermediate byte
	inSequence         // after ESC [
	inCommand          // in a string, such as a title, that BEL or ESC \ ends
)

const esc, bel, del = 0x1b, 0x07, 0x7f

// isText takes the next byte, and is false for one of an escape code or a control character.
// LF is text and ends any code, so that a broken code hides no more than its line.
func (s *escapes) isText(b byte) bool {
	switch {
	case b == '\n':
		*s = inText
		return true
	case b == esc:
		*s = inEscape
	case *s == inText:
		return b >= ' ' && b != del || b == '\t'
	case *s == inCommand:
		if b == bel {
			*s = inText
		}
	case *s == inSequence:
		if b >= '@' {
			*s = inText
		}
	case *s == inEscape && b == '[':
		*s = inSequence
	case *s == inEscape && strings.IndexByte("]PX^_", b) >= 0:
		*s = inCommand
	case b < '0':
		*s = inCharset
	default:
		*s = inText
	}
	return false
}
