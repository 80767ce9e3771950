package console

import (
	"strings"
	"testing"
	"unicode"
)

func FuzzMarked(f *testing.F) {
	for _, text := range []string{"a\n  ::set-env name=A::b", "a\r::error::b", "x ###[add-path]", "##vso[a]", "\x1b]0;t\a\u009b2J\xff"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for line := range strings.Lines(marked("|", text) + marked("|", Printable(text))) {
			control := strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
			if line[0] != '|' || control || logCommand.MatchString(line) {
				t.Errorf("%q is not safe", line)
			}
		}
	})
}
