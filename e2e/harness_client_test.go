package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

// A client calls one server, and follows no redirect. Its under and header methods return a
// changed copy.
type client struct {
	t           *testing.T
	transport   *http.Transport
	url, prefix string
	headers     map[string]string
}

// under puts a prefix such as /s/ID before every path.
func (c client) under(prefix string) client {
	c.prefix = prefix
	return c
}

// documented is a path as openapi.json has it, which is without /s/ID.
func (c client) documented(path string) string {
	if strings.HasPrefix(c.prefix, "/s/") {
		return path
	}
	return c.prefix + path
}

func (c client) header(name, text string) client {
	headers := map[string]string{}
	maps.Copy(headers, c.headers)
	headers[name] = text
	c.headers = headers
	return c
}

func (c client) bearer(secret string) client { return c.header("Authorization", "Bearer "+secret) }

// A reply is a whole response. Its value is the body: decoded if it is JSON, or else as text.
type reply struct {
	value
	status int
	header http.Header
}

// begin sends a request. A body is nil, a string that goes as it is, or anything else as JSON.
func (c client) begin(method, path string, body any) (*http.Response, context.CancelFunc) {
	c.t.Helper()
	text, raw := body.(string)
	if body != nil && !raw {
		text = show(body)
	}
	// Not the test's context, which ends before the cleanups that stop the server.
	ctx, cancel := context.WithTimeout(context.Background(), lab.Patience)
	c.t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, c.url+c.prefix+path, strings.NewReader(text))
	must(c.t, err)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, text := range c.headers {
		request.Header.Set(name, text)
	}
	request.Host = cmp.Or(c.headers["Host"], request.Host)
	response, err := c.transport.RoundTrip(request)
	must(c.t, err)
	return response, cancel
}

func mediaType(header http.Header) string {
	name, _, _ := mime.ParseMediaType(header.Get("Content-Type")) // a bad one fits no schema
	return name
}

// call makes a request given as "METHOD /path", and checks the reply against openapi.json.
func (c client) call(route string, body any) reply {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	response, cancel := c.begin(method, path, body)
	defer cancel()
	data, err := io.ReadAll(response.Body)
	must(c.t, err)
	must(c.t, response.Body.Close())
	r := reply{value{c.t, method + " " + c.prefix + path, string(data)}, response.StatusCode, response.Header}
	if strings.HasSuffix(mediaType(r.header), "json") && method != http.MethodHead {
		must(c.t, json.Unmarshal(data, &r.v))
	}
	checkReply(method, c.documented(path), r)
	return r
}

func (r reply) hasStatus(status int) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%s: status %d, want %d: %.2000s", r.what, r.status, status, show(r.v))
	}
	return r
}

// problem requires an error with this status, in the shape that all errors have.
func (r reply) problem(status int) value {
	r.t.Helper()
	r.hasStatus(status)
	expect(r.t, r.what+": Content-Type", mediaType(r.header), "application/problem+json")
	return r.is(obj{"status": status, "title": http.StatusText(status), "detail": present})
}

// ok is call for a request that must succeed.
func (c client) ok(route string, body any) value {
	c.t.Helper()
	return c.call(route, body).hasStatus(http.StatusOK).value
}

func (c client) get(path string) value {
	c.t.Helper()
	return c.ok("GET "+path, nil)
}

// A part is a file in a form.
type part struct{ field, name, data string }

func (c client) postForm(path string, parts ...part) reply {
	c.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, p := range parts {
		w, err := form.CreateFormFile(p.field, p.name)
		must(c.t, err)
		_, err = io.WriteString(w, p.data)
		must(c.t, err)
	}
	must(c.t, form.Close())
	return c.header("Content-Type", form.FormDataContentType()).call("POST "+path, body.String())
}
