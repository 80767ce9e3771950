package agenttest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	standInWord = "agenttest-stand-in"
	lingerName  = "agenttest-linger"
)

// StandIn returns the command line that runs the test binary as the named script of
// ServeStandIn. A driver may append its own arguments.
func StandIn(name string) []string {
	self, err := os.Executable()
	check(err)
	return []string{self, standInWord, name}
}

// ServeStandIn must come first in TestMain. In a process started from StandIn it runs that
// script and exits; in any other it returns at once.
func ServeStandIn(scripts map[string]func(*Peer)) {
	if len(os.Args) < 3 || os.Args[1] != standInWord {
		return
	}
	switch name := os.Args[2]; {
	case name == lingerName:
		time.Sleep(2 * Patience)
	case scripts[name] == nil:
		check(fmt.Errorf("no script is named %q", name))
	default:
		scripts[name](&Peer{Args: os.Args[3:], in: bufio.NewReader(os.Stdin)})
	}
	os.Exit(0)
}

// A Peer is a stand-in's end of the pipes. On an error its methods exit with a message.
type Peer struct {
	// Args is what the driver appended to the command line.
	Args []string
	in   *bufio.Reader
}

// Read decodes the driver's next line into v. Like an agent, it exits when the input ends.
func (p *Peer) Read(v any) {
	line, err := p.in.ReadBytes('\n')
	if errors.Is(err, io.EOF) {
		os.Exit(0)
	}
	check(err)
	check(json.Unmarshal(line, v))
}

// Write sends the lines in one write.
func (p *Peer) Write(lines ...string) {
	_, err := os.Stdout.WriteString(strings.Join(lines, "\n") + "\n")
	check(err)
}

// Flood writes far more than a pipe holds to stdout and stderr, none of it JSON.
func (p *Peer) Flood() {
	noise := strings.Repeat("noise noise noise noise noise noise noise noise\n", 40_000)
	p.Write(noise)
	_, err := os.Stderr.WriteString(noise)
	check(err)
}

// LeaveChild starts a process that keeps stdout and stderr open after the stand-in exits.
func (p *Peer) LeaveChild() {
	argv := StandIn(lingerName)
	child := exec.Command(argv[0], argv[1:]...)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	check(child.Start())
}

// Hang stops reading and waits to be signalled.
func (p *Peer) Hang() { time.Sleep(2 * Patience) }

// Exit writes a line to stderr and exits with the status.
func (p *Peer) Exit(status int, stderr string) {
	fmt.Fprintln(os.Stderr, stderr)
	os.Exit(status)
}

// JSON encodes a value for a line given to Write.
func JSON(v any) string {
	data, err := json.Marshal(v)
	check(err)
	return string(data)
}

func check(err error) {
	if err != nil {
		panic(fmt.Errorf("stand-in: %w", err))
	}
}
