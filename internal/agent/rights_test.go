package agent

import (
	"slices"
	"testing"
)

func TestWhichModesAreNoWider(t *testing.T) {
	all := []Mode{ModePlan, ModeDontAsk, ModeAsk, ModeAcceptEdits, ModeAuto, ModeBypass, ""}
	for from, want := range map[Mode][]Mode{
		"":              {ModePlan, ""},
		ModePlan:        {ModePlan},
		ModeDontAsk:     {ModePlan, ModeDontAsk},
		ModeAsk:         {ModePlan, ModeDontAsk, ModeAsk},
		ModeAcceptEdits: {ModePlan, ModeDontAsk, ModeAsk, ModeAcceptEdits},
		ModeAuto:        {ModePlan, ModeDontAsk, ModeAsk, ModeAuto},
		ModeBypass:      all,
	} {
		if got := slices.DeleteFunc(slices.Clone(all), func(m Mode) bool { return m.Widens(from) }); !slices.Equal(got, want) {
			t.Errorf("from %q: got %q, want %q", from, got, want)
		}
	}
}
