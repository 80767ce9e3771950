package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	public "github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/lab"
)

// A flakyLine leads to whichever server is up. Until it is calm, it also cuts event streams short,
// so that readers resume within an epoch as well as across a crash.
type flakyLine struct {
	transport *http.Transport
	url       atomic.Pointer[string]
	calm      atomic.Bool
	resumes   atomic.Int64

	mu      sync.Mutex
	dice    *rand.Rand
	streams []io.Closer
}

func newFlakyLine(t *testing.T, seed uint64) *flakyLine {
	line := &flakyLine{transport: &http.Transport{MaxIdleConnsPerHost: 16}, dice: rand.New(rand.NewPCG(seed, 0))}
	t.Cleanup(line.transport.CloseIdleConnections)
	return line
}

type idempotencyKey struct{}

func (l *flakyLine) RoundTrip(r *http.Request) (*http.Response, error) {
	url := l.url.Load()
	for ; url == nil; url = l.url.Load() {
		if time.Sleep(3 * time.Millisecond); r.Context().Err() != nil {
			return nil, r.Context().Err()
		}
	}
	r = r.Clone(r.Context())
	r.URL.Host, r.Host = strings.TrimPrefix(*url, "http://"), ""
	if key, ok := r.Context().Value(idempotencyKey{}).(string); ok {
		r.Header.Set("Idempotency-Key", key)
	}
	response, err := l.transport.RoundTrip(r)
	if err == nil && r.URL.Query().Has("since") {
		l.resumes.Add(1)
	}
	if err == nil && strings.HasSuffix(r.URL.Path, "/events") && !l.calm.Load() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.streams = append(l.streams, response.Body)
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, 1000+l.dice.Int64N(2000<<l.dice.IntN(9))), response.Body}
	}
	return response, err
}

// hangUp breaks every event stream now.
func (l *flakyLine) hangUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, stream := range l.streams {
		_ = stream.Close() // most have ended
	}
	l.streams = nil
}

func (l *flakyLine) client() *public.Client {
	return &public.Client{URL: "http://localhost", HTTP: &http.Client{Transport: l}, RetryFor: lab.Patience}
}

// call repeats a request until a server answers it, and says how many tries were in vain.
func (l *flakyLine) call(ctx context.Context, route string, in, out any) (repeats int, err error) {
	ctx, cancel := context.WithTimeout(ctx, lab.Patience)
	defer cancel()
	method, path, _ := strings.Cut(route, " ")
	for ; ; repeats++ {
		if err = l.client().Do(ctx, method, path, in, out); err == nil || statusOfRefusal(err) != 0 || ctx.Err() != nil {
			return repeats, err
		}
		time.Sleep(3 * time.Millisecond)
	}
}

func statusOfRefusal(err error) int {
	if refusal, ok := errors.AsType[*public.Error](err); ok {
		return refusal.Status
	}
	return 0
}

// A sentMessage is one that the server has accepted.
type sentMessage struct {
	prompt, way, route string
	body               obj
	key                string
	cancelled          bool
	// seen is its task as the sender saw it end.
	seen public.Task
}

// post sends the message with its prompt for an idempotency key, and returns the key of its task.
func (m *sentMessage) post(ctx context.Context, line *flakyLine) (key string, repeats int, err error) {
	var accepted struct {
		Conversation string `json:"task_key"`
		TaskKey, Key string
	}
	repeats, err = line.call(context.WithValue(ctx, idempotencyKey{}, m.prompt), m.route, m.body, &accepted)
	return accepted.Conversation + accepted.TaskKey + accepted.Key, repeats, err
}

// A chaosSender sends one message after another, and sees each through to its end.
type chaosSender struct {
	*campaign
	name     string
	dice     *rand.Rand
	sessions []string
	sent     []*sentMessage
	repeats  int
}

func (s *chaosSender) run(ctx context.Context, calm <-chan struct{}) {
	for {
		m := s.compose()
		if err := s.see(ctx, m); err != nil {
			if ctx.Err() == nil {
				s.t.Errorf("%q by %s, last seen as %+v: %v", m.prompt, m.way, m.seen, err)
			}
			return
		}
		s.sent = append(s.sent, m)
		select {
		case <-calm:
			return
		case <-time.After(time.Duration(s.dice.IntN(20)) * time.Millisecond):
		}
	}
}

