// Package scale_test measures the binaries of `make build` from outside: the hub for `make bench-fleet`,
// and a server's growth for `make bench-growth`.
package scale_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentapi/agentapi/client"
)

const token = "bench-token"

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// A process is a server or a hub, and a client of it.
type process struct {
	*client.Client
	b   *testing.B
	cmd *exec.Cmd
}

var listening = regexp.MustCompile(`listening on (\S+)`)

// start runs a binary on a free port of loopback, with dir as its home, and waits until it serves.
func start(b *testing.B, dir string, env []string, binary string, args ...string) process {
	path, err := filepath.Abs("../../out/" + binary)
	must(b, err)
	p := process{b: b, cmd: exec.Command(path, append(args, "--port=0", "--api-token="+token)...)}
	p.cmd.Dir, p.cmd.Env = dir, append(env, "HOME="+dir, "GOGC="+os.Getenv("GOGC"))
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stderr, err := p.cmd.StderrPipe()
	must(b, err)
	if err := p.cmd.Start(); err != nil {
		b.Fatalf("%v: run `make build` first", err)
	}
	b.Cleanup(p.stop)
	var log []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); log = append(log, lines.Text()) {
		if found := listening.FindStringSubmatch(lines.Text()); found != nil {
			p.Client = &client.Client{URL: found[1], Token: token}
			go func() {
				for lines.Scan() {
				}
			}()
			return p
		}
	}
	b.Fatalf("%s has ended:\n%s", binary, strings.Join(log, "\n"))
	return p
}

func startHub(b *testing.B, dir string) process {
	return start(b, dir, nil, "agentapi-hub", "--nats-port", "0")
}

// stop may be called twice.
func (p process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	_ = p.cmd.Wait()
}

func (p process) proc(name string) string {
	data, err := os.ReadFile(filepath.Join("/proc", strconv.Itoa(p.cmd.Process.Pid), name))
	must(p.b, err)
	return string(data)
}

func (p process) number(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	must(p.b, err)
	return n
}

// mib reads VmRSS, or VmHWM for its peak.
func (p process) mib(field string) float64 {
	_, rest, _ := strings.Cut(p.proc("status"), field+":")
	return p.number(strings.Fields(rest)[0]) / 1024
}

// cpu is the processor time that the process spends while work runs, to 10 ms.
func (p process) cpu(work func()) time.Duration {
	ticks := func() float64 {
		fields := strings.Fields(p.proc("stat"))
		return p.number(fields[13]) + p.number(fields[14])
	}
	before := ticks()
	work()
	return time.Duration(ticks()-before) * 10 * time.Millisecond
}

// lines gives those of a stream as they come.
func (p process) lines(path string) *bufio.Scanner {
	stream, err := p.Open(p.b.Context(), path)
	must(p.b, err)
	p.b.Cleanup(func() { _ = stream.Close() })
	return bufio.NewScanner(stream)
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

func percentile(samples []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)*percent/100]
}
