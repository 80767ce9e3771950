package agenttest

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
)

func TestMain(m *testing.M) {
	ServeStandIn(map[string]func(*Peer){"echo": func(p *Peer) {
		for {
			var word string
			p.Read(&word)
			p.Write(JSON(append(p.Args, word)))
		}
	}})
	os.Exit(m.Run())
}

func TestStandInTalksUntilItsInputEnds(t *testing.T) {
	argv := append(StandIn("echo"), "--flag")
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader("\"a\"\n\"b\"\n")
	out, err := cmd.Output()
	if want := "[\"--flag\",\"a\"]\n[\"--flag\",\"b\"]\n"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}

// complaints is a T that keeps its errors.
type complaints struct {
	*testing.T
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

var (
	open    = agent.Item{ID: "t", Kind: agent.ItemText}
	closed  = agent.Item{ID: "t", Kind: agent.ItemText, Text: "whole", Done: true}
	call    = agent.Item{ID: "c", Kind: agent.ItemToolCall, ToolUseID: "u", ToolName: "sh", ToolInput: []byte("{}")}
	result  = agent.Item{ID: "r", Kind: agent.ItemToolResult, ToolUseID: "u", Done: true}
	ended   = agent.TurnEnded{PromptID: "p"}
	request = agent.RequestOpened{Request: agent.Request{
		ID: "q", Kind: agent.RequestApproval, Title: "May I?", Options: []agent.Option{{ID: "yes"}},
	}}
)

func TestRecorderNamesWhatBreaksTheContract(t *testing.T) {
	badInput := call
	badInput.ToolInput = []byte("{")
	usage := func(id string) agent.Item { return agent.Item{ID: id, Kind: agent.ItemUsage, Step: "s", Done: true} }
	for want, events := range map[string][]agent.Event{
		"delta has no open item":    {closed, agent.Delta{ItemID: "t"}},
		"closed item changes":       {call, result, call},
		"changes its kind":          {open, agent.Item{ID: "t", Kind: agent.ItemThinking}},
		"item comes outside a turn": {ended, open},
		"no Send waits":             {ended, ended},
		"without TurnStarted":       {agent.TurnEnded{}},
		"starts inside another":     {agent.TurnStarted{}, agent.TurnStarted{}},
		"Steered comes outside":     {ended, agent.Steered{PromptID: "s"}},
		"follows Exited":            {agent.Exited{}, ended},
		"not valid JSON":            {badInput},
		"result has no open call":   {result},
		"counted twice":             {usage("a"), usage("b")},
		"used before":               {request, request},
		"request is not open":       {agent.RequestWithdrawn{RequestID: "q"}},
		"failure lacks":             {agent.TurnEnded{PromptID: "p", Failure: &agent.Failure{}}},
	} {
		got := &complaints{T: t}
		r := NewRecorder(got)
		r.Expect("p")
		for _, event := range events {
			r.Emit(event)
		}
		if !strings.Contains(got.text, want) {
			t.Errorf("want a complaint with %q, got %q", want, got.text)
		}
	}
}

func TestRecorderFoldsTurns(t *testing.T) {
	r := NewRecorder(t)
	r.Expect("p")
	go func() {
		for _, event := range []agent.Event{
			open, agent.Delta{ItemID: "t", Text: "who"}, closed, call, request, result, ended,
			agent.TurnStarted{}, open, agent.Delta{ItemID: "t", Text: "a"}, agent.Delta{ItemID: "t", Text: "b"},
			agent.TurnEnded{Cancelled: true},
		} {
			r.Emit(event)
		}
	}()
	if got := r.AwaitRequest(); got.ID != "q" {
		t.Errorf("request: %+v", got)
	}
	if turn := r.AwaitTurnEnd(); !turn.Completed() || turn.Reply() != "whole" || !turn.Of(agent.ItemToolCall)[0].Done {
		t.Errorf("first turn: %v", turn)
	}
	if turn := r.AwaitTurnEnd(); turn.Completed() || turn.Reply() != "ab" {
		t.Errorf("second turn: %v", turn)
	}
}
