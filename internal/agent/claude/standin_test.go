package claude

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/agent/stdio"
)

const (
	largePrompt = 8 << 20
	updates     = 5000
)

// fake plays Claude Code's side of the protocol.
type fake struct{ *agenttest.Peer }

// next returns the next frame that is not a control request, and answers those with success.
func (f fake) next() (in sent) {
	for f.Read(&in); in.Type == "control_request"; f.Read(&in) {
		f.Write(success(in.RequestID, "{}"))
		in = sent{}
	}
	return in
}

// greet answers the two requests of the handshake.
func (f fake) greet() {
	for range 2 {
		var in sent
		f.Read(&in)
		f.Write(success(in.RequestID, "{}"))
	}
}

// oneTurn is a stand-in that answers a prompt with what body writes, and then ends the turn.
func oneTurn(body func(f fake)) func(*agenttest.Peer) {
	return func(p *agenttest.Peer) {
		f := fake{p}
		id := f.next().UUID
		f.Write(running, lifecycle(id, "started"))
		body(f)
		f.Write(succeeded, lifecycle(id, "completed"), idle)
		f.next()
	}
}

var standIns = map[string]func(*agenttest.Peer){
	"huge": oneTurn(func(f fake) {
		f.Write(calls("m1", "u"), toolResult("u", strings.Repeat("x", 70<<20)), says("m2", "after"))
	}),
	"flood": func(p *agenttest.Peer) {
		f := fake{p}
		f.greet()
		f.Flood()
		in := f.next()
		f.Write(running, says("m", fmt.Sprint(len(in.Message.Content.text()))), succeeded, lifecycle(in.UUID, "completed"), idle)
		f.next()
	},
	"orphan": oneTurn(func(f fake) {
		f.LeaveChild()
		f.Write(says("m", "last words"))
		f.Exit(3, "out of memory")
	}),
	"banners": oneTurn(func(f fake) {
		f.Write("\x1b[1mUpdate available\x1b[0m", begins("m"), "", "{not json", delta("a"), "[1]", says("m", "a"))
	}),
	"unknown": oneTurn(func(f fake) {
		f.Write(`{"type":"novelty"}`, `{"type":"control_request","request_id":"r","request":{"subtype":"teleport"}}`)
		reply := f.next().Response
		f.Write(says("m", reply.RequestID+" "+reply.Subtype))
	}),
	"burst": oneTurn(func(f fake) {
		lines := []string{begins("m")}
		for i := range updates {
			lines = append(lines, delta(fmt.Sprint(i, " ")))
		}
		f.Write(lines...)
	}),
	"late": oneTurn(func(f fake) {
		f.Write(says("m1", "one"), succeeded, asks("r"))
		f.Write(says("m2", agent.Decode[struct{ Behavior string }](f.next().Response.Body).Behavior))
	}),
	"refuses": func(p *agenttest.Peer) {
		p.Write("Please accept the terms")
		p.Exit(2, "no terminal")
	},
	"silent": func(p *agenttest.Peer) {
		p.Write("Please accept the terms", `{"type":"system","subtype":"session_title_changed","title":"seen"}`)
		p.Hang()
	},
	"deaf": func(p *agenttest.Peer) {
		fake{p}.greet()
		p.Hang()
	},
}

func startStandIn(t *testing.T, name string) *agenttest.Run {
	t.Helper()
	return agenttest.Start(t, newDriver(t, agenttest.StandIn(name)...), agent.Launch{})
}

func TestOversizeLineIsMarkedAndTheTurnGoesOn(t *testing.T) {
	result := only(t, completed(t, startStandIn(t, "huge").Ask("go"), "after"), agent.ItemToolResult)
	if !result.Truncated || !strings.HasPrefix(result.Text, "xxx") {
		t.Errorf("truncated %t, text %.20q", result.Truncated, result.Text)
	}
}

func TestFloodBeforeALargePromptIsRead(t *testing.T) {
	completed(t, startStandIn(t, "flood").Ask(strings.Repeat("p", largePrompt)), fmt.Sprint(largePrompt))
}

func TestExitWhileAChildHoldsStdout(t *testing.T) {
	run := startStandIn(t, "orphan")
	run.Send("go")
	contains(t, "reason", agenttest.Await[agent.Exited](run.Recorder, nil).Reason, "exit status 3: out of memory")
	equal(t, "last item", run.Current().Items[0].Text, "last words")
	equal(t, "Send", run.Conn.Send(t.Context(), agenttest.Prompt("more")), stdio.ErrEnded)
	equal(t, "Respond", run.Conn.Respond(t.Context(), "1", agent.Answer{}), agent.ErrNotPending)
}

func TestBannersBetweenFrames(t *testing.T) {
	completed(t, startStandIn(t, "banners").Ask("go"), "a")
}

func TestUnknownRequestGetsAnErrorAndAWarning(t *testing.T) {
	run := startStandIn(t, "unknown")
	completed(t, run.Ask("go"), "r error")
	contains(t, "warning", agenttest.Await[agent.Notice](run.Recorder, nil).Message, "teleport")
}

func TestBurstWithASlowSink(t *testing.T) {
	events := 0
	run := agenttest.Start(t, newDriver(t, agenttest.StandIn("burst")...), agent.Launch{Emit: func(agent.Event) {
		if events++; events%20 == 0 {
			time.Sleep(time.Millisecond)
		}
	}})
	var want strings.Builder
	for i := range updates {
		fmt.Fprint(&want, i, " ")
	}
	completed(t, run.Ask("go"), want.String())
}

func TestApprovalAndResultAfterTheFirstResult(t *testing.T) {
	_, turn := decide(startStandIn(t, "late"), "go", agent.Answer{OptionID: "allow"})
	completed(t, turn, "one\nallow")
}

func TestFailedHandshakeShowsWhatTheAgentWrote(t *testing.T) {
	_, err := agenttest.TryStart(t, newDriver(t, agenttest.StandIn("refuses")...), agent.Launch{})
	for _, want := range []string{"exit status 2", "Please accept the terms", "no terminal"} {
		errorHas(t, err, want)
	}

	// The deadline passes once the banner has been read.
	ctx, expire := context.WithCancelCause(t.Context())
	defer expire(nil)
	_, err = newDriver(t, agenttest.StandIn("silent")...).Start(ctx, agent.Launch{Emit: func(agent.Event) { expire(context.DeadlineExceeded) }})
	errorHas(t, err, "did not answer")
	errorHas(t, err, "Please accept the terms")
}

func TestAgentThatStopsReadingBlocksNobody(t *testing.T) {
	run := startStandIn(t, "deaf")
	run.Send(strings.Repeat("p", largePrompt))
	run.Steer("more")
	run.Interrupt()
	configured := make(chan error)
	go func() { configured <- run.Conn.Configure(t.Context(), agent.Settings{Model: "m"}) }()
	run.Conn.Close(0)
	if err := <-configured; !errors.Is(err, stdio.ErrEnded) {
		t.Errorf("Configure: %v", err)
	}
	events := agenttest.All[agent.Event](run.Recorder)
	equal(t, "Exited is last", slices.IndexFunc(events, func(e agent.Event) bool { _, ok := e.(agent.Exited); return ok }), len(events)-1)
}
