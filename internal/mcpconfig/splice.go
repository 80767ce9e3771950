package mcpconfig

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

const space = " \t\r\n"

// A span is a range of bytes.
type span struct{ start, end int }

// A splicer collects changes to ranges of a text that do not overlap, and copies all else.
type splicer struct {
	text    []byte
	changes []splice
}

type splice struct {
	span
	with string
}

func (s *splicer) replace(at span, with string) { s.changes = append(s.changes, splice{at, with}) }
func (s *splicer) insert(at int, text string)   { s.replace(span{at, at}, text) }

func (s *splicer) result() []byte {
	slices.SortStableFunc(s.changes, func(a, b splice) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out []byte
	done := 0
	for _, c := range s.changes {
		out = append(append(out, s.text[done:max(done, c.start)]...), c.with...)
		done = max(done, c.end)
	}
	return append(out, s.text[done:]...)
}

// skip is the first offset from at on that has none of these characters.
func skip(text []byte, at int, characters string) int {
	return len(text) - len(bytes.TrimLeft(text[at:], characters))
}

func lineStart(text []byte, at int) int { return bytes.LastIndexByte(text[:at], '\n') + 1 }

// lineEnd is where the next line starts.
func lineEnd(text []byte, at int) int {
	if i := bytes.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

// A member is a key and its value between braces: in a JSON object, or an inline table of TOML.
type member struct {
	span
	name  string
	value span
}

// relist drops some members and adds others, each after a gap, and minds the commas. At least one
// member must stay.
func (s *splicer) relist(members []member, stays func(member) bool, gap string, added []string) {
	last := len(members) - 1
	for !stays(members[last]) {
		last--
	}
	for i, m := range members {
		comma := s.commaAfter(m)
		if comma >= 0 && (!stays(m) || i == last && i < len(members)-1) {
			s.replace(span{comma, comma + 1}, "")
		}
		switch {
		case stays(m):
		case i < last: // the next one moves up into its place
			s.replace(m.span, "")
			s.replace(span{comma + 1, skip(s.text, comma+1, space)}, "")
		case bytes.Contains(s.text[members[i-1].end:m.start], []byte("#")): // a comment needs its line end
			s.replace(m.span, "")
		default:
			s.replace(span{len(bytes.TrimRight(s.text[:m.start], space)), m.end}, "")
		}
	}
	if len(added) > 0 {
		s.insert(members[last].end, ","+gap+strings.Join(added, ","+gap))
	}
}

// commaAfter is -1 if there is none.
func (s *splicer) commaAfter(m member) int {
	at := skip(s.text, m.end, space)
	for s.text[at] == '#' {
		at = skip(s.text, lineEnd(s.text, at), space)
	}
	if s.text[at] != ',' {
		return -1
	}
	return at
}
