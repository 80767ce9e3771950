// Package webhook tells one receiver what happens in a server's sessions. Events go through the
// store's outbox, so they arrive in order and at least once.
package webhook

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentapi/agentapi/internal/cost"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// stopGrace is how long a server that stops goes on delivering.
const stopGrace = 5 * time.Second

// Instance says which server, and which of its agents, something comes from.
type Instance struct {
	ID           string `json:"id"`
	Name         string `json:"name,omitempty"`
	ServerID     string `json:"server_id" doc:"New at every start of the server."`
	Hostname     string `json:"hostname,omitempty"`
	Port         int    `json:"port,omitempty"`
	PID          int    `json:"pid,omitempty"`
	Dir          string `json:"cwd,omitempty"`
	AgentType    string `json:"agent_type"`
	Transport    string `json:"transport"`
	Version      string `json:"agentapi_version,omitempty"`
	URL          string `json:"url,omitempty" doc:"Where the server can be reached."`
	WorkspaceURL string `json:"workspace_url,omitempty"`
}

// Webhook is a server's one webhook, whether or not it is on. It is safe for concurrent use.
type Webhook struct {
	sessions  *session.Manager
	outbox    *store.Outbox
	prices    *cost.Prices
	instance  Instance
	flags     Config
	transport http.RoundTripper

	changing sync.Mutex
	settings atomic.Pointer[settings]

	delivered, failedAttempts, givenUp, discarded atomic.Int64

	stopBeat chan struct{}
	beating  sync.WaitGroup
	// stopping asks the sender to finish, and abort makes it.
	stopping chan struct{}
	abort    context.CancelFunc
	sending  sync.WaitGroup
}

// Open sets up the webhook of a manager that has no sessions yet, from the flags and from what
// clients have chosen. Observe must become one of the manager's observers.
func Open(sessions *session.Manager, flags Config, instance Instance, prices *cost.Prices) (*Webhook, error) {
	w := &Webhook{
		sessions: sessions, outbox: sessions.Store().Outbox, prices: prices, instance: instance, flags: flags,
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 90 * time.Second},
		stopping:  make(chan struct{}), stopBeat: make(chan struct{}),
	}
	config, err := load(sessions.Store(), flags)
	var s *settings
	if err == nil {
		s, err = config.compile()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load the webhook's settings: %w", err)
	}
	s.keepsBacklog = s.URL == ""
	w.use(s)
	return w, nil
}

// Config is what is in force, with a channel that is closed when that changes.
func (w *Webhook) Config() (Config, <-chan struct{}) {
	s := w.settings.Load()
	return s.Config, s.replaced
}

// Change stores a new config and puts it in force, or changes nothing.
func (w *Webhook) Change(change func(*Config)) error {
	w.changing.Lock()
	defer w.changing.Unlock()
	config, _ := w.Config()
	change(&config)
	s, err := config.compile()
	if err != nil {
		return err
	}
	if err := save(w.sessions.Store(), config, w.flags); err != nil {
		return fmt.Errorf("%w, so nothing was changed: %w", session.ErrStorage, err)
	}
	w.use(s)
	return nil
}

// use keeps what waits for whichever URL is set, since a new one most often mends the old.
func (w *Webhook) use(s *settings) {
	if old := w.settings.Swap(s); old != nil {
		close(old.replaced)
	}
	if s.keepsBacklog {
		return
	}
	// What this misses, the sender drops when it comes to it.
	n, _ := w.outbox.Discard(slices.DeleteFunc(slices.Clone(types), func(name string) bool { return s.wanted[name] })...)
	w.unwanted(n)
}

func (w *Webhook) unwanted(n int64) {
	if w.discarded.Add(n); n > 0 {
		slog.Info("webhook events that are no longer wanted were dropped", "events", n)
	}
}

// Instance is the server as it appears for a session, or with the zero Spec for none.
func (w *Webhook) Instance(spec session.Spec) Instance {
	s, instance := w.settings.Load(), w.instance
	instance.ID, instance.URL = cmp.Or(s.InstanceID, instance.ID), s.PublicURL
	instance.AgentType, instance.Transport, instance.Dir = spec.Agent, spec.Transport, cmp.Or(spec.Dir, instance.Dir)
	return instance
}

// Start begins to deliver, once the sessions are loaded.
func (w *Webhook) Start() {
	ctx, cancel := context.WithCancel(context.Background())
	w.abort = cancel
	w.sending.Go(func() { (&sender{Webhook: w}).run(ctx) })
	w.beating.Go(w.beat)
}

// Stop comes after the sessions have stopped. It delivers what it quickly can, instance.stopped last.
func (w *Webhook) Stop() {
	close(w.stopBeat)
	w.beating.Wait()
	w.announce(instanceStopped)
	close(w.stopping)
	deadline := time.AfterFunc(stopGrace, w.abort)
	defer deadline.Stop()
	w.sending.Wait()
	w.abort()
	(&http.Client{Transport: w.transport}).CloseIdleConnections()
	if left := w.outbox.Backlog().Letters; left > 0 {
		slog.Warn("webhook events are undelivered at the stop", "events", left, "kept", w.sessions.Store().Durable())
	}
}

// Stats count events since the start, apart from the Backlog.
type Stats struct {
	store.Backlog
	Delivered, FailedAttempts, GivenUp, Discarded int64
}

// Stats says how delivery is going.
func (w *Webhook) Stats() Stats {
	return Stats{w.outbox.Backlog(), w.delivered.Load(), w.failedAttempts.Load(), w.givenUp.Load(), w.discarded.Load()}
}
