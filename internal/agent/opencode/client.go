package opencode

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/agentapi/agentapi/internal/proc"
)

// loopback has no proxy and follows no redirect, so the password goes to the server alone. A
// connection serves one call, so none can be found closed.
var loopback = &http.Transport{DisableKeepAlives: true, DisableCompression: true}

// client calls one server. Calls name no directory, so they get the server's own.
type client struct{ url, password string }

func (c client) open(ctx context.Context, method, path string, body any) (*http.Response, error) {
	var data bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&data).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, &data)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.password != "" {
		request.SetBasicAuth(serverUser, c.password)
	}
	return loopback.RoundTrip(request)
}

func (c client) call(ctx context.Context, method, path string, body any) (reply, error) {
	response, err := c.open(ctx, method, path, body)
	if err != nil {
		return reply{}, err
	}
	return readReply(response)
}

func readReply(response *http.Response) (reply, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, proc.MaxLine))
	return reply{response.StatusCode, body, response.Header.Get("X-Next-Cursor")}, errors.Join(err, response.Body.Close())
}

// checkLocked makes sure that the password has reached the server.
func (c client) checkLocked(ctx context.Context) error {
	r, err := client{url: c.url}.call(ctx, http.MethodGet, "/global/health", nil)
	if err == nil && r.status != http.StatusUnauthorized {
		return errors.New("opencode answers without a password: a wrapper must pass OPENCODE_SERVER_PASSWORD on")
	}
	return err
}

// subscribe opens the event stream, which misses nothing that happens after it returns.
func (c client) subscribe(ctx context.Context) (io.ReadCloser, error) {
	response, err := c.open(ctx, http.MethodGet, "/event", nil)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	r, err := readReply(response)
	return nil, errors.Join(r.err(), err, errors.New("opencode did not open its event stream"))
}

// eventFrames reads server-sent events whose data is a line of JSON, as all of OpenCode's are.
func eventFrames(stream io.Reader) *proc.Frames { return proc.NewFrames(&fieldValues{stream: stream}) }

// fieldValues blanks out the field name that starts each line.
type fieldValues struct {
	stream  io.Reader
	inValue bool
}

func (f *fieldValues) Read(p []byte) (int, error) {
	n, err := f.stream.Read(p)
	for i, b := range p[:n] {
		if b == '\n' {
			f.inValue = false
		} else if !f.inValue {
			p[i], f.inValue = ' ', b == ':'
		}
	}
	return n, err
}
