package opencode

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

// provider stands before the lab's model, to shorten OpenCode's pauses between retries and to
// give replies that no script can.
type provider struct {
	model http.Handler
	mu    sync.Mutex
	next  []http.HandlerFunc
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a short one fails the model's own check
	r.Body = io.NopCloser(bytes.NewReader(body))
	w.Header().Set("retry-after-ms", "1")
	handler := p.model
	p.mu.Lock()
	if len(p.next) > 0 && !bytes.Contains(body, []byte("Generate a title")) {
		handler, p.next = p.next[0], p.next[1:]
	}
	p.mu.Unlock()
	handler.ServeHTTP(w, r)
}

func (p *provider) then(handlers ...http.HandlerFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.next = append(p.next, handlers...)
}

func refuses(status int, retryAfter, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Del("retry-after-ms")
		w.Header().Set("retry-after", retryAfter)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func streams(choices ...object) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, choice := range choices {
			_, _ = fmt.Fprintf(w, "data: %s\n\n", agenttest.JSON(object{"id": "c", "choices": []object{choice}}))
		}
		w.(http.Flusher).Flush()
	}
}

func callsAtOnce(commands ...string) http.HandlerFunc {
	var calls []object
	for i, command := range commands {
		arguments := agenttest.JSON(object{"command": command})
		calls = append(calls, object{"index": i, "id": fmt.Sprint("call", i), "function": object{"name": "bash", "arguments": arguments}})
	}
	return streams(object{"delta": object{"tool_calls": calls}, "finish_reason": "tool_calls"})
}

func TestRealFailures(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	p := &provider{model: l.Model}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	configure(t, l, agenttest.JSON(object{
		"provider": object{"lab": object{"options": object{"baseURL": server.URL + "/v1"}}},
		"mcp":      object{"my.tools": object{"type": "local", "command": agenttest.StandIn("mcp")}},
	}))
	run := startReal(t, l, inMode(agent.ModeAsk))

	checkFailureKinds(t, p, run)
	checkBrokenModelStream(t, p, run)
	checkCompactions(t, p, run)

	run.Send(tool("my_tools_ping", object{}))
	request := run.AwaitRequest()
	equal(t, "an MCP tool's request", request.Title, "my_tools_ping")
	run.Respond(request, option(optionAllow))
	equal(t, "result", only(t, completed(t, run.AwaitTurnEnd(), "done"), agent.ItemToolResult).Text, "pong")

	// One denial refuses both calls and stops the loop, which must not pass for a finished task.
	p.then(callsAtOnce("touch a", "touch b"))
	run.Send("two calls")
	denied, other := run.AwaitRequest(), run.AwaitRequest()
	p.then(streams(object{"delta": object{"content": "went on"}, "finish_reason": "stop"}))
	run.Respond(denied, option(optionDeny))
	completed(t, run.AwaitTurnEnd(), "went on")
	equal(t, "withdrawn", agenttest.Await[agent.RequestWithdrawn](run.Recorder, nil).RequestID, other.ID)
	equal(t, "turns that nobody asked for", len(agenttest.All[agent.TurnStarted](run.Recorder)), 0)
}

func checkFailureKinds(t *testing.T, p *provider, run *agenttest.Run) {
	contains(t, "command", failed(t, run.Ask("[[fail 401]]"), agent.FailureLogin, "HTTP 401").LoginCommand, "auth login")
	failed(t, run.Ask("[[fail 400]]"), agent.FailureProvider, "scripted failure")
	equal(t, "warnings", notices(run.Recorder), "")
	failed(t, run.Ask("[[fail 429]]"), agent.FailureProvider, "HTTP 429")
	equal(t, "warnings after five retries", len(agenttest.All[agent.Notice](run.Recorder)), 1)

	inAnHour := func(failure agent.Failure) {
		t.Helper()
		if left := time.Until(failure.ResetsAt); left < 50*time.Minute || left > time.Hour {
			t.Fatalf("want a reset in an hour, got %v", failure.ResetsAt)
		}
	}
	inAnHour(failed(t, run.Ask("[[fail 429 usage_limit_reached]]"), agent.FailureLimit, "HTTP 429"))
	p.then(refuses(429, "3600", `{"error": {"type": "GoUsageLimitError", "message": "no"}}`))
	inAnHour(failed(t, run.Ask("OpenCode would wait this one out"), agent.FailureLimit, "Usage limit reached"))

	p.then(streams(object{"delta": object{}, "finish_reason": "content_filter"}))
	failed(t, run.Ask("filtered"), agent.FailureProvider, "content filter")
	p.then(streams(object{"delta": object{"content": "cut"}, "finish_reason": "length"}))
	turn := run.Ask("long")
	equal(t, "reply and failure", []any{turn.Reply(), turn.Failure}, []any{"cut", agent.CutOff()})
}

func checkBrokenModelStream(t *testing.T, p *provider, run *agenttest.Run) {
	shown := make(chan struct{})
	p.then(func(w http.ResponseWriter, r *http.Request) {
		streams(object{"delta": object{"content": "once"}})(w, r)
		select {
		case <-shown:
		case <-r.Context().Done():
		}
		panic(http.ErrAbortHandler)
	})
	run.Send("[[say once and whole]]")
	run.AwaitItem(hasText("once"))
	close(shown)
	completed(t, run.AwaitTurnEnd(), "once and whole")
}

func checkCompactions(t *testing.T, p *provider, run *agenttest.Run) {
	// Left in the session, a failed compaction would answer the next prompt with its summary.
	p.then(refuses(400, "0", `{"error": {"message": "no summary today"}}`))
	errorHas(t, run.Conn.Compact(t.Context()), "no summary today")
	completed(t, run.Ask("[[say still here]]"), "still here")

	// An overflow is an error event too, but OpenCode compacts and goes on.
	p.then(refuses(400, "0", `{"error": {"code": "context_length_exceeded", "message": "too long"}}`),
		streams(object{"delta": object{"content": "the summary"}, "finish_reason": "stop"}))
	turn := completed(t, run.Ask("[[say after the overflow]]"), "after the overflow")
	equal(t, "note", strings.ToLower(only(t, turn, agent.ItemSystem).Text), "context compacted")
}
