// Package hub gives the nodes of a fleet one address. All that it knows is in JetStream or comes
// with the nodes' beats, so any number of hubs can serve at once, and any may die.
package hub

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/api"
	"github.com/agentapi/agentapi/internal/fleet"
)

// A Hub is one of a fleet's fronts. It is safe for concurrent use.
type Hub struct {
	id      string
	address string
	// user is the hubs' login to NATS, which no node can share.
	user   string
	broker *broker
	nc     *nats.Conn
	streams
	secrets secrets
	founder bool
	tokens  *access.Tokens
	// tokensChanged is told when any hub has changed them.
	tokensChanged chan struct{}

	tunnel    fleet.Tunnel
	transport *http.Transport
	calls     atomic.Int64

	life    context.Context
	end     context.CancelFunc
	stopped sync.RWMutex // held to read while a worker is added
	workers sync.WaitGroup

	view
	held sync.Map // the queue's messages in hand, by their numbers
}

// hubs is the queue group in which one hub answers for all.
const hubs = "hubs"

// Start reaches NATS, or runs it, and loads the fleet.
func Start(ctx context.Context, config fleet.HubConfig) (_ api.Fleet, err error) {
	h := &Hub{id: rand.Text()[:12], tokensChanged: make(chan struct{}, 1), view: newView()}
	h.life, h.end = context.WithCancel(context.Background())
	h.transport = &http.Transport{
		DialContext: h.dial, DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 16 << 10,
		ExpectContinueTimeout: fleet.Silence, // a client that asks first sends its body only once the node wants it
	}
	defer func() {
		if err != nil {
			h.Close()
		}
	}()
	password, err := h.connect(config)
	if err != nil {
		return nil, err
	}
	if config.Replicas == 0 && h.nc.ConnectedClusterName() != "" {
		config.Replicas = 3
	}
	// A cluster that has just started needs some time to elect its leaders.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, step := range []func(context.Context) error{
		func(ctx context.Context) error { return h.openStreams(ctx, max(1, config.Replicas)) }, h.loadSecrets, h.watch,
	} {
		for err := step(ctx); err != nil; err = step(ctx) {
			slog.Info("waiting for JetStream", "cause", err)
			if fleet.Pause(ctx, time.Second); ctx.Err() != nil {
				return nil, fmt.Errorf("JetStream cannot keep the fleet: %w", err)
			}
		}
	}
	if h.tokens, err = access.LoadTokens(&settings{hub: h}); err != nil {
		return nil, err
	}
	h.spawn(h.reloadTokens)
	if err := errors.Join(h.serveNodes(password), h.consume()); err != nil {
		return nil, err
	}
	h.spawn(h.muster)
	fleet.Pause(ctx, 200*time.Millisecond) // for the answers to the roll call, so that no first call finds a node away
	return h, nil
}

func (h *Hub) connect(config fleet.HubConfig) (password string, err error) {
	options := []nats.Option{
		nats.Name("agentapi-hub"), nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			slog.Warn("the connection to NATS broke", "cause", err)
			h.tunnel.Break("")
			h.abandonReports()
		}),
		nats.ReconnectHandler(func(nc *nats.Conn) { _ = nc.Publish(fleet.RollCall, nil) }), // the beats come anyway
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { slog.Warn("NATS has a complaint", "cause", err) }),
	}
	list := config.URL
	if h.user = brokerUser; list == "" {
		if h.broker, err = startBroker(config); err != nil {
			return "", err
		}
		password, list, h.address = h.broker.password, "localhost", h.broker.address(config)
		options = append(options, nats.InProcessServer(h.broker))
	} else {
		if h.user, password, err = loginOf(list); err != nil {
			return "", err
		}
		servers, _ := fleet.Servers(list) // loginOf has read them
		for _, u := range servers {
			h.address = strings.TrimPrefix(h.address+","+u.Scheme+"://"+u.Host, ",")
		}
	}
	if h.nc, err = fleet.Connect(list, config.CA, append(options, nats.UserInfo(h.user, password))...); err != nil {
		return "", fmt.Errorf("cannot reach NATS at %s (%w): see `agentapi-hub nats-config`", h.address, err)
	}
	h.tunnel.Publish = h.nc.PublishRequest
	h.js, err = jetstream.New(h.nc)
	return password, err
}

func (h *Hub) serveNodes(password string) error {
	issuer, err := issuerOf(password)
	if err != nil {
		return err
	}
	for _, s := range []struct {
		subject, group string
		take           nats.MsgHandler
	}{
		{fleet.Up("*", "conn.*."+h.id+".*"), "", h.tunnel.Receive},
		{fleet.Up("*", "beat"), "", h.takeBeat},
		{taskChanged + "*", "", h.takeChange},
		{fleet.Up("*", "report"), hubs, h.takeReport},
		{"$SYS.REQ.USER.AUTH", hubs, h.admitter(issuer)},
	} {
		if _, err := h.nc.QueueSubscribe(s.subject, s.group, s.take); err != nil {
			return err
		}
	}
	return h.nc.Publish(fleet.RollCall, nil)
}

// spawn runs work that Close waits for.
func (h *Hub) spawn(work func()) {
	h.stopped.RLock()
	defer h.stopped.RUnlock()
	if h.life.Err() == nil {
		h.workers.Go(work)
	}
}

// Address is where nodes connect.
func (h *Hub) Address() string { return h.address }

// Ready says whether the hub has its connection to NATS.
func (h *Hub) Ready() bool { return h.nc.IsConnected() }

// Close hands the tasks that wait here to other hubs.
func (h *Hub) Close() {
	h.stopped.Lock()
	h.end()
	h.stopped.Unlock()
	h.workers.Wait()
	h.tunnel.Break("")
	if h.nc != nil {
		_ = h.nc.FlushTimeout(time.Second) // what is not handed back times out
		h.nc.Close()
	}
	if h.broker != nil {
		h.broker.stop()
	}
}
