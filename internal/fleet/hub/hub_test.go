package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/api"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/fleet/node"
	"github.com/agentapi/agentapi/internal/inproc"
	"github.com/agentapi/agentapi/internal/lab"
)

// A rig is a hub whose insides a test can reach, for states that e2e cannot bring about at will.
type rig struct {
	*Hub
	t *testing.T
}

func newRig(t *testing.T) rig {
	t.Parallel()
	started, err := Start(t.Context(), fleet.HubConfig{Dir: t.TempDir(), Bind: "127.0.0.1"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(started.Close)
	r := rig{started.(*Hub), t}
	r.until("the muster", func() bool { return r.mustered })
	return r
}

func (r rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r rig) add(name string) fleet.Key {
	made, err := r.AddNode(r.t.Context(), name)
	r.must(err)
	key, err := fleet.ParseKey(made.Key)
	r.must(err)
	return key
}

func offer() fleet.Presence {
	return fleet.Presence{Store: "store", Life: "first", Agents: map[string]string{"demo": "Demo"}, Projects: []string{"/src"}, Capacity: 1}
}

// beat is that of a node with no connection behind it.
func (r rig) beat(key fleet.Key, p fleet.Presence) {
	data, err := json.Marshal(p)
	r.must(err)
	r.takeBeat(&nats.Msg{Subject: fleet.Up(key.ID(), "beat"), Data: data})
}

// idleAPI is that of a server with no session.
func idleAPI() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/server", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"runtimes":[{"runtime":"demo","installed":true,"enabled":true}]}`)
	})
	mux.HandleFunc("GET /v1/events", func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() })
	return mux
}

// serve joins a node that takes any task, and cuts every other reply short.
func (r rig) serve(key fleet.Key) (_ *node.Node, prompts chan string) {
	mux, prompts := idleAPI(), make(chan string, 8)
	mux.HandleFunc("POST /v1/tasks", func(w http.ResponseWriter, request *http.Request) {
		var task sessions.NewTask
		_ = json.NewDecoder(request.Body).Decode(&task)
		prompts <- task.Prompt
		_, _ = fmt.Fprint(w, "{}")
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "100") })
	n, err := node.Join(node.Config{URL: r.Address(), Key: key, Offer: offer()}, mux)
	r.must(err)
	return n, prompts
}

func (r rig) until(what string, holds func() bool) {
	r.t.Helper()
	lab.Eventually(r.t, what, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return holds()
	})
}

// placed waits until a task has a node, and names that.
func (r rig) placed(key string) (name string) {
	lab.Eventually(r.t, "a claim", func() bool {
		record, err := r.findTask(r.t.Context(), key)
		name = record.Node
		return err == nil && name != ""
	})
	return name
}

func (r rig) report(name string, seq int64, id, more string) error {
	r.mu.Lock()
	m := r.nodes[name]
	r.mu.Unlock()
	session := fmt.Sprintf(`{"id":%q,"createdAt":%[2]q,"updatedAt":%[2]q%s}`, id, sessions.Timestamp(time.Now()), more)
	_, err := r.store(r.t.Context(), m, fleet.Report{Stamp: fleet.Stamp{Life: "first", Seq: seq}, Session: json.RawMessage(session)})
	return err
}

func TestATaskPassesANodeThatHasDiedOrIsStopping(t *testing.T) {
	r := newRig(t)
	dead := r.add("dead")
	stopping, _ := r.serve(r.add("stopping"))
	leave := sync.OnceFunc(stopping.Leave)
	defer leave()
	stopping.Retire()
	r.until("the node", func() bool { return r.nodes["stopping"].online })
	task, err := r.Start(t.Context(), sessions.NewTask{Prompt: "hi", Runtime: "demo", ProjectPath: "/src"}, "")
	r.must(err)
	r.until("an offer to the one that stops", func() bool { return r.nodes["stopping"].free() == 0 })
	r.beat(dead, offer())
	leave()
	r.until("an offer to the dead one", func() bool { return r.nodes["dead"].free() == 0 })
	sound, _ := r.serve(r.add("sound"))
	defer sound.Leave()
	r.mu.Lock()
	r.setPresence(r.nodes["dead"], offer(), false) // as its silence would
	r.mu.Unlock()
	if name := r.placed(task.Key); name != "sound" {
		t.Errorf("the task is tied to the node %s", name)
	}
}

