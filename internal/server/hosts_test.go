package server

import (
	"strings"
	"testing"
)

func FuzzListedHostAdmitsNoStranger(f *testing.F) {
	for _, seed := range [][2]string{{"Example.test.", "example.test:80"}, {"[::1]", "[::1]:1"}, {"a", "a.b"}, {"http://a", "a"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, given, header string) {
		name, err := parseHost(given)
		if err != nil {
			return
		}
		rule := hostRule{names: []string{name}}
		// An address has many spellings, and a name only its case.
		isName := strings.ContainsAny(name, "abcdefghijklmnopqrstuvwxyz") && !strings.Contains(name, ":")
		if allowed, _ := rule.judge(header, false); allowed && isName && !strings.Contains(strings.ToLower(header), name) {
			t.Errorf("%q admits %q", given, header)
		}
		if allowed, _ := rule.judge("stranger.invalid", false); allowed && name != "stranger.invalid" {
			t.Errorf("%q admits a stranger", given)
		}
	})
}
