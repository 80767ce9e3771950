package logfile

import (
	"context"
	"iter"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// A Teller makes a transcript of a Parser's events. It holds a turn's end back until the next
// prompt, since the agent may yet go on, and a fork must keep all that was logged before that.
type Teller struct {
	// At is the time of the line being parsed, and Bookmark names the end of the lines before it.
	At       time.Time
	Bookmark string

	ctx           context.Context
	yield         func(agent.Moment, error) bool
	stopped, open bool
	end           *agent.TurnEnded
	endedAt       time.Time
}

// Tell runs tell for each loop over the transcript.
func Tell(ctx context.Context, tell func(*Teller) error) iter.Seq2[agent.Moment, error] {
	return func(yield func(agent.Moment, error) bool) {
		t := &Teller{ctx: ctx, yield: yield}
		err := tell(t)
		if err == nil {
			err = ctx.Err()
		}
		if err == nil {
			t.endTurn()
		} else if !t.stopped {
			yield(agent.Moment{}, err)
		}
	}
}

// Stopped says that no more is wanted.
func (t *Teller) Stopped() bool { return t.stopped || t.ctx.Err() != nil }

// Title gives the conversation's name, if it has one. A parser's titles are left out.
func (t *Teller) Title(title string) {
	if title != "" {
		t.give(t.At, agent.Titled{Title: title})
	}
}

// Emit takes an event.
func (t *Teller) Emit(event agent.Event) {
	switch e := event.(type) {
	case agent.Prompted:
		if e.Steer = e.Steer && t.open; !e.Steer {
			t.endTurn()
		}
		t.open, t.end = true, nil
		t.give(t.At, e)
	case agent.Item:
		if e.Kind == agent.ItemText || e.Kind == agent.ItemThinking || e.Kind == agent.ItemToolCall {
			t.end = nil
		}
		t.give(t.At, e)
	case agent.TurnEnded:
		if t.open && t.end == nil {
			t.end, t.endedAt = &e, t.At
		}
	}
}

func (t *Teller) endTurn() {
	if t.end != nil {
		t.end.Bookmark = t.Bookmark
		t.give(t.endedAt, *t.end)
	}
}

func (t *Teller) give(at time.Time, event agent.Event) {
	t.stopped = t.stopped || !t.yield(agent.Moment{Time: at, Event: event}, nil)
}

// A Link is a line's place in a log that is a tree. A line outside the tree has no ID.
type Link struct {
	ID, Parent string
	// Branches says that this line is left behind, with those after it, if the path to the last
	// line passes it by. Other lines may hang beside that path and still be part of the conversation.
	Branches bool
}

// Abandoned marks the lines that a rewind has left behind.
func Abandoned(links []Link) []bool {
	place := make(map[string]int, len(links))
	parents := make([]int, len(links))
	last := -1
	for i, link := range links {
		if link.ID == "" {
			continue
		}
		parent, known := place[link.Parent]
		if link.Parent == "" {
			parent = -1
		} else if !known {
			parent = last // a damaged line costs no more than itself
		}
		parents[i], place[link.ID], last = parent, i, i
	}
	abandoned := make([]bool, len(links))
	for ; last >= 0; last = parents[last] {
		left := false
		for i := parents[last] + 1; i < last; i++ {
			left = left || links[i].Branches
			abandoned[i] = left
		}
	}
	return abandoned
}
