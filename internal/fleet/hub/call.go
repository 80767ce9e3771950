package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/fleet"
)

func callerOf(ctx context.Context) fleet.Caller {
	c := access.From(ctx)
	caller := fleet.Caller{Name: c.Name, TokenID: c.TokenID, Session: c.Session}
	for _, scope := range c.Scopes {
		caller.Scopes = append(caller.Scopes, string(scope))
	}
	return caller
}

// A host is one connection of one node to NATS.
type host struct{ name, keyID, life string }

// keeps says whether it has the state file that a claim names, if that names one.
func (m *member) keeps(c claim) bool { return c.Store == "" || c.Store == m.presence.Store }

// reach finds the node of a claim, if it is online with that state file.
func (v *view) reach(c claim) (host, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if m := v.nodes[c.Node]; m != nil && m.online && m.keeps(c) {
		return host{m.name, m.keyID, m.presence.Life}, nil
	}
	return host{}, refuse(http.StatusServiceUnavailable, "the node %s is away", c.Node)
}

// dial takes the address that send has made.
func (h *Hub) dial(_ context.Context, _, address string) (net.Conn, error) {
	name, _, _ := net.SplitHostPort(address)
	keyID, life, _ := strings.Cut(name, ".")
	conn := h.tunnel.Open(fleet.Up(keyID, fmt.Sprintf("conn.%s.%s.%d", life, h.id, h.calls.Add(1))))
	closed := make(chan struct{})
	return patient{conn, closed, sync.OnceFunc(func() { close(closed) })}, nil
}

// A patient connection tells of a failed write only once it is closed. A node may refuse a call before
// it has the whole body, and net/http would drop that reply for the failure.
type patient struct {
	net.Conn
	closed  <-chan struct{}
	release func()
}

func (p patient) Write(data []byte) (int, error) {
	n, err := p.Conn.Write(data)
	if err != nil {
		<-p.closed
	}
	return n, err
}

func (p patient) Close() error {
	p.release()
	return p.Conn.Close()
}

// send makes a request of a node. The caller's secret stays here: the node learns only their rights.
func (h *Hub) send(to host, caller fleet.Caller, request *http.Request) (*http.Response, error) {
	rights, err := json.Marshal(caller)
	if err != nil {
		return nil, err
	}
	request.URL.Scheme, request.URL.Host, request.Host = "http", to.keyID+"."+to.life, "localhost"
	request.Header.Set(fleet.CallerHeader, string(rights))
	response, err := h.transport.RoundTrip(request)
	if err != nil {
		return nil, refuse(http.StatusServiceUnavailable, "the node %s does not answer", to.name)
	}
	return response, nil
}

// A call is one of JSON to /v1.
type call struct {
	method, path string
	// key is its idempotency key, if it has one.
	key     string
	in, out any
}

const (
	// maxReply fits a task with the longest reply that a server keeps.
	maxReply = 160 << 20
	// maxTokens bounds the memory that it takes once decoded: each {} may become a struct of 400 bytes.
	maxTokens = 500_000
)

func decode(reply io.Reader, out any) error {
	data, err := io.ReadAll(io.LimitReader(reply, maxReply))
	if err != nil {
		return err
	}
	if bytes.Count(data, []byte(",")) > maxTokens/4 { // or they are in its text
		tokens := json.NewDecoder(bytes.NewReader(data))
		tokens.UseNumber()
		for n := 0; err == nil; n++ {
			if _, err = tokens.Token(); n > maxTokens {
				return errors.New("it has too many values")
			}
		}
	}
	return json.Unmarshal(data, out)
}

func (h *Hub) call(ctx context.Context, to host, caller fleet.Caller, c call) error {
	var body bytes.Buffer
	if c.in != nil {
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false) // or a prompt within the limit could grow past it
		if err := encoder.Encode(c.in); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, c.method, c.path, &body)
	if err != nil {
		return err
	}
	if request.Header.Set("Content-Type", "application/json"); c.key != "" {
		request.Header.Set("Idempotency-Key", c.key)
	}
	response, err := h.send(to, caller, request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var refusal struct{ Error string }
	out := c.out
	if response.StatusCode >= http.StatusMultipleChoices {
		out = &refusal
	}
	if err := decode(response.Body, out); err != nil {
		return refuse(http.StatusBadGateway, "the reply of the node %s cannot be read: %v", to.name, err)
	} else if response.StatusCode >= http.StatusMultipleChoices {
		return refuse(statusOf(response), "%s", refusal.Error)
	}
	return nil
}

// statusOf keeps a node from redirecting a client, or from asking it for its token.
func statusOf(response *http.Response) int {
	status := response.StatusCode
	if status < 200 || status/100 == 3 && status != http.StatusNotModified || status == http.StatusUnauthorized || status > 599 {
		return http.StatusBadGateway
	}
	return status
}
