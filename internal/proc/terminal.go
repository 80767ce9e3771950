package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Terminal is a child that we talk to over a pseudo-terminal. Read is for one goroutine at a
// time; the other methods are safe for concurrent use.
type Terminal struct {
	child  *child
	master *os.File
	// tty is the child's side. We hold it too, so that a child that closes and reopens it goes on.
	tty     *os.File
	writing chan struct{} // holds a token during a Write
	rest    bytes.Buffer  // what was unread at the hang-up
	hungUp  chan struct{}
	exit    Exit
	done    chan struct{}
}

// InputMode is what the kernel does with input before the child reads it.
type InputMode struct {
	// Canonical: input is held until the end of a line, and what passes MaxInputLine is lost.
	Canonical bool
	// Echo: input comes back as output.
	Echo bool
}

// StartTerminal is Start for a child that leads a session on a terminal of its own. TERM is for
// the caller to set in spec.Env.
func StartTerminal(spec Spec, cols, rows int) (*Terminal, error) {
	cmd, err := command(spec)
	if err != nil {
		return nil, err
	}
	t := &Terminal{writing: make(chan struct{}, 1), hungUp: make(chan struct{}), done: make(chan struct{})}
	if err = t.open(cols, rows); err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = t.tty, t.tty, t.tty
		cmd.SysProcAttr.Setctty = true
		catchIgnored()
		t.child, err = startChild(cmd, t.hangUp)
	}
	if err != nil {
		closeAll(t.master, t.tty)
		return nil, fmt.Errorf("cannot start %s: %w", spec.Argv[0], err)
	}
	go func() {
		t.exit = t.child.supervise()
		close(t.done)
	}()
	if spec.OnStart != nil {
		spec.OnStart(t.child.id)
	}
	return t, nil
}

// catchIgnored has us catch and drop the signals that nohup or a shell's & made us ignore. A child
// would go on ignoring them, and so the hang-up and Ctrl-C.
var catchIgnored = sync.OnceFunc(func() {
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
})

func (t *Terminal) open(cols, rows int) error {
	blocking, tty, err := pty.Open()
	if err != nil {
		return fmt.Errorf("opening a terminal: %w", err)
	}
	defer closeAll(blocking)
	t.tty = tty
	// Only a file that is non-blocking when it is made has deadlines and waits in the poller.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("opening a terminal: %w", err)
	}
	err = unix.SetNonblock(fd, true)
	t.master = os.NewFile(uintptr(fd), "terminal")
	return errors.Join(err, t.Resize(cols, rows), t.control(func(fd int) error {
		settings, err := unix.IoctlGetTermios(fd, getTermios)
		if err != nil {
			return err
		}
		settings.Iflag |= unix.IUTF8 // Backspace takes back a character, not a byte
		return unix.IoctlSetTermios(fd, setTermios, settings)
	}))
}

// hangUp keeps the output that is still unread, and closes the terminal.
func (t *Terminal) hangUp() {
	endDrain(t.master)
	drain(t.master, &t.rest)
	closeAll(t.tty)
	close(t.hungUp)
}

// Read gives the child's output. Once the child has exited or Stop is called, it gives what was
// written until then and io.EOF, whoever still holds the terminal. Nothing is read ahead: a child
// blocks while a few KiB are unread.
func (t *Terminal) Read(p []byte) (int, error) {
	if n, err := t.master.Read(p); err == nil {
		return n, nil
	}
	<-t.hungUp
	return t.rest.Read(p)
}

// Write types data, after any Write that is under way, and says how much the terminal took. It
// stops short when ctx ends, and with ErrStopped at the hang-up. A child may take no input until
// its output is read, so the goroutine that calls Read must not wait for a Write.
func (t *Terminal) Write(ctx context.Context, data []byte) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	select {
	case t.writing <- struct{}{}:
		defer func() { <-t.writing }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	cut := make(chan struct{})
	spare := context.AfterFunc(ctx, func() {
		_ = t.master.SetWriteDeadline(time.Now()) // fails only after the hang-up
		close(cut)
	})
	n, err := t.master.Write(data)
	if !spare() {
		<-cut
		_ = t.master.SetWriteDeadline(time.Time{})
	}
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return n, ctx.Err()
	}
	return n, ErrStopped
}

// Resize sets the terminal's size. If that is a change, the child gets SIGWINCH.
func (t *Terminal) Resize(cols, rows int) error {
	if min(cols, rows) < 1 || max(cols, rows) > math.MaxUint16 {
		return fmt.Errorf("a terminal cannot be %dx%d: columns and rows go from 1 to %d", cols, rows, math.MaxUint16)
	}
	return t.control(func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(cols), Row: uint16(rows)})
	})
}

// InputMode asks the kernel, with one system call. A terminal starts canonical and echoing, until
// the child changes that.
func (t *Terminal) InputMode() (mode InputMode, err error) {
	err = t.control(func(fd int) error {
		settings, err := unix.IoctlGetTermios(fd, getTermios)
		if err == nil {
			mode = InputMode{Canonical: settings.Lflag&unix.ICANON != 0, Echo: settings.Lflag&unix.ECHO != 0}
		}
		return err
	})
	return mode, err
}

// control calls f with the terminal's descriptor, or gives ErrStopped after the hang-up.
func (t *Terminal) control(f func(fd int) error) error {
	raw, err := t.master.SyscallConn()
	if err != nil || raw.Control(func(fd uintptr) { err = f(int(fd)) }) != nil {
		return ErrStopped
	}
	return err
}

// Stop hangs up, as closing a terminal's window does: the child gets SIGHUP, and can read and write
// no more. SIGTERM follows after grace and SIGKILL 2 s later. It returns when the child and its
// descendants are gone. Of several calls, the grace that ends first counts.
func (t *Terminal) Stop(grace time.Duration) {
	t.child.stop(grace, t.done)
	<-t.done
}

// Done is closed when the child and its descendants are gone. Output may still be unread.
func (t *Terminal) Done() <-chan struct{} { return t.done }

// Wait waits for Done and says how the child ended. Exit.Stderr is empty: it went to the terminal.
func (t *Terminal) Wait() Exit {
	<-t.done
	return t.exit
}
