package wire

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// MaxBody is the limit of a body, unless its route takes a message.
const MaxBody = 1 << 20

// ReadBody reads that of a request. Its error has a status.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	tooLarge := huma.NewError(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d MiB", limit>>20))
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	} else if err != nil {
		return nil, huma.Error400BadRequest("the body cannot be read: " + err.Error())
	}
	return data, nil
}
