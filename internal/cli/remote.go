package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/pflag"
)

// remote is a running server, for the commands that call one.
type remote struct{ url, token, key string }

func (r *remote) addFlags(f *pflag.FlagSet) {
	f.StringVarP(&r.url, "url", "u", "localhost:3284", "the server")
	f.StringVar(&r.token, "api-token", "", "its token")
	f.StringVar(&r.key, "api-key", "", "its key")
}

func (r remote) call(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	if !strings.Contains(r.url, "://") {
		r.url = "http://" + r.url
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(r.url, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if secret := cmp.Or(r.key, r.token); secret != "" {
		request.Header.Set("Authorization", "Bearer "+secret)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the server (%w): start it, or give its address with --url", err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	var problem struct{ Detail, Error string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&problem) // the status will do without it
	_ = response.Body.Close()
	return nil, refused{response.StatusCode, printable(cmp.Or(problem.Detail, problem.Error, response.Status))}
}

// exchange sends in, if there is one, and reads the reply into out.
func (r remote) exchange(ctx context.Context, method, path string, in, out any) (err error) {
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	reply, err := r.call(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Close() }()
	if err := json.NewDecoder(reply).Decode(out); err != nil {
		return fmt.Errorf("%s does not answer as agentapi does: %w", r.url, err)
	}
	return nil
}

type refused struct {
	status int
	detail string
}

func (r refused) Error() string { return "the server refused: " + r.detail }