func (s *chaosSender) compose() *sentMessage {
	scene := []string{sceneQuick, sceneQuick, sceneSlow, sceneSlow, sceneAllow, sceneDeny}[s.dice.IntN(6)]
	if s.dice.IntN(12) == 0 {
		scene = sceneLong
	}
	prompt, id := fmt.Sprintf("%s-%d %s", s.name, len(s.sent), scene), s.sessions[s.dice.IntN(len(s.sessions))]
	m := &sentMessage{prompt: prompt, cancelled: s.dice.IntN(8) == 0}
	switch roll := s.dice.IntN(20); {
	case roll < 5:
		m.way, m.route, m.body = "/message", "POST /s/"+id+"/message", userMessage(prompt)
	case roll < 9:
		m.way, m.route, m.body = "steer", "POST /s/"+id+"/message", obj{"type": "user", "content": prompt, "dispatch_mode": "steer"}
	case roll < 14:
		m.way, m.route, m.body = "/v1 messages", "POST /v1/sessions/"+id+"/messages", obj{"content": prompt, "queue": true}
	case roll < 19 || !s.host:
		m.way, m.route, m.body = "/v1/tasks", "POST /v1/tasks", obj{"prompt": prompt, "sessionId": id}
	default:
		m.way, m.route, m.body = "/v1/tasks with a new session", "POST /v1/tasks", obj{"prompt": prompt, "runtime": "claude", "projectPath": s.lab.Home}
	}
	return m
}

func (s *chaosSender) see(ctx context.Context, m *sentMessage) error {
	key, repeats, err := m.post(ctx, s.line)
	if m.way == "steer" && statusOfRefusal(err) == http.StatusConflict { // the agent died as it was handed over
		key, _, err = m.post(ctx, s.line)
	}
	if m.key, s.repeats = key, s.repeats+min(repeats, 1); err != nil {
		return err
	}
	// A 409 says that someone else, or a crash, came first.
	try := func(route string, body any) error {
		if _, err := s.line.call(ctx, route, body, nil); statusOfRefusal(err) != http.StatusConflict {
			return err
		}
		return nil
	}
	if m.cancelled {
		time.Sleep(time.Duration(s.dice.IntN(30)) * time.Millisecond)
		err = try("POST /v1/tasks/"+key+"/cancel", nil)
	}
	for err == nil && m.seen.Outcome == "" {
		m.seen = public.Task{}
		if _, err = s.line.call(ctx, "GET /v1/tasks/"+key+"?wait=600", nil, &m.seen); err == nil && m.seen.Request != nil {
			answer := sceneDeny
			if strings.Contains(string(m.seen.Request.Input), sceneAllow) {
				answer = sceneAllow
			}
			err = try("POST /s/"+m.seen.SessionID+"/requests/"+m.seen.Request.ID+"/respond", obj{"option_id": answer})
		}
	}
	return err
}

// A chaosReader builds a session's transcript from its events, with the public client.
type chaosReader struct {
	mu      sync.Mutex
	records map[string]string
}

func (r *chaosReader) follow(ctx context.Context, c *campaign, id string) {
	for e, err := range c.line.client().Events(ctx, id, 0) {
		if err != nil {
			if ctx.Err() == nil {
				c.t.Errorf("the reader of %s: %v", id, err)
			}
			return
		}
		r.take(e)
	}
}

func (r *chaosReader) take(e public.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.records == nil || e.Name == public.EventReset {
		r.records = map[string]string{}
	}
	switch {
	case e.Item != nil:
		r.records[fmt.Sprint("item ", e.Item.ID)] = fmt.Sprintf("%s %q done=%t", e.Item.Kind, e.Item.Text, e.Item.Done)
	case e.Task != nil:
		r.records[fmt.Sprint("task ", e.Task.ID)] = fmt.Sprint(e.Task.Key, " ", e.Task.Outcome)
	case e.Request != nil:
		r.records["request "+e.Request.ID] = e.Request.Status
	}
}

func (r *chaosReader) lines() (lines []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, state := range r.records {
		lines = append(lines, name+": "+state)
	}
	slices.Sort(lines)
	return lines
}

// transcriptLines is what a reader's lines should come to.
func transcriptLines(t *testing.T, transcript json.RawMessage) []string {
	var page struct {
		Items    []*public.Item
		Tasks    []*public.TaskState
		Requests []*public.RequestState
	}
	must(t, json.Unmarshal(transcript, &page))
	var r chaosReader
	for _, item := range page.Items {
		r.take(public.Event{Item: item})
	}
	for _, task := range page.Tasks {
		r.take(public.Event{Task: task})
	}
	for _, request := range page.Requests {
		r.take(public.Event{Request: request})
	}
	return r.lines()
}
