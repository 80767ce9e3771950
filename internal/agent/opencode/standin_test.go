package opencode

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/proc"
)

var standIns = map[string]func(*agenttest.Peer){
	"server":   func(p *agenttest.Peer) { serve(p, os.Getenv("OPENCODE_SERVER_PASSWORD")) },
	"unlocked": func(p *agenttest.Peer) { serve(p, "") },
	"elsewhere": func(p *agenttest.Peer) {
		p.Write("opencode server listening on http://0.0.0.0:0")
		p.Hang()
	},
	"exits": func(p *agenttest.Peer) { p.Exit(3, "no such thing") },
	"mcp":   serveMCP,
}

// serve is a server whose turn goes wrong in the way that its prompt names.
func serve(p *agenttest.Peer, password string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		p.Exit(1, err.Error())
	}
	p.Write("a banner", "opencode server listening on http://"+listener.Addr().String())
	events := make(chan string)
	err = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		switch r.URL.Path {
		case "/event":
			_, _ = io.WriteString(w, ": a comment\n\n")
			w.(http.Flusher).Flush()
			for event := range events {
				_, _ = fmt.Fprintf(w, "event: message\r\ndata: %s\r\n\r\n", event)
				w.(http.Flusher).Flush()
			}
		case "/session/" + testSession + "/message":
			body, _ := io.ReadAll(r.Body)
			misbehave(p, agent.Decode[posted](body), events)
		default:
			_, _ = io.WriteString(w, greetings[r.URL.Path])
		}
	}))
	p.Exit(1, err.Error())
}

func misbehave(p *agenttest.Peer, prompt posted, events chan<- string) {
	events <- userEvent(prompt.MessageID)
	events <- statusEvent("busy")
	events <- assistantEvent("a", prompt.MessageID, nil)
	events <- textEvent("a", "", false)
	text := "whole"
	switch prompt.Parts[0].Text {
	case "drop the stream":
		close(events)
		return
	case "drop the call":
		panic(http.ErrAbortHandler)
	case "exit":
		p.LeaveChild()
		p.Exit(7, "out of luck")
	case "print the environment":
		text = "PASSWORD=" + os.Getenv("OPENCODE_SERVER_PASSWORD") + ";"
	case "huge":
		text = strings.Repeat("x", proc.MaxLine+6<<20)
	case "flood":
		for range 10 { // more than proc reads ahead
			p.Flood()
		}
		for range 5000 {
			events <- deltaEvent("a", "w")
		}
	}
	events <- textEvent("a", text, true)
	events <- assistantEvent("a", prompt.MessageID, finished(nil))
	events <- statusEvent("idle")
}

func serveMCP(p *agenttest.Peer) {
	results := map[string]string{
		"initialize": `{"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}`,
		"tools/list": `{"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]}`,
		"tools/call": `{"content": [{"type": "text", "text": "pong"}]}`,
	}
	for {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if p.Read(&request); results[request.Method] != "" {
			p.Write(fmt.Sprintf(`{"jsonrpc": "2.0", "id": %s, "result": %s}`, request.ID, results[request.Method]))
		}
	}
}

func tryStandIn(t *testing.T, name string, launch agent.Launch) (*agenttest.Run, error) {
	t.Helper()
	return agenttest.TryStart(t, newDriver(t, agenttest.StandIn(name)...), launch)
}

func TestLostConnectionEndsTheRun(t *testing.T) {
	for prompt, reason := range map[string]string{
		"drop the stream": "its event stream broke",
		"drop the call":   "a call to it broke",
		"exit":            "exit status 7: out of luck",
	} {
		t.Run(prompt, func(t *testing.T) {
			t.Parallel()
			run, err := tryStandIn(t, "server", agent.Launch{})
			must(t, err)
			run.Send(prompt)
			contains(t, "reason", agenttest.Await[agent.Exited](run.Recorder, nil).Reason, reason)
			equal(t, "turns that ended", len(agenttest.All[agent.TurnEnded](run.Recorder)), 0)
			errorHas(t, run.Conn.Send(t.Context(), agenttest.Prompt("more")), "ended")
		})
	}
}

func TestHugeEventIsTruncated(t *testing.T) {
	run, err := tryStandIn(t, "server", agent.Launch{})
	must(t, err)
	turn := run.Ask("huge")
	item := only(t, turn, agent.ItemText)
	equal(t, "completed, truncated and short", []bool{turn.Completed(), item.Truncated, len(item.Text) <= 1<<20}, []bool{true, true, true})
}

func TestPasswordStaysOutOfEvents(t *testing.T) {
	run, err := tryStandIn(t, "server", agent.Launch{})
	must(t, err)
	completed(t, run.Ask("print the environment"), "PASSWORD=[redacted];")
}

func TestFloodIsDrained(t *testing.T) {
	run, err := tryStandIn(t, "server", agent.Launch{})
	must(t, err)
	completed(t, run.Ask("flood"), "whole")
	equal(t, "deltas", len(agenttest.All[agent.Delta](run.Recorder)), 5000)
}

func TestStartRefusals(t *testing.T) {
	for name, want := range map[string]string{
		"unlocked":  "answers without a password",
		"elsewhere": "listens on 0.0.0.0",
		"exits":     "ended before it answered: exit status 3\nstderr: no such thing",
	} {
		_, err := tryStandIn(t, name, agent.Launch{})
		errorHas(t, err, want)
	}
	_, err := tryStandIn(t, "server", agent.Launch{Resume: "ses_x/../../config"})
	equal(t, "a path is no session", errors.Is(err, agent.ErrSessionGone), true)
	_, err = tryStandIn(t, "server", agent.Launch{Dir: "/tmp/a%20b"})
	errorHas(t, err, "for /tmp/a b")
}
