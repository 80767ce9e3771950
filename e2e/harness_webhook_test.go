package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/lab"
)

const (
	hookSecret = "hush-secret"
	hookPath   = "/hush-path?key=hush-query"
)

// A receiver takes webhooks. A delivery is the value {type, id, body, headers}.
type receiver struct {
	t   *testing.T
	url string

	mu sync.Mutex
	// status is its answer. With 0 it hangs up.
	status         int
	refused, taken arr
}

// newReceiver fails the test at any request that is not freshly signed with hookSecret.
func newReceiver(t *testing.T) *receiver {
	r := &receiver{t: t, status: http.StatusNoContent}
	listening := httptest.NewServer(r)
	t.Cleanup(listening.Close)
	r.url = listening.URL + hookPath
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // the server was killed
	}
	h := request.Header
	mac := hmac.New(sha256.New, []byte(hookSecret))
	mac.Write(append([]byte(h.Get("X-AgentAPI-Timestamp")+"."), body...))
	seconds, _ := strconv.ParseInt(h.Get("X-AgentAPI-Timestamp"), 10, 64)
	var decoded any
	if h.Get("X-AgentAPI-Signature-256") != fmt.Sprintf("sha256=%x", mac.Sum(nil)) || time.Since(time.Unix(seconds, 0)).Abs() > 5*time.Minute ||
		request.Method != http.MethodPost || request.RequestURI != hookPath || json.Unmarshal(body, &decoded) != nil {
		r.t.Errorf("a bad delivery: %s %s %v %.2000s", request.Method, request.RequestURI, h, body)
	}
	delivery := obj{"type": h.Get("X-AgentAPI-Event"), "id": h.Get("X-AgentAPI-Delivery"), "body": decoded, "headers": obj{
		"instance": h.Get("X-AgentAPI-Instance"), "agent": h.Get("User-Agent"), "type": h.Get("Content-Type"),
	}}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.status/100 == 2 {
		r.taken = append(r.taken, delivery)
	} else if r.refused = append(r.refused, delivery); r.status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(r.status)
}

func (r *receiver) answer(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// flags send it these events, and are followed by more.
func (r *receiver) flags(events string, more ...string) []string {
	return append([]string{"--webhook-url", r.url, "--webhook-secret", hookSecret, "--webhook-events", events}, more...)
}

func (r *receiver) copyOf(list *arr) value {
	r.mu.Lock()
	defer r.mu.Unlock()
	return value{r.t, "the deliveries", append(arr{}, *list...)}
}

// all is the array of the deliveries that it took.
func (r *receiver) all() value { return r.copyOf(&r.taken) }

// await returns the data of the first event that fits.
func (r *receiver) await(name string, data any) value {
	r.t.Helper()
	pattern := obj{"type": name, "body": obj{"data": data}}
	return r.awaitIn(&r.taken, pattern).at("body.data")
}

func (r *receiver) awaitRefused(name string) value {
	r.t.Helper()
	return r.awaitIn(&r.refused, obj{"type": name})
}

func (r *receiver) awaitIn(list *arr, pattern obj) value {
	r.t.Helper()
	lab.Eventually(r.t, "the delivery "+show(pattern), func() bool {
		return slices.ContainsFunc(r.copyOf(list).list(), func(v value) bool { return v.fits(pattern) })
	})
	return r.copyOf(list).where(pattern).at("0")
}
