package tui

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"

	"github.com/agentapi/agentapi/internal/vt"
)

// wrapsWord says whether the agent broke a word that was too long for a row, such as a URL. Rows
// that it wrapped at a space stay apart, since they cannot be told from lines.
func (r *reader) wrapsWord(row vt.Row, v view) bool {
	p, at := r.profile, indentOf(row.Text)
	if p.learns && !r.boxed {
		return false
	}
	above, rest := r.trim(r.screen.Row(r.last), v), row.Text[at:]
	if above.Text == "" || above.StyleAt(len(above.Text)-1) != row.StyleAt(at) {
		return false
	}
	cols, _ := r.screen.Size()
	limit := min(cols-p.margin, v.width)
	free := limit - displaywidth.String(above.Text)
	end, _ := utf8.DecodeLastRuneInString(above.Text)
	start, _ := utf8.DecodeRuneInString(rest)
	piece, _, _ := strings.Cut(rest, " ")
	if i := strings.IndexAny(piece, p.breaksAfter); i >= 0 {
		piece = piece[:i+1]
	}
	if free >= displaywidth.Rune(start) && (!strings.ContainsRune(p.breaksAfter, end) || free > displaywidth.String(piece)) {
		return false
	}
	word := r.text[bytes.LastIndexAny(r.text, " \n")+1:]
	return bytes.Contains(word, []byte("://")) || len(word) >= limit-at || unspaced(end) && unspaced(start)
}

// unspaced says whether a character is of a script that puts no spaces between words.
func unspaced(r rune) bool {
	return displaywidth.Rune(r) == 2 && !unicode.In(r, unicode.Hangul, unicode.So)
}
