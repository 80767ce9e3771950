package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/api/wire"
)

// maxValues bounds what a body costs: decoded and validated, a value of two bytes takes hundreds.
// The largest output schema has fewer.
const maxValues = 50_000

// maxFaults is how many of a request's faults its error lists.
const maxFaults = 20

// errNotUTF8 refuses bytes that a decoder would silently replace.
var errNotUTF8 = errors.New("the body is not UTF-8")

// jsonFormat takes a body that was saved with a BOM.
var jsonFormat = huma.Format{
	Marshal: huma.DefaultJSONFormat.Marshal,
	Unmarshal: func(data []byte, v any) error {
		if countValues(data, maxValues) > maxValues {
			return fmt.Errorf("the body is over the limit of %d JSON values", maxValues)
		}
		if !utf8.Valid(data) {
			return errNotUTF8
		}
		return json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), v)
	},
}

// countValues counts those of a JSON text without decoding it, and stops once it is past limit.
func countValues(data []byte, limit int) int {
	count, opened := 1, false
	for i := 0; i < len(data) && count <= limit; i++ {
		c := data[i]
		if c <= ' ' {
			continue
		}
		if c == ',' || opened && c != ']' && c != '}' {
			count++
		}
		if opened = c == '[' || c == '{'; c != '"' {
			continue
		}
		for i++; i < len(data) && data[i] != '"'; i++ {
			if data[i] == '\\' {
				i++
			}
		}
	}
	return count
}

// withoutEcho takes the request's body out of an error. huma repeats it for each fault that it
// finds, and it may be large or hold a secret answer. The rest is kept short too.
func withoutEcho(_ huma.Context, _ string, reply any) (any, error) {
	if problem, ok := reply.(*huma.ErrorModel); ok {
		problem.Detail = wire.Brief(problem.Detail, wire.MaxError)
		problem.Errors = problem.Errors[:min(len(problem.Errors), maxFaults)]
		for _, detail := range problem.Errors {
			if detail == nil {
				continue
			}
			const limit = wire.MaxError / maxFaults
			if strings.HasPrefix(detail.Location, "body") || len(fmt.Sprint(detail.Value)) > limit {
				detail.Value = nil
			}
			detail.Location, detail.Message = wire.Brief(detail.Location, limit), wire.Brief(detail.Message, limit)
		}
	}
	return reply, nil
}

// wholeBody gives an SDK's handler a body within the limit and with no BOM, and all the time that its reply takes.
func wholeBody(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := wire.ReadBody(w, r, wire.MaxBody)
		if err == nil && !utf8.Valid(body) {
			err = huma.Error400BadRequest(errNotUTF8.Error())
		}
		if err != nil {
			writeError(w, wire.StatusOf(err), err.Error())
			return
		}
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // it fails only where there is none to lift
		r = r.Clone(r.Context())
		r.Body = io.NopCloser(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff"))))
		next.ServeHTTP(w, r)
	})
}
