package agent

import (
	"strings"
	"testing"
)

func FuzzLayout(f *testing.F) {
	f.Add("Go?\n│ ❯ 1. Yes │\n  2. Type something", "Yes", "Type something")
	f.Add("↑ 7. [x] a\n> 8. b", "[x] a", "b")
	f.Fuzz(func(t *testing.T, screen, first, second string) {
		labels := map[string]string{"": "", "a": first, "b": second}
		layout := Request{Screen: screen, Options: []Option{{ID: "a", Label: first}, {ID: "b", Label: second}}}.Layout()
		if label, known := labels[layout.Selected]; !known || !strings.Contains(screen, label) || layout.First < 0 {
			t.Errorf("%q has the layout %+v", screen, layout)
		}
	})
}
