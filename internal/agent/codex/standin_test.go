package codex

import (
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

// bare is a Codex that refuses all but a thread and its turns, in which it writes the given frames.
func bare(frames func() []string) func(*agenttest.Peer) {
	return func(p *agenttest.Peer) {
		for {
			var in sent
			switch p.Read(&in); in.Method {
			case "initialize":
				p.Write(notice("warning", "", "", `"message":"early"`), in.reply("{}"))
			case "thread/start":
				p.Write(in.reply(`{"thread":{"id":"m"},"approvalPolicy":"never","sandbox":{"type":"dangerFullAccess"}}`))
			case "turn/start":
				p.Write(in.joins("t"), started("m", "t"))
				p.Write(append(frames(), ended("m", "t", "completed"))...)
			case "initialized":
			default:
				p.Write(in.refuse("unknown method"))
			}
		}
	}
}

var standIns = map[string]func(*agenttest.Peer){
	"mcp": serveMCP,
	"huge": bare(func() []string {
		return []string{
			closes("t", `{"type":"commandExecution","aggregatedOutput":"`+strings.Repeat("x", 70<<20)+`","id":"c","status":"completed"}`),
			closes("t", message("a", "after")),
		}
	}),
}

func TestOversizeLineIsMarkedAndTheTurnGoesOn(t *testing.T) {
	run := agenttest.Start(t, newDriver(t, agenttest.StandIn("huge")...), agent.Launch{})
	result := only(t, completed(t, run.Ask("go"), "after"), agent.ItemToolResult)
	if !result.Truncated || !strings.HasPrefix(result.Text, "xxx") {
		t.Errorf("truncated %t, text %.20q", result.Truncated, result.Text)
	}
	equal(t, "warnings", warnings(run.Recorder), []string{"early"})
}

func TestStartFailsQuietlyIfTheModeIsRefused(t *testing.T) {
	launch := inMode(agent.ModeAsk)
	launch.Emit = func(e agent.Event) { t.Errorf("a start that failed emitted %+v", e) }
	_, err := agenttest.TryStart(t, newDriver(t, agenttest.StandIn("huge")...), launch)
	errorHas(t, err, "did not take the chosen settings: unknown method")
}
