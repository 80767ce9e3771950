package hub

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// needs are what a node must have to take a session. Their JSON is file format.
type needs struct {
	Runtime string            `json:"runtime"`
	Project string            `json:"project"`
	Labels  map[string]string `json:"labels,omitempty"`
}

// nameLabel is every node's, so that a task can ask for one machine and no other can pose as it.
const nameLabel = "node"

// A lack is what keeps a node from a session. The greater, the nearer it comes.
type lack int

const (
	lacksPresence lack = iota
	lacksAgent
	lacksProject
	lacksLabels
	lacksAllowance
	lacksRoom
	lacksNothing
)

func (m *member) free() int { return m.presence.Capacity - m.running - len(m.promised) }

func (m *member) lacks(n needs) lack {
	holds := func(dir string) bool {
		return strings.HasPrefix(path.Clean(n.Project)+"/", strings.TrimSuffix(dir, "/")+"/")
	}
	switch _, installed := m.presence.Agents[n.Runtime]; {
	case !m.online:
		return lacksPresence
	case !installed:
		return lacksAgent
	case !slices.ContainsFunc(m.presence.Projects, holds):
		return lacksProject
	}
	for name, value := range n.Labels {
		if has, ok := m.presence.Labels[name]; name == nameLabel && value != m.name || name != nameLabel && (!ok || has != value) {
			return lacksLabels
		}
	}
	if m.left() <= reserve {
		return lacksAllowance
	} else if m.free() <= 0 {
		return lacksRoom
	}
	return lacksNothing
}

// best is the node that comes nearest, and of those the one with the most room and the fewest sessions.
func (v *view) best(n needs) (best *member, least lack) {
	for _, m := range v.byKeyID {
		l := m.lacks(n)
		if best == nil || cmp.Or(cmp.Compare(l, least), cmp.Compare(m.free(), best.free()), len(best.sessions)-len(m.sessions)) > 0 {
			best, least = m, l
		}
	}
	return best, least
}

func (l lack) explain(n needs) string {
	var labels []string
	for _, name := range slices.Sorted(maps.Keys(n.Labels)) {
		labels = append(labels, name+"="+n.Labels[name])
	}
	return map[lack]string{
		lacksPresence:  "no node is online",
		lacksAgent:     fmt.Sprintf("no node that is online has the agent %q", n.Runtime),
		lacksProject:   fmt.Sprintf("no node that is online has both %s and the project %q", n.Runtime, n.Project),
		lacksLabels:    fmt.Sprintf("no node that has its agent and project has the labels %q", labels),
		lacksAllowance: "every node that could take it has stored all that its key allows: wait up to an hour, or remove it and add it again",
		lacksRoom:      "every node that could take it is full",
	}[l]
}

// delay says what a task with no node waits for, and why, unless it is about to get one.
func (v *view) delay(n needs) (what, reason string) {
	switch _, l := v.best(n); {
	case l == lacksRoom:
		return "capacity", l.explain(n)
	case l == lacksNothing && !v.mustered:
		return "node", "the hub has just started, and waits for the reports of its nodes"
	default:
		return "node", l.explain(n)
	}
}

// A ticket is a task's place in this hub's line for a node.
type ticket struct {
	// number is that of its message in the queue.
	number    uint64
	sessionID string
	needs     needs
	// kind is the same for tickets with the same needs.
	kind string
	// granted gets the node that has room promised for it.
	granted chan claim
}

// A claim ties a task to the state file of a node, for good. Its JSON is file format.
type claim struct {
	Node  string `json:"node,omitempty"`
	Store string `json:"store,omitempty"`
}

func (v *view) join(number uint64, sessionID string, n needs) *ticket {
	t := &ticket{number, sessionID, n, fmt.Sprintf("%q", n), make(chan claim, 1)}
	v.mu.Lock()
	defer v.mu.Unlock()
	i, _ := slices.BinarySearchFunc(v.line, number, func(t *ticket, number uint64) int { return cmp.Compare(t.number, number) })
	v.line = slices.Insert(v.line, i, t)
	v.admit()
	return t
}

// admit gives room to the oldest tickets that fit it.
func (v *view) admit() {
	if len(v.line) == 0 || !v.mustered {
		return
	}
	stuck := map[string]bool{}
	v.line = slices.DeleteFunc(v.line, func(t *ticket) bool {
		if stuck[t.kind] {
			return false
		}
		m, l := v.best(t.needs)
		if stuck[t.kind] = l != lacksNothing; l == lacksNothing {
			if m.sessions[t.sessionID] == nil {
				m.promised[t.sessionID] = true
			}
			t.granted <- claim{m.name, m.presence.Store}
		}
		return l == lacksNothing
	})
}

// leave takes a ticket out of the line. If it has just been granted room, that is given back.
func (v *view) leave(t *ticket) {
	v.mu.Lock()
	v.line = slices.DeleteFunc(v.line, func(other *ticket) bool { return other == t })
	v.mu.Unlock()
	if len(t.granted) > 0 {
		v.release((<-t.granted).Node, t.sessionID)
	}
}

// release gives back the room that was promised for a session.
func (v *view) release(node, sessionID string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if m := v.nodes[node]; m != nil && m.promised[sessionID] {
		delete(m.promised, sessionID)
		v.admit()
	}
}
