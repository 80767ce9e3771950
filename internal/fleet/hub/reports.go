package hub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/fleet"
)

// sessionRecord is a session as its node last reported it. It belongs to the first node that does
// so, for good. Its JSON is file format.
type sessionRecord struct {
	Node string `json:"node"`
	// View is nil once it is deleted.
	View    *sessions.AgentSession `json:"view,omitempty"`
	Settled string                 `json:"settled,omitempty"`
	Stamp   fleet.Stamp            `json:"stamp"`
	// Charged is what it counts against its node's allowance.
	Charged int `json:"charged,omitempty"`
}

// These bound what one node can make every hub remember. Past maxSummaries only small ones are taken.
const (
	maxSessions  = 50_000
	maxSummaries = 64 << 20
	smallSummary = 2 << 10
)

var (
	errForeign   = refuse(http.StatusForbidden, "that session or task is another node's")
	errMalformed = refuse(http.StatusBadRequest, "the report is malformed or too large")
)

func (h *Hub) takeReport(msg *nats.Msg) {
	// A node chooses the subject of the reply, and could have us speak to another with our rights.
	keyID := fleet.Sender(msg.Subject)
	if !strings.HasPrefix(msg.Reply, fleet.Down(keyID, "inbox.")) {
		return
	}
	answer := func(receipt fleet.Receipt, err error) {
		if err != nil {
			receipt = fleet.Receipt{Error: err.Error(), Final: !passing(err)}
		}
		data, _ := json.Marshal(receipt) // it has only strings
		_ = msg.Respond(data)            // the node asks again
	}
	var report fleet.Report
	if json.Unmarshal(msg.Data, &report) != nil || max(len(report.Session), len(report.Task)) > fleet.MaxReport || len(report.Life+report.Settled) > 100 {
		answer(fleet.Receipt{}, errMalformed)
		return
	}
	ctx, abandon := context.WithCancel(h.life)
	m, err := h.reporter(keyID, report, abandon)
	if err != nil {
		abandon()
		answer(fleet.Receipt{}, err)
		return
	}
	h.spawn(func() {
		defer abandon()
		receipt, err := h.store(ctx, m, report)
		h.mu.Lock()
		m.abandon = nil
		h.mu.Unlock()
		answer(receipt, err)
	})
}

// reporter lets a node have one report stored at a time, so that none can crowd the others out.
func (v *view) reporter(keyID string, report fleet.Report, abandon context.CancelFunc) (*member, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch m := v.byKeyID[keyID]; {
	case m == nil:
		return nil, errors.New("its key is revoked")
	case m.online && m.presence.Store != report.Store:
		return nil, errors.New("another server has joined with the same key")
	case !m.online || m.presence.Life != report.Life || m.abandon != nil:
		return nil, errors.New("the hub is not ready for it")
	default:
		m.abandon = abandon
		return m, nil
	}
}

// abandonReport is for the end of a life. Its report could else replace one of the next, which
// another hub has stored while this one was still trying.
func (m *member) abandonReport() {
	if m.abandon != nil {
		m.abandon()
	}
}

// abandonReports is for a hub that can no longer hear which lives end.
func (v *view) abandonReports() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, m := range v.nodes {
		m.abandonReport()
	}
}

// encode gives a value as it is stored, which may be many times what was sent.
func encode(value any) []byte {
	data, _ := json.Marshal(value) // it has been read from JSON
	return data
}

// footprint is roughly the memory that some JSON takes once decoded, where even {} is a struct.
func footprint(data []byte) int { return len(data) + 64*bytes.Count(data, []byte("{")) }

func (h *Hub) store(ctx context.Context, m *member, report fleet.Report) (receipt fleet.Receipt, err error) {
	defer h.bill(m)
	switch {
	case report.Session != nil:
		receipt.Settled, err = h.storeSession(ctx, m, report)
	case report.Task != nil:
		err = h.storeTask(ctx, m, report)
	case report.Only != nil:
		for _, id := range h.others(m, report.Only) {
			err = cmp.Or(err, h.deleteSession(ctx, m.name, id, report.Stamp))
		}
	case isID(report.Deleted):
		err = h.deleteSession(ctx, m.name, report.Deleted, report.Stamp)
	}
	return receipt, err
}

func isTime(text string) bool {
	_, err := time.Parse(time.RFC3339, text)
	return err == nil
}

func (v *view) crowded(m *member, id string, size int) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	total := m.size + size
	if old := m.sessions[id]; old != nil {
		total -= old.size
	} else if len(m.sessions) >= maxSessions {
		return true
	}
	return size > smallSummary && total > maxSummaries
}

