package client_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// A bench is a server that can restart on its state file, behind a handler that can misbehave.
type bench struct {
	*client.Client
	t      *testing.T
	dir    string
	server *httptest.Server

	mu       sync.Mutex
	routes   http.Handler
	sessions *session.Manager
}

func newBench(t *testing.T, front func(w http.ResponseWriter, r *http.Request, routes http.Handler)) *bench {
	t.Parallel()
	b := &bench{t: t, dir: t.TempDir()}
	must(t, b.restart())
	b.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		routes := b.routes
		b.mu.Unlock()
		front(w, r, routes)
	}))
	b.Client = &client.Client{URL: b.server.URL, HTTP: b.server.Client()}
	t.Cleanup(func() {
		b.server.Close()
		must(t, b.sessions.Close())
	})
	return b
}

func plain(w http.ResponseWriter, r *http.Request, routes http.Handler) { routes.ServeHTTP(w, r) }

func (b *bench) restart() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sessions != nil {
		b.server.CloseClientConnections()
		if err := b.sessions.Close(); err != nil {
			return err
		}
	}
	db, err := store.Open(filepath.Join(b.dir, "state.db"), session.AcceptHosted)
	if err == nil {
		b.routes, b.sessions, err = host(db)
	}
	return err
}

func (b *bench) order(prompt string) client.NewTask {
	return client.NewTask{Runtime: "native-demo", ProjectPath: b.dir, Prompt: prompt}
}

func collect[T any](t *testing.T, all iter.Seq2[T, error]) (list []T) {
	t.Helper()
	for one, err := range all {
		must(t, err)
		list = append(list, one)
	}
	return list
}

func TestRunSurvivesALostReplyAndARestart(t *testing.T) {
	var b *bench
	var calls atomic.Int32
	b = newBench(t, func(w http.ResponseWriter, r *http.Request, routes http.Handler) {
		switch calls.Add(1) {
		case 1:
			routes.ServeHTTP(httptest.NewRecorder(), r)
			if err := b.restart(); err != nil {
				t.Error(err)
			}
		case 2:
			w.WriteHeader(http.StatusBadGateway)
		case 4:
			panic(http.ErrAbortHandler)
		default:
			routes.ServeHTTP(w, r)
		}
	})
	task, err := b.Run(t.Context(), b.order("echo once"))
	must(t, err)
	tasks, sessions := collect(t, b.Tasks(t.Context(), "")), collect(t, b.Sessions(t.Context()))
	if task.Status != client.Ended || len(tasks) != 1 || tasks[0].Key != task.Key || len(sessions) != 1 {
		t.Errorf("the task is %+v, of %+v in %+v", task, tasks, sessions)
	}
}

func TestRunLeavesNoTaskBehind(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var armed atomic.Bool
	b := newBench(t, func(w http.ResponseWriter, r *http.Request, routes http.Handler) {
		if armed.Load() && r.Method == http.MethodGet {
			cancel()
		}
		routes.ServeHTTP(w, r)
	})
	task, err := b.Run(ctx, b.order("approve"))
	if err != nil || task.Outcome != client.Completed || !strings.Contains(task.Reply, "refused") {
		t.Errorf("a request gave %+v, %v", task, err)
	}
	armed.Store(true)
	if task, err = b.Run(ctx, b.order("slow")); !errors.Is(err, context.Canceled) {
		t.Fatalf("the end of the context gave %v", err)
	}
	if task, err = b.Wait(t.Context(), task.Key); task.Outcome != client.Cancelled {
		t.Errorf("the task is %+v, %v", task, err)
	}
}

func TestRunCanWaitForSomeoneElsesAnswer(t *testing.T) {
	var b *bench
	b = newBench(t, func(w http.ResponseWriter, r *http.Request, routes http.Handler) {
		if past := r.URL.Query().Get("past"); past != "" {
			for s := range b.Sessions(r.Context()) {
				_ = b.Respond(r.Context(), s.ID, past, client.Answer{OptionID: "allow"}) // the reply tells
			}
		}
		routes.ServeHTTP(w, r)
	})
	order := b.order("approve")
	order.OnRequest = "wait"
	if task, err := b.Run(t.Context(), order); err != nil || !strings.Contains(task.Reply, "allowed") {
		t.Errorf("the task is %+v, %v", task, err)
	}
}

// Both would get the list of tasks, and take it for a task.
func TestARedirectOrADotIsNoSuccess(t *testing.T) {
	b := newBench(t, func(w http.ResponseWriter, r *http.Request, routes http.Handler) {
		if r.Method == http.MethodPost {
			http.Redirect(w, r, r.URL.Path, http.StatusMovedPermanently)
		} else {
			routes.ServeHTTP(w, r)
		}
	})
	if _, err := b.Start(t.Context(), b.order("echo lost")); err == nil || !strings.Contains(err.Error(), "redirect") {
		t.Errorf("a redirected start gave %v", err)
	}
	for _, key := range []string{"", ".", ".."} {
		if task, err := b.Task(t.Context(), key); err == nil {
			t.Errorf("the key %q gave %+v", key, task)
		}
	}
}

