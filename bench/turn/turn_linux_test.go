// Package turn_test measures what the server adds to a turn of a real agent. `make bench` runs it.
package turn_test

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/lab"
)

var binary = flag.String("server", "agentapi", "the absolute path of the binary to measure")

const (
	warmUps, rounds = 5, 61
	prompt          = "[[words 20 5]]"
	lastWord        = "w19"
	stable          = `"status":"stable"`
)

var protocolFlags = strings.Fields("-p --input-format stream-json --output-format stream-json --verbose --include-partial-messages")

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == relayCommand {
		relay(os.Args[2])
	}
	lab.Main(m)
}

// A way is one Claude Code, and how to have it take a turn.
type way struct {
	name string
	// pid is the process whose CPU counts: the agent's own, or the server in front of it.
	pid   int
	turn  func()
	times []time.Duration
	spent time.Duration
}

// BenchmarkTurn gives each way the same turns by rotation, so that all meet the same load.
func BenchmarkTurn(b *testing.B) {
	self, err := os.Executable()
	must(b, err)
	ways := []*way{
		direct(b),
		served(b, "relay", self, relayCommand),
		served(b, "plain", *binary, "server", "--port=0", "--checkpoints=false", "--"),
		served(b, "checkpoints", *binary, "server", "--port=0", "--checkpoints=true", "--"),
	}
	for range warmUps {
		for _, w := range ways {
			w.turn()
		}
	}
	for _, w := range ways {
		w.spent = -cpu(b, w.pid)
	}
	for round := range rounds {
		for i := range ways {
			w, began := ways[(round+i)%len(ways)], time.Now()
			w.turn()
			w.times = append(w.times, time.Since(began))
			time.Sleep(30 * time.Millisecond) // what follows a turn must not slow another's
		}
	}
	for _, w := range ways {
		w.spent += cpu(b, w.pid)
	}

	alone := ways[0]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(percentileMS(alone.times, 50), "direct-ms")
	b.ReportMetric(alone.spent.Seconds()*1000/rounds, "direct-cpu-ms")
	for _, w := range ways[1:] {
		for i := range w.times {
			w.times[i] -= alone.times[i]
		}
		b.ReportMetric(percentileMS(w.times, 50), w.name+"-ms")
		b.ReportMetric(percentileMS(w.times, 75)-percentileMS(w.times, 25), w.name+"-spread-ms")
		b.ReportMetric(100*w.spent.Seconds()/alone.spent.Seconds(), w.name+"-cpu")
	}
}

// direct lasts from writing the prompt to reading the result.
func direct(b *testing.B) *way {
	l := lab.New(b)
	cmd := l.Command(l.Bin("claude"), protocolFlags...)
	in, err := cmd.StdinPipe()
	must(b, err)
	out, err := cmd.StdoutPipe()
	must(b, err)
	start(b, cmd)
	lines := bufio.NewScanner(out)
	return &way{pid: cmd.Process.Pid, turn: func() {
		must(b, say(in, prompt))
		skipTo(b, lines, lastWord)
		skipTo(b, lines, `"type":"result"`)
	}}
}

func say(agent io.Writer, text string) error {
	_, err := fmt.Fprintf(agent, `{"type":"user","message":{"role":"user","content":%q}}`+"\n", text)
	return err
}

// served lasts from posting the prompt to reading that the status is stable.
func served(b *testing.B, name, program string, args ...string) *way {
	l := lab.New(b)
	cmd := l.Command(program, append(args, l.Bin("claude"))...)
	stderr, err := cmd.StderrPipe()
	must(b, err)
	start(b, cmd)
	log := bufio.NewScanner(stderr)
	_, url, _ := strings.Cut(skipTo(b, log, "listening on "), "listening on ")
	go func() {
		for log.Scan() {
		}
	}()
	server := client.Client{URL: url}
	stream, err := server.Open(b.Context(), "/events?sync=1&delta=1")
	must(b, err)
	b.Cleanup(func() { _ = stream.Close() })
	events := bufio.NewScanner(stream)
	skipTo(b, events, stable)
	return &way{name: name, pid: cmd.Process.Pid, turn: func() {
		must(b, server.Do(b.Context(), http.MethodPost, "/message", map[string]string{"type": "user", "content": prompt}, nil))
		skipTo(b, events, lastWord)
		skipTo(b, events, stable)
	}}
}

func start(b *testing.B, cmd *exec.Cmd) {
	// The server gives its agent a session of its own, and Linux shares the CPU out by session.
	cmd.SysProcAttr = &unix.SysProcAttr{Setsid: true}
	must(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

func skipTo(b *testing.B, lines *bufio.Scanner, text string) string {
	for lines.Scan() {
		if strings.Contains(lines.Text(), text) {
			return lines.Text()
		}
	}
	b.Fatalf("the output has ended before %s: %v", text, lines.Err())
	return ""
}

// cpu is what a process has spent, with the children that have ended, such as git.
func cpu(b *testing.B, pid int) time.Duration {
	var own unix.Timespec
	must(b, unix.ClockGettime(int32(^pid<<3|2), &own)) // the clock that clock_getcpuclockid(3) gives
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	must(b, err)
	var user, system time.Duration
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[15:17], " "), &user, &system)
	must(b, err)
	return time.Duration(own.Nano()) + (user+system)*10*time.Millisecond
}

func percentileMS(times []time.Duration, percent int) float64 {
	return slices.Sorted(slices.Values(times))[len(times)*percent/100].Seconds() * 1000
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
