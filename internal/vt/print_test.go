package vt

import (
	"testing"

	"github.com/clipperhouse/displaywidth"
	"github.com/clipperhouse/uax29/v2/graphemes"
)

func TestTheShortcutsAgreeWithUnicode(t *testing.T) {
	for r := rune(' '); r <= 0xffff; r++ {
		if isIdeograph(r) && displaywidth.Rune(r) != 2 {
			t.Errorf("%U is not wide", r)
		}
		for _, before := range []string{"a", "👩\u200d"} {
			if standsAlone(r) && graphemes.FromString(before+string(r)).First() != before {
				t.Errorf("%U joins %q", r, before)
			}
		}
	}
}