func (h *Hub) storeSession(ctx context.Context, m *member, report fleet.Report) (settled string, _ error) {
	var s sessions.AgentSession
	if json.Unmarshal(report.Session, &s) != nil || !isID(s.ID) || !isTime(s.CreatedAt) || !isTime(s.UpdatedAt) || s.USD < 0 || s.USD > 1e9 {
		return "", errMalformed
	}
	stored := encode(s)
	if len(stored) > fleet.MaxReport {
		return "", errMalformed
	} else if h.crowded(m, s.ID, footprint(stored)) {
		return "", refuse(http.StatusConflict, "a node may have %d sessions at most, with %d MiB of summaries: delete some", maxSessions, maxSummaries>>20)
	}
	record, err := change(ctx, h, sessionSubject+s.ID, func(r *sessionRecord) (bool, error) {
		settled := cmp.Or(report.Settled, r.Settled)
		if r.Node != "" && r.Node != m.name {
			return false, errForeign
		} else if !report.After(r.Stamp) || settled == r.Settled && reflect.DeepEqual(r.View, &s) {
			return false, nil
		}
		r.Node, r.View, r.Settled, r.Stamp = m.name, &s, settled, report.Stamp
		return true, h.charge(m, &r.Charged, stored)
	})
	return record.Settled, err
}

func (h *Hub) storeTask(ctx context.Context, m *member, report fleet.Report) error {
	var task sessions.AgentTask
	if json.Unmarshal(report.Task, &task) != nil || !isID(task.Key) || !isID(task.SessionID) {
		return errMalformed
	}
	node, stored := m.name, encode(task)
	if len(stored) > fleet.MaxReport {
		return errMalformed
	}
	if home, _, err := load[sessionRecord](ctx, h, sessionSubject+task.SessionID); err != nil || home.Node != node {
		return cmp.Or(err, errForeign)
	}
	_, err := h.changeTask(ctx, task.Key, func(r *taskRecord) (bool, error) {
		if !r.exists() {
			*r = taskRecord{View: task, claim: claim{node, report.Store}, Delivered: true, Stamp: report.Stamp}
			if err := h.charge(m, &r.Charged, stored); err != nil {
				return false, err
			}
			return true, h.enlist(ctx, r)
		}
		if r.Node == "" && cmp.Or(r.Needs.Labels[nameLabel], node) == node {
			r.claim = claim{node, report.Store} // a restore has lost the claim: only its node can know the key
		}
		if r.Node != node || r.View.SessionID != task.SessionID {
			return false, errForeign
		}
		if task.CreatedAt = r.View.CreatedAt; !report.After(r.Stamp) || reflect.DeepEqual(r.View, task) && r.Delivered {
			return false, nil
		}
		if r.View, r.Delivered, r.Stamp, r.Deleted = task, true, report.Stamp, false; r.Charged == 0 {
			return true, nil // a hub has made it, for a caller
		}
		return true, h.charge(m, &r.Charged, stored)
	})
	return err
}

// others are a node's sessions that are not among those with these short IDs.
func (v *view) others(m *member, only []string) (ids []string) {
	kept := map[string]bool{}
	for _, short := range only {
		kept[short] = true
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for id := range m.sessions {
		if !kept[fleet.ShortID(id)] {
			ids = append(ids, id)
		}
	}
	return ids
}

// deleteSession takes the texts of its tasks with it.
func (h *Hub) deleteSession(ctx context.Context, node, id string, stamp fleet.Stamp) error {
	record, _, err := load[sessionRecord](ctx, h, sessionSubject+id)
	if err != nil || record.Node != node || !stamp.After(record.Stamp) {
		return err
	}
	for seq := uint64(1); ; {
		var entry *jetstream.RawStreamMsg
		if err := persist(ctx, func(ctx context.Context) (err error) {
			entry, err = h.index.GetMsg(ctx, seq, jetstream.WithGetMsgSubject(indexSubject+id))
			return unlessMissing(err)
		}); err != nil {
			return err
		} else if entry == nil {
			break
		}
		if _, err := h.changeTask(ctx, string(entry.Data), func(r *taskRecord) (bool, error) {
			if r.Node != node || r.Deleted {
				return false, nil
			}
			r.forget()
			return true, nil
		}); err != nil {
			return err
		}
		seq = entry.Sequence + 1
	}
	_, err = change(ctx, h, sessionSubject+id, func(r *sessionRecord) (bool, error) {
		newer := stamp.After(r.Stamp)
		*r = sessionRecord{Node: node, Stamp: stamp}
		return newer, nil
	})
	return err
}
