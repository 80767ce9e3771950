// Package e2e tests the built binary from outside, as its clients see it. The harness_ files hold
// the tools, and they check every reply and event against the committed openapi.json.
package e2e

import (
	"os"
	"strconv"
	"testing"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

const demo = "native-demo"

var standIns = map[string]func(*agenttest.Peer){
	// mute leaves its process ID in the file "pid", and never answers.
	"mute": func(p *agenttest.Peer) {
		if err := os.WriteFile("pid", []byte(strconv.Itoa(os.Getpid())+"\n"), 0o600); err != nil {
			p.Exit(1, err.Error())
		}
		p.Hang()
	},
	"repl":    repl,
	"asker":   asker,
	"quitter": quitter,
	"mcp":     serveMCP,
	"nats":    serveNATS,
	"witness": serveWitness,
	"broken":  func(p *agenttest.Peer) { p.Exit(3, "no licence was found") },
}

func TestMain(m *testing.M) {
	agenttest.ServeStandIn(standIns)
	lab.Main(m, lab.NoLeaks, everyOperationSucceeded)
}

// standIn is the end of a command line that runs one of standIns in Claude Code's place.
func standIn(name string) []string {
	return append([]string{"--type", "claude", "--"}, agenttest.StandIn(name)...)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
