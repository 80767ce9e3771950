package app

import (
	"io"
	"testing"
	"testing/synctest"
)

func TestAnUnreadStderrStallsNeitherLoggingNorTheStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, pipe := io.Pipe()
		q := newLineQueue(pipe)
		for range 2 * waitingLines {
			_, _ = q.Write([]byte("line\n"))
			synctest.Wait()
		}
		q.flush()
		if dropped := q.dropped.Swap(0); dropped != waitingLines-1 {
			t.Errorf("%d lines were dropped", dropped)
		}
		_ = reader.Close()
		q.flush()
	})
}
