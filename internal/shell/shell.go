// Package shell gives each session a shell that all its viewers share, for logins and quick
// commands beside an agent that has no terminal of its own.
package shell

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/proc"
)

// scrollback is how much output a new or slow viewer can catch up on.
const scrollback = 256 << 10

// ErrNotRunning refuses input for a shell that nobody has opened, or that has exited.
var ErrNotRunning = errors.New("the shell is not running: open GET /terminal first")

// Set holds the shells, by session. It is safe for concurrent use.
type Set struct {
	env []string

	mu     sync.Mutex
	slots  map[string]*slot
	closed bool
}

type slot struct {
	cols, rows int
	shell      *Shell
}

// NewSet makes a set whose shells get this environment.
func NewSet(env []string) *Set {
	return &Set{env: append(slices.Clone(env), "TERM=xterm-256color"), slots: map[string]*slot{}}
}

func (s *Set) slot(id string) *slot {
	if s.slots[id] == nil {
		s.slots[id] = &slot{cols: 80, rows: 24}
	}
	return s.slots[id]
}

func (s *slot) running() bool {
	if s.shell == nil {
		return false
	}
	select {
	case <-s.shell.ended:
		return false
	default:
		return true
	}
}

// Open returns the session's shell, and starts it in dir if it does not run.
func (s *Set) Open(id, dir string) (*Shell, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("the server is stopping")
	}
	slot := s.slot(id)
	if !slot.running() {
		spec := proc.Spec{Argv: []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}, Dir: dir, Env: s.env}
		terminal, err := proc.StartTerminal(spec, slot.cols, slot.rows)
		if err != nil {
			return nil, err
		}
		slot.shell = &Shell{terminal: terminal, ended: make(chan struct{}), grown: make(chan struct{})}
		go slot.shell.record()
	}
	return slot.shell, nil
}

// Type sends keys to the session's shell.
func (s *Set) Type(ctx context.Context, id, keys string) error {
	s.mu.Lock()
	slot := *s.slot(id)
	s.mu.Unlock()
	if !slot.running() {
		return ErrNotRunning
	}
	_, err := slot.shell.terminal.Write(ctx, []byte(keys))
	if errors.Is(err, proc.ErrStopped) {
		return ErrNotRunning
	}
	return err
}

// Resize sets the size of the session's shell, and of its next one.
func (s *Set) Resize(id string, cols, rows int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	slot := s.slot(id)
	if slot.cols, slot.rows = cols, rows; slot.running() {
		_ = slot.shell.terminal.Resize(cols, rows) // it fails only if the shell has just exited
	}
}

// Remove ends a session's shell, and forgets it.
func (s *Set) Remove(id string) {
	s.mu.Lock()
	shell := s.slot(id).shell
	delete(s.slots, id)
	s.mu.Unlock()
	shell.stop()
}

func (s *Shell) stop() {
	if s != nil {
		s.terminal.Stop(time.Second)
		<-s.ended
	}
}

// Close ends every shell and all that it started.
func (s *Set) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	var stopping sync.WaitGroup
	for _, slot := range s.slots {
		stopping.Go(slot.shell.stop)
	}
	stopping.Wait()
}

// Shell is one run of a shell.
type Shell struct {
	terminal *proc.Terminal
	ended    chan struct{}

	mu sync.Mutex
	// output is the latest of what the shell wrote, and dropped how much came before it.
	output  []byte
	dropped int64
	grown   chan struct{}
}

func (s *Shell) record() {
	defer close(s.ended)
	buffer := make([]byte, 16<<10)
	for {
		n, err := s.terminal.Read(buffer)
		if err != nil {
			s.terminal.Wait()
			return
		}
		s.mu.Lock()
		// Bytes once written are never changed, so viewers read them without a copy.
		s.output = append(s.output, buffer[:n]...)
		if extra := len(s.output) - scrollback; extra > 0 {
			s.output, s.dropped = s.output[extra:], s.dropped+int64(extra)
		}
		close(s.grown)
		s.grown = make(chan struct{})
		s.mu.Unlock()
	}
}

// Since returns the output after an offset, as far as it is kept, and the offset of its end. more
// is closed when there is more.
func (s *Shell) Since(offset int64) (output []byte, end int64, more <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output[max(0, offset-s.dropped):], s.dropped + int64(len(s.output)), s.grown
}

// Ended is closed after the last output.
func (s *Shell) Ended() <-chan struct{} { return s.ended }

// Exit says how the shell ended.
func (s *Shell) Exit() string { return s.terminal.Wait().String() }
