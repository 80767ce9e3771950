package proc

import (
	"io"
	"sync/atomic"
	"time"
)

// Waking costs more than handling a short line does. So while a child keeps up a rush of them, over
// 100 a second, they are left to gather in the pipe, for as long as a screen shows a frame.
const (
	rushGap   = 10 * time.Millisecond
	rushAfter = 50
	rushPause = 16 * time.Millisecond
	// After a read of this size, a pause could fill the pipe and hold the child up.
	bulkRead = 4 << 10
)

// A pacer passes on what is read from a pipe, and puts off the next read during a rush.
type pacer struct {
	to io.Writer
	// rush counts the reads in a row that had little to wait.
	rush atomic.Int64
	last time.Time
}

func (p *pacer) Write(data []byte) (int, error) {
	if time.Since(p.last) >= rushGap || len(data) >= bulkRead {
		p.endRush()
	}
	n, err := p.to.Write(data)
	if p.rush.Add(1) > rushAfter {
		time.Sleep(rushPause)
	}
	p.last = time.Now()
	return n, err
}

// endRush is also for when we write to the child, so that quick calls and replies are no rush.
func (p *pacer) endRush() { p.rush.Store(0) }
