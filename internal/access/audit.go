package access

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"
)

// An AuditEntry is one attempt to change something.
type AuditEntry struct {
	ID        int64             `json:"id"`
	Time      time.Time         `json:"time"`
	Actor     string            `json:"actor" doc:"A token's name, or else local, anyone, api-token or api-key."`
	TokenID   string            `json:"tokenId,omitempty"`
	Action    string            `json:"action" doc:"The route, such as POST /message."`
	SessionID string            `json:"sessionId,omitempty"`
	Status    int               `json:"status" doc:"Of the reply."`
	Details   map[string]string `json:"details,omitempty" doc:"What it was about: IDs and settings, never a message's text or a secret."`
}

const (
	keptEntries = 100_000
	noteLength  = 200
	// Of entries that come in floods, one in this time stands for the rest.
	floodTime = time.Minute
)

// Note adds a detail to the request's entry in the trail. An empty value is left out.
func Note(ctx context.Context, name, value string) {
	c := From(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.notes == nil {
		c.notes = map[string]string{}
	}
	if value != "" {
		c.notes[name] = strings.ToValidUTF8(value[:min(len(value), noteLength)], "")
	}
}

// Typed marks a request as keys for a terminal, each of which is a request of its own.
func Typed(ctx context.Context) { Note(ctx, typing, "true") }

const typing = "keys"

// A Ledger keeps the entries of a trail.
type Ledger interface {
	AppendAudit(entry json.RawMessage, keep int) error
	Audit(before int64, limit int, each func(id int64, entry []byte) error) error
}

// A Trail records who did what. It is safe for concurrent use.
type Trail struct {
	db Ledger

	mu     sync.Mutex
	recent map[string]time.Time
}

// NewTrail keeps a trail in a store.
func NewTrail(db Ledger) *Trail { return &Trail{db: db, recent: map[string]time.Time{}} }

// Record completes an entry with the caller and their notes, and stores it. denied says that the
// caller lacked the right, which must not let them push the other entries out.
func (t *Trail) Record(c *Caller, e AuditEntry, denied bool) {
	c.mu.Lock()
	e.Time, e.Actor, e.TokenID, e.Details = time.Now().UTC().Truncate(time.Millisecond), c.Name, c.TokenID, maps.Clone(c.notes)
	c.mu.Unlock()
	if (denied || e.Details[typing] != "") && t.repeats(e, denied) {
		return
	}
	data, err := json.Marshal(e)
	if err == nil {
		err = t.db.AppendAudit(data, keptEntries)
	}
	if err != nil {
		slog.Error("the audit trail lacks an entry", "actor", e.Actor, "action", e.Action, "session", e.SessionID, "error", err)
	}
}

func (t *Trail) repeats(e AuditEntry, denied bool) bool {
	key := e.Actor + "\x00" + e.TokenID + "\x00" + e.Action
	if !denied {
		key += "\x00" + e.SessionID
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.recent, func(_ string, at time.Time) bool { return e.Time.Sub(at) > floodTime })
	_, found := t.recent[key]
	if !found {
		t.recent[key] = e.Time
	}
	return found
}

// Entries gives up to limit entries, newest first, from before an ID or else from the end.
func (t *Trail) Entries(before int64, limit int) ([]AuditEntry, error) {
	entries := []AuditEntry{}
	err := t.db.Audit(before, limit, func(id int64, data []byte) error {
		var e AuditEntry
		err := json.Unmarshal(data, &e)
		e.ID = id
		entries = append(entries, e)
		return err
	})
	return entries, err
}
