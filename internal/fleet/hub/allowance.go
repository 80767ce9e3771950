package hub

import (
	"net/http"
)

// Records never expire, so each key of a node has an allowance for those that its reports make.
// A record counts at the largest size that it has had. So no failed write can earn a node anything.
const (
	allowance = 1 << 30
	// overhead is what NATS keeps for a record beside its data.
	overhead = 512
	// billSize is how much a hub counts before it adds that to the node's record.
	billSize = 1 << 20
)

func (m *member) spent() bool { return m.billed+m.unbilled >= allowance }

// charge comes before the write of a summary. charged is its record's largest size, or 0 for a new
// one. Small ones may still grow, so that work under way is seen to end.
func (v *view) charge(m *member, charged *int, summary []byte) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	size := overhead + len(summary)
	if size <= *charged {
		return nil
	} else if m.spent() && (*charged == 0 || len(summary) > smallSummary) {
		return refuse(http.StatusConflict, "this node's key has stored its %d GiB: remove the node and add it again", allowance>>30)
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
		r.Billed += amount
		return r.ID == keyID, nil
	}); err == nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		m.unbilled = max(0, m.unbilled-amount) // a new key has set it to 0
	}
}
