package session

import (
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/store"
)

// gate shares one machine among sessions: it lets a limited number work at once, in the order that
// their messages were accepted, and none whose account has hit its usage limit.
//
// Sessions call it from their owner goroutines, so it never waits for one: it nudges them, and they
// ask again.
type gate struct {
	// capacity is 0 for no limit.
	capacity int
	db       *store.Store

	mu sync.Mutex
	// closed admits nobody, so that the order is right when sessions are still being loaded.
	closed  bool
	line    []ticket
	running map[*Session]bool
	// resting have an agent that runs but has nothing to do, longest first.
	resting []*Session
	stopped map[*Session]bool
	quiet   *time.Timer
}

type ticket struct {
	session *Session
	since   time.Time
}

// Wait is why a session's next message has not started.
type Wait string

// The reasons to wait.
const (
	ForCapacity Wait = "capacity"
	ForLimit    Wait = "limit" // another session of the same agent has hit a usage limit
)

// stance is all that the gate knows of a session.
type stance struct {
	// wantsSince is when its next message was accepted, or zero if it has none to start.
	wantsSince time.Time
	// keeps says that it still uses the place that it was given.
	keeps, resting, stopped bool
}

// update takes a session's stance. It returns whether the session may work, and if not why.
func (g *gate) update(s *Session, st stance) (admitted bool, wait Wait) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.line = slices.DeleteFunc(g.line, func(t ticket) bool { return t.session == s })
	if !st.keeps {
		delete(g.running, s)
	}
	if !g.running[s] && !st.wantsSince.IsZero() {
		i, _ := slices.BinarySearchFunc(g.line, st.wantsSince, func(t ticket, since time.Time) int { return t.since.Compare(since) })
		g.line = slices.Insert(g.line, i, ticket{s, st.wantsSince})
	}
	if i := slices.Index(g.resting, s); i < 0 && st.resting {
		g.resting = append(g.resting, s)
	} else if i >= 0 && !st.resting {
		g.resting = slices.Delete(g.resting, i, i+1)
	}
	if st.stopped != g.stopped[s] {
		if delete(g.stopped, s); st.stopped {
			g.stopped[s] = true
		}
		for _, t := range g.line {
			t.session.nudge() // its reason to wait may have changed
		}
	}
	g.admit()
	g.releaseWhenQuiet()
	switch {
	case g.running[s] || st.wantsSince.IsZero():
		return g.running[s], ""
	case g.held(s):
		return false, ForLimit
	}
	return false, ForCapacity
}

// enter admits a session now if there is room.
func (g *gate) enter(s *Session) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.hasRoomFor(s) {
		return false
	}
	g.running[s] = true
	return true
}

func (g *gate) hasRoomFor(s *Session) bool {
	return !g.closed && (g.capacity == 0 || len(g.running) < g.capacity) && !g.held(s)
}

func (g *gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = false
	g.admit()
	g.releaseWhenQuiet()
}

// releaseWhenQuiet gives memory back to the system once nothing works. Left to itself, Go keeps
// about twice what is in use for as long as the server idles.
func (g *gate) releaseWhenQuiet() {
	if g.quiet != nil {
		g.quiet.Stop()
	}
	if !g.closed && len(g.running) == 0 {
		g.quiet = time.AfterFunc(5*time.Second, func() {
			g.db.ReleaseMemory()
			debug.FreeOSMemory()
		})
	}
}

func (g *gate) admit() {
	g.line = slices.DeleteFunc(g.line, func(t ticket) bool {
		if !g.hasRoomFor(t.session) {
			return false
		}
		g.running[t.session] = true
		g.resting = slices.DeleteFunc(g.resting, func(s *Session) bool { return s == t.session })
		t.session.nudge()
		return true
	})
	// Idle agents take as much memory as working ones, so they make room.
	for g.capacity > 0 && len(g.resting) > 0 && len(g.running)+len(g.resting) > g.capacity {
		g.resting[0].crowdedOut.Store(true)
		g.resting[0].nudge()
		g.resting = g.resting[1:]
	}
}

// held takes the sessions of one agent to share an account, as they share its login.
func (g *gate) held(s *Session) bool {
	for other := range g.stopped {
		if other.config.Agent == s.config.Agent {
			return true
		}
	}
	return false
}

func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	g.releaseWhenQuiet()
}