func TestAFullQueueLeavesATwinItsOrder(t *testing.T) {
	r := newRig(t)
	queue, err := r.js.Stream(t.Context(), "QUEUE")
	r.must(err)
	config := queue.CachedInfo().Config
	config.MaxMsgs = 1
	_, err = r.js.UpdateStream(t.Context(), config)
	r.must(err)

	large := order{Task: sessions.NewTask{Prompt: strings.Repeat("x", 2*maxInline)}}
	record := taskRecord{View: queuedView(uuid.NewString(), uuid.NewString(), "demo", ""), Needs: needs{Runtime: "demo", Project: "/src"}}
	_, err = r.enqueue(t.Context(), record, large)
	r.must(err)
	if _, err := r.enqueue(t.Context(), record, large); wire.StatusOf(err) != http.StatusTooManyRequests {
		t.Fatalf("the twin got %v", err)
	}
	n, prompts := r.serve(r.add("one"))
	defer n.Leave()
	lab.Eventually(t, "the order", func() bool { return len(prompts) > 0 })
	if <-prompts != large.Task.Prompt {
		t.Error("the order has changed")
	}

	labels := map[string]string{"a": strings.Repeat("x", 2<<20)}
	if _, err := r.Start(t.Context(), sessions.NewTask{Prompt: "hi", Runtime: "demo", ProjectPath: "/src", Labels: labels}, ""); wire.StatusOf(err) != http.StatusBadRequest {
		t.Errorf("labels that no message can hold got %v", err)
	}
}

func TestAReportEndsWithItsLife(t *testing.T) {
	r := newRig(t)
	key, next := r.add("one"), offer()
	r.beat(key, offer())
	old := fleet.Report{Store: "store", Stamp: fleet.Stamp{Life: "first"}}
	storing, abandon := context.WithCancel(t.Context())
	defer abandon()
	m, err := r.reporter(key.ID(), old, abandon)
	r.must(err)
	next.Life = "second"
	if r.beat(key, next); storing.Err() == nil {
		t.Error("the report is still being stored")
	}
	r.mu.Lock()
	m.abandon = nil
	r.mu.Unlock()
	if _, err := r.reporter(key.ID(), old, abandon); err == nil {
		t.Error("a late report was taken")
	}
}

func TestWhatANodeCanMakeAHubRemember(t *testing.T) {
	r := newRig(t)
	r.add("one")
	id, large := uuid.NewString(), `,"permissions":[{}`+strings.Repeat(",{}", 100)+"]"
	if err := r.report("one", 1, id, `,"title":"`+strings.Repeat("<", 20_000)+`"`); !errors.Is(err, errMalformed) {
		t.Errorf("a summary that swells got %v", err)
	}
	r.must(r.report("one", 2, id, large))
	r.mu.Lock()
	r.nodes["one"].size += maxSummaries
	r.mu.Unlock()
	if err := r.report("one", 3, uuid.NewString(), large); wire.StatusOf(err) != http.StatusConflict {
		t.Errorf("a large summary past the limit got %v", err)
	}
	r.must(r.report("one", 4, id, ""))
	r.must(r.deleteSession(t.Context(), "one", id, fleet.Stamp{Life: "first", Seq: 5}))
	r.until("the session to be forgotten", func() bool {
		return len(r.ahead)+len(r.listings)+len(r.order)+len(r.nodes["one"].sessions) == 0 && r.nodes["one"].size == maxSummaries
	})
}

