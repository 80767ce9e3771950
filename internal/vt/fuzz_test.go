package vt

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// checkCells fails unless the screens' own bookkeeping is sound.
func checkCells(t rapid.TB, e *Emulator) {
	for _, s := range []*screen{e.screen, e.main} {
		if len(s.ring) != e.rows || s.used > e.rows || s.saved.x > e.cols || s.saved.y >= e.rows {
			t.Fatalf("a screen does not fit %dx%d: %+v", e.cols, e.rows, s)
		}
		for y := range e.rows {
			l := s.at(y)
			if l == nil {
				continue
			}
			fresh := *l
			fresh.stale = true
			packed := e.packer.pack(&fresh)
			if len(l.cells) > e.cols || !l.stale && l.packed != packed ||
				y >= s.used && (len(l.cells) > 0 || l.wrapped) || y >= s.inked && !packed.blank() {
				t.Fatalf("row %d is %+v with used=%d, inked=%d", y, l, s.used, s.inked)
			}
			for x, c := range l.cells {
				if c.char == rightHalf && (x == 0 || l.char(x-1) <= empty) {
					t.Fatalf("row %d has half a character at %d: %+v", y, x, l)
				}
			}
		}
	}
}

// snapshot returns every row by its number, and fails if what the API says does not add up.
func snapshot(t rapid.TB, e *Emulator) map[int]Row {
	checkCells(t, e)
	rows, last := map[int]Row{}, e.First()-1
	var all, joined strings.Builder
	for n := e.First(); n < e.Top()+e.rows; n++ {
		row := e.Row(n)
		rows[n] = row
		if strings.Trim(row.Text, " ") != "" {
			last = n
		}
		if !utf8.ValidString(row.Text) || strings.ContainsFunc(row.Text, unicode.IsControl) || !row.Wrapped && strings.HasSuffix(row.Text, " ") {
			t.Fatalf("row %d is %+v", n, row)
		}
		for text := range row.Spans() {
			all.WriteString(text)
		}
	}
	for line := range e.Lines(e.First(), e.Top()+e.rows) {
		joined.WriteString(line.Text)
	}
	row, col := e.Cursor()
	if e.Last() != last || row < e.Top() || row >= e.Top()+e.rows || col < 0 || col >= e.cols ||
		e.Top()-e.First() > e.history.limit || strings.ReplaceAll(all.String(), " ", "") != strings.ReplaceAll(joined.String(), " ", "") {
		t.Fatalf("Last=%d, First=%d and Lines=%q for %q", e.Last(), e.First(), joined.String(), picture(e))
	}
	return rows
}

// checkStream plays a stream whole and in pieces of a size.
func checkStream(t rapid.TB, stream []byte, size byte, piece int) {
	config := Config{Cols: 2 + int(size%16), Rows: 1 + int(size/16%8), Scrollback: 5}
	whole, wholeLog := listen(config)
	split, splitLog := listen(config)

	_, _ = whole.Write(stream)
	seen := snapshot(t, split)
	for chunk := range slices.Chunk(stream, piece) {
		_, _ = split.Write(chunk)
		changes, now := split.TakeChanges(), snapshot(t, split)
		for n, row := range now {
			if row != seen[n] && (n < changes.First || n > changes.Last) {
				t.Fatalf("row %d went from %+v to %+v outside of %+v", n, seen[n], row, changes)
			}
		}
		seen = now
	}
	state := func(e *Emulator, log []string) string {
		return fmt.Sprintf("%q %#v %+v %+v %q", picture(e), snapshot(t, e), e.Modes(), e.cursor, log)
	}
	if a, b := state(whole, *wholeLog), state(split, *splitLog); a != b {
		t.Fatalf("in one write:\n%s\nin writes of %d:\n%s", a, piece, b)
	}
}

func unescape(text string) []byte { return []byte(strings.ReplaceAll(text, "^", "\x1b")) }

func FuzzWrite(f *testing.F) {
	for _, tc := range screenCases {
		f.Add(unescape(tc.input), byte(0x34), byte(0))
	}
	f.Add(unescape("^]7501;state=done:msg=aGk=^\\^]9;4;1;5\a^[6n\x00\x11^[38:2::1:2:3mabc^[?2026$p"), byte(0xff), byte(2))
	f.Add(unescape("0123456789^[?1049h\x00\x05"), byte(0x20), byte(0))
	f.Fuzz(func(t *testing.T, stream []byte, size, piece byte) { checkStream(t, stream, size, int(piece)+1) })
}

// Random bytes seldom make sequences, so this draws whole ones.
func TestSequencesKeepTheInvariants(t *testing.T) {
	number := rapid.IntRange(0, 9)
	token := rapid.OneOf(
		rapid.SampledFrom([]string{
			"a", "b c", "0123456789", "   ", "世", "界界界", "\u0301", "\ufe0f", "\u200d", heart, family, "🇯", "\xe4", "\xb8",
			"\r", "\n", "\r\n", "\b", "\t", "\x00", "^7", "^8", "^M", "^H", "^c", "^(0", "^(B", "^[!p", "^]0;t\a",
		}),
		rapid.Custom(func(t *rapid.T) string {
			return fmt.Sprintf("^[%d%c", number.Draw(t, "n"), rapid.RuneFrom([]rune("@ABCDEFGIJKLMPSTXZbdgmn")).Draw(t, "final"))
		}),
		rapid.Custom(func(t *rapid.T) string {
			return fmt.Sprintf("^[%d;%d%c", number.Draw(t, "n"), number.Draw(t, "m"), rapid.RuneFrom([]rune("Hr")).Draw(t, "final"))
		}),
		rapid.StringMatching(`\^\[(4|\?6|\?7|\?47|\?1049|\?2026)[hl]`),
	)
	rapid.Check(t, func(t *rapid.T) {
		stream := strings.Join(rapid.SliceOfN(token, 60, 200).Draw(t, "tokens"), "")
		checkStream(t, unescape(stream), rapid.Byte().Draw(t, "size"), rapid.IntRange(1, 9).Draw(t, "piece"))
	})
}
