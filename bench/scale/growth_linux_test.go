package scale_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentapi/agentapi/client"
)

// BenchmarkGrowth measures a host whose one session has a short conversation, and then a long one.
// Every time is the server's CPU time.
func BenchmarkGrowth(b *testing.B) {
	for _, messages := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(messages), func(b *testing.B) {
			dir := b.TempDir()
			id := seedConversation(b, dir, messages)
			g := grown{hostIn(b, dir), id, messages}
			g.report("start", g.spent())
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(g.mib("VmRSS"), "start-MiB")

			g.glance()
			g.reconnect()
			b.ReportMetric(g.mib("VmHWM"), "peak-before-reading-MiB")
			g.readAll()
			b.ReportMetric(g.mib("VmHWM"), "peak-after-reading-MiB")
			g.each("send", 100, g.send)

			must(b, g.cmd.Process.Kill())
			g.stop()
			g.process = hostIn(b, dir)
			g.report("start-after-kill", g.spent())
		})
	}
}

func hostIn(b *testing.B, dir string) process {
	return start(b, dir, nil, "agentapi", "server", "--state-db", filepath.Join(dir, "state.db"), "--checkpoints=false")
}

// grown is a host with a long conversation.
type grown struct {
	process
	id       string
	messages int
}

// spent is the process's CPU time so far, to the nanosecond.
func (p process) spent() time.Duration {
	var t unix.Timespec
	must(p.b, unix.ClockGettime(int32(^p.cmd.Process.Pid<<3|2), &t)) // the ID that clock_getcpuclockid gives
	return time.Duration(t.Nano())
}

func (g grown) report(name string, d time.Duration) { g.b.ReportMetric(ms(d), name+"-ms") }

// each reports the mean of some runs.
func (g grown) each(name string, runs int, work func()) {
	before := g.spent()
	for range runs {
		work()
	}
	g.report(name, (g.spent()-before)/time.Duration(runs))
}

// drain reads a reply to its end, or a stream until it has had a text, and says how long that was.
func (p process) drain(path, until string) int {
	body, err := p.Open(p.b.Context(), path)
	must(p.b, err)
	defer func() { _ = body.Close() }()
	size, err := readUntil(body, until)
	must(p.b, err)
	return size
}

func readUntil(r io.Reader, text string) (size int, err error) {
	if text == "" {
		n, err := io.Copy(io.Discard, r)
		return int(n), err
	}
	buffer, kept := make([]byte, 64<<10), 0
	for err == nil {
		var n int
		n, err = r.Read(buffer[kept:])
		if size += n; bytes.Contains(buffer[:kept+n], []byte(text)) {
			return size, nil
		}
		kept = copy(buffer, buffer[max(0, kept+n-len(text)):kept+n])
	}
	return size, err
}

func (g grown) glance() {
	var summary struct{ Tasks int }
	must(g.b, g.Do(g.b.Context(), http.MethodGet, "/s/"+g.id+"/summary", nil, &summary))
	if summary.Tasks != g.messages/2 {
		g.b.Fatalf("the session has %d tasks, not %d", summary.Tasks, g.messages/2)
	}
	g.each("first-total", 1, func() { g.drain("/s/"+g.id+"/cost?calls=false", "") })
	for name, path := range map[string]string{
		"status": "/s/ID/status", "summary": "/s/ID/summary", "total": "/s/ID/cost?calls=false", "usage": "/v1/sessions/ID/usage",
		"sessions": "/v1/sessions", "tasks": "/v1/tasks?limit=20", "session-tasks": "/v1/tasks?limit=20&sessionId=ID",
	} {
		g.each(name, 20, func() { g.drain(strings.Replace(path, "ID", g.id, 1), "") })
	}
}

func (g grown) send() {
	task, err := g.Run(g.b.Context(), client.NewTask{Prompt: seedPrompt, SessionID: g.id})
	if must(g.b, err); task.Outcome != "completed" {
		g.b.Fatalf("a task ended %s", task.Outcome)
	}
}

// replayEnd is the start of the one id in a replay, which its last frame has.
const replayEnd = "\nid: "

