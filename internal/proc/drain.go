package proc

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	// readAhead is how much stdout we hold for a caller that is busy, as with writing a prompt.
	readAhead = 16 << 20
	// chunkCost is what a chunk takes in a spool besides its bytes.
	chunkCost = 64
	// pipeCapacity is the most that a pipe holds, by Linux's default pipe-max-size.
	pipeCapacity = 1 << 20
	readSize     = 32 << 10
)

// drain copies a pipe to w, which must not fail, until its end or endDrain, and closes it.
func drain(pipe *os.File, w io.Writer) {
	defer closeAll(pipe)
	if _, err := io.Copy(w, pipe); !errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		buf := make([]byte, readSize)
		for left := pipeCapacity; left > 0; {
			n, _ := syscall.Read(int(fd), buf) // the pipe is non-blocking
			if n <= 0 {
				return
			}
			_, _ = w.Write(buf[:n])
			left -= n
		}
	})
}

// endDrain makes drain take what the pipe holds and return, whoever still has it open.
func endDrain(pipe *os.File) {
	_ = pipe.SetReadDeadline(time.Now()) // fails only if drain has closed it
}

// spool is a pipe in memory that holds readAhead bytes, and nothing while it is empty.
type spool struct {
	mu                sync.Mutex
	changed           sync.Cond
	chunks            [][]byte
	size              int
	unbounded, closed bool
}

func newSpool() *spool {
	s := &spool{}
	s.changed.L = &s.mu
	return s
}

func (s *spool) Write(p []byte) (int, error) {
	s.change(func() {
		for s.size >= readAhead && !s.unbounded {
			s.changed.Wait()
		}
		s.chunks = append(s.chunks, bytes.Clone(p))
		s.size += len(p) + chunkCost
	})
	return len(p), nil
}

func (s *spool) Read(p []byte) (n int, err error) {
	s.change(func() {
		for len(s.chunks) == 0 {
			if s.closed {
				err = io.EOF
				return
			}
			s.changed.Wait()
		}
		n = copy(p, s.chunks[0])
		s.size -= n
		if s.chunks[0] = s.chunks[0][n:]; len(s.chunks[0]) == 0 {
			s.chunks[0], s.chunks = nil, s.chunks[1:]
			s.size -= chunkCost
		}
	})
	return n, err
}

// unbound lets the last writes through without a reader.
func (s *spool) unbound() { s.change(func() { s.unbounded = true }) }

func (s *spool) close() { s.change(func() { s.closed = true }) }

func (s *spool) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	s.changed.Broadcast()
}
