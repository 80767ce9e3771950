package hub

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/api/sessions"
)

// A listing is a session in the view.
type listing struct {
	// session never changes: a change makes a new one.
	session *sessions.AgentSession
	home    *member
	// size is its footprint.
	size int
}

// rank is the place of a session in the view's order, which has the newest last.
func (v *view) rank(s *sessions.AgentSession) int {
	i, _ := slices.BinarySearchFunc(v.order, s, func(l *listing, s *sessions.AgentSession) int {
		return cmp.Or(cmp.Compare(l.session.CreatedAt, s.CreatedAt), cmp.Compare(s.ID, l.session.ID))
	})
	return i
}

// count adds a session to its node's sums, or with -1 takes it out.
func (l *listing) count(sign int) {
	if l.session.Status == "running" || l.session.Status == "waiting_permission" {
		l.home.running += sign
	}
	l.home.size += sign * l.size
	l.home.usd += float64(sign) * l.session.USD
}

// putSession takes nil for one that is deleted.
func (v *view) putSession(m *member, id string, s *sessions.AgentSession, size int) {
	l := v.listings[id]
	if l != nil {
		if l.count(-1); s == nil || s.CreatedAt != l.session.CreatedAt {
			i := v.rank(l.session)
			v.order, l = slices.Delete(v.order, i, i+1), nil
			delete(v.listings, id)
			delete(m.sessions, id)
		}
	}
	if s != nil {
		if l == nil {
			l = &listing{}
			v.order, v.listings[id], m.sessions[id] = slices.Insert(v.order, v.rank(s), l), l, l
		}
		s.Node, s.NodeAway = m.name, !m.online
		*l = listing{s, m, size}
		l.count(1)
	}
	delete(m.promised, id)
	v.changed(m)
}

func (v *view) known(id string) (*sessions.AgentSession, <-chan struct{}) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if l := v.listings[id]; l != nil && l.home.keyID != "" {
		return l.session, v.onChange
	}
	return nil, v.onChange
}

// Sessions lists those that the caller may see, newest first, with a channel that is closed at the
// next change to them or to the nodes.
func (v *view) Sessions(ctx context.Context) ([]*sessions.AgentSession, <-chan struct{}) {
	v.mu.Lock()
	defer v.mu.Unlock()
	order := v.order
	if only := access.From(ctx).Session; only != "" {
		if order = nil; v.listings[only] != nil {
			order = []*listing{v.listings[only]}
		}
	}
	all := make([]*sessions.AgentSession, 0, len(order))
	for _, l := range slices.Backward(order) {
		if l.home.keyID != "" {
			all = append(all, l.session)
		}
	}
	return all, v.onChange
}
