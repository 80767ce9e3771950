package hub

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

func refuse(status int, format string, args ...any) error {
	return huma.NewError(status, fmt.Sprintf(format, args...))
}

// statusIn is that of a refusal, and 0 for any other error.
func statusIn(err error) int {
	if refusal, ok := errors.AsType[huma.StatusError](err); ok {
		return refusal.GetStatus()
	}
	return 0
}

// passing says whether an error is one that a later attempt may not meet.
func passing(err error) bool {
	status := statusIn(err)
	return err != nil && (status == 0 || status >= http.StatusInternalServerError || status == http.StatusTooManyRequests)
}
