package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
)

// jsonFormat takes a body that was saved with a BOM. It refuses bytes that are not UTF-8, which
// the decoder would silently replace.
var jsonFormat = huma.Format{
	Marshal: huma.DefaultJSONFormat.Marshal,
	Unmarshal: func(data []byte, v any) error {
		if !utf8.Valid(data) {
			return errors.New("the body is not UTF-8")
		}
		return json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), v)
	},
}

// withoutEcho takes the request's body out of an error. huma repeats it for each fault that it
// finds, and it may be large or hold a secret answer.
func withoutEcho(_ huma.Context, _ string, reply any) (any, error) {
	if problem, ok := reply.(*huma.ErrorModel); ok {
		for _, detail := range problem.Errors {
			if detail != nil && strings.HasPrefix(detail.Location, "body") {
				detail.Value = nil
			}
		}
	}
	return reply, nil
}
