package hub

import (
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/nats-io/nats.go/jetstream"
)

// AppendAudit adds an entry to the fleet's trail, whose stream has its own limit.
func (h *Hub) AppendAudit(entry json.RawMessage, _ int) error {
	id := rand.Text()
	return persist(h.life, func(ctx context.Context) error {
		_, err := h.js.Publish(ctx, auditSubject, entry, jetstream.WithMsgID(id))
		return err
	})
}

// Audit reads the trail, newest first.
func (h *Hub) Audit(before int64, limit int, each func(id int64, entry []byte) error) error {
	return h.backwards(h.life, h.audit, uint64(before), func(m *jetstream.RawStreamMsg) (bool, error) {
		limit--
		return limit > 0, each(int64(m.Sequence), m.Data)
	})
}
