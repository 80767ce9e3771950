package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/fleet"
)

// A view is a hub's copy of the nodes and sessions. Tasks are read when they are needed.
type view struct {
	mu       sync.Mutex
	nodes    map[string]*member // by name
	byKeyID  map[string]*member
	listings map[string]*listing // by ID
	order    []*listing
	// Values come both by the watch, which has got as far as watched, and by reads. ahead has the
	// numbers of those that the watch has yet to bring.
	watched  uint64
	ahead    map[string]uint64
	onChange chan struct{}
	// waiters are woken by a change to the task with their key.
	waiters map[string]map[chan struct{}]bool
	line    []*ticket
	// mustered is set once a task with no claim is known not to have run.
	mustered bool
}

func newView() view {
	return view{
		nodes: map[string]*member{}, byKeyID: map[string]*member{}, listings: map[string]*listing{}, ahead: map[string]uint64{},
		onChange: make(chan struct{}), waiters: map[string]map[chan struct{}]bool{},
	}
}

// A member is a node as a hub sees it.
type member struct {
	name, keyID string
	presence    fleet.Presence
	online      bool
	silence     *time.Timer
	sessions    map[string]*listing
	// running, size and usd are sums over its sessions.
	running, size int
	usd           float64
	// usage is that in its record, and unbilled what this hub has yet to add.
	usage    usage
	unbilled int
	// promised are the sessions that this hub has given it, and that it has not yet reported.
	promised map[string]bool
	shown    *sessions.Node
	// abandon is set while one of its reports is being stored, and stops that.
	abandon context.CancelFunc
}

func (v *view) member(name string) *member {
	if v.nodes[name] == nil {
		v.nodes[name] = &member{name: name, sessions: map[string]*listing{}, promised: map[string]bool{}}
	}
	return v.nodes[name]
}

// watch returns once the view has all that was stored.
func (h *Hub) watch(ctx context.Context) error {
	subjects := []string{nodeSubject + "*", sessionSubject + "*", settingSubject + "*"}
	attempt, cancel := context.WithTimeout(ctx, attemptTime) // a server that has just died may be chosen for it
	defer cancel()
	consumer, err := h.state.OrderedConsumer(attempt, jetstream.OrderedConsumerConfig{FilterSubjects: subjects})
	if err != nil {
		return err
	}
	loaded := make(chan struct{})
	caughtUp := sync.OnceFunc(func() { close(loaded) })
	watching, err := consumer.Consume(func(m jetstream.Msg) {
		if meta, err := m.Metadata(); err == nil {
			h.apply(m.Subject(), m.Data(), meta.Sequence.Stream)
			if h.pass(m.Subject(), meta.Sequence.Stream); meta.NumPending == 0 {
				caughtUp() // there is always one message: the secrets
			}
		}
	}, jetstream.PullExpiry(2*fleet.Beat), jetstream.PullHeartbeat(fleet.Beat/2))
	if err != nil {
		return err
	}
	context.AfterFunc(h.life, watching.Stop)
	select {
	case <-loaded:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// pass moves the watch on, so that a deleted session leaves nothing in memory.
func (v *view) pass(subject string, seq uint64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.watched = max(v.watched, seq); v.ahead[subject] <= seq {
		delete(v.ahead, subject)
	}
}

// apply takes in a value of the state, unless it has had a later one.
func (h *Hub) apply(subject string, data []byte, seq uint64) {
	if strings.HasPrefix(subject, taskSubject) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if seq <= max(h.watched, h.ahead[subject]) {
		return
	}
	h.ahead[subject] = seq
	var node nodeRecord
	var session sessionRecord
	if name, ok := strings.CutPrefix(subject, nodeSubject); ok && json.Unmarshal(data, &node) == nil {
		h.putNode(h.member(name), node)
	} else if id, ok := strings.CutPrefix(subject, sessionSubject); ok && json.Unmarshal(data, &session) == nil {
		h.putSession(h.member(session.Node), id, session.View, footprint(data))
	} else {
		fleet.Nudge(h.tokensChanged)
	}
}

func (h *Hub) putNode(m *member, r nodeRecord) {
	if m.keyID != "" && m.keyID != r.ID {
		delete(h.byKeyID, m.keyID)
		m.unbilled = 0
		if h.setPresence(m, fleet.Presence{}, false); h.broker != nil {
			h.broker.expel(m.name)
		}
	}
	if m.keyID, m.usage = r.ID, r.usage; r.ID != "" {
		h.byKeyID[r.ID] = m
	}
	h.changed(m)
}

// changed shows a node anew, and wakes whoever waits for anything of the view.
func (v *view) changed(m *member) {
	p := m.presence
	next := &sessions.Node{
		Name: m.name, Online: m.online, Version: p.Version, Labels: p.Labels, Projects: p.Projects, Runtimes: slices.Sorted(maps.Keys(p.Agents)),
		Capacity: p.Capacity, Running: m.running, Sessions: len(m.sessions), USD: max(0, m.usd),
	}
	if !reflect.DeepEqual(next, m.shown) {
		m.shown = next
	}
	v.admit()
	close(v.onChange)
	v.onChange = make(chan struct{})
}

// Nodes lists the nodes by name.
func (v *view) Nodes() []*sessions.Node {
	v.mu.Lock()
	nodes := make([]*sessions.Node, 0, len(v.byKeyID))
	for _, m := range v.byKeyID {
		nodes = append(nodes, m.shown)
	}
	v.mu.Unlock()
	slices.SortFunc(nodes, func(a, b *sessions.Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes
}

// Offers is what the nodes that are online have between them. It has a mode only if all
// agree on it, those that are away too, since a task that it allows may wait for any of them.
func (v *view) Offers() (info sessions.ServerInfo) {
	v.mu.Lock()
	defer v.mu.Unlock()
	names, modes := map[string]string{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(v.nodes)) {
		m := v.nodes[name]
		if m.keyID != "" {
			info.PermissionMode, modes[m.presence.Mode] = m.presence.Mode, true
		}
		if m.online {
			maps.Copy(names, m.presence.Agents)
			info.Directory = cmp.Or(info.Directory, cmp.Or(m.presence.Projects...))
		}
	}
	if len(modes) > 1 {
		info.PermissionMode = ""
	}
	info.Runtimes = []sessions.ServerRuntime{}
	for _, runtime := range slices.Sorted(maps.Keys(names)) {
		info.Runtimes = append(info.Runtimes, sessions.ServerRuntime{Runtime: runtime, Name: names[runtime], Installed: true, Enabled: true})
	}
	return info
}
