package vt

import "unicode/utf8"

const (
	bel, can, sub, esc, del = 0x07, 0x18, 0x1a, 0x1b, 0x7f

	maxParams = 32
	// maxCommand is the longest OSC string that is read. Longer ones are skipped.
	maxCommand = 8 << 10
)

type state uint8

const (
	inText       state = iota
	inEscape           // after ESC
	inSequence         // after ESC [
	inCommand          // after ESC ]
	inCommandEnd       // after an ESC in that
	inString           // in a DCS, SOS, PM or APC string, all of which are skipped
)

// parser holds what a write left unfinished.
type parser struct {
	state state
	sequence
	command []byte

	partial     [utf8.UTFMax]byte // the start of a character
	partialSize int
	cluster     [maxCluster + utf8.UTFMax]byte // scratch space
}

// sequence is an escape sequence, but for its last byte.
type sequence struct {
	private, intermediate byte
	ignored               bool // it is malformed or too long
	started               bool
	count                 int    // of params; an omitted one is 0
	colons                uint32 // a bit for each parameter that follows a colon
	params                [maxParams]int
}

// param returns parameter i, or fallback if it is omitted or 0.
func (s *sequence) param(i, fallback int) int {
	if s.params[i] == 0 {
		return fallback
	}
	return s.params[i]
}

// subParams returns the parameters that colons join to parameter i.
func (s *sequence) subParams(i int) []int {
	end := i + 1
	for s.colons>>end&1 != 0 {
		end++
	}
	return s.params[i+1 : end]
}

// Write takes the program's output, split anywhere. It never fails.
func (e *Emulator) Write(data []byte) (int, error) {
	p := &e.parser
	for rest := data; len(rest) > 0; {
		size := 1
		switch b := rest[0]; {
		case p.partialSize > 0 || p.state == inText && b >= utf8.RuneSelf:
			size = e.decode(rest)
		case p.state == inText && b >= ' ' && b < del:
			for size < len(rest) && rest[size] >= ' ' && rest[size] < del {
				size++
			}
			e.printASCII(rest[:size])
		case b >= utf8.RuneSelf && (p.state == inEscape || p.state == inSequence || p.state == inCommandEnd):
			p.state, size = inText, 0 // a broken sequence does not take text with it
		default:
			e.step(b)
		}
		rest = rest[size:]
	}
	return len(data), nil
}

// decode prints the next character or keeps its start, and says how much of data it took.
func (e *Emulator) decode(data []byte) int {
	p := &e.parser
	held := p.partialSize
	if held > 0 {
		data = p.partial[:held+copy(p.partial[held:], data)]
	}
	if !utf8.FullRune(data) {
		p.partialSize = copy(p.partial[:], data)
		return len(data) - held
	}
	r, size := utf8.DecodeRune(data)
	p.partialSize = copy(p.partial[:], p.partial[min(size, held):held]) // only if it was invalid
	if r >= 0xa0 {                                                      // C1 controls are ignored
		e.print(r)
	}
	return max(0, size-held)
}

// step takes one byte that is not text.
func (e *Emulator) step(b byte) {
	p := &e.parser
	if p.state == inCommandEnd {
		if p.state = inEscape; b == '\\' {
			e.runCommand("\x1b\\")
		}
		p.sequence = sequence{count: 1}
	}
	switch {
	case b == can || b == sub:
		p.state = inText
	case b == esc && p.state == inCommand:
		p.state = inCommandEnd
	case b == esc:
		p.state, p.sequence = inEscape, sequence{count: 1}
	case b == del || p.state == inString:
	case p.state == inCommand:
		e.commandByte(b)
	case b < ' ':
		e.control(b)
	case b < '0':
		p.ignored = p.ignored || p.intermediate != 0
		p.intermediate = b
	case p.state == inEscape:
		if p.state = inText; !p.ignored {
			e.escape(b)
		}
	case b < '@':
		p.paramByte(b)
	default:
		if p.state = inText; !p.ignored {
			e.controlSequence(b)
		}
	}
}

func (s *sequence) paramByte(b byte) {
	switch {
	case s.intermediate != 0:
		s.ignored = true
	case b <= '9':
		param := &s.params[s.count-1]
		*param = min(*param*10+int(b-'0'), maxSize)
	case b <= ';' && s.count < maxParams:
		if b == ':' {
			s.colons |= 1 << s.count
		}
		s.count++
	case b > ';' && !s.started:
		s.private = b
	default:
		s.ignored = true
	}
	s.started = true
}

func (e *Emulator) commandByte(b byte) {
	switch p := &e.parser; {
	case b == bel:
		p.state = inText
		e.runCommand("\a")
	case b < ' ':
	case len(p.command) == maxCommand:
		p.ignored = true
	default:
		p.command = append(p.command, b)
	}
}
