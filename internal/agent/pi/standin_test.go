package pi

import (
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

const updates = 5000

// oneRun is a stand-in that answers a prompt with what body writes.
func oneRun(body func(*agenttest.Peer)) func(*agenttest.Peer) {
	return func(p *agenttest.Peer) {
		for {
			var in sent
			if p.Read(&in); in.Type != "prompt" {
				p.Write(success(in.ID, `{"models":[{"provider":"p","id":"m"}]}`))
				continue
			}
			p.Write(disposed(in.ID, "started"), starts)
			body(p)
			p.Write(settles)
		}
	}
}

var standIns = map[string]func(*agenttest.Peer){
	"huge": oneRun(func(p *agenttest.Peer) {
		p.Write(toolStarts("a", ""), toolEnds("a", strings.Repeat("x", 70<<20)), says("after", "stop"))
	}),
	"burst": oneRun(func(p *agenttest.Peer) {
		p.Write(strings.Repeat(delta("x")+"\n", updates) + says(strings.Repeat("x", updates), "stop"))
	}),
}

func startStandIn(t *testing.T, name string) *agenttest.Run {
	driver, err := New(agent.Config{Argv: agenttest.StandIn(name)})
	must(t, err)
	return agenttest.Start(t, driver, agent.Launch{Dir: t.TempDir()})
}

func TestAHugeLineIsMarkedAndTheTurnGoesOn(t *testing.T) {
	result := only(t, completed(t, startStandIn(t, "huge").Ask("go"), "after"), agent.ItemToolResult)
	equal(t, "truncated, done, images", []any{result.Truncated, result.Done, len(result.Images)}, []any{true, true, 0})
}

func TestABurstOfUpdatesIsKept(t *testing.T) {
	run := startStandIn(t, "burst")
	completed(t, run.Ask("go"), strings.Repeat("x", updates))
	equal(t, "deltas", len(agenttest.All[agent.Delta](run.Recorder)), updates)
}
