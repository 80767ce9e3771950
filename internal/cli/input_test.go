package cli

import (
	"regexp"
	"strings"
	"testing"
)

func TestEscapeMentions(t *testing.T) {
	for data, want := range map[string]string{
		"@@ -1 +1 @@\n+a@b.c x @ y @": "@@ -1 +1 @@\n+a@b.c x @ y @",
		"@a +@~/b @@c é@d":            `\@a +\@~/b \@\@c é\@d`,
		`x@"a b"`:                     `x\@"a b"`,
	} {
		if got := escapeMentions(data); got != want {
			t.Errorf("%q gives %q, want %q", data, got, want)
		}
	}
}

func FuzzEscapeMentions(f *testing.F) {
	f.Add("@a x@\"b\" @@ c@d\n@")
	mention := regexp.MustCompile(`(^|\s)@[^\s@]|[^\\]@"`)
	f.Fuzz(func(t *testing.T, data string) {
		got := escapeMentions(data)
		if mention.MatchString(got) || strings.ReplaceAll(got, `\`, "") != strings.ReplaceAll(data, `\`, "") {
			t.Errorf("%q gives %q", data, got)
		}
	})
}
