package codex

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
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

func inMode(mode agent.Mode) agent.Launch { return agent.Launch{Settings: agent.Settings{Mode: mode}} }

// modelSaw counts the requests to the model that hold the text.
func modelSaw(l *lab.Lab, text string) (count int) {
	for _, request := range l.Model.Requests() {
		if strings.Contains(string(request.Body), text) {
			count++
		}
	}
	return count
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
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

func cancelled(t *testing.T, turn agenttest.Turn) agenttest.Turn {
	t.Helper()
	if !turn.Cancelled || turn.Failure != nil {
		t.Fatalf("want a cancelled turn, got %v", turn)
	}
	return turn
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

func hasText(text string) func(agent.Item) bool {
	return func(item agent.Item) bool { return item.Text == text }
}

func optionIDs(request agent.Request) string {
	var ids []string
	for _, option := range request.Options {
		ids = append(ids, option.ID)
	}
	return strings.Join(ids, " ")
}

// decide sends a prompt, answers its one request, and returns that and the turn.
func decide(run *agenttest.Run, prompt string, answer agent.Answer) (agent.Request, agenttest.Turn) {
	run.Send(prompt)
	request := run.AwaitRequest()
	run.Respond(request, answer)
	return request, run.AwaitTurnEnd()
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

// tool is the directive for a call. Its brackets are escaped, so that it can hold a subagent's script.
func tool(name string, input any) string {
	return "[[tool " + name + " " + strings.NewReplacer("[[", `\u005b[`, "]]", `]\u005d`).Replace(agenttest.JSON(input)) + "]]"
}

func newLab(t *testing.T) *lab.Lab {
	t.Parallel()
	return lab.New(t)
}
