package delegate

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/agentapi/agentapi/client"
)

// maxAtWork bounds delegated sessions at work, and so also a chain of callers whose depth is not known.
const maxAtWork = 16

// starting keeps two calls, of either protocol, from both taking the last place.
var starting sync.Mutex

// StartIfRoom starts a task that makes a session, unless too many are at work.
func StartIfRoom(ctx context.Context, c *client.Client, order client.NewTask) (client.Task, error) {
	starting.Lock()
	defer starting.Unlock()
	atWork := 0
	for _, status := range []string{"running", "waiting_permission"} {
		var page struct{ Sessions []Session }
		if err := c.Do(ctx, http.MethodGet, "/v1/sessions?limit=1000&status="+status, nil, &page); err != nil {
			return client.Task{}, err
		}
		atWork += len(slices.DeleteFunc(page.Sessions, func(s Session) bool { return s.Depth == 0 }))
	}
	if atWork >= maxAtWork {
		return client.Task{}, &client.Error{Status: http.StatusTooManyRequests, Message: fmt.Sprintf(
			"%d delegated sessions are at work, which is the limit: wait for a task or cancel one", maxAtWork)}
	}
	return c.Start(ctx, order)
}
