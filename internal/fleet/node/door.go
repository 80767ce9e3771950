package node

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/session"
)

// A door stands between the hubs and the server, and says which tasks may come in.
type door struct {
	retired atomic.Bool
	// accepted is Config.Accepted.
	accepted func(key string) (bool, error)

	mu sync.Mutex
	// entering counts the calls under way that bring a task, by its key.
	entering  map[string]int
	withdrawn map[string]bool
}

func (d *door) before(api http.Handler) http.Handler {
	d.entering, d.withdrawn = map[string]int{}, map[string]bool{}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch key, withdraws := strings.CutPrefix(r.URL.Path, fleet.WithdrawPath); {
		case r.URL.Path == fleet.ProbePath:
			answer(w, !d.retired.Load())
		case withdraws:
			w.WriteHeader(d.withdraw(key))
		case r.Method == http.MethodPost && r.URL.Path == "/v1/tasks":
			key = session.TaskKey(access.From(r.Context()).TokenID, r.Header.Get("Idempotency-Key"))
			if !d.enter(key) {
				answer(w, false)
				return
			}
			defer d.entered(key)
			fallthrough
		default:
			api.ServeHTTP(w, r)
		}
	})
}

func answer(w http.ResponseWriter, yes bool) {
	if yes {
		w.WriteHeader(http.StatusNoContent)
	} else {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

// withdraw shuts a task out, and gives the status that says whether that was in time. A call that
// a hub has given up on may still be at work, or arrive late.
func (d *door) withdraw(key string) int {
	d.mu.Lock()
	d.withdrawn[key] = true
	entering := d.entering[key] > 0
	d.mu.Unlock()
	switch accepted, err := d.accepted(key); {
	case entering || err != nil:
		return http.StatusServiceUnavailable
	case accepted:
		return http.StatusConflict
	}
	return http.StatusNoContent
}

func (d *door) enter(key string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.withdrawn[key] {
		return false
	}
	d.entering[key]++
	return true
}

func (d *door) entered(key string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.entering[key]--; d.entering[key] == 0 {
		delete(d.entering, key)
	}
}
