package wire

import (
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/mcpconfig"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/shell"
	"github.com/agentapi/agentapi/internal/store"
	"github.com/agentapi/agentapi/internal/workspace"
)

var statuses = []struct {
	kind   error
	status int
}{
	{session.ErrInvalid, http.StatusBadRequest},
	{store.ErrBadName, http.StatusBadRequest},
	{mcpconfig.ErrInvalid, http.StatusBadRequest},
	{workspace.ErrBadPath, http.StatusBadRequest},
	{access.ErrBadToken, http.StatusBadRequest},
	{access.ErrDenied, http.StatusForbidden},
	{workspace.ErrOutside, http.StatusForbidden},
	{workspace.ErrSecret, http.StatusForbidden},
	{access.ErrNoToken, http.StatusNotFound},
	{session.ErrNotFound, http.StatusNotFound},
	{mcpconfig.ErrNotFound, http.StatusNotFound},
	{session.ErrConflict, http.StatusConflict},
	{store.ErrNewEpoch, http.StatusConflict},
	{shell.ErrNotRunning, http.StatusConflict},
	{mcpconfig.ErrExists, http.StatusConflict},
	{mcpconfig.ErrUnusable, http.StatusConflict},
	{workspace.ErrNotImage, http.StatusUnsupportedMediaType},
	{session.ErrKeyReused, http.StatusUnprocessableEntity},
	{session.ErrQueueFull, http.StatusTooManyRequests},
	{session.ErrStorage, http.StatusInsufficientStorage},
	{session.ErrClosed, http.StatusServiceUnavailable},
	{context.Canceled, http.StatusServiceUnavailable},
}

// StatusOf is the HTTP status that reports an error.
func StatusOf(err error) int {
	if ready, ok := errors.AsType[huma.StatusError](err); ok {
		return ready.GetStatus()
	}
	for _, s := range statuses {
		if errors.Is(err, s.kind) {
			return s.status
		}
	}
	return http.StatusInternalServerError
}
