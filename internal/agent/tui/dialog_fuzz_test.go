package tui

import (
	"strings"
	"testing"
)

// FuzzDialog reads one screen, so it tries many more dialogs than FuzzOutput does.
func FuzzDialog(f *testing.F) {
	for i := range allProfiles {
		f.Add(uint8(i), strings.Join(claudeDialog(nil, "x", 0), "\n"))
	}
	for _, seed := range []string{"Go? [y/n/t] ", "Add it? (Y)es/(N)o/(D)on't ask [Yes]:", "\x1b[?25l╭─\n│ Run?\n│ ● Yes\n│   No (esc)"} {
		f.Add(uint8(len(allProfiles)-1), seed)
	}
	f.Fuzz(func(t *testing.T, profile uint8, screen string) {
		b := newBench(t, allProfiles[int(profile)%len(allProfiles)])
		b.write(strings.ReplaceAll(screen, "\n", "\r\n"))
		m := b.machine
		d := m.profile.findDialog(m.screen, m.profile.look(m.screen))
		if d != nil && (d.selected >= len(d.choices) || len(d.request("r").Options) != len(d.choices)) {
			t.Errorf("%q gives %+v", screen, d)
		}
	})
}
