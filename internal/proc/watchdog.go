package proc

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// sweepVar makes our program end the children of the dead server whose mark it holds.
const sweepVar = "AGENTAPI_SWEEP"

// watchdogScript keeps the latest list of our children, as PID:STARTED words. Its input ends
// only when we die. If our program cannot be run then, it kills the children's groups itself.
// The program's path is no argument, so that killing us by name leaves the watchdog.
const watchdogScript = `trap '' HUP INT TERM
while read -r line; do children=$line; done
echo "$children" | "$PROGRAM" || for c in $children; do kill -s KILL -- "-${c%%:*}"; done`

// The sweep is hooked here so that every program with this package has it, tests included.
func init() {
	mark := os.Getenv(sweepVar)
	if mark == "" {
		return
	}
	children, _ := io.ReadAll(os.Stdin)
	f := &family{mark: mark, recent: true}
	for word := range strings.FieldsSeq(string(children)) {
		number, started, _ := strings.Cut(word, ":")
		pid, _ := strconv.Atoi(number)
		f.heads = append(f.heads, Identity{PID: pid, Started: started})
	}
	f.end(orphanGrace)
	os.Exit(0)
}

var guard = watchdog{children: map[string]Identity{}}

// watchdog is a shell that ends our children if we die. It runs only while there are some, and
// costs no CPU. Pdeathsig would not do: macOS lacks it, and it reaches no descendants.
type watchdog struct {
	mu       sync.Mutex
	children map[string]Identity // by mark
	shell    *exec.Cmd
	input    *os.File
}

// watch adds or updates a child. One that has no PID yet is found by serverMark.
func (w *watchdog) watch(id Identity) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.children[id.Mark] = id
	return w.update()
}

func (w *watchdog) forget(mark string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.children, mark)
	if len(w.children) == 0 {
		w.stop()
	} else {
		_ = w.update() // the next change tries again
	}
}

// update tells the shell of our children, and replaces a shell that is missing or dead.
func (w *watchdog) update() error {
	if w.shell != nil && w.send() == nil {
		return nil
	}
	w.stop()
	if err := w.start(); err != nil {
		return fmt.Errorf("starting its watchdog: %w", err)
	}
	return w.send()
}

func (w *watchdog) send() error {
	var line []byte
	for _, id := range w.children {
		if id.PID != 0 {
			line = fmt.Appendf(line, "%d:%s ", id.PID, id.Started)
		}
	}
	_ = w.input.SetWriteDeadline(time.Now().Add(killWait))
	_, err := w.input.Write(append(line, '\n'))
	return err
}

func (w *watchdog) start() error {
	program, files, err := ownProgram()
	if err != nil {
		return err
	}
	defer closeAll(files...)
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer closeAll(output)
	shell := exec.Command("/bin/sh", "-c", watchdogScript)
	shell.Env = []string{"PROGRAM=" + program, sweepVar + "=" + serverMark}
	shell.Dir, shell.Stdin, shell.ExtraFiles = "/", output, files
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := shell.Start(); err != nil {
		closeAll(input)
		return err
	}
	w.shell, w.input = shell, input
	return nil
}

func (w *watchdog) stop() {
	if w.shell == nil {
		return
	}
	// Killed first: it would take the end of its input for our death.
	_ = w.shell.Process.Kill()
	_ = w.shell.Wait()
	closeAll(w.input)
	w.shell, w.input = nil, nil
}
