package tui

import (
	"cmp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func TestMain(m *testing.M) { lab.Main(m, lab.NoLeaks) }

// contract passes events to a Recorder, which knows no dialog that is drawn anew or has no options.
func contract(recorder *agenttest.Recorder) func(agent.Event) {
	opened := map[string]bool{}
	return func(event agent.Event) {
		if e, ok := event.(agent.RequestOpened); ok {
			if opened[e.Request.ID] {
				return
			}
			if opened[e.Request.ID] = true; len(e.Request.Options) == 0 {
				e.Request.Questions = []agent.Question{{ID: "keys"}}
				event = e
			}
		}
		recorder.Emit(event)
	}
}

// run is a program in a terminal.
type run struct {
	*agenttest.Recorder
	agent.Terminal
	t     *testing.T
	ready atomic.Bool
}

func startRun(t *testing.T, p *Profile, journal agent.OpenJournal, config agent.Config, launch agent.Launch) *run {
	t.Helper()
	driver, err := p.Driver(journal)(config)
	agenttest.Must(t, err)
	r := &run{Recorder: agenttest.NewRecorder(t), t: t}
	emit := contract(r.Recorder)
	launch.Dir = cmp.Or(launch.Dir, t.TempDir())
	launch.Emit = func(event agent.Event) {
		if e, ok := event.(agent.Readiness); ok {
			r.ready.Store(e.Ready)
		}
		emit(event)
	}
	conn, err := driver.Start(t.Context(), launch)
	agenttest.Must(t, err)
	r.Terminal = conn.(agent.Terminal)
	t.Cleanup(func() {
		if t.Failed() {
			rows := strings.Split(r.screen(), "\n")
			t.Logf("the screen ends:\n%s", strings.Join(rows[max(0, len(rows)-shownRows):], "\n"))
		}
		if conn.Close(0); !r.Current().Exited {
			t.Error("Close returned before Exited")
		}
	})
	if len(agenttest.All[agent.Readiness](r.Recorder)) == 0 {
		t.Error("Start returned before Readiness")
	}
	return r
}

// screen leaves out the blank rows.
func (r *run) screen() string {
	text, _ := r.Screen()
	return strings.Join(strings.FieldsFunc(text, func(c rune) bool { return c == '\n' }), "\n")
}

func (r *run) awaitReady() {
	r.t.Helper()
	lab.Eventually(r.t, "readiness", r.ready.Load)
}

func (r *run) awaitScreen(text string) {
	r.t.Helper()
	lab.Eventually(r.t, text+" on the screen", func() bool { return strings.Contains(r.screen(), text) })
}

func (r *run) send(text string) {
	r.t.Helper()
	prompt := agenttest.Prompt(text)
	r.Expect(prompt.ID)
	agenttest.Must(r.t, r.Send(r.t.Context(), prompt))
}

func (r *run) ask(text string) agenttest.Turn {
	r.t.Helper()
	r.send(text)
	return r.AwaitTurnEnd()
}

func (r *run) press(keys string) {
	r.t.Helper()
	agenttest.Must(r.t, r.Type(r.t.Context(), keys))
}

// awaitOptions passes over a slow start, which is reported as a dialog with no options.
func (r *run) awaitOptions() agent.Request {
	r.t.Helper()
	return agenttest.Await(r.Recorder, func(e agent.RequestOpened) bool { return len(e.Request.Options) > 0 }).Request
}

func (r *run) pick(request agent.Request, kind agent.OptionKind) {
	r.t.Helper()
	agenttest.Must(r.t, r.Respond(r.t.Context(), request.ID, agent.Answer{OptionID: optionOf(r.t, request, kind)}))
}

func optionOf(t agenttest.T, request agent.Request, kind agent.OptionKind) string {
	t.Helper()
	for _, option := range request.Options {
		if option.Kind == kind {
			return option.ID
		}
	}
	t.Fatalf("no option is of the kind %s: %+v", kind, request)
	return ""
}
