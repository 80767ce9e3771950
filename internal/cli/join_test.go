package cli

import (
	"strings"
	"testing"
)

func FuzzLabels(f *testing.F) {
	f.Add("a=b c= d==\r\n")
	f.Add("a=1 a=2")
	f.Fuzz(func(t *testing.T, text string) {
		labels, err := parseLabels([]string{text})
		for _, word := range strings.Fields(text) {
			if name, _, _ := strings.Cut(word, "="); err == nil && (name == "" || name+"="+labels[name] != word) {
				t.Errorf("%q gives %q", text, labels)
			}
		}
	})
}
