package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const openAPIFile = "../openapi.json"

// A contract is the OpenAPI document, read by a validator that is not the server's.
type contract struct {
	document value
	routes   *http.ServeMux

	mu       sync.Mutex
	compiler *jsonschema.Compiler
	// untried holds the operations that have not yet succeeded.
	untried map[string]bool
}

var loadContract = sync.OnceValues(func() (*contract, error) {
	c := &contract{routes: http.NewServeMux(), compiler: jsonschema.NewCompiler(), untried: map[string]bool{}}
	data, err := os.ReadFile(openAPIFile)
	if err == nil {
		err = json.Unmarshal(data, &c.document.v)
	}
	if err != nil {
		return nil, err
	}
	for path, methods := range c.document.at("paths").v.(obj) {
		for method := range methods.(obj) {
			route := strings.ToUpper(method) + " " + path
			c.routes.Handle(route, http.NotFoundHandler())
			c.untried[route] = true
		}
	}
	c.compiler.AssertFormat()
	return c, c.compiler.AddResource("file:///openapi.json", c.document.v)
})

// check judges a body. What is no operation, such as /docs, passes.
func (c *contract) check(method, path string, status int, mediaType string, body any) error {
	path, _, _ = strings.Cut(path, "?")
	_, route := c.routes.Handler(&http.Request{Method: method, URL: &url.URL{Path: path}})
	if !strings.HasPrefix(route, method+" ") {
		return nil
	}
	keys := []string{"paths", strings.TrimPrefix(route, method+" "), strings.ToLower(method), "responses"}
	responses := c.document.v
	for _, key := range keys {
		responses = child(responses, key)
	}
	code := strconv.Itoa(status)
	if child(responses, code) == (missing{}) {
		code = "default"
	}
	if strings.HasPrefix(mediaType, "image/") {
		mediaType = "image/*"
	}
	var pointer string
	for _, key := range append(keys, code, "content", mediaType, "schema") {
		pointer += "/" + url.PathEscape(strings.ReplaceAll(key, "/", "~1"))
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	schema, err := c.compiler.Compile("file:///openapi.json#" + pointer)
	if err != nil {
		return fmt.Errorf("%s has no reply %d of type %q: %w", route, status, mediaType, err)
	}
	if status >= http.StatusOK && status <= http.StatusAccepted {
		delete(c.untried, route)
	}
	return schema.Validate(body)
}

func conform(v value, method, path string, status int, mediaType string) {
	v.t.Helper()
	c, err := loadContract()
	must(v.t, err)
	if err := c.check(method, path, status, mediaType, v.v); err != nil {
		v.t.Errorf("%s does not fit openapi.json (is `make gen` due?): %.2000s\n%.2000s", v.what, err, show(v.v))
	}
}

func checkReply(method, path string, r reply) {
	r.t.Helper()
	// The guards and the router answer before any operation does.
	guarded := r.fits(obj{"error": present, "title": present}) && r.status != http.StatusOK || r.fits(matching("^Invalid host header"))
	if !guarded && r.status != http.StatusTemporaryRedirect {
		conform(r.value, method, path, r.status, mediaType(r.header))
	}
}

func checkFrame(path string, frame value) {
	frame.t.Helper()
	conform(frame, http.MethodGet, path, http.StatusOK, "text/event-stream")
}

// everyOperationSucceeded fails a run of all the tests if none had a good reply from some route.
func everyOperationSucceeded() error {
	for _, narrowing := range []string{"test.run", "test.skip", "test.list"} {
		if flag.Lookup(narrowing).Value.String() != "" || testing.Short() {
			return nil
		}
	}
	c, err := loadContract()
	if err == nil && len(c.untried) > 0 {
		err = fmt.Errorf("no test had success with %q", slices.Sorted(maps.Keys(c.untried)))
	}
	return err
}