func TestAReplyCannotSwell(t *testing.T) {
	var page sessions.TaskPage
	if err := decode(strings.NewReader(`{"tasks":[0`+strings.Repeat(",0", maxTokens)+"]}"), &page); err == nil || page.Tasks != nil {
		t.Errorf("%d tasks were decoded: %v", len(page.Tasks), err)
	}
	var task sessions.AgentTask
	if err := decode(strings.NewReader(`{"reply":"`+strings.Repeat(",", maxTokens)+`"}`), &task); err != nil || len(task.Reply) != maxTokens {
		t.Errorf("a long reply has %d bytes: %v", len(task.Reply), err)
	}
}

func TestOneNodeCannotWidenTheFleetsMode(t *testing.T) {
	r := newRig(t)
	wide := offer()
	wide.Mode = "bypassPermissions"
	if r.beat(r.add("wide"), wide); r.Offers().PermissionMode != wide.Mode {
		t.Error("the fleet lacks the mode of its only node")
	}
	if r.add("away"); r.Offers().PermissionMode != "" {
		t.Error("a task may wait in that mode for a node that does not have it")
	}
}

func TestAWriteIsAuditedThoughItsReplyIsCutShort(t *testing.T) {
	r := newRig(t)
	n, _ := r.serve(r.add("one"))
	defer n.Leave()
	r.until("the node", func() bool { return r.nodes["one"].online })
	id := uuid.NewString()
	r.must(r.report("one", 1, id, ""))
	routes := api.NewHub(api.HubDeps{Fleet: r.Hub, Home: http.NotFoundHandler(), Chat: http.NotFoundHandler()})
	if err := inproc.Client(routes).Do(t.Context(), http.MethodPost, "/s/"+id+"/interrupt", nil, new(any)); err == nil {
		t.Error("the reply passed for a whole one")
	}
	entries, err := access.NewTrail(r).Entries(0, 10)
	if err != nil || len(entries) != 1 || entries[0].SessionID != id {
		t.Errorf("the trail has %v: %v", entries, err)
	}
}

