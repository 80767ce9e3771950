// Package client calls an agentapi server: it starts tasks, waits for them, answers their requests
// and follows events.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// A Client calls one server. It is safe for concurrent use.
type Client struct {
	// URL is the server's address, such as http://localhost:3284.
	URL string
	// Token is the server's token or key, if it has one.
	Token string
	// HTTP sends the requests. Nil stands for http.DefaultClient. A Timeout would cut waits short.
	HTTP *http.Client
	// RetryFor is how long the calls that retry go on while the server cannot be reached. Zero
	// stands for a minute, and less than that for no retries.
	RetryFor time.Duration
}

// Error is a refusal by the server.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// StatusOf is the HTTP status of a refusal, and 0 for any other error.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status
	}
	return 0
}

// Do calls any route: it sends in as JSON, unless that is nil, and reads the reply into out,
// unless that is nil.
func (c *Client) Do(ctx context.Context, method, path string, in, out any) error {
	return c.do(ctx, method, path, nil, in, out)
}

// Open gets any route, and gives its reply as it comes. The caller closes it.
func (c *Client) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	return c.open(ctx, http.MethodGet, path, nil, nil)
}

func (c *Client) do(ctx context.Context, method, path string, header http.Header, in, out any) error {
	reply, err := c.open(ctx, method, path, header, in)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Close() }()
	data, err := io.ReadAll(reply)
	if err != nil || out == nil {
		return err
	}
	if err := json.Unmarshal(data, out); err != nil {
		return c.foreign(err)
	}
	return nil
}

var errForeign = errors.New("does not answer as agentapi does")

func (c *Client) foreign(cause error) error { return fmt.Errorf("%s %w: %w", c.URL, errForeign, cause) }

func (c *Client) open(ctx context.Context, method, path string, header http.Header, in any) (io.ReadCloser, error) {
	var body bytes.Buffer
	if in != nil {
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(in); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+path, &body)
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header.Clone()
	}
	if in != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err != nil {
		return nil, err
	}
	// After a 301, 302 or 303 a write is repeated as a GET, whose success would pass for its own.
	if last := response.Request; last != nil && last.Method != request.Method {
		_ = response.Body.Close()
		return nil, c.foreign(fmt.Errorf("it redirects to %s, which drops a %s: give the final address", last.URL.Redacted(), method))
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	var problem struct{ Detail, Error string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&problem) // the status will do without it
	_ = response.Body.Close()
	return nil, &Error{response.StatusCode, cmp.Or(problem.Detail, problem.Error, response.Status)}
}
