package conversation

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
)

type page struct {
	Earlier                bool
	Epoch                  string
	Tasks, Items, Requests []object
}

func fetchPage(t fataler, handler http.Handler, query string) (p page) {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest("GET", "/transcript?"+query, nil))
	check(t, json.Unmarshal(response.Body.Bytes(), &p))
	for _, item := range p.Items {
		delete(item, "seq")
	}
	return p
}

func notes(p *puppet, n int) {
	for range n {
		p.emit(agent.Item{ID: "note", Kind: agent.ItemSystem, Text: "note", Done: true})
	}
	synctest.Wait()
}

func submit(t fataler, s *session.Session, dispatch session.Dispatch) {
	_, err := s.Submit(context.Background(), session.Submission{Text: "go", Dispatch: dispatch})
	check(t, err)
}

func endTurn(p *puppet) {
	p.emit(agent.TurnEnded{PromptID: p.turn})
	synctest.Wait()
}

func TestACallThatIsOnlyACostIsNoRichMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, sessions, s, handler := serveInMemory(t)
		defer func() { check(t, sessions.Close()) }()
		submit(t, s, session.DispatchQueue)
		p.emit(agent.Item{ID: "a", Step: "subagent", Kind: agent.ItemUsage, Tokens: &agent.Tokens{Input: 1}, Done: true})
		p.emit(agent.Item{ID: "b", Step: "own", Kind: agent.ItemUsage, Tokens: &agent.Tokens{Input: 2}, Done: true})
		p.emit(agent.Item{ID: "c", Step: "own", Kind: agent.ItemText, Text: "hi", Done: true})
		endTurn(p)
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest("GET", "/rich-messages", nil))
		var got struct{ Messages []RichMessage }
		check(t, json.Unmarshal(response.Body.Bytes(), &got))
		if m := got.Messages; len(m) != 2 || m[1].MessageID != "own" || m[1].Usage.Input != 2 {
			t.Fatalf("want the prompt and the agent's own call, got %s", response.Body)
		}
	})
}

func TestTheWindowAndThePagesTileTheConversation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { rapid.SyncTest(t, tile) })
}

