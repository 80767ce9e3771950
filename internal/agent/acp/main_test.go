package acp

import (
	"slices"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func TestMain(m *testing.M) {
	agenttest.ServeStandIn(standIns)
	lab.Main(m, lab.NoLeaks)
}

func newDriver(t *testing.T, p *Profile, argv ...string) agent.Driver {
	t.Helper()
	driver, err := p.New(agent.Config{Argv: argv})
	must(t, err)
	return driver
}

// newLab runs the test beside the others.
func newLab(t *testing.T) *lab.Lab {
	t.Parallel()
	return lab.New(t)
}

// tryReal starts a profile's real CLI in a lab.
func tryReal(t *testing.T, l *lab.Lab, p *Profile, launch agent.Launch, args ...string) (*agenttest.Run, error) {
	t.Helper()
	launch.Dir, launch.Env = l.Dir, l.Env
	return agenttest.TryStart(t, newDriver(t, p, append([]string{l.Bin(p.command)}, args...)...), launch)
}

func startReal(t *testing.T, l *lab.Lab, p *Profile, launch agent.Launch, args ...string) *agenttest.Run {
	t.Helper()
	run, err := tryReal(t, l, p, launch, args...)
	must(t, err)
	return run
}

// decide answers the next request with its first option of a kind.
func decide(t *testing.T, run *agenttest.Run, kind agent.OptionKind) agent.Request {
	t.Helper()
	request := run.AwaitRequest()
	i := slices.IndexFunc(request.Options, func(o agent.Option) bool { return o.Kind == kind })
	if i < 0 {
		t.Fatalf("no option is of the kind %s: %+v", kind, request)
	}
	run.Respond(request, agent.Answer{OptionID: request.Options[i].ID})
	return request
}

func capabilities(r *agenttest.Recorder) agent.Capabilities {
	all := agenttest.All[agent.CapabilitiesChanged](r)
	return all[len(all)-1].Capabilities
}

func tokens(turn agenttest.Turn) (sum agent.Tokens) {
	for _, item := range turn.Of(agent.ItemUsage) {
		sum = addTokens(sum, *item.Tokens, 1)
	}
	return sum
}

var (
	must, contains, errorHas, completed = agenttest.Must, agenttest.Contains, agenttest.ErrorHas, agenttest.Completed
	cancelled, failed, only, inMode     = agenttest.Cancelled, agenttest.Failed, agenttest.Only, agenttest.InMode
	tool, warnings                      = agenttest.Tool, agenttest.Notices
)

func equal[V any](t agenttest.T, what string, got, want V) {
	t.Helper()
	agenttest.Equal(t, what, got, want)
}
