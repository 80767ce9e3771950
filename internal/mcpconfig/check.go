package mcpconfig

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	answerTimeout = 5 * time.Second
	checksAtOnce  = 32
)

// The statuses of a Result.
const (
	Ready       = "ready"
	Unreachable = "unreachable"
	Invalid     = "invalid"
)

// A Result is how the check of one server went.
type Result struct {
	Name, Status string
	// Kind is stdio, http or unknown.
	Kind string
	// Detail is the executable, the HTTP status or the problem.
	Detail  string
	Latency time.Duration
}

// Check looks for each server's executable, or asks its URL for any answer. It runs nothing and
// sends no headers, since the entries may be a stranger's. The results are sorted by name.
func (p *Place) Check(ctx context.Context, servers Servers) []Result {
	results := make([]Result, len(servers))
	var checks sync.WaitGroup
	room := make(chan struct{}, checksAtOnce)
	for i, name := range slices.Sorted(maps.Keys(servers)) {
		room <- struct{}{}
		checks.Go(func() {
			results[i] = p.check(ctx, name, servers[name])
			<-room
		})
	}
	checks.Wait()
	return results
}

func (p *Place) check(ctx context.Context, name string, config json.RawMessage) Result {
	r := Result{Name: name, Status: Ready, Kind: "unknown"}
	e, err := p.entry(name, config)
	if e.URL != "" && (e.Command == "" || e.Type != "" && e.Type != "stdio") {
		r.Kind = "http"
	} else if e.Command != "" {
		r.Kind = "stdio"
	}
	switch {
	case err != nil:
		err = refuse(ErrInvalid, "%v", err)
	case r.Kind == "http":
		r.Detail, r.Latency, err = knock(ctx, p.expand(e.URL))
	default:
		r.Detail, err = p.executable(e)
	}
	if errors.Is(err, ErrInvalid) {
		r.Status, r.Detail = Invalid, err.Error()
	} else if err != nil {
		r.Status, r.Detail = Unreachable, err.Error()
	}
	return r
}

func (p *Place) expand(text string) string {
	if p.Expand == nil {
		return text
	}
	return p.Expand(text)
}

// executable searches as the agent would: in its directory, and with its PATH or the entry's.
func (p *Place) executable(e Entry) (string, error) {
	from := func(dir, path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	command, dir := p.expand(e.Command), from(p.Dir, p.expand(e.Cwd))
	if strings.Contains(command, "/") {
		path, err := exec.LookPath(from(dir, command))
		if err != nil {
			err = fmt.Errorf("cannot run %q: %w", e.Command, errors.Unwrap(err))
		}
		return path, err
	}
	for _, folder := range filepath.SplitList(cmp.Or(p.expand(e.Env["PATH"]), p.Getenv("PATH"))) {
		if path, err := exec.LookPath(filepath.Join(from(dir, folder), command)); err == nil {
			return path, nil
		}
	}
	if strings.Contains(command, " ") {
		return "", fmt.Errorf(`%q is not on the agent's PATH: its arguments belong in "args"`, e.Command)
	}
	return "", fmt.Errorf("%q is not on the agent's PATH", e.Command)
}

// knock follows no redirect and reads no body. Its errors leave out the URL, which may hold a key.
func knock(ctx context.Context, address string) (status string, latency time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || !slices.Contains([]string{"http", "https", "ws", "wss"}, request.URL.Scheme) || request.URL.Hostname() == "" {
		return "", 0, refuse(ErrInvalid, `"url" must be an address such as https://host/path`)
	}
	request.URL.Scheme = strings.Replace(request.URL.Scheme, "ws", "http", 1)
	request.Header.Set("Accept", "application/json, text/event-stream")
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	began := time.Now()
	response, err := transport.RoundTrip(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return "", 0, fmt.Errorf("no answer within %v", answerTimeout)
	} else if err != nil {
		return "", 0, err
	}
	_ = response.Body.Close() // the status is all that counts
	return response.Status, time.Since(began), nil
}