func TestAHubHearsItsNodesBeforeItPlacesATask(t *testing.T) {
	v, m := newView(), &member{}
	v.byKeyID["key"] = m
	for _, c := range []struct {
		online, behind bool
		waited         time.Duration
		ends           bool
	}{
		{false, false, 0, false}, {false, true, fleet.Silence, true}, {true, true, fleet.Silence, false}, {true, true, maxMuster, true}, {true, false, 0, true},
	} {
		if m.online, m.presence.Behind = c.online, c.behind; v.endMuster(c.waited) != c.ends {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestACancelWaitsForATaskThatIsArriving(t *testing.T) {
	r := newRig(t)
	arriving, arrive := make(chan struct{}, 1), make(chan struct{})
	var has, stopped atomic.Bool
	mux := idleAPI()
	mux.HandleFunc("POST /v1/tasks", func(http.ResponseWriter, *http.Request) {
		fleet.Nudge(arriving)
		<-arrive
		has.Store(true)
	})
	mux.HandleFunc("POST /v1/tasks/{key}/cancel", func(w http.ResponseWriter, _ *http.Request) {
		if stopped.Store(has.Load()); !stopped.Load() {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = fmt.Fprint(w, "{}")
	})
	accepted := func(string) (bool, error) { return has.Load(), nil }
	n, err := node.Join(node.Config{URL: r.Address(), Key: r.add("one"), Offer: offer(), Accepted: accepted}, mux)
	r.must(err)
	defer n.Leave()
	task, err := r.Start(t.Context(), sessions.NewTask{Prompt: "hi", Runtime: "demo", ProjectPath: "/src"}, "")
	r.must(err)
	lab.Eventually(t, "the task", func() bool { return len(arriving) > 0 })
	r.tunnel.Break("") // so the hub cannot know what became of its call
	task, err = r.Cancel(t.Context(), task.Key)
	if close(arrive); err != nil || task.Outcome != "" {
		t.Fatalf("a task that may yet start is %q: %v", task.Outcome, err)
	}
	lab.Eventually(t, "the cancel", stopped.Load)
}

func TestWhatANodeCanMakeTheFleetStore(t *testing.T) {
	r := newRig(t)
	r.beat(r.add("one"), offer())
	r.mu.Lock()
	m := r.nodes["one"]
	r.mu.Unlock()
	id, small, seq := uuid.NewString(), uuid.NewString(), int64(1)
	task := func(key string, size int) error {
		seq++
		made := sessions.AgentTask{Key: key, SessionID: id, Error: strings.Repeat("x", size)}
		_, err := r.store(t.Context(), m, fleet.Report{Stamp: fleet.Stamp{Life: "first", Seq: seq}, Task: encode(made)})
		return err
	}
	r.must(r.report("one", seq, id, ""))
	r.must(task(small, 0))
	r.setBill(allowance-billSize, 0)
	const large, fit = 60 << 10, billSize/(60<<10) + 1
	for range 2 * fit { // one that swells and shrinks counts once
		r.must(errors.Join(task(id, large), task(id, 0)))
	}
	for range fit - 2 {
		r.must(task(uuid.NewString(), large))
	}
	for what, err := range map[string]error{
		"a new task": task(uuid.NewString(), 0), "a task that swells": task(small, large), "a new session": r.report("one", seq, uuid.NewString(), ""),
	} {
		if statusIn(err) != http.StatusConflict {
			t.Errorf("%s got %v", what, err)
		}
	}
	r.must(task(small, 100))
	index, err := r.index.Info(t.Context())
	r.must(err)
	record, _, err := load[nodeRecord](t.Context(), r.Hub, nodeSubject+"one")
	if err != nil || record.Billed < allowance || index.State.Msgs != fit {
		t.Errorf("the store has %d tasks and a bill of %d: %v", index.State.Msgs, record.Billed, err)
	}
	waiting, err := r.Start(t.Context(), sessions.NewTask{Prompt: "hi", Runtime: "demo", ProjectPath: "/src"}, "")
	if err != nil || !strings.Contains(waiting.WaitReason, "key allows") {
		t.Errorf("a task waits because %q: %v", waiting.WaitReason, err)
	}
	r.must(r.RemoveNode(t.Context(), "one"))
	r.add("one")
	r.must(task(uuid.NewString(), 0))
}

func TestSessionsStayInOrder(t *testing.T) {
	v := newView()
	m := v.member("one")
	m.keyID = "key"
	for _, step := range []struct{ id, createdAt, want string }{
		{"b", "2", "b"}, {"a", "1", "ba"}, {"d", "3", "dba"}, {"c", "3", "cdba"}, {"d", "3", "cdba"}, {"a", "4", "acdb"}, {"d", "", "acb"}, {"d", "", "acb"},
	} {
		var s *sessions.AgentSession
		if step.createdAt != "" {
			s = &sessions.AgentSession{ID: step.id, CreatedAt: step.createdAt, Status: "running"}
		}
		v.putSession(m, step.id, s, 1)
		all, _ := v.Sessions(t.Context())
		got := ""
		for _, s := range all {
			got += s.ID
		}
		if got != step.want || m.running != len(got) || m.size != len(got) {
			t.Fatalf("after %v the order is %s, and %d of the size %d run", step, got, m.running, m.size)
		}
	}
}

func TestAnEarlyRefusalOutlivesTheRestOfTheBody(t *testing.T) {
	r := newRig(t)
	n, err := node.Join(node.Config{URL: r.Address(), Key: r.add("one"), Offer: offer()}, idleAPI())
	r.must(err)
	defer n.Leave()
	r.until("the node", func() bool { return r.nodes["one"].online })
	to, err := r.reach(claim{Node: "one"})
	r.must(err)
	body := strings.Repeat("x", 2<<20)
	for i := range 30 { // the reply and the failed write race
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, "/nothing", strings.NewReader(body))
		r.must(err)
		response, err := r.send(to, fleet.Caller{}, request)
		if err != nil {
			t.Fatalf("call %d: %v", i, err)
		}
		_, err = io.Copy(io.Discard, response.Body)
		r.must(errors.Join(err, response.Body.Close()))
		if response.StatusCode != http.StatusNotFound {
			t.Fatalf("call %d got %d", i, response.StatusCode)
		}
	}
}
