// Package node joins a server to a fleet. It dials out, says what the server offers, reports its
// sessions and tasks, and lets hubs call its API. The server works the same whether or not that succeeds.
package node

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/inproc"
)

// Config says how to join.
type Config struct {
	URL, CA string
	Key     fleet.Key
	// Offer needs only its Store, Labels, Projects and Capacity.
	Offer fleet.Presence
	// Accepted says whether the state file has ever had the task with a key, even if its session is deleted.
	Accepted func(key string) (bool, error)
}

// A Node is a server's tie to its fleet.
type Node struct {
	Config
	id    string
	nc    *nats.Conn
	local *client.Client
	http  *http.Server
	calls calls
	door  door
	// shifted is told when the connection comes or goes.
	shifted chan struct{}
	leave   context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	trouble string
}

// Join returns at once, and keeps trying in the background.
func Join(config Config, api http.Handler) (_ *Node, err error) {
	n := &Node{
		Config: config, id: config.Key.ID(), local: inproc.Client(api), shifted: make(chan struct{}, 1),
		calls: calls{make(chan net.Conn), make(chan struct{})}, door: door{accepted: config.Accepted},
	}
	n.http = &http.Server{Handler: asCaller(n.door.before(api)), ReadHeaderTimeout: fleet.Silence}
	shift := func(*nats.Conn) { fleet.Nudge(n.shifted) }
	n.nc, err = fleet.Connect(config.URL, config.CA, nats.UserInfo(config.Key.Name, config.Key.Secret), nats.Name(config.Key.Name),
		nats.CustomInboxPrefix(fleet.Down(n.id, "inbox")), nats.RetryOnFailedConnect(true), nats.NoCallbacksAfterClientClose(),
		nats.ConnectHandler(shift), nats.ReconnectHandler(shift), nats.DisconnectErrHandler(func(nc *nats.Conn, _ error) { shift(nc) }),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { n.troubled(err) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { n.troubled(err) }))
	if err != nil {
		return nil, err
	}
	var ctx context.Context
	ctx, n.leave = context.WithCancel(context.Background())
	n.running.Go(func() { _ = n.http.Serve(n.calls) }) // it ends only when it is closed
	n.running.Go(func() { n.stay(ctx) })
	return n, nil
}

// troubled logs a fault once, however often it recurs. nil is the end of it.
func (n *Node) troubled(err error) {
	trouble := ""
	if errors.Is(err, nats.ErrAuthorization) {
		trouble = "its key is refused, or no hub runs that could check it"
	} else if err != nil {
		trouble = err.Error()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if trouble != "" && trouble != n.trouble {
		slog.Warn("the fleet is out of reach; this server works on, and keeps trying", "cause", trouble)
	}
	n.trouble = trouble
}

// stay gives each connection a life of its own, since anything may have been lost between two.
func (n *Node) stay(ctx context.Context) {
	for began := false; ctx.Err() == nil; began = true {
		life, end := context.WithCancel(ctx)
		var living sync.WaitGroup
		if began && n.nc.IsConnected() { // the first connection is told of like any other
			living.Go(func() { n.troubled(n.live(life)) })
		}
		select {
		case <-n.shifted:
		case <-ctx.Done():
		}
		end()
		living.Wait()
	}
}

func (n *Node) live(ctx context.Context) error {
	presence := n.Offer
	presence.Life, presence.Behind = rand.Text()[:12], true
	tunnel := &fleet.Tunnel{Publish: n.nc.PublishRequest, Accept: n.calls.offer}
	defer tunnel.Break("")
	frames, err := n.nc.Subscribe(fleet.Down(n.id, "conn."+presence.Life+".>"), tunnel.Receive)
	if err != nil {
		return err
	}
	defer func() { _ = frames.Unsubscribe() }()
	called := make(chan *nats.Msg, 8)
	roll, err := n.nc.ChanSubscribe(fleet.RollCall, called)
	if err != nil {
		return err
	}
	defer func() { _ = roll.Unsubscribe() }()
	slog.Info("joined the fleet", "node", n.Key.Name)
	n.troubled(nil)

	n.beat(ctx, &presence)
	var reporting sync.WaitGroup
	defer reporting.Wait()
	r := &reporter{Node: n, stamp: fleet.Stamp{Life: presence.Life}, caughtUp: make(chan struct{}, 1)}
	reporting.Go(func() { r.run(ctx) })
	beats := time.NewTicker(fleet.Beat)
	defer beats.Stop()
	for !presence.Leaving {
		select {
		case <-beats.C:
		case <-called:
		case <-r.caughtUp:
			presence.Behind = false
		case <-ctx.Done():
			presence.Leaving = true
		}
		n.beat(ctx, &presence)
	}
	return nil
}

// beat asks the server anew, since agents get installed and disabled.
func (n *Node) beat(ctx context.Context, presence *fleet.Presence) {
	var info sessions.ServerInfo
	if n.local.Do(ctx, http.MethodGet, "/v1/server", nil, &info) == nil {
		presence.Version, presence.Mode, presence.Agents = info.Version, info.PermissionMode, map[string]string{}
		for _, r := range info.Runtimes {
			if r.Installed && r.Enabled {
				presence.Agents[r.Runtime] = r.Name
			}
		}
	}
	data, _ := json.Marshal(presence)              // it has nothing but strings and numbers
	_ = n.nc.Publish(fleet.Up(n.id, "beat"), data) // the next will do
}

// Retire keeps hubs from filling the room that a server makes as it stops. It still reports and answers.
func (n *Node) Retire() { n.door.retired.Store(true) }

// Leave says goodbye, and waits for the calls under way.
func (n *Node) Leave() {
	n.leave()
	_ = n.http.Close()
	n.running.Wait()
	_ = n.nc.FlushTimeout(time.Second) // or else the hub finds out from the silence
	n.nc.Close()
}
