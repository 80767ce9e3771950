package proc

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyARushOfShortLinesIsPaced(t *testing.T) {
	const reads = rushAfter + 10
	for name, c := range map[string]struct {
		gap      time.Duration
		size     int
		answered bool
		pauses   time.Duration
	}{
		"a rush":            {gap: time.Millisecond, size: 100, pauses: 10},
		"slow lines":        {gap: rushGap, size: 100},
		"bulk":              {size: bulkRead},
		"calls and replies": {size: 100, answered: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			var got bytes.Buffer
			p, began := &pacer{to: &got}, time.Now()
			for range reads {
				if time.Sleep(c.gap); c.answered {
					p.endRush()
				}
				if _, err := p.Write(make([]byte, c.size)); err != nil {
					t.Fatal(err)
				}
			}
			if paused := time.Since(began) - reads*c.gap; paused != c.pauses*rushPause || got.Len() != reads*c.size {
				t.Errorf("%s: paused for %v, and passed on %d bytes", name, paused, got.Len())
			}
		})
	}
}
