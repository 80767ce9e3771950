package hub

import (
	"log/slog"
	"net/http"
	"time"
)

// Records never expire, so each key of a node has an allowance for those that its reports make.
// A record counts at the largest size that it has had. So no failed write can earn a node anything.
const (
	allowance = 1 << 30
	// renewal is what it gets back each hour, so that no node is stopped for good.
	renewal = 4 << 20
	// reserve is the last of it, which is for the reports of the work that a node has been given.
	reserve = 16 << 20
	// overhead is what NATS keeps for a record beside its data.
	overhead = 512
	// billSize is how much a hub counts before it adds that to the node's record.
	billSize = 1 << 20
)

// A usage is how much of an allowance was used at some time. Its JSON is file format.
type usage struct {
	Billed   int       `json:"billed,omitempty"`
	BilledAt time.Time `json:"billedAt,omitzero"`
}

// renewed takes off what the whole hours since then have given back.
func (u usage) renewed() usage {
	hours := max(0, time.Since(u.BilledAt)/time.Hour)
	if left := u.Billed - int(hours)*renewal; left > 0 {
		return usage{left, u.BilledAt.Add(hours * time.Hour)}
	}
	return usage{BilledAt: time.Now().UTC()}
}

// left is what remains of its allowance.
func (m *member) left() int { return allowance - m.usage.renewed().Billed - m.unbilled }

// charge comes before the write of a summary. charged is its record's largest size, or 0 for a new
// one. Small ones may still grow, so that work under way is seen to end.
func (v *view) charge(m *member, charged *int, summary []byte) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	size := overhead + len(summary)
	if size <= *charged {
		return nil
	} else if m.left() <= 0 && (*charged == 0 || len(summary) > smallSummary) {
		return refuse(http.StatusConflict, "this node's key has stored its %d GiB, and gets %d MiB back each hour", allowance>>30, renewal>>20)
	}
	m.unbilled += size - *charged
	*charged = size
	return nil
}

// bill tells other hubs, and the next run of this one. The node cannot cut it short, as it can a report.
func (h *Hub) bill(m *member) {
	h.mu.Lock()
	keyID, amount := m.keyID, m.unbilled
	h.mu.Unlock()
	if amount < billSize {
		return
	}
	if _, err := change(h.life, h, nodeSubject+m.name, func(r *nodeRecord) (bool, error) {
		r.usage = r.renewed()
		r.Billed += amount
		return r.ID == keyID, nil
	}); err == nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		m.unbilled = max(0, m.unbilled-amount) // a new key has set it to 0
		if m.left() <= reserve {
			slog.Warn("a node has stored all that its key allows, and gets no new sessions for now", "node", m.name)
		}
	}
}
