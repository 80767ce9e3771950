package tui

import (
	"bytes"
	"strconv"

	"github.com/clipperhouse/displaywidth"
)

const (
	frameStart = "\x1b[?2026h"
	frameEnd   = "\x1b[?2026l"
	maxFrame   = 4 << 20

	styles = `(?:\x1b\[[\d;]*m)*`
	// overlap is a move, two characters, and another move. It captures the columns and the first character.
	overlap pattern = `\x1b\[\d+;(\d+)H` + styles + `([^\x00-\x7f])` + styles + `[^\x00-\x7f]` + styles + `\x1b\[\d+;(\d+)H`
)

// An overlapMender undoes a fault of an agent's renderer. When a wide character straddles the end
// of a row, it draws that one again on the next row, but allows it one column. The character after
// it is then half overwritten, and lost.
type overlapMender struct{ frame []byte }

// mend returns whole frames, with a space in place of each repeated character.
func (o *overlapMender) mend(data []byte) []byte {
	o.frame = append(o.frame, data...)
	if len(o.frame) < maxFrame && bytes.LastIndex(o.frame, []byte(frameStart)) > bytes.LastIndex(o.frame, []byte(frameEnd)) {
		return nil
	}
	frame := o.frame
	o.frame = nil
	var mended []byte
	done := 0
	for _, at := range overlap.compiled().FindAllSubmatchIndex(frame, -1) {
		from, _ := strconv.Atoi(string(frame[at[2]:at[3]]))
		to, _ := strconv.Atoi(string(frame[at[6]:at[7]]))
		if to == from+3 && displaywidth.Bytes(frame[at[4]:at[5]]) == 2 {
			mended = append(append(mended, frame[done:at[4]]...), ' ')
			done = at[5]
		}
	}
	return append(mended, frame[done:]...)
}
