package demo

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// run is a demo agent on a fake clock, and the events that it has emitted.
type run struct {
	*testing.T
	conn   agent.Conn
	sent   int
	events *agenttest.Recorder
}

// simulate starts an agent, runs a test on it, closes it and checks its events.
func simulate(t *testing.T, launch agent.Launch, test func(*run)) {
	synctest.Test(t, func(t *testing.T) {
		r := &run{T: t, events: agenttest.NewRecorder(t)}
		launch.Emit = r.events.Emit
		d, err := New(agent.Config{Argv: []string{"native-demo"}})
		r.ok(err)
		r.conn, err = d.Start(t.Context(), launch)
		r.ok(err)
		defer r.checkLabels()
		defer r.conn.Close(0)
		test(r)
	})
}

// checkLabels checks what the Recorder cannot know: that every reply says it is simulated.
func (r *run) checkLabels() {
	for _, item := range all[agent.Item](r) {
		if item.Kind == agent.ItemText && item.Done && !strings.HasPrefix(item.Text, label) {
			r.Errorf("a reply lacks the label: %q", item.Text)
		}
	}
}

func all[E agent.Event](r *run) []E { return agenttest.All[E](r.events) }

// last is the zero E if there is none.
func last[E agent.Event](r *run) (e E) {
	if found := all[E](r); len(found) > 0 {
		return found[len(found)-1]
	}
	return e
}

func (r *run) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// wait lets fake time pass, and then the agent do all that it can without more.
func (r *run) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *run) begin(text string, images ...agent.Image) {
	r.Helper()
	r.sent++
	id := fmt.Sprint("p", r.sent)
	r.events.Expect(id)
	r.ok(r.conn.Send(r.Context(), agent.Prompt{ID: id, Text: text, Images: images}))
}

func (r *run) send(text string, images ...agent.Image) {
	r.Helper()
	r.begin(text, images...)
	r.wait(0)
}

// answer answers the latest request, and waits for what follows.
func (r *run) answer(answer agent.Answer) {
	r.Helper()
	request := last[agent.RequestOpened](r).Request
	r.ok(request.Check(answer))
	r.ok(r.conn.Respond(r.Context(), request.ID, answer))
	r.wait(time.Minute)
}

func (r *run) reply() (text string) {
	for _, item := range all[agent.Item](r) {
		if item.Kind == agent.ItemText {
			text += item.Text
		}
	}
	return text
}

func (r *run) wantReply(parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(r.reply(), part) {
			r.Errorf("no %q in %q", part, r.reply())
		}
	}
}

func (r *run) wantEnd(want agent.TurnEnded) {
	r.Helper()
	got := last[agent.TurnEnded](r)
	if want.Bookmark = got.Bookmark; got != want {
		r.Errorf("the last turn ended with %+v; want %+v", got, want)
	}
}
