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

// passing says whether an error is one that a later attempt may not meet.
func passing(err error) bool {
	refusal, ok := errors.AsType[huma.StatusError](err)
	return err != nil && (!ok || refusal.GetStatus() >= http.StatusInternalServerError || refusal.GetStatus() == http.StatusTooManyRequests)
}
