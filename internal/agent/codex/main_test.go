package codex

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/agent/stdio"
	"github.com/agentapi/agentapi/internal/lab"
)

func TestMain(m *testing.M) {
	agenttest.ServeStandIn(standIns)
	lab.Main(m, lab.NoLeaks)
}

func newDriver(t *testing.T, argv ...string) agent.Driver {
	t.Helper()
	driver, err := New(agent.Config{Argv: argv})
	must(t, err)
	return driver
}

// tryReal starts the real CLI in a lab.
func tryReal(t *testing.T, l *lab.Lab, launch agent.Launch, args ...string) (*agenttest.Run, error) {
	t.Helper()
	launch.Dir, launch.Env = l.Dir, l.Env
	return agenttest.TryStart(t, newDriver(t, append([]string{l.Bin("codex")}, args...)...), launch)
}

func startReal(t *testing.T, l *lab.Lab, launch agent.Launch, args ...string) *agenttest.Run {
	t.Helper()
	run, err := tryReal(t, l, launch, args...)
	must(t, err)
	return run
}

// tapped is the driver with a hand on its frames, to do what only Codex's other clients do.
type tapped struct {
	driver
	stdio.Link
	translator *translator
	tap        func(*translator, object)
}

func (d *tapped) Start(ctx context.Context, launch agent.Launch) (agent.Conn, error) {
	return stdio.Start(ctx, "codex", launch.Spec(d.command.launch()), launch.Emit, func(link stdio.Link) stdio.Protocol {
		d.Link, d.translator = link, newTranslator(d.command, launch, d)
		return d.translator
	})
}

func (d *tapped) Post(frame any) {
	copied := agent.Decode[object](encode(frame))
	d.tap(d.translator, copied)
	d.Link.Post(copied)
}

func startTapped(t *testing.T, l *lab.Lab, tap func(*translator, object)) *agenttest.Run {
	t.Helper()
	return agenttest.Start(t, &tapped{driver: newDriver(t, l.Bin("codex")).(driver), tap: tap}, agent.Launch{Dir: l.Dir, Env: l.Env})
}

// modelSaw counts the requests to the model that hold the text.
func modelSaw(l *lab.Lab, text string) (count int) {
	for _, request := range l.Model.Requests() {
		if strings.Contains(string(request.Body), text) {
			count++
		}
	}
	return count
}

var (
	must, contains, errorHas, completed = agenttest.Must, agenttest.Contains, agenttest.ErrorHas, agenttest.Completed
	cancelled, failed, only, hasText    = agenttest.Cancelled, agenttest.Failed, agenttest.Only, agenttest.HasText
	optionIDs, inMode, tool, decide     = agenttest.OptionIDs, agenttest.InMode, agenttest.Tool, agenttest.Decide
)

func equal[V any](t agenttest.T, what string, got, want V) {
	t.Helper()
	agenttest.Equal(t, what, got, want)
}

func pick(id string) agent.Answer { return agent.Answer{OptionID: id} }

func warnings(r *agenttest.Recorder) (messages []string) {
	for _, notice := range agenttest.All[agent.Notice](r) {
		messages = append(messages, notice.Message)
	}
	return messages
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func runs(l *lab.Lab, command string) bool {
	return slices.ContainsFunc(l.Processes(), func(p lab.Process) bool { return p.Command == command })
}

func newLab(t *testing.T) *lab.Lab {
	t.Parallel()
	return lab.New(t)
}
