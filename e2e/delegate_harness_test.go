package e2e

import (
	"context"
	"net/http"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentapi/agentapi/internal/lab"
)

// A delegator is a client of the official MCP SDK.
type delegator struct {
	t        *testing.T
	session  *mcp.ClientSession
	progress chan string
}

func connectMCP(t *testing.T, transport mcp.Transport) delegator {
	t.Helper()
	d := delegator{t: t, progress: make(chan string, 100)}
	options := &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
		select {
		case d.progress <- r.Params.Message:
		default:
		}
	}}
	var err error
	d.session, err = mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options).Connect(t.Context(), transport, nil)
	must(t, err)
	t.Cleanup(func() { _ = d.session.Close() }) // the server may have gone
	return d
}

// delegating runs `agentapi mcp`, which must then exit well at the end of its stdin.
func (s site) delegating(flags ...string) (delegator, *process) {
	s.t.Helper()
	stdin, requests, err := os.Pipe()
	must(s.t, err)
	replies, stdout, err := os.Pipe()
	must(s.t, err)
	s.stdout = stdout
	p := s.reading(stdin).spawn(append([]string{"mcp"}, flags...)...)
	must(s.t, stdin.Close())
	must(s.t, stdout.Close())
	s.t.Cleanup(func() { expect(s.t, "the exit code of agentapi mcp", p.wait(), 0) })
	return connectMCP(s.t, &mcp.IOTransport{Reader: replies, Writer: requests}), p
}

// RoundTrip lets an SDK call with the client's headers.
func (c client) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, text := range c.headers {
		r.Header.Set(name, text)
	}
	return c.transport.RoundTrip(r)
}

func (c client) delegator() delegator {
	c.t.Helper()
	return connectMCP(c.t, &mcp.StreamableClientTransport{Endpoint: c.url + "/v1/mcp", HTTPClient: &http.Client{Transport: c}})
}

// call gives a tool's whole result.
func (d delegator) call(tool string, arguments obj) value {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), lab.Patience)
	defer cancel()
	params := &mcp.CallToolParams{Name: tool, Arguments: arguments}
	params.SetProgressToken(tool)
	result, err := d.session.CallTool(ctx, params)
	must(d.t, err)
	return value{d.t, tool + " " + show(arguments), asJSON(result)}
}

func (d delegator) ok(tool string, arguments obj) value {
	d.t.Helper()
	result := d.call(tool, arguments)
	if result.fits(obj{"isError": true}) {
		d.t.Fatalf("%s failed: %s", result.what, show(result))
	}
	return result.at("structuredContent")
}

// refused gives the text of an error that is no task's.
func (d delegator) refused(tool string, arguments obj) value {
	d.t.Helper()
	return d.call(tool, arguments).is(obj{"isError": true, "structuredContent": absent}).at("content.0.text")
}

func keyOf(task value) obj { return obj{"key": task.at("key").str()} }

// abandon makes a call that the server is to cut short.
func (d delegator) abandon(tool string, arguments obj) {
	params := &mcp.CallToolParams{Name: tool, Arguments: arguments}
	params.SetProgressToken(tool)
	if result, err := d.session.CallTool(d.t.Context(), params); err == nil && !result.IsError {
		d.t.Errorf("%s was not cut short: %s", tool, show(result))
	}
}
