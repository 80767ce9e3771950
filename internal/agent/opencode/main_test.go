package opencode

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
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

// tryReal starts the real CLI in a lab. That takes seconds, so each test makes much of its server.
func tryReal(t *testing.T, l *lab.Lab, launch agent.Launch, args ...string) (*agenttest.Run, error) {
	t.Helper()
	launch.Dir, launch.Env = l.Dir, l.Env
	return agenttest.TryStart(t, newDriver(t, append([]string{l.Bin("opencode")}, args...)...), launch)
}

func startReal(t *testing.T, l *lab.Lab, launch agent.Launch, args ...string) *agenttest.Run {
	t.Helper()
	run, err := tryReal(t, l, launch, args...)
	must(t, err)
	return run
}

func inMode(mode agent.Mode) agent.Launch { return agent.Launch{Settings: agent.Settings{Mode: mode}} }

// configure writes the project's OpenCode config.
func configure(t *testing.T, l *lab.Lab, config string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(l.Dir, "opencode.json"), []byte(config), 0o600))
}

func exists(l *lab.Lab, name string) bool {
	_, err := os.Stat(filepath.Join(l.Dir, name))
	return err == nil
}

// lastRequest is the newest request to the model that offers tools, as a title's does not.
func lastRequest(l *lab.Lab) (body string) {
	for _, request := range l.Model.Requests() {
		if strings.Contains(string(request.Body), `"tools":`) {
			body = string(request.Body)
		}
	}
	return body
}

func tool(name string, input object) string {
	return "[[tool " + name + " " + agenttest.JSON(input) + "]]"
}

// subagent is the script that gives a subagent its own.
func subagent(script string) string {
	call := tool("task", object{"description": "kid", "subagent_type": "general", "prompt": "SCRIPT"})
	escaped := strings.NewReplacer("[[", `\u005b[`, "]]", `]\u005d`).Replace(script)
	return strings.Replace(call, "SCRIPT", escaped, 1)
}

func option(id string) agent.Answer { return agent.Answer{OptionID: id} }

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

func lacks(t *testing.T, what, got, unwanted string) {
	t.Helper()
	if strings.Contains(got, unwanted) {
		t.Fatalf("%s has %q", what, unwanted)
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

func notices(r *agenttest.Recorder) string {
	var messages []string
	for _, notice := range agenttest.All[agent.Notice](r) {
		messages = append(messages, notice.Message)
	}
	return strings.Join(messages, "\n")
}

func decoded(body any) object {
	data, _ := json.Marshal(body) // the translator's bodies are plain values
	return agent.Decode[object](data)
}
