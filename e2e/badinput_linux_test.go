package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

const (
	// peakMemory bounds a server's resident memory, of which the race detector takes most:
	// with it, a few bodies of 32 MiB in a row come to about half of this.
	peakMemory = 1536 << 20
	// longestError is less than the long values that are sent, so none of them is repeated whole.
	longestError = 16 << 10
)

// badCalls makes those of each chosen operation, with what deletes at the end.
func badCalls(t *testing.T, good obj, chosen func(route string) bool) []badCall {
	contract, err := loadContract()
	must(t, err)
	mock := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(mock.Close)
	good["url"], good["public_url"] = mock.URL+"/", mock.URL+"/"
	m := mischief{document: contract.document, good: good}
	paths := contract.document.at("paths").v.(obj)
	for _, method := range []string{"GET", "PUT", "PATCH", "POST", "DELETE"} {
		for _, path := range slices.Backward(slices.Sorted(maps.Keys(paths))) {
			if operation := child(paths[path], strings.ToLower(method)); operation != (missing{}) && chosen(method+" "+path) {
				m.route(method+" "+path, operation)
			}
		}
	}
	return m.calls
}

var rpcError = regexp.MustCompile(`"error":\{"code":-\d+,"message":"[^"]|"isError":true`)

// endures makes a call, which must get a short error that says something, or succeed if it is odd.
func (c client) endures(call badCall) {
	method, _, _ := strings.Cut(call.route, " ")
	bridge := call.target == "/a2a" || call.target == "/v1/mcp"
	if bridge {
		c = c.header("Accept", "application/json, text/event-stream")
	}
	if bridge || strings.HasPrefix(call.target, "/v1/") || strings.HasPrefix(call.target, "/.well-known/") {
		c = c.under("")
	}
	if len(call.body) > 64<<10 { // or an early reply would race with the rest of the body
		c = c.header("Expect", "100-continue")
	}
	for name, text := range call.headers {
		c = c.header(name, text)
	}
	response, cancel := c.begin(method, call.target, call.body)
	defer cancel()
	defer func() { _ = response.Body.Close() }() // it was only read
	status := response.StatusCode
	var data []byte
	if status >= http.StatusBadRequest || bridge || mediaType(response.Header) != "text/event-stream" {
		var err error
		data, err = io.ReadAll(response.Body)
		must(c.t, err)
	}
	var problem struct{ Detail, Error string }
	explained := json.Unmarshal(data, &problem) == nil && cmp.Or(problem.Detail, problem.Error) != ""
	if bridge {
		explained = explained || rpcError.Match(data) || status >= http.StatusBadRequest && len(data) > 0
	}
	var fault string
	switch refused := status >= http.StatusBadRequest || bridge && explained; {
	case status >= http.StatusInternalServerError || bridge && strings.Contains(string(data), `"code":-32603`):
		fault = "the server takes the blame"
	case !refused && !call.odd:
		fault = "it is not refused"
	case refused && !explained:
		fault = "the error has no cause"
	case refused && !bridge && len(data) > longestError: // the bridges' errors are their SDKs'
		fault = fmt.Sprintf("the error has %d bytes", len(data))
	default:
		return
	}
	c.t.Errorf("%s, %s: %s: %d %.300q", call.route, call.what, fault, status, data)
}

// enduresAll requires that the refused calls leave the state as it is. The odd ones come after them.
func (c client) enduresAll(calls []badCall, state func() value) {
	before := state()
	for _, odd := range []bool{false, true} {
		for _, call := range calls {
			if call.odd == odd {
				c.endures(call)
			}
		}
		if !odd {
			state().is(before)
		}
	}
	c.t.Logf("%d calls", len(calls))
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

func (p *process) stayedSmall() {
	t := p.site.t
	t.Helper()
	kib, err := strconv.Atoi(highWaterMark.FindStringSubmatch(readFile(t, fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)))[1])
	must(t, err)
	if t.Logf("the peak was %d MiB", kib>>10); kib<<10 > peakMemory {
		t.Errorf("that is over %d MiB", peakMemory>>20)
	}
}

// busy gives a session a request and a queued message, so that bad calls have something to harm.
func (h hosted) busy(dir string) (good obj) {
	key, request := h.conversation().occupy()
	h.conversation().send("queued")
	id := request.at("id").v
	return obj{
		"sessionId": h.id, "runtime": demo, "projectPath": dir, "key": key, "permissionId": id, "requests{id}": id,
		"queue{id}": h.conversation().queued().at("0.id").v, "scopes": "read", "mediaType": "image/png",
	}
}

func isMCPRoute(route string) bool { return strings.Contains(route, " /mcp") }

func TestBadInputToEveryRoute(t *testing.T) {
	t.Parallel()
	s := hostDemo(t)
	h := s.create(demo, s.site.dir)
	calls := badCalls(t, h.busy(s.site.dir), func(route string) bool { return !isMCPRoute(route) })
	h.conversation().enduresAll(calls, func() value {
		all := arr{h.conversation().snapshot("/status", "/settings", "/webhook")}
		for _, path := range []string{"/v1/sessions", "/v1/tasks", "/v1/tokens", "/v1/config"} {
			all = append(all, s.get(path))
		}
		return value{t, "the server", asJSON(all)}
	})
	s.stayedSmall()
	s.create(demo, s.site.dir).say("echo still here").is(containing("still here"))
}

func TestBadInputToTheMCPRoutes(t *testing.T) {
	t.Parallel()
	for _, agentType := range []string{"claude", "codex"} { // JSON and TOML
		s := newSite(t).posingAs(agentType)
		s.ok("PUT /mcp", obj{"servers": obj{"x": obj{"command": s.site.path("mock")}}})
		s.ok("PUT /mcp/profiles/x", obj{"servers": obj{}})
		calls := badCalls(t, obj{}, func(route string) bool {
			return isMCPRoute(route) && (agentType == "claude" || route == "PUT /mcp")
		})
		s.enduresAll(calls, func() value { return s.snapshot("/mcp", "/mcp/profiles") })
		s.stayedSmall()
	}
}

func TestBadInputToAHub(t *testing.T) {
	t.Parallel()
	c := newSite(t).hub("--nats-port", "0")
	c.transport.ExpectContinueTimeout = lab.Patience
	node := c.node("one", newSite(t))
	h := c.create(demo, node.site.dir)

	// A body that the node refuses for its length is never asked for, so the refusal cannot race with it.
	asked := false
	trace := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { asked = true }})
	request, err := http.NewRequestWithContext(trace, http.MethodPost, c.url+"/v1/sessions/"+h.id+"/tag", strings.NewReader(strings.Repeat(" ", 2<<20)))
	must(t, err)
	for name, text := range c.header("Expect", "100-continue").headers {
		request.Header.Set(name, text)
	}
	response, err := c.transport.RoundTrip(request)
	must(t, err)
	must(t, response.Body.Close())
	expect(t, "the status, and whether the body was asked for", arr{response.StatusCode, asked}, arr{413, false})

	// All that a hub answers itself, and one route of each API that it passes on.
	own := regexp.MustCompile(` /(a2a|auth/.*|v1/(mcp|audit|config|sessions|(nodes|tasks|tokens).*|sessions/\{sessionId\}(/fork|/tag)?)|settings)$`)
	h.conversation().enduresAll(badCalls(t, h.busy(node.site.dir), own.MatchString), func() value {
		return value{t, "the fleet", asJSON(arr{h.conversation().snapshot("/settings"), c.get("/v1/tokens"), c.get("/v1/nodes").at("nodes").each("name")})}
	})
	c.stayedSmall()
	node.stayedSmall()
}
