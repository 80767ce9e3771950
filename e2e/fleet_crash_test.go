package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/agentapi/agentapi/internal/lab"
)

// A persistent client asks one hub after the other until it gets an answer. Its goroutine is its own.
type persistent struct {
	hubs []client
	turn int
}

func (p *persistent) insist(ctx context.Context, method, path, key string, body obj) (obj, error) {
	for ; ; p.turn++ {
		c := p.hubs[p.turn%len(p.hubs)].header("Content-Type", "application/json").header("Idempotency-Key", key)
		text := ""
		if body != nil {
			text = show(body)
		}
		request, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(text))
		if err != nil {
			return nil, err
		}
		var reply obj
		response, err := c.RoundTrip(request)
		if err == nil {
			err = json.NewDecoder(response.Body).Decode(&reply)
			_ = response.Body.Close()
		}
		switch {
		case err == nil && response.StatusCode < 300:
			return reply, nil
		case err == nil && response.StatusCode < 500, ctx.Err() != nil:
			return nil, fmt.Errorf("%s %s: %s, %w", method, path, show(reply), err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// finish sends a task to two hubs, as if the first reply were lost, and waits for its end.
func (p *persistent) finish(ctx context.Context, body obj) (task obj, err error) {
	ctx, cancel := context.WithTimeout(ctx, lab.Patience)
	defer cancel()
	key := body["prompt"].(string)
	for i := 0; i < 2 && err == nil; i++ {
		p.turn++
		task, err = p.insist(ctx, http.MethodPost, "/v1/tasks", key, body)
	}
	for err == nil && task["outcome"] == nil {
		var next obj
		if next, err = p.insist(ctx, http.MethodGet, fmt.Sprint("/v1/tasks/", task["key"], "?wait=30"), key, nil); err == nil {
			task = next
		}
	}
	return task, err
}

// leader names the member that leads the stream of the fleet's state.
func (c cluster) leader() (name string) {
	t := c.site.t
	nc, err := nats.Connect(c.url)
	must(t, err)
	defer nc.Close()
	js, err := jetstream.New(nc)
	must(t, err)
	lab.Eventually(t, "a leader", func() bool {
		if stream, err := js.Stream(t.Context(), "STATE"); err == nil {
			expect(t, "the copies of the state", stream.CachedInfo().Config.Replicas, 3)
			name = stream.CachedInfo().Cluster.Leader
		}
		return name != ""
	})
	return name
}

func TestNoTaskIsLostOrRunTwice(t *testing.T) {
	t.Parallel()
	project := fleetSite(t)
	brokers := newSite(t).cluster()
	first := newSite(t).hub("--nats", brokers.url, "--port", ownPort())
	second := newSite(t).laterHub(first.token, "--nats", brokers.url, "--port", ownPort())
	first.call("POST /v1/nodes", obj{"name": "front"}).refused(400)
	nodes := map[string]*server{}
	for _, name := range []string{"a", "b", "c"} {
		nodes[name] = first.node(name, newSite(t), "--project", project.dir, "--max-running=4")
		second.awaitNode(obj{"name": name, "online": true})
	}

	// These two are sure to be under way: one when its node dies, and one through it all.
	cut, kept := first.order(demoTask(project.dir, "approve cut", onNode("a"))), first.order(demoTask(project.dir, "approve kept", onNode("b")))
	second.result(cut).is(obj{"status": "waiting"})
	second.result(kept).is(obj{"status": "waiting"})

	const total, clients = 200, 20
	prompt := func(i int) string {
		if i%10 == 9 {
			return fmt.Sprint("fail ", i)
		}
		return fmt.Sprint("echo ", i)
	}
	told, jobs, fed := make([]obj, total), make(chan int), 0
	var working sync.WaitGroup
	ctx, giveUp := context.WithCancel(t.Context())
	defer working.Wait()
	defer giveUp()
	for turn := range clients {
		p := persistent{[]client{first.client, second.client}, turn}
		working.Go(func() {
			for i := range jobs {
				var err error
				if told[i], err = p.finish(ctx, demoTask(project.dir, prompt(i))); err != nil && ctx.Err() == nil {
					t.Errorf("%s: %v\nlast seen as %s", prompt(i), err, show(told[i]))
					giveUp()
				}
			}
		})
	}
	// feed returns as a client takes a task, so the others are in the midst of theirs.
	finish := sync.OnceFunc(func() { close(jobs) })
	defer finish()
	feed := func(upTo int) {
		for ; fed < upTo; fed++ {
			jobs <- fed
		}
		if t.Failed() {
			t.FailNow()
		}
	}
	feed(40)
	nodes["a"].kill()
	feed(55)
	nodes["a"] = nodes["a"].rejoin()
	feed(85)
	first.kill()
	feed(105)
	first = first.again()
	feed(135)
	leader := brokers.leader()
	feed(140)
	brokers.members[leader].kill()
	second.kill()
	second = second.again() // into the election
	feed(170)
	brokers.start(leader)
	feed(total)
	finish()
	if working.Wait(); t.Failed() {
		return
	}
	first.result(cut).is(obj{"outcome": "interrupted"})
	first.comesTo(kept, obj{"status": "waiting", "nodeAway": absent})
	first.allowTask(kept)
	second.comesTo(kept, obj{"outcome": "completed"})

	stored := map[string]obj{}
	for name, n := range nodes {
		tasks := n.allTasks(200).is(including(obj{"outcome": "completed"})).list()
		n.get("/v1/sessions?limit=1").at("total").is(len(tasks))
		for _, task := range tasks {
			prompt := task.at("prompt").str()
			if stored[prompt] != nil {
				t.Errorf("%q has run on %s, and as %s", prompt, name, show(stored[prompt]))
			}
			stored[prompt] = obj{"node": name, "key": task.at("key").str(), "outcome": task.at("outcome").str()}
		}
	}
	expect(t, "how many tasks the nodes have", len(stored), total+2)
	for i, task := range told {
		expect(t, prompt(i), task, stored[prompt(i)])
		switch {
		case task["node"] == "a" && task["outcome"] == "interrupted" && i < 40:
		case i%10 == 9:
			expect(t, prompt(i), task, obj{"outcome": "failed", "errorKind": "provider"})
		default:
			expect(t, prompt(i), task, obj{"outcome": "completed", "reply": matching(fmt.Sprintf(`\b%d$`, i))})
		}
	}
	for _, h := range []hub{first, second} {
		idle := obj{"online": true, "running": 0}
		h.comesTo("/v1/nodes", obj{"nodes": arr{idle, idle, idle}})
		h.comesTo("/v1/sessions?limit=1", obj{"total": total + 2})
	}
	var listed []value
	lab.Eventually(t, "the last reports", func() bool {
		all := first.allTasks(200)
		listed = all.list()
		return !all.fits(including(obj{"outcome": absent}))
	})
	expect(t, "how many tasks the hub lists", len(listed), total+2)
	for _, task := range listed {
		task.is(stored[task.at("prompt").str()])
	}

	// The hubs share their tokens, and a revocation reaches the streams of each.
	reader, id := holder(first.client, nil, "read")
	reader.url = second.url
	reader.comesTo("/v1/nodes", obj{"nodes": present})
	streams := []*stream{reader.stream("/v1/events"), reader.under(fmt.Sprint("/s/", told[0]["sessionId"])).stream("/events")}
	first.ok("DELETE /v1/tokens/"+id, nil)
	for _, s := range streams {
		drained(s)
	}
	reader.call("GET /v1/nodes", nil).hasStatus(401)

	// A cluster is not the hubs' to drop a connection from, but they hear the node no more.
	first.ok("DELETE /v1/nodes/c", nil)
	second.comesTo("/v1/nodes", obj{"nodes": arr{obj{"name": "a"}, obj{"name": "b"}}})
	second.get("/v1/sessions?limit=200").at("sessions").is(not(including(obj{"node": "c"})))
}