func tile(t *rapid.T) {
	p, sessions, s, handler := serveInMemory(t)
	defer func() { check(t, sessions.Close()) }()
	some := rapid.SampledFrom([]int{0, 0, 1, 1, 2, 3, 140}) // the last is more than a page of records
	notes(p, some.Draw(t, "items before any task"))
	tasks := rapid.IntRange(0, 6).Draw(t, "tasks")
	for i := range tasks {
		submit(t, s, session.DispatchQueue)
		notes(p, some.Draw(t, "items"))
		if rapid.Bool().Draw(t, "a request and a steer") {
			p.emit(agent.RequestOpened{Request: agent.Request{ID: "r"}})
			submit(t, s, session.DispatchSteer)
		}
		p.emit(agent.Item{ID: "reply", Kind: agent.ItemText, Text: "hel"})
		p.emit(agent.Delta{ItemID: "reply", Text: "lo"})
		if synctest.Wait(); i < tasks-1 || rapid.Bool().Draw(t, "the last task ends") {
			endTurn(p)
			notes(p, some.Draw(t, "late items"))
		}
	}

	tail, size := rapid.IntRange(1, 4).Draw(t, "tail"), rapid.IntRange(1, 3).Draw(t, "page size")
	whole, window := follow(t, handler, "delta=1"), follow(t, handler, fmt.Sprint("delta=1&tail=", tail))
	defer whole.leave()
	defer window.leave()
	whole.read(-1)
	window.read(-1)
	pageOf := func(f *follower) page {
		return page{f.opening["earlier"] == true, f.epoch, f.state["task_update"], f.state["item_update"], f.state["request_update"]}
	}
	same := func(what string, got, want page) {
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%s:\n%.2000s\nwant\n%.2000s", what, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	held := pageOf(window)
	if len(held.Tasks) != min(tail, tasks) || held.Earlier != (tasks > tail) {
		t.Fatalf("the window has %d tasks, and earlier is %t", len(held.Tasks), held.Earlier)
	}
	same("the last page", fetchPage(t, handler, fmt.Sprint("tasks=", tail)), held)
	for held.Earlier {
		next := fetchPage(t, handler, fmt.Sprint("before=", held.Tasks[0]["id"], "&tasks=", size))
		if len(next.Tasks) != min(size, tasks-len(held.Tasks)) {
			t.Fatalf("a page has %d tasks", len(next.Tasks))
		}
		held = page{next.Earlier, next.Epoch,
			slices.Concat(next.Tasks, held.Tasks), slices.Concat(next.Items, held.Items), slices.Concat(next.Requests, held.Requests)}
	}
	same("the pages and the window", held, pageOf(whole))
	same("the whole transcript", fetchPage(t, handler, ""), pageOf(whole))
}

func TestAWindowResumesUnlessItHasMovedOn(t *testing.T) {
	inMemory(t, func(t *testing.T, p *puppet, s *session.Session, handler http.Handler) {
		run := func(tasks int) {
			for range tasks {
				submit(t, s, session.DispatchQueue)
				endTurn(p)
			}
		}
		run(3)
		f := follow(t, handler, "delta=1&tail=2")
		defer func() { f.leave() }()
		f.read(-1)
		for _, c := range []struct {
			missed, held int
			full         bool
		}{{0, 2, false}, {2, 4, false}, {3, 2, true}} {
			f.leave()
			run(c.missed)
			f.connect()
			f.read(-1)
			if len(f.state["task_update"]) != c.held || f.opening["full"] != c.full || (f.opening["earlier"] == true) != c.full {
				t.Errorf("after %d tasks: %v with %d tasks", c.missed, f.opening, len(f.state["task_update"]))
			}
		}

		// The stream is held up by the first task, so it meets the new epoch when that has three.
		run(1)
		_, err := s.Clear(context.Background(), false)
		check(t, err)
		run(3)
		if f.read(-1); len(f.state["task_update"]) != 2 || f.opening["earlier"] != true {
			t.Errorf("after a clear: %v with %d tasks", f.opening, len(f.state["task_update"]))
		}
	})
}

func TestAWindowHasTheQueueTheNoticesAndOlderPendingRequests(t *testing.T) {
	inMemory(t, func(t *testing.T, p *puppet, s *session.Session, handler http.Handler) {
		submit(t, s, session.DispatchQueue)
		p.emit(agent.Notice{Level: agent.LevelWarning, Message: "careful"})
		p.emit(agent.RequestOpened{Request: agent.Request{ID: "r"}})
		submit(t, s, session.DispatchQueue)
		p.stubborn = true
		check(t, s.Cancel(context.Background())) // the queued message becomes the latest task
		submit(t, s, session.DispatchQueue)
		defer endTurn(p)

		whole, window := follow(t, handler, "delta=1"), follow(t, handler, "delta=1&tail=1")
		defer whole.leave()
		defer window.leave()
		whole.read(-1)
		window.read(-1)
		for _, name := range []string{"request_update", "queue_update", "agent_error", "status_change"} {
			if got := window.state[name]; len(got) != 1 || !reflect.DeepEqual(got, whole.state[name]) || window.opening["earlier"] != true {
				t.Errorf("%s is %v, want %v", name, got, whole.state[name])
			}
		}
	})
}

func TestATasksCostIsThatOfItsOwnRange(t *testing.T) {
	inMemory(t, func(t *testing.T, p *puppet, s *session.Session, _ http.Handler) {
		for i := range 3 { // all in the same millisecond
			submit(t, s, session.DispatchQueue)
			p.emit(agent.Item{ID: "usage", Kind: agent.ItemUsage, Tokens: &agent.Tokens{Input: i}, Done: true})
			endTurn(p)
		}
		for i := range 3 {
			if calls, err := s.TaskCalls(context.Background(), int64(i)); err != nil || len(calls) != 1 || calls[0].Tokens.Input != i {
				t.Errorf("task %d has the calls %v (%v)", i, calls, err)
			}
		}
	})
}
