package hub

import (
	"encoding/json"
	"log/slog"
	"reflect"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/agentapi/agentapi/internal/fleet"
)

const maxBeat = 16 << 10

func (h *Hub) takeBeat(msg *nats.Msg) {
	var p fleet.Presence
	if len(msg.Data) > maxBeat || json.Unmarshal(msg.Data, &p) != nil || !fleet.Word.MatchString(p.Life) || !fleet.Word.MatchString(p.Store) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	m := h.byKeyID[fleet.Sender(msg.Subject)]
	// The first of two servers with one key stays the node.
	if m == nil || m.online && (p.Store != m.presence.Store || p.Leaving && p.Life != m.presence.Life) {
		return
	}
	h.setPresence(m, p, !p.Leaving)
	if m.usage.Billed+m.unbilled >= allowance-reserve {
		h.admit() // nothing else tells of a renewal
	}
	var silence *time.Timer
	silence = time.AfterFunc(fleet.Silence, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if m.silence == silence {
			h.setPresence(m, m.presence, false)
		}
	})
	if m.silence != nil {
		m.silence.Stop()
	}
	m.silence = silence
}

func (h *Hub) setPresence(m *member, p fleet.Presence, online bool) {
	if online == m.online && reflect.DeepEqual(p, m.presence) {
		return
	}
	if m.online && (!online || p.Life != m.presence.Life) {
		h.tunnel.Break(fleet.Up(m.keyID, "conn."+m.presence.Life+"."))
		m.abandonReport()
	}
	if online != m.online {
		slog.Info("a node has come or gone", "node", m.name, "online", online)
		for _, l := range m.sessions {
			next := *l.session
			next.NodeAway = !online
			l.session = &next
		}
	}
	m.presence, m.online = p, online
	h.changed(m)
}

// maxMuster keeps a node that never ends its reports from stopping the fleet.
const maxMuster = 2 * time.Minute

// muster lets no task of the queue be placed or ended until each node has reported its own, or counts
// as away. The store may be a backup, in which a task still waits that has run since.
func (h *Hub) muster() {
	for began := time.Now(); h.life.Err() == nil && !h.endMuster(time.Since(began)); {
		fleet.Pause(h.life, 50*time.Millisecond)
	}
}

func (v *view) mustering() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return !v.mustered
}

func (v *view) endMuster(waited time.Duration) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, m := range v.byKeyID {
		if m.online && m.presence.Behind && waited < maxMuster || !m.online && waited < fleet.Silence {
			return false
		}
	}
	v.mustered = true
	v.admit()
	return true
}
