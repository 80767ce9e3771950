package scale_test

import (
	"bufio"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/fleet/node"
)

// BenchmarkHubDelay reads one session's deltas from its node and through the hub at once.
func BenchmarkHubDelay(b *testing.B) {
	hub, dir := startHub(b, b.TempDir()), b.TempDir()
	made := hub.addNode("one")
	server := start(b, dir, []string{"AGENTAPI_HUB_KEY=" + made.Key}, "agentapi", "server", "--hub", made.Hub)
	first, err := hub.Run(b.Context(), client.NewTask{Prompt: "echo hello", Runtime: "native-demo", ProjectPath: dir, TimeoutSeconds: 60})
	must(b, err)

	path := "/s/" + first.SessionID + "/events?sync=1&delta=1"
	near, far := server.lines(path), hub.lines(path)
	var direct, relayed map[string]time.Time
	var reading sync.WaitGroup
	reading.Go(func() { direct = arrivals(near) })
	reading.Go(func() { relayed = arrivals(far) })
	_, err = hub.Start(b.Context(), client.NewTask{Prompt: "slow", SessionID: first.SessionID})
	must(b, err)
	reading.Wait()

	var added []time.Duration
	for delta, at := range direct {
		if later, ok := relayed[delta]; ok {
			added = append(added, later.Sub(at))
		}
	}
	if len(added) < 200 {
		b.Fatalf("only %d deltas came both ways", len(added))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(added)), "deltas")
	b.ReportMetric(ms(percentile(added, 50)), "median-ms")
	b.ReportMetric(ms(percentile(added, 90)), "p90-ms")
}

// arrivals says when each delta came, until the demo agent has counted to 240.
func arrivals(lines *bufio.Scanner) map[string]time.Time {
	times := map[string]time.Time{}
	for last := ""; !strings.Contains(last, `240 "`) && lines.Scan(); last = lines.Text() {
		if last == "event: item_delta" {
			times[lines.Text()] = time.Now()
		}
	}
	return times
}

const nodes = 1000

// A crowd is a hub with simulated nodes.
type crowd struct {
	process
	stubs []stub
	leave func()
}

func gather(b *testing.B, dir string, withTasks bool) crowd {
	slog.SetLogLoggerLevel(slog.LevelError)
	c := crowd{process: startHub(b, dir)}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(c.mib("VmRSS"), "empty-MiB")
	var joined []*node.Node
	c.leave = sync.OnceFunc(func() {
		var leaving sync.WaitGroup
		for _, n := range joined {
			leaving.Go(n.Leave)
		}
		leaving.Wait()
	})
	b.Cleanup(c.leave)
	for i := range nodes {
		s := stub{make(chan sessions.AgentSession, 100), withTasks}
		c.stubs, joined = append(c.stubs, s), append(joined, s.join(b, c.addNode(fmt.Sprint("node-", i))))
	}
	c.await(0)
	return c
}

// fill has all nodes report new sessions at once, and returns when the hub has them.
func (c crowd) fill(each int) {
	for range each {
		for _, s := range c.stubs {
			s.changes <- newSession()
		}
	}
	c.await(each * nodes)
}

// await waits until every node is online, and they have so many sessions between them.
func (c crowd) await(total int) {
	for end := time.Now().Add(15 * time.Minute); ; time.Sleep(500 * time.Millisecond) {
		var list sessions.NodeList
		must(c.b, c.Do(c.b.Context(), http.MethodGet, "/v1/nodes", nil, &list))
		online, held := 0, 0
		for _, n := range list.Nodes {
			if held += n.Sessions; n.Online {
				online++
			}
		}
		if online == nodes && held == total {
			return
		} else if time.Now().After(end) {
			c.b.Fatalf("%d nodes are online, with %d sessions of %d", online, held, total)
		}
	}
}

// rest measures the hub while only beats come. Go gives memory back slowly, so it keeps some of its peak.
func (c crowd) rest(total int) {
	const idle = 4 * fleet.Beat
	time.Sleep(2 * fleet.Beat) // for the last tasks
	c.b.ReportMetric(100*c.cpu(func() { time.Sleep(idle) }).Seconds()/idle.Seconds(), "idle-%core")
	c.b.ReportMetric(c.mib("VmRSS"), "MiB")
	c.b.ReportMetric(c.mib("VmHWM"), "peak-MiB")
	c.await(total)
}

// BenchmarkHubNodes gives 1,000 nodes five sessions each, and each session a task.
func BenchmarkHubNodes(b *testing.B) {
	c := gather(b, b.TempDir(), true)
	c.fill(5)
	c.rest(5 * nodes)
}

// BenchmarkHubSessions gives them 100,000 sessions. It leaves out tasks, which would take four times the writes.
func BenchmarkHubSessions(b *testing.B) {
	const total, rounds = 100 * nodes, 11
	dir := b.TempDir()
	c := gather(b, dir, false)
	before := c.mib("VmRSS")
	var took time.Duration
	spent := c.cpu(func() { took = timed(func() { c.fill(total / nodes) }) })
	b.ReportMetric(total/took.Seconds(), "reports/s")
	b.ReportMetric(ms(spent)/total, "report-cpu-ms")
	c.rest(total)
	b.ReportMetric((c.mib("VmRSS")-before)*1024/total, "KiB/session")

	var lists []time.Duration
	spent = c.cpu(func() {
		for range rounds {
			lists = append(lists, timed(func() { c.list(total) }))
		}
	})
	b.ReportMetric(ms(percentile(lists, 50)), "list-ms")
	b.ReportMetric(ms(spent)/rounds, "list-cpu-ms")

	events, size := c.lines("/v1/events"), 0
	skipTo := func(text string) {
		for events.Scan() {
			if size += len(events.Bytes()) + 1; strings.Contains(events.Text(), text) {
				return
			}
		}
		b.Fatalf("the stream has ended before %s: %v", text, events.Err())
	}
	b.ReportMetric(ms(timed(func() { skipTo("event: sessions.synced") })), "first-pass-ms")
	b.ReportMetric(float64(size)/(1<<20), "first-pass-MiB")
	var passes []time.Duration
	for session := newSession(); len(passes) < rounds; {
		time.Sleep(1100 * time.Millisecond) // a reader rests for up to a second
		session.Title = fmt.Sprint("change-", len(passes))
		passes = append(passes, timed(func() {
			c.stubs[0].changes <- session
			skipTo(session.Title)
		}))
	}
	b.ReportMetric(ms(percentile(passes, 50)), "pass-ms")

	c.leave()
	c.stop()
	b.ReportMetric(timed(func() { c.process = startHub(b, dir) }).Seconds(), "restart-s")
	c.list(total + 1)
}

func (p process) list(total int) {
	var page sessions.SessionPage
	if must(p.b, p.Do(p.b.Context(), http.MethodGet, "/v1/sessions", nil, &page)); page.Total != total {
		p.b.Fatalf("the list has %d sessions, not %d", page.Total, total)
	}
}
