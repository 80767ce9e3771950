package proc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

// ErrStopped is the cause of a write to a child that takes no more input.
var ErrStopped = errors.New("the process no longer reads its input")

// maxOutput is the most that Output takes from a command.
const maxOutput = 16 << 20

// Process is a child that we talk to over pipes. Next and NextLine are for one goroutine at a
// time; the other methods are safe for concurrent use.
type Process struct {
	child   *child
	stdin   *os.File
	writing chan struct{} // holds a token while a line is on its way
	stdout  *spool
	pace    pacer
	frames  *Frames
	stderr  tail
	exit    Exit
	done    chan struct{}
}

// Start runs a child in its own session and process group. Its stdout and stderr are drained
// from the start. Argv[0] is looked up in our PATH or directory, not in the child's.
func Start(spec Spec) (*Process, error) {
	cmd, err := command(spec)
	if err != nil {
		return nil, err
	}
	inR, inW, inErr := os.Pipe()
	outR, outW, outErr := os.Pipe()
	errR, errW, errErr := os.Pipe()
	defer closeAll(inR, outW, errW)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = inR, outW, errW

	p := &Process{stdin: inW, writing: make(chan struct{}, 1), stdout: newSpool(), done: make(chan struct{})}
	p.frames, p.pace.to = NewFrames(p.stdout), p.stdout
	if err = errors.Join(inErr, outErr, errErr); err == nil {
		p.child, err = startChild(cmd, func() { closeAll(inW) })
	}
	if err != nil {
		closeAll(inW, outR, errR)
		return nil, fmt.Errorf("cannot start %s: %w", spec.Argv[0], err)
	}
	go p.run(outR, errR)
	if spec.OnStart != nil {
		spec.OnStart(p.child.id)
	}
	return p, nil
}

func (p *Process) run(stdout, stderr *os.File) {
	var drains sync.WaitGroup
	drains.Go(func() {
		drain(stdout, &p.pace)
		p.stdout.close()
	})
	drains.Go(func() { drain(stderr, &p.stderr) })

	p.exit = p.child.supervise()

	p.stdout.unbound()
	endDrain(stdout)
	endDrain(stderr)
	drains.Wait()
	p.writing <- struct{}{} // stdin is closed, so a write under way ends at once
	<-p.writing
	p.exit.Stderr = p.stderr.String()
	close(p.done)
}

// JSONLine is v as a line for Write.
func JSONLine(v any) ([]byte, error) {
	var line bytes.Buffer
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return line.Bytes(), err
}

// Offer sends as much of a line as stdin takes without waiting. The next Write must be of the rest.
func (p *Process) Offer(line []byte) (rest []byte) {
	p.pace.endRush()
	select {
	case p.writing <- struct{}{}:
		defer func() { <-p.writing }()
	default:
		return line
	}
	n := 0
	if raw, err := p.stdin.SyscallConn(); err == nil {
		// The pipe is non-blocking, and Write will meet any error again.
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Write(int(fd), line) })
	}
	return line[max(n, 0):]
}

// Write sends a line. It returns when ctx ends or the process stops, even if the child does not
// read. A line that has been begun is then still finished in the background, so the child may yet
// get it, and later lines wait their turn.
func (p *Process) Write(ctx context.Context, line []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case p.writing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	p.pace.endRush()
	written := make(chan error, 1)
	go func() {
		_, err := p.stdin.Write(line)
		written <- err
		<-p.writing
	}()
	select {
	case err := <-written:
		if err != nil {
			return ErrStopped
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Next returns the next JSON object on stdout; see Frames.Next. Once the child has ended or
// closed stdout, and all that it wrote has been read, the error is io.EOF. A child blocks while
// 16 MiB are unread.
func (p *Process) Next() (Frame, error) { return p.frames.Next() }

// NextLine is Next for a child that writes plain text; see Frames.NextLine.
func (p *Process) NextLine() (string, error) { return p.frames.NextLine() }

// Stop closes stdin, sends SIGTERM after grace and SIGKILL 2 s later, and returns when the
// child and its descendants are gone. Of several calls, the grace that ends first counts.
func (p *Process) Stop(grace time.Duration) {
	p.child.stop(grace, p.done)
	<-p.done
}

// Done is closed when the child and its descendants are gone. Output may still be unread.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for Done and says how the child ended.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}

// Diagnostics gives the end of stderr and of the stdout that has been read and was no frame.
// It is empty if there is neither.
func (p *Process) Diagnostics() string {
	var parts []string
	if text := p.stderr.String(); text != "" {
		parts = append(parts, "stderr: "+text)
	}
	if text := p.frames.Diagnostics(); text != "" {
		parts = append(parts, "stdout: "+text)
	}
	return strings.Join(parts, "\n")
}

// Output runs a short command with no input and returns its stdout. A command that fails is not
// an error: see the Exit. One that outlasts ctx or writes over 16 MiB is stopped, and is.
func Output(ctx context.Context, spec Spec) ([]byte, Exit, error) {
	if err := ctx.Err(); err != nil {
		return nil, Exit{Code: -1}, err
	}
	p, err := Start(spec)
	if err != nil {
		return nil, Exit{Code: -1}, err
	}
	closeAll(p.stdin)
	spare := context.AfterFunc(ctx, func() { p.Stop(0) })
	out, _ := io.ReadAll(io.LimitReader(p.stdout, maxOutput+1)) // a spool ends only in io.EOF
	if len(out) > maxOutput {
		p.Stop(0)
		out, err = out[:maxOutput], fmt.Errorf("%s wrote more than %d MiB", spec.Argv[0], maxOutput>>20)
	}
	exit := p.Wait()
	if !spare() {
		err = fmt.Errorf("%s did not finish: %w", spec.Argv[0], ctx.Err())
	}
	return out, exit, err
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // a pipe has nothing to flush; nil and closed files are harmless
	}
}
