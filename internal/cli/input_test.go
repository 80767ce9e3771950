package cli

import "testing"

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
