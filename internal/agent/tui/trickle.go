package tui

import (
	"bytes"
	"time"
)

// A trickle of output is read once a frame, since waking up costs far more than the bytes do. The
// first output after a lull is read at once, and so is a flood, which would fill the terminal.
type trickle struct {
	since time.Time
	size  int
}

const (
	// The longer frame follows a read of steadyLines or more. Both are under promptSettles.
	steadyLines                = 3
	frameTime, steadyFrameTime = 16 * time.Millisecond, 28 * time.Millisecond
	// floodBytes within floodTime is no trickle.
	floodBytes, floodTime = 4 << 10, 100 * time.Millisecond
)

// after says how long to wait after a read.
func (t *trickle) after(output []byte, now time.Time) time.Duration {
	if now.Sub(t.since) > floodTime {
		t.since, t.size = now, 0
	}
	if t.size += len(output); t.size >= floodBytes {
		return 0
	}
	if bytes.Count(output, []byte("\n")) >= steadyLines {
		return steadyFrameTime
	}
	return frameTime
}
