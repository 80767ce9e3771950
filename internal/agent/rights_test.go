package agent

import (
	"slices"
	"testing"
)

func TestWhichModesAreNoWider(t *testing.T) {
	all := []Mode{ModePlan, ModeDontAsk, ModeAsk, ModeAcceptEdits, ModeAuto, ModeBypass, ""}
	for from, want := range map[Mode][]Mode{
		"":              {""},
		ModePlan:        {ModePlan},
		ModeDontAsk:     {ModeDontAsk},
		ModeAsk:         {ModeAsk},
		ModeAcceptEdits: {ModeAsk, ModeAcceptEdits},
		ModeAuto:        {ModeAsk, ModeAuto},
		ModeBypass:      all[:6],
	} {
		if got := slices.DeleteFunc(slices.Clone(all), func(m Mode) bool { return m.Widens(from) }); !slices.Equal(got, want) {
			t.Errorf("from %q: got %q, want %q", from, got, want)
		}
	}
}

func TestOnlyTheNarrowestApprovalDoesNotWiden(t *testing.T) {
	bypass, ask := Option{ID: "bypass", Kind: OptionAllow, Wide: true}, Option{ID: "ask", Kind: OptionAllow}
	plan := Request{Kind: RequestPlan, Options: []Option{bypass, ask, {ID: "edits", Kind: OptionAllow}, {ID: "no", Kind: OptionDeny}}}
	for i, want := range []bool{true, false, true, false} {
		if got := plan.Widens(plan.Options[i]); got != want {
			t.Errorf("%s widens: %v", plan.Options[i].ID, got)
		}
	}
}
