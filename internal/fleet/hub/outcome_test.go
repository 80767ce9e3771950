package hub

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/fleet/node"
	"github.com/agentapi/agentapi/internal/lab"
	"github.com/agentapi/agentapi/internal/session"
)

func (r rig) ask(timeoutSeconds float64) sessions.AgentTask {
	task, err := r.Start(r.t.Context(), sessions.NewTask{Prompt: "hi", Runtime: "demo", ProjectPath: "/src", TimeoutSeconds: timeoutSeconds}, "")
	r.must(err)
	return task
}

func (r rig) setMustered(mustered bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mustered = mustered
	r.admit()
}

func (r rig) outcome(key string, patience time.Duration) session.Outcome {
	task, err := r.Task(r.t.Context(), key, patience, "")
	r.must(err)
	return task.Outcome
}

func TestACancelAfterARestoreReachesTheNode(t *testing.T) {
	r := newRig(t)
	r.setMustered(false)
	mux, stopped := idleAPI(), make(chan string, 8)
	mux.HandleFunc("POST /v1/tasks", func(http.ResponseWriter, *http.Request) { t.Error("a cancelled task was placed") })
	mux.HandleFunc("POST /v1/tasks/{key}/cancel", func(w http.ResponseWriter, request *http.Request) {
		stopped <- request.PathValue("key")
		_, _ = fmt.Fprint(w, "{}")
	})
	n, err := node.Join(node.Config{URL: r.Address(), Key: r.add("one"), Offer: offer()}, mux)
	r.must(err)
	defer n.Leave()
	var m *member
	r.until("the node", func() bool { m = r.nodes["one"]; return m.online })
	running, waiting := r.ask(0), r.ask(0)
	for _, task := range []sessions.AgentTask{running, waiting} {
		if task, err := r.Cancel(t.Context(), task.Key); err != nil || task.Outcome != "" {
			t.Fatalf("a task that may be running is %q: %v", task.Outcome, err)
		}
	}
	r.must(r.report("one", 1, running.SessionID, ""))
	running.Status = "running"
	r.must(r.storeTask(t.Context(), m, fleet.Report{Store: "store", Stamp: fleet.Stamp{Life: "first", Seq: 2}, Task: encode(running)}))
	r.setMustered(true)
	lab.Eventually(t, "the cancel", func() bool { return len(stopped) > 0 })
	if key, outcome := <-stopped, r.outcome(waiting.Key, lab.Patience); key != running.Key || outcome != session.Cancelled {
		t.Errorf("the node has stopped %s, and the task that it never had is %q", key, outcome)
	}
}

func TestATaskDoesNotTimeOutBeforeTheNodesHaveReported(t *testing.T) {
	r := newRig(t)
	r.setMustered(false)
	task := r.ask(0.001)
	if outcome := r.outcome(task.Key, 300*time.Millisecond); outcome != "" {
		t.Errorf("a task that may have run in time is %s", outcome)
	}
	r.setMustered(true)
	if outcome := r.outcome(task.Key, lab.Patience); outcome != session.TimedOut {
		t.Errorf("the task is %q", outcome)
	}
}

func TestATaskOfADeletedSessionIsNotCancelled(t *testing.T) {
	r := newRig(t)
	mux := idleAPI()
	mux.HandleFunc("POST /v1/tasks", func(http.ResponseWriter, *http.Request) {}) // the reply is lost
	mux.HandleFunc("POST /v1/tasks/{key}/cancel", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "{}", http.StatusNotFound) })
	config := node.Config{URL: r.Address(), Key: r.add("one"), Offer: offer()}
	config.Accepted = func(string) (bool, error) { return true, nil }
	n, err := node.Join(config, mux)
	r.must(err)
	defer n.Leave()
	task := r.ask(0)
	r.placed(task.Key)
	if task, err = r.Cancel(t.Context(), task.Key); task.Outcome != "" {
		t.Fatalf("a task that has run is %s: %v", task.Outcome, err)
	}
	if task, err = r.Task(t.Context(), task.Key, lab.Patience, ""); statusIn(err) != http.StatusNotFound {
		t.Errorf("a task that has run is %q: %v", task.Outcome, err)
	}
}
