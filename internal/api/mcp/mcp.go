// Package mcp lets an agent delegate to others, as an MCP server. It holds no state, and knows the
// server of the tasks only through the public client.
package mcp

import (
	"context"
	"net/http"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/delegate"
)

// Config is where tasks go, and what callers may ask for.
type Config struct {
	Client  *client.Client
	Version string
	delegate.Limits
	// Unattended says that no person can answer a request, so that each is denied.
	Unattended bool
}

// A line is the connection that a call came on: an HTTP request, or stdin.
type line struct {
	open  context.Context
	chain func() delegate.Chain
}

type lineKey struct{}

func withLine(ctx context.Context, chain func() delegate.Chain) context.Context {
	return context.WithValue(ctx, lineKey{}, line{ctx, chain})
}

func lineOf(ctx context.Context) line { return ctx.Value(lineKey{}).(line) }

// endWithLine ends a call when its line closes. The SDK passes a context's values on, but not its end.
func endWithLine(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(lineOf(ctx).open, cancel)()
		return next(ctx, method, request)
	}
}

const instructions = "Delegate work to another coding agent. start_task gives it a prompt and waits a while. " +
	"If the task has not ended by then, call wait_task until it has. Only the outcome `completed` is a success. " +
	"The other agent sees nothing of your conversation, so say all that it needs in the prompt."

func newServer(config Config) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "agentapi", Version: config.Version}, &sdk.ServerOptions{
		Instructions: instructions, Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	server.AddReceivingMiddleware(endWithLine)
	(&tools{Config: config}).addTo(server)
	return server
}

// ServeStdio serves one caller until stdin or ctx ends.
func ServeStdio(ctx context.Context, config Config, chain delegate.Chain) error {
	err := newServer(config).Run(withLine(ctx, func() delegate.Chain { return chain }), &sdk.StdioTransport{})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// Handler serves streamable HTTP, and must stand behind a guard. The context of each call that it
// makes to the client has the values of the request that caused it.
func Handler(config Config, chainOf delegate.ChainOf) http.Handler {
	server := sync.OnceValue(func() *sdk.Server { return newServer(config) })
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server() }, &sdk.StreamableHTTPOptions{
		// A session would run each later call in the context of the request that opened it.
		Stateless: true,
		// The guard knows which hosts are allowed.
		DisableLocalhostProtection: true,
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r.WithContext(withLine(r.Context(), func() delegate.Chain { return chainOf(r) })))
	})
}
