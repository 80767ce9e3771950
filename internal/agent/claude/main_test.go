package claude

import (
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
	return agenttest.TryStart(t, newDriver(t, append([]string{l.Bin("claude")}, args...)...), launch)
}

func startReal(t *testing.T, l *lab.Lab, launch agent.Launch, args ...string) *agenttest.Run {
	t.Helper()
	run, err := tryReal(t, l, launch, args...)
	must(t, err)
	return run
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
	optionIDs, inMode, decide           = agenttest.OptionIDs, agenttest.InMode, agenttest.Decide
)

func equal[V any](t agenttest.T, what string, got, want V) {
	t.Helper()
	agenttest.Equal(t, what, got, want)
}