func (g grown) reconnect() {
	events := "/s/" + g.id + "/events?sync=1&delta=1"
	var cursor struct {
		Epoch string
		Seq   int64
	}
	for lines := g.lines(events + "&tail=1"); cursor.Epoch == "" && lines.Scan(); {
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok {
			must(g.b, json.Unmarshal(data, &cursor))
		}
	}
	g.send()
	g.each("cursor", 20, func() { g.drain(fmt.Sprintf("%s&epoch=%s&since=%d", events, cursor.Epoch, cursor.Seq), replayEnd) })
	g.each("tail", 20, func() { g.drain(events+"&tail=20", replayEnd) })
}

func (g grown) readAll() {
	for _, read := range []struct{ name, path, until string }{
		{"all-messages", "/messages", ""}, {"all-calls", "/cost", ""}, {"all-events", "/events?sync=1&delta=1", replayEnd},
	} {
		g.each(read.name, 1, func() {
			if size := g.drain("/s/"+g.id+read.path, read.until); size < 50*g.messages {
				g.b.Fatalf("%s gave only %d bytes", read.path, size)
			}
		})
	}
}

// longReplier speaks ACP, and replies with as many deltas of 100 bytes as its argument says.
const longReplier = `
answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$(printf %s "$line" | sed 's/.*"id":\([0-9]*\).*/\1/')" "$1"; }
delta() { printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"%s"}}}}\n' "$1"; }
while read -r line; do
	case $line in
	*'"initialize"'*) answer '{"protocolVersion":1}' ;;
	*'"session/new"'*) answer '{"sessionId":"s"}' ;;
	*'"session/prompt"'*)
		for _ in $(seq $(($1 / 1000))); do
			yes "$(delta "$(printf '%099d ' 0)")" | head -n 1000
			sleep 0.1
		done
		delta THE-END
		answer '{"stopReason":"end_turn"}' ;;
	esac
done
`

// BenchmarkGrowthOfAReply streams one reply at about 1 MB a second to one reader.
func BenchmarkGrowthOfAReply(b *testing.B) {
	for _, stream := range []struct{ name, path string }{{"delta", "/events?sync=1&delta=1"}, {"plain", "/events"}} {
		for _, mb := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/%dMB", stream.name, mb), func(b *testing.B) {
				dir := b.TempDir()
				script := filepath.Join(dir, "agent")
				must(b, os.WriteFile(script, []byte("#!/bin/sh"+longReplier), 0o700))
				p := start(b, dir, []string{"PATH=" + os.Getenv("PATH")}, "agentapi",
					"server", "--state-db=state.db", "--checkpoints=false", "--type=custom", "--transport=acp", script, fmt.Sprint(mb*10_000))
				body, err := p.Open(b.Context(), stream.path)
				must(b, err)
				defer func() { _ = body.Close() }()
				cpu, memory, stored := p.spent(), p.mib("VmRSS"), p.stored()

				task, err := p.Start(b.Context(), client.NewTask{Prompt: "go", SessionID: "default"})
				must(b, err)
				sent, err := readUntil(body, "THE-END")
				must(b, err)
				for progress := (struct{ Outcome string }{}); progress.Outcome == ""; time.Sleep(20 * time.Millisecond) {
					must(b, p.Do(b.Context(), http.MethodGet, "/tasks/"+task.Key, nil, &progress))
				}
				if sent < mb*1e6 {
					b.Fatalf("only %d bytes came", sent)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(ms(p.spent()-cpu), "CPU-ms")
				b.ReportMetric(p.mib("VmHWM")-memory, "added-MiB")
				b.ReportMetric(float64(sent)/1e6, "sent-MB")
				b.ReportMetric((p.stored()-stored)/1e6, "stored-MB")
			})
		}
	}
}

// stored is how many bytes the process has sent to the disk.
func (p process) stored() float64 {
	_, rest, _ := strings.Cut(p.proc("io"), "\nwrite_bytes:")
	return p.number(strings.Fields(rest)[0])
}
