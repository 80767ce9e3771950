package vt

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

// ours is every control that Styled may write.
var ours = regexp.MustCompile(`\x1b\[(0[0-9;]*m|\d+[AC]|\?(1|25|2004)[hl])|\r\n?`)

var longGap = regexp.MustCompile(`(?m)^\n{4,}`)

// looks is what a person sees of the screen, with long gaps shortened, and what decides the keys.
func looks(e *Emulator) string {
	var all strings.Builder
	for y := range e.rows {
		row := e.Row(e.Top() + y)
		for i, r := range strings.TrimRight(row.Text, " ") {
			fmt.Fprintf(&all, "%c%v", r, row.StyleAt(i))
		}
		if y == e.y {
			all.WriteString("<cursor>")
		}
		all.WriteByte('\n')
	}
	seen := longGap.ReplaceAllString(strings.TrimRight(all.String(), "\n"), "\n\n\n")
	return fmt.Sprint(seen, e.column(), e.modes.CursorVisible, e.modes.AppCursorKeys, e.modes.BracketedPaste)
}

func checkStyled(t rapid.TB, e *Emulator) {
	styled := e.Styled()
	if strings.ContainsFunc(ours.ReplaceAllString(styled, ""), unicode.IsControl) {
		t.Fatalf("a foreign control is in %q", styled)
	}
	second := New(Config{Cols: e.cols, Rows: e.rows})
	_, _ = second.Write([]byte(styled))
	if looks(second) != looks(e) {
		t.Fatalf("%q draws\n%s\nwant\n%s", styled, second.Text(), e.Text())
	}
}

func TestStyledDrawsTheSameScreenAgain(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"a", "word ", "  ", "你", "🙂", "e\u0301", "\r\n", "\r", "\t", "\b", "\a", "\u009b31m", "\xff",
		"^[0m", "^[1;3m", "^[2;4;7m", "^[8;9m", "^[31;42m", "^[97;100m", "^[38;5;200m", "^[48;5;16m", "^[38;2;1;2;3;48;2;0;0;0m",
		"^[H", "^[3;4H", "^[9;99H", "^[A", "^[K", "^[2J", "^[?25l", "^[?1h", "^[?2004h", "^[?1049h", "^[?1000h", "^[6n",
		"^]0;title\a", "^]52;c;aGk=\a", "^]8;;https://example.com^\\", "^Pq#0^\\", "^(0", "^",
	})
	rapid.Check(t, func(t *rapid.T) {
		e := New(Config{Cols: 7, Rows: 5})
		_, _ = e.Write(unescape(strings.Join(rapid.SliceOfN(pieces, 0, 60).Draw(t, "output"), "")))
		checkStyled(t, e)
	})
}

func TestStyledDrawsTheAgentsScreensAgain(t *testing.T) {
	eachRecording(t, func(t *testing.T, _ string, rows int, file string) {
		e := New(Config{Cols: recordedCols, Rows: rows})
		for _, s := range loadStages(t, file) {
			_, _ = e.Write(s.output)
			checkStyled(t, e)
		}
	})
}

func TestStyledEndsAtTheLastRowInUse(t *testing.T) {
	for output, want := range map[string]string{
		"^[1ma\r\n\r\n":          "^[0;1ma^[0m\r\n\r\n\r^[?25h^[?1l^[?2004l",
		"a\r\nb^[1;3H^[?1;2004h": "a\r\nb\r^[1A^[2C^[?25h^[?1h^[?2004h",
	} {
		e := tall()
		_, _ = e.Write(unescape(output))
		expect(t, output, e.Styled(), string(unescape(want)))
	}
}
