package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"
)

// termGrace is the time between SIGTERM and SIGKILL.
const termGrace = 2 * time.Second

// Exit is how a child ended.
type Exit struct {
	// Code is the exit status, or -1 if there is none.
	Code int
	// Signal is the signal that ended the child, or 0.
	Signal syscall.Signal
	// Stderr is the last few KiB of stderr, as valid UTF-8 without escape codes.
	Stderr string
}

// String gives the status and the end of stderr, as in "exit status 1: no such model".
func (e Exit) String() string {
	status := fmt.Sprintf("exit status %d", e.Code)
	if e.Signal != 0 {
		status = "signal: " + e.Signal.String()
	} else if e.Code < 0 {
		status = "no exit status"
	}
	if e.Stderr == "" {
		return status
	}
	return status + ": " + e.Stderr
}

// command checks a Spec and prepares it, apart from its standard streams.
func command(spec Spec) (*exec.Cmd, error) {
	if len(spec.Argv) == 0 || spec.Argv[0] == "" {
		return nil, errors.New("no command to run")
	}
	path, err := exec.LookPath(spec.Argv[0])
	if err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", spec.Argv[0], errors.Unwrap(err))
	}
	path, pathErr := filepath.Abs(path)
	dir, dirErr := filepath.Abs(spec.Dir)
	if err := errors.Join(pathErr, dirErr); err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", spec.Argv[0], err)
	}
	// Left to exec, a bad directory would be reported as a missing program.
	if _, err := os.Stat(dir + "/"); err != nil {
		return nil, fmt.Errorf("cannot start %s in directory %s: %w", spec.Argv[0], dir, errors.Unwrap(err))
	}
	return &exec.Cmd{
		Path: path,
		Args: spec.Argv,
		Dir:  dir,
		// Some programs believe PWD rather than ask the kernel.
		Env: slices.Concat(spec.Env, []string{"PWD=" + dir}),
		// A session holds on to descendants that make their own process group, and keeps the
		// child off our terminal.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}, nil
}

// child is the life of a process and its descendants, whatever its streams are connected to.
type child struct {
	id     Identity
	cmd    *exec.Cmd
	family *family
	hangUp func() // ends the child's input

	stopping, overdue chan struct{}
	beginStop, force  func() // close the channels above, once
}

// startChild starts a cmd from command, whose streams are files. The caller must supervise it.
func startChild(cmd *exec.Cmd, hangUp func()) (*child, error) {
	c := &child{cmd: cmd, hangUp: hangUp, stopping: make(chan struct{}), overdue: make(chan struct{})}
	c.beginStop = sync.OnceFunc(func() { close(c.stopping) })
	c.force = sync.OnceFunc(func() { close(c.overdue) })
	mark := newMark()
	cmd.Env = append(cmd.Env, marksEntry(mark))

	// The watchdog comes first, so that the child is never without one.
	if err := guard.watch(Identity{Mark: mark}); err != nil {
		guard.forget(mark)
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		guard.forget(mark)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("its interpreter is missing: %w", err) // the program itself was found
		}
		return nil, err
	}
	entry, _ := lookUp(cmd.Process.Pid) // not yet waited for, so the PID is still the child's
	c.id = Identity{PID: cmd.Process.Pid, Started: entry.started(), Mark: mark}
	c.family = &family{mark: mark, heads: []Identity{c.id}, recent: true, since: entry.start}
	_ = guard.watch(c.id) // if the watchdog died just now, the next change replaces it
	return c, nil
}

// stop asks supervise to end the child, and waits until grace has passed or done is closed.
func (c *child) stop(grace time.Duration, done <-chan struct{}) {
	c.beginStop()
	select {
	case <-time.After(grace):
		c.force()
	case <-done:
	}
}

// supervise returns when the child has exited or been stopped, and its descendants are gone.
func (c *child) supervise() Exit {
	defer guard.forget(c.id.Mark)
	exited := make(chan struct{})
	go func() {
		_ = c.cmd.Wait() // the outcome is in ProcessState
		close(exited)
	}()
	select {
	case <-exited:
	case <-c.stopping:
		c.family.find() // while parents still lead to their children
	}
	c.hangUp()
	select {
	case <-exited:
	case <-c.overdue:
	}
	c.family.end(termGrace)

	_ = c.cmd.Process.Kill() // in case the process table is hidden from us
	select {
	case <-exited:
	case <-time.After(killWait): // stuck in the kernel, or now another user's
		return Exit{Code: -1}
	}
	state := c.cmd.ProcessState
	exit := Exit{Code: state.ExitCode()}
	if state != nil {
		if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
			exit.Signal = status.Signal()
		}
	}
	return exit
}
