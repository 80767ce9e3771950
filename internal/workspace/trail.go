package workspace

import (
	"maps"
	"slices"
)

// An author is who changed the files within a span.
type author int

const (
	byTask author = iota
	byRewind
	// byOthers is the user or another session, between our steps.
	byOthers
	// byAnyone is a task with no recorded end, or someone after it.
	byAnyone
)

// A history is what happened to one path.
type history struct {
	first, last           version
	ours, foreign, unsure bool
	// blind says that at some time we had no copy.
	blind bool
	// due is the change that the span before was a rewind to make.
	due *change
}

// A trail follows paths through spans, from the oldest.
type trail map[string]*history

func (t trail) follow(changes map[string]change, by author) {
	for name, c := range changes {
		h := t[name]
		if h == nil {
			h = &history{first: c.from}
			t[name] = h
		}
		h.last = c.to
		ours := by != byOthers
		switch {
		case c.from.kind == ignored || c.to.kind == ignored:
			// Ignored files come and go all the time, as a build's output does.
			h.blind = true
			h.ours = h.ours || ours && (c.from.saved() || c.to.saved())
		case ours:
			h.ours, h.unsure = true, h.unsure || by == byAnyone
			h.blind = h.blind || !c.from.restorable() || !c.to.restorable()
		case h.due == nil || h.due.from != c.to:
			h.foreign = true
		} // otherwise the rewind stopped before it got to this file
	}
	for name, h := range t {
		h.due = nil
		if c, changed := changes[name]; changed && by == byRewind {
			h.due = &c
		}
	}
}

// wanted lists the paths whose present content a rewind has to know.
func (t trail) wanted() (names []string) {
	for name, h := range t {
		if h.ours && !h.blind {
			names = append(names, name)
		}
	}
	return names
}

// A plan takes our paths from their last version back to their first.
type plan struct {
	changes            map[string]change
	skipped, conflicts []string
	unsure             bool
}

func (t trail) plan() plan {
	p := plan{changes: map[string]change{}, skipped: []string{}}
	for _, name := range slices.Sorted(maps.Keys(t)) {
		switch h := t[name]; {
		case !h.ours || h.first == h.last:
		case h.blind:
			p.skipped = append(p.skipped, name)
		default:
			p.changes[name] = change{h.last, h.first}
			if h.foreign || h.unsure {
				p.conflicts, p.unsure = append(p.conflicts, name), p.unsure || h.unsure
			}
		}
	}
	return p
}
