package catalog

import (
	"slices"
	"strings"
	"testing"
)

// FuzzDetect only reads its scripts. Nothing runs them.
func FuzzDetect(f *testing.F) {
	for _, seed := range []string{"cd x && A=1 exec claude -p", `echo "a; codex" 'b' | /bin/pi`, `"\`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		a, err := named(detect([]string{"sh", "-c", script}))
		if err != nil || a.Type != custom && !slices.ContainsFunc(a.Commands, func(name string) bool { return strings.Contains(script, name) }) {
			t.Errorf("%q is taken for %s, %v", script, a.Type, err)
		}
	})
}
