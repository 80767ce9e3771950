package opencode

import (
	"encoding/json"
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

// subagent is the script that gives a subagent its own.
func subagent(script string) string {
	return tool("task", object{"description": "kid", "subagent_type": "general", "prompt": script})
}

func option(id string) agent.Answer { return agent.Answer{OptionID: id} }

var (
	must, contains, errorHas, completed = agenttest.Must, agenttest.Contains, agenttest.ErrorHas, agenttest.Completed
	cancelled, failed, only, hasText    = agenttest.Cancelled, agenttest.Failed, agenttest.Only, agenttest.HasText
	inMode, tool, notices               = agenttest.InMode, agenttest.Tool, agenttest.Notices
)

func equal[V any](t agenttest.T, what string, got, want V) {
	t.Helper()
	agenttest.Equal(t, what, got, want)
}

func lacks(t *testing.T, what, got, unwanted string) {
	t.Helper()
	if strings.Contains(got, unwanted) {
		t.Fatalf("%s has %q", what, unwanted)
	}
}

func decoded(body any) object {
	data, _ := json.Marshal(body) // the translator's bodies are plain values
	return agent.Decode[object](data)
}
