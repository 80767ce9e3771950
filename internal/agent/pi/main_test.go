package pi

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func TestMain(m *testing.M) {
	agenttest.ServeStandIn(standIns)
	lab.Main(m, lab.NoLeaks)
}

// tryReal starts the real CLI in a lab.
func tryReal(t *testing.T, l *lab.Lab, launch agent.Launch, args ...string) (*agenttest.Run, error) {
	t.Helper()
	driver, err := New(agent.Config{Argv: append([]string{l.Bin("pi")}, args...)})
	must(t, err)
	launch.Dir, launch.Env = l.Dir, l.Env
	return agenttest.TryStart(t, driver, launch)
}

func startReal(t *testing.T, l *lab.Lab, launch agent.Launch, args ...string) *agenttest.Run {
	t.Helper()
	run, err := tryReal(t, l, launch, args...)
	must(t, err)
	return run
}

// extension is the flag that loads a file of testdata.
func extension(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", name))
	must(t, err)
	return "--extension=" + path
}

// catchUp returns when Pi has read all that was sent to it. It works once in a run.
func catchUp(run *agenttest.Run) { run.Configure(agent.Settings{Effort: "low"}) }

// startWith starts the real CLI with other settings than the lab's.
func startWith(t *testing.T, l *lab.Lab, settings string) *agenttest.Run {
	t.Helper()
	write(t, l.Home, ".pi/agent/settings.json", settings)
	return startReal(t, l, agent.Launch{}, "--model", "lab/scripted")
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// modelSaw reports whether the last request to the model holds the text.
func modelSaw(l *lab.Lab, text string) bool {
	requests := l.Model.Requests()
	return strings.Contains(string(requests[len(requests)-1].Body), text)
}

var (
	must, contains, errorHas, completed = agenttest.Must, agenttest.Contains, agenttest.ErrorHas, agenttest.Completed
	cancelled, failed, only, hasText    = agenttest.Cancelled, agenttest.Failed, agenttest.Only, agenttest.HasText
)

func equal[V any](t agenttest.T, what string, got, want V) {
	t.Helper()
	agenttest.Equal(t, what, got, want)
}

// options lists a request's options as ID=kind.
func options(request agent.Request) string {
	var all []string
	for _, option := range request.Options {
		all = append(all, option.ID+"="+string(option.Kind))
	}
	return strings.Join(all, "; ")
}

func answer(question, value string) agent.Answer {
	return agent.Answer{Answers: map[string][]string{question: {value}}}
}
