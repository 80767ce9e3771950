package node

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/session"
)

func TestAWithdrawnTaskThatComesLateStaysOut(t *testing.T) {
	d := &door{accepted: func(key string) (bool, error) { return key == "had", nil }}
	api := d.before(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }))
	post := func(path, key string, want int) {
		t.Helper()
		request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, http.NoBody), httptest.NewRecorder()
		request.Header.Set("Idempotency-Key", key)
		if api.ServeHTTP(reply, request); reply.Code != want {
			t.Errorf("%s with the key %q got %d, want %d", path, key, reply.Code, want)
		}
	}
	post(fleet.WithdrawPath+session.TaskKey("", "late"), "", http.StatusNoContent)
	post(fleet.WithdrawPath+"had", "", http.StatusConflict)
	post("/v1/tasks", "late", http.StatusServiceUnavailable)
	post("/v1/tasks", "other", http.StatusAccepted)
}
