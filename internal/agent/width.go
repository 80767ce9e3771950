package agent

import (
	"cmp"
	"slices"
)

// ModesByWidth lists every mode, from the one that permits least.
func ModesByWidth() []Mode {
	return []Mode{ModePlan, ModeDontAsk, ModeAsk, ModeAcceptEdits, ModeAuto, ModeBypass}
}

// Wider reports whether m may permit more than other. A mode with no name may permit anything.
func (m Mode) Wider(other Mode) bool {
	width := func(m Mode) int { return slices.Index(ModesByWidth(), cmp.Or(m, ModeBypass)) }
	return width(m) > width(other)
}
