package acp

import (
	"reflect"
	"slices"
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

func inMode(mode agent.Mode) agent.Launch { return agent.Launch{Settings: agent.Settings{Mode: mode}} }

// tool is the script for a call. Brackets are escaped, so that the input can hold a script.
func tool(name string, input object) string {
	return "[[tool " + name + " " + strings.NewReplacer("[[", `\u005b[`, "]]", `]\u005d`).Replace(agenttest.JSON(input)) + "]]"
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

func warnings(r *agenttest.Recorder) string {
	var lines []string
	for _, notice := range agenttest.All[agent.Notice](r) {
		lines = append(lines, notice.Message)
	}
	return strings.Join(lines, "\n")
}

func tokens(turn agenttest.Turn) (sum agent.Tokens) {
	for _, item := range turn.Of(agent.ItemUsage) {
		sum = addTokens(sum, *item.Tokens, 1)
	}
	return sum
}

func must(t agenttest.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T any](t agenttest.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func contains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Fatalf("%s: %q is not in %.2000q", what, want, got)
	}
}

func errorHas(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil {
		t.Fatalf("want an error with %q, got none", want)
	}
	contains(t, "error", err.Error(), want)
}

func completed(t *testing.T, turn agenttest.Turn, reply string) agenttest.Turn {
	t.Helper()
	if !turn.Completed() || turn.Reply() != reply {
		t.Fatalf("want a completed turn with the reply %.200q, got %v", reply, turn)
	}
	return turn
}

func cancelled(t *testing.T, turn agenttest.Turn) {
	t.Helper()
	if !turn.Cancelled || turn.Failure != nil {
		t.Fatalf("want a cancelled turn, got %v", turn)
	}
}

func failed(t *testing.T, turn agenttest.Turn, kind agent.FailureKind, message string) agent.Failure {
	t.Helper()
	if turn.Cancelled || turn.Failure == nil || turn.Failure.Kind != kind || turn.Reply() != "" {
		t.Fatalf("want a %s failure and no reply, got %v", kind, turn)
	}
	contains(t, "failure", turn.Failure.Message, message)
	return *turn.Failure
}

// only returns the one item of a kind.
func only(t *testing.T, turn agenttest.Turn, kind agent.ItemKind) agent.Item {
	t.Helper()
	items := turn.Of(kind)
	if len(items) != 1 {
		t.Fatalf("want one %s item, got %v", kind, turn)
	}
	return items[0]
}
