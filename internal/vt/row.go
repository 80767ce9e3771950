package vt

import (
	"bytes"
	"encoding/binary"
	"iter"
	"strings"
	"unicode/utf8"
)

// Row is a copy of a row, which later output leaves alone. Rows that look the same are ==.
type Row struct {
	// Text is valid UTF-8 with no control characters. It ends in spaces only if they were
	// written before a soft wrap.
	Text string
	// Wrapped: the text reached the right edge and goes on in the next row.
	Wrapped bool

	// runs holds a length in bytes and the two halves of a Style for each run, as varints. Text
	// past the last run has the zero Style.
	runs string
}

// Spans gives Text in pieces of one style each.
func (r Row) Spans() iter.Seq2[string, Style] {
	return func(yield func(string, Style) bool) {
		text, runs := r.Text, r.runs
		for text != "" {
			size, style := len(text), Style{}
			if runs != "" {
				size = min(size, int(cutVarint(&runs)))
				style.fg = uint32(cutVarint(&runs))
				style.bg = uint32(cutVarint(&runs))
			}
			if !yield(text[:size], style) {
				return
			}
			text = text[size:]
		}
	}
}

// StyleAt is the style of Text[i], or the zero Style past its end.
func (r Row) StyleAt(i int) Style {
	for text, style := range r.Spans() {
		if i -= len(text); i < 0 {
			return style
		}
	}
	return Style{}
}

func (r Row) unwrapped() Row {
	if !r.Wrapped {
		return r
	}
	var p packer
	p.add(r)
	return p.finish(false).row()
}

// packed is a Row in one allocation: a varint of twice the text's length plus the wrap mark, the
// text, and the runs. A blank row is empty.
type packed string

func (p packed) row() Row {
	if p == "" {
		return Row{}
	}
	rest := string(p)
	head := cutVarint(&rest)
	return Row{Text: rest[:head/2], Wrapped: head%2 == 1, runs: rest[head/2:]}
}

func (p packed) blank() bool { return strings.TrimLeft(p.row().Text, " ") == "" }

func cutVarint(s *string) uint64 {
	value, size := binary.Uvarint([]byte((*s)[:min(len(*s), binary.MaxVarintLen64)]))
	*s = (*s)[size:]
	return value
}

// packer builds packed rows, and keeps its buffers from one to the next.
type packer struct {
	text, out []byte
	runs      []run
}

// run is a style and where it starts in the text.
type run struct {
	start int
	style Style
}

// pack returns a line's packed form, which the line remembers until it changes.
func (p *packer) pack(l *line) packed {
	if l == nil {
		return ""
	}
	if !l.stale {
		return l.packed
	}
	cells := l.cells
	for len(cells) > 0 && cells[len(cells)-1].char == empty {
		cells = cells[:len(cells)-1]
	}
	text, style := p.text, Style{}
	for _, c := range cells {
		if c.style != style {
			style = c.style
			p.runs = append(p.runs, run{len(text), style})
		}
		if c.char > 0 && c.char < utf8.RuneSelf {
			text = append(text, byte(c.char))
		} else {
			text = l.appendText(text, c)
		}
	}
	p.text = text
	l.packed, l.stale = p.finish(l.wrapped), false
	return l.packed
}

func (p *packer) add(r Row) {
	for text, style := range r.Spans() {
		if len(p.runs) == 0 || p.runs[len(p.runs)-1].style != style {
			p.runs = append(p.runs, run{len(p.text), style})
		}
		p.text = append(p.text, text...)
	}
}

func (p *packer) finish(wrapped bool) packed {
	text, runs := p.text, p.runs
	p.text, p.runs = text[:0], runs[:0]
	mark := uint64(1)
	if !wrapped {
		if text, mark = bytes.TrimRight(text, " "), 0; len(text) == 0 {
			return ""
		}
	}
	out := append(binary.AppendUvarint(p.out[:0], 2*uint64(len(text))+mark), text...)
	var open run
	closeRun := func(end int) {
		if end > open.start {
			out = binary.AppendUvarint(out, uint64(end-open.start))
			out = binary.AppendUvarint(out, uint64(open.style.fg))
			out = binary.AppendUvarint(out, uint64(open.style.bg))
		}
	}
	for _, next := range runs {
		if next.start < len(text) {
			closeRun(next.start)
			open = next
		}
	}
	if open.style != (Style{}) {
		closeRun(len(text))
	}
	p.out = out
	return packed(out)
}
