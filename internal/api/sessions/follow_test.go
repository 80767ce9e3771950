package sessions

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// A puppet is an agent that reports what a test tells it to.
type puppet struct {
	agent.Conn
	emit   func(agent.Event)
	prompt string
}

func (p *puppet) Capabilities() agent.Capabilities {
	return agent.Capabilities{Interrupt: true, Resume: true}
}

func (p *puppet) Interrupt(context.Context) error { return nil }
func (p *puppet) Close(time.Duration)             { p.emit(agent.Exited{}) }

func (p *puppet) Start(_ context.Context, launch agent.Launch) (agent.Conn, error) {
	p.emit = launch.Emit
	return p, nil
}

func (p *puppet) Send(_ context.Context, prompt agent.Prompt) error {
	p.prompt = prompt.ID
	return nil
}

// oneTurn is an archive whose conversations all have the same turn.
type oneTurn struct{ agent.Archive }

func (oneTurn) Transcript(context.Context, string, string, string) iter.Seq2[agent.Moment, error] {
	return func(yield func(agent.Moment, error) bool) {
		for _, event := range []agent.Event{
			agent.Prompted{Text: "then"}, agent.Item{ID: "old", Kind: agent.ItemText, Text: "long ago", Done: true}, agent.TurnEnded{},
		} {
			if !yield(agent.Moment{Event: event}, nil) {
				return
			}
		}
	}
}

// A reader keeps its events, and joins the deltas into one text.
type reader struct {
	*follower
	lines  []string
	deltas strings.Builder
}

func (r *reader) readPage(t *rapid.T) (more bool) {
	events, err := r.advance()
	check(t, err)
	for _, e := range events {
		if e.Type == assistantDelta {
			r.deltas.WriteString(e.Text)
		} else {
			r.lines = append(r.lines, strings.TrimSpace(e.Type+" "+e.Text+e.Tool+e.Message))
		}
	}
	head, _ := r.session.Log().Head()
	return head != r.cursor
}

func check(t *rapid.T, err error) {
	if err != nil {
		t.Fatal(err)
	}
	synctest.Wait()
}

// script plays turns, and notes the events that each reader must get.
type script struct {
	*rapid.T
	*puppet
	session *session.Session
	between func()
	items   int
	want    []string
	text    string
}

func (s *script) step(event agent.Event, want ...string) {
	s.emit(event)
	s.want = append(s.want, want...)
	synctest.Wait()
	s.between()
}

func (s *script) submit() {
	_, err := s.session.Submit(context.Background(), session.Submission{Text: "go"})
	check(s.T, err)
}

func (s *script) item() {
	s.items++
	id := fmt.Sprint("n", s.items)
	switch rapid.IntRange(0, 2).Draw(s.T, "kind") {
	case 0:
		s.step(agent.Item{ID: id, Kind: agent.ItemText, Text: id})
		s.step(agent.Delta{ItemID: id, Text: "é"})
		s.step(agent.Item{ID: id, Kind: agent.ItemText, Text: id + "é.", Done: true}, assistantMessage+" "+id+"é.")
		s.text += id + "é."
	case 1:
		s.step(agent.Item{ID: id, Kind: agent.ItemToolCall, ToolUseID: id, ToolName: id}, toolStarted+" "+id)
		// A large result ends a reader's page.
		output := strings.Repeat("x", rapid.SampledFrom([]int{1, 1, 1, 1 << 20}).Draw(s.T, "size"))
		s.step(agent.Item{ID: "r" + id, Kind: agent.ItemToolResult, ToolUseID: id, Text: output})
		s.step(agent.Item{ID: "r" + id, Kind: agent.ItemToolResult, ToolUseID: id, Text: output, Done: true}, toolCompleted+" "+id)
	default:
		s.step(agent.RequestOpened{Request: agent.Request{ID: id, ToolName: id}}, permissionRequested+" "+id)
		s.step(agent.RequestWithdrawn{RequestID: id})
	}
}

func (s *script) turn() {
	if s.want = append(s.want, agentStarted); rapid.Bool().Draw(s.T, "prompted") {
		s.submit()
	} else {
		s.prompt = ""
		s.step(agent.TurnStarted{})
	}
	for range rapid.IntRange(0, 3).Draw(s.T, "items") {
		s.item()
	}
	switch rapid.IntRange(0, 2).Draw(s.T, "end") {
	case 0:
		s.step(agent.TurnEnded{PromptID: s.prompt}, agentCompleted)
	case 1:
		s.step(agent.TurnEnded{PromptID: s.prompt, Failure: &agent.Failure{Message: "broken"}}, agentError+" broken")
	default:
		s.submit()
		check(s.T, s.session.Cancel(context.Background()))
		s.item()
		s.step(agent.TurnEnded{PromptID: s.prompt, Cancelled: true}, agentCancelled, agentStarted, agentCancelled)
	}
}

func TestEveryReaderGetsEachEventOnceAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			db, err := store.Temporary()
			check(t, err)
			manager, p := session.NewManager(db), &puppet{}
			defer func() { check(t, manager.Close()) }()
			s, err := manager.OpenDefault(session.Config{Driver: p, Archive: oneTurn{}})
			check(t, err)

			eager, fitful, asleep := &reader{follower: newFollower(s)}, &reader{follower: newFollower(s)}, &reader{follower: newFollower(s)}
			play := &script{T: t, puppet: p, session: s, between: func() {
				if eager.readPage(t); rapid.IntRange(0, 6).Draw(t, "pause") == 0 {
					fitful.readPage(t)
				}
			}}
			if rapid.Bool().Draw(t, "resumed") { // its past is no event
				check(t, s.Resume(context.Background(), "earlier", false))
			}
			for range rapid.IntRange(1, 5).Draw(t, "turns") {
				play.turn()
			}
			for name, r := range map[string]*reader{"eager": eager, "fitful": fitful, "asleep": asleep} {
				for r.readPage(t) {
				}
				if !slices.Equal(r.lines, play.want) || r.deltas.String() != play.text {
					t.Fatalf("the %s reader got\n%q and %q, want\n%q and %q", name, r.lines, &r.deltas, play.want, play.text)
				}
			}
		})
	})
}
