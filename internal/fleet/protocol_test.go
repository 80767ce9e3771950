package fleet

import (
	"strings"
	"testing"
)

func FuzzKey(f *testing.F) {
	for _, seed := range []string{"a.B", "\ufeffnode-1.SECRET\r\n", "a.b.c", "a.>", "."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		key, err := ParseKey(text)
		if err != nil {
			return
		}
		if again, err := ParseKey(key.String()); err != nil || again != key || strings.ContainsAny(key.Name+key.Secret, ".*> \t\r\n") {
			t.Errorf("%q gives %q, which reads back as %q, %v", text, key, again, err)
		}
	})
}