func TestRetriesEnd(t *testing.T) {
	var calls atomic.Int32
	b := newBench(t, func(w http.ResponseWriter, r *http.Request, routes http.Handler) {
		if calls.Add(1); strings.HasSuffix(r.URL.Path, "/down") {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			routes.ServeHTTP(w, r)
		}
	})
	_, err := b.Wait(t.Context(), "unknown")
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != http.StatusNotFound || calls.Load() != 1 {
		t.Errorf("an unknown task gave %v after %d calls", err, calls.Load())
	}
	b.RetryFor = time.Millisecond
	_, err = b.Wait(t.Context(), "down")
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != http.StatusServiceUnavailable {
		t.Errorf("a server that stays down gave %v", err)
	}
}

func TestListsCrossPages(t *testing.T) {
	b := newBench(t, func(w http.ResponseWriter, r *http.Request, routes http.Handler) {
		r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "limit=100", "limit=2", 1)
		routes.ServeHTTP(w, r)
	})
	var want, tasks, sessions []string
	for i := range 5 {
		task, err := b.Run(t.Context(), b.order(fmt.Sprint("fail ", i)))
		must(t, err)
		want = slices.Insert(want, 0, task.SessionID)
	}
	for _, task := range collect(t, b.Tasks(t.Context(), "")) {
		tasks = append(tasks, task.SessionID)
	}
	for s, err := range b.Sessions(t.Context()) {
		must(t, err)
		if sessions = append(sessions, s.ID); len(sessions) == 1 { // this one shifts the pages
			_, err := b.Start(t.Context(), b.order("fail"))
			must(t, err)
		}
	}
	if !slices.Equal(tasks, want) || !slices.Equal(sessions, want) || len(collect(t, b.Tasks(t.Context(), want[0]))) != 1 {
		t.Errorf("the tasks are of %q and the sessions are %q, want %q", tasks, sessions, want)
	}
}

// cutter breaks the connection in the middle of whatever passes its budget.
type cutter struct {
	http.ResponseWriter
	budget int
}

func (c *cutter) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *cutter) Write(p []byte) (int, error) {
	n, err := c.ResponseWriter.Write(p[:min(len(p), c.budget)])
	if c.budget -= n; n < len(p) {
		return n, errors.Join(err, http.ErrAbortHandler)
	}
	return n, err
}

// A view is what a consumer makes of events by only ever adding.
type view struct {
	texts map[int64]string
	ends  []string
	done  []int64
}

func (b *bench) watch(sessionID string, each func(client.Event), last client.Outcome) view {
	v := view{texts: map[int64]string{}}
	for e, err := range b.Events(b.t.Context(), sessionID, 0) {
		must(b.t, err)
		switch each(e); {
		case e.Name == client.EventReset:
			b.t.Fatal("a new epoch")
		case e.Item != nil:
			if v.texts[e.Item.ID] += e.Item.Added; v.texts[e.Item.ID] != e.Item.Text {
				b.t.Fatalf("what was added comes to %q, not %q", v.texts[e.Item.ID], e.Item.Text)
			}
			if e.Item.Done && e.Item.Kind == "text" {
				v.done = append(v.done, e.Item.ID)
			}
		case e.Task != nil && e.Task.Outcome != "":
			if v.ends = append(v.ends, e.Task.Key); e.Task.Outcome == last {
				return v
			}
		}
	}
	return v
}

func TestEventsHaveNoGapOrRepeat(t *testing.T) {
	var connections atomic.Int32
	var mended atomic.Bool
	b := newBench(t, func(w http.ResponseWriter, r *http.Request, routes http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/events") && !mended.Load() {
			w = &cutter{w, 700 * int(connections.Add(1))}
		}
		routes.ServeHTTP(w, r)
	})
	task, err := b.Start(t.Context(), b.order("tools"))
	must(t, err)
	broken := b.watch(task.SessionID, func(e client.Event) {
		if e.Task != nil && e.Task.Outcome == client.Completed {
			must(t, b.restart())
			_, err := b.Start(t.Context(), client.NewTask{SessionID: task.SessionID, Prompt: "fail"})
			must(t, err)
		}
	}, client.Failed)
	mended.Store(true)
	whole := b.watch(task.SessionID, func(client.Event) {}, client.Failed)
	if fmt.Sprint(broken) != fmt.Sprint(whole) || len(whole.ends) != 2 || connections.Load() < 3 {
		t.Errorf("over %d connections:\n%v\nover one:\n%v", connections.Load(), broken, whole)
	}
}

func TestEventsTellOfANewEpoch(t *testing.T) {
	b := newBench(t, plain)
	task, err := b.Run(t.Context(), b.order("fail"))
	must(t, err)
	var names []string
	for e, err := range b.Events(t.Context(), task.SessionID, 0) {
		must(t, err)
		if e.Name != client.EventSynced && e.Name != client.EventReset {
			continue
		}
		if names = append(names, e.Name); len(names) == 3 {
			break
		} else if len(names) == 1 {
			must(t, b.Do(t.Context(), http.MethodDelete, "/s/"+task.SessionID+"/messages", nil, nil))
		}
	}
	if want := []string{client.EventSynced, client.EventReset, client.EventSynced}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}
