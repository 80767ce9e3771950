package web

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/lab"
)

// labs lets tests in another language make and steer labs over HTTP.
type labs struct {
	t    testing.TB
	mu   sync.Mutex
	made int
	open map[string]*remoteLab
}

// serveLabs returns the server's URL, or skips as lab.New does. Labs that are left end with the test.
func serveLabs(t testing.TB) string {
	lab.New(t)
	all := &labs{t: t, open: map[string]*remoteLab{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /labs", all.create)
	mux.Handle("POST /labs/{id}/await-hold/{name}", all.named(awaitHold))
	mux.Handle("POST /labs/{id}/release/{name}", all.named(func(_ http.ResponseWriter, r *http.Request, l *remoteLab) {
		l.lab.Model.Release(r.PathValue("name"))
	}))
	mux.Handle("DELETE /labs/{id}", all.named(endLab))
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		for _, l := range all.open {
			l.end()
		}
	})
	return server.URL
}

func (all *labs) create(w http.ResponseWriter, _ *http.Request) {
	l := &remoteLab{TB: all.t}
	if l.try(func() { l.lab = lab.New(l) }); l.lab == nil {
		http.Error(w, l.end(), http.StatusInternalServerError)
		return
	}
	all.mu.Lock()
	all.made++
	id := strconv.Itoa(all.made)
	all.open[id] = l
	all.mu.Unlock()
	env := map[string]string{}
	for _, entry := range l.lab.Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"id": id, "dir": l.lab.Dir, "home": l.lab.Home, "env": env})
}

func (all *labs) named(handle func(http.ResponseWriter, *http.Request, *remoteLab)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		all.mu.Lock()
		l := all.open[r.PathValue("id")]
		if r.Method == http.MethodDelete {
			delete(all.open, r.PathValue("id")) // here, so that only one caller ends it
		}
		all.mu.Unlock()
		if l == nil {
			http.Error(w, "there is no such lab", http.StatusNotFound)
			return
		}
		handle(w, r, l)
	}
}

func endLab(w http.ResponseWriter, _ *http.Request, l *remoteLab) {
	if report := l.end(); report != "" {
		http.Error(w, report, http.StatusInternalServerError)
	}
}

// awaitHold is not Model.AwaitHold, which would wait on for a browser test that has given up.
func awaitHold(w http.ResponseWriter, r *http.Request, l *remoteLab) {
	name, deadline := r.PathValue("name"), time.Now().Add(lab.Patience)
	for ; !l.lab.Model.Holding(name); time.Sleep(10 * time.Millisecond) {
		if r.Context().Err() != nil || time.Now().After(deadline) {
			http.Error(w, "the model did not reach [[hold "+name+"]]", http.StatusGatewayTimeout)
			return
		}
	}
}

// A remoteLab stands in for the test that a lab belongs to, so that it can end before the real one.
type remoteLab struct {
	testing.TB
	lab      *lab.Lab
	cleanups []func()
	report   strings.Builder
}

// stopped is the panic that takes the place of FailNow, which only a test's own goroutine may call.
type stopped struct{}

func (l *remoteLab) Cleanup(f func()) { l.cleanups = append(l.cleanups, f) }

func (l *remoteLab) Errorf(format string, args ...any) {
	fmt.Fprintf(&l.report, format+"\n", args...)
	l.TB.Errorf(format, args...)
}

func (l *remoteLab) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	panic(stopped{})
}

func (l *remoteLab) try(f func()) {
	defer func() {
		if cause := recover(); cause != nil && cause != (stopped{}) {
			panic(cause)
		}
	}()
	f()
}

// end runs the cleanups, and returns all that has gone wrong.
func (l *remoteLab) end() string {
	for _, cleanup := range slices.Backward(l.cleanups) {
		l.try(cleanup)
	}
	return l.report.String()
}

// forgiving counts a test's errors instead of failing it.
type forgiving struct {
	testing.TB
	errors chan string
}

func (f forgiving) Errorf(format string, args ...any) { f.errors <- fmt.Sprintf(format, args...) }

func TestLabsOverHTTP(t *testing.T) {
	outer := forgiving{t, make(chan string, 10)}
	url := serveLabs(outer)
	call := func(route string, status int) []byte {
		t.Helper()
		method, path, _ := strings.Cut(route, " ")
		request, _ := http.NewRequest(method, url+path, nil)
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = reply.Body.Close() }()
		body, err := io.ReadAll(reply.Body)
		if err != nil || reply.StatusCode != status {
			t.Fatalf("%s: status %d, want %d: %s (%v)", route, reply.StatusCode, status, body, err)
		}
		return body
	}
	var made struct {
		ID, Dir, Home string
		Env           map[string]string
	}
	create := func() {
		if err := json.Unmarshal(call("POST /labs", 200), &made); err != nil || made.Env["HOME"] != made.Home {
			t.Fatalf("a new lab is %+v (%v)", made, err)
		}
	}

	create()
	answered := make(chan error, 1)
	go func() {
		reply, err := http.Post(made.Env["ANTHROPIC_BASE_URL"]+"/v1/messages", "application/json", strings.NewReader(
			`{"stream": true, "tools": [{"name": "Bash"}], "messages": [{"role": "user", "content": "[[hold here]]"}]}`))
		if err == nil {
			_, err = io.Copy(io.Discard, reply.Body)
			_ = reply.Body.Close()
		}
		answered <- err
	}()
	call("POST /labs/"+made.ID+"/await-hold/here", 200)
	call("POST /labs/"+made.ID+"/release/here", 200)
	if err := <-answered; err != nil {
		t.Fatal(err)
	}
	call("DELETE /labs/"+made.ID, 200)
	call("DELETE /labs/"+made.ID, 404)
	if _, err := os.Stat(made.Dir); err == nil || len(outer.errors) > 0 {
		t.Fatalf("the lab is still there, or had %d errors", len(outer.errors))
	}

	create()
	_, log, _ := strings.Cut(made.Env["GORACE"], "log_path=")
	if err := os.WriteFile(log+".1", []byte("a made-up race"), 0o600); err != nil {
		t.Fatal(err)
	}
	if report := call("DELETE /labs/"+made.ID, 500); !strings.Contains(string(report), "a made-up race") || len(outer.errors) != 1 {
		t.Fatalf("a race gave %q and %d errors", report, len(outer.errors))
	}
}
