package session

import (
	"slices"
	"time"
)

// How many outcomes a session remembers. Refused replies count apart, so that a flood of them cannot
// push out what was applied. A forgotten reply is still never applied twice, since its offer is gone.
const (
	keptAnswers  = 48
	keptRefusals = 16
)

// keysSettle is how long a dialog that got raw keys may take to show what they did.
const keysSettle = 2 * time.Second

// handoffState is part of a session's state, so its JSON is file format.
type handoffState struct {
	// Replies are the latest, oldest first. Nothing of their text is kept.
	Replies []pastReply `json:"replies,omitempty"`
	// Typed counts the times that raw keys overtook an offer.
	Typed int64 `json:"typed,omitempty"`

	// underWay has those who wait for each answer that is on its way to the agent.
	underWay map[string][]func(Verdict, error)
	// overtaken is set while Typed has changed since the last offer.
	overtaken bool
	// typedOn is the latest change of the requests that were open at the last keys, at typedAt.
	typedOn int64
	typedAt time.Time
}

type pastReply struct {
	Key     string       `json:"key"`
	Outcome ReplyOutcome `json:"outcome"`
}

func (p pastReply) refused() bool { return p.Outcome == ReplyInvalid || p.Outcome == ReplySuperseded }

func (h *handoffState) outcome(key string) ReplyOutcome {
	if i := slices.IndexFunc(h.Replies, func(p pastReply) bool { return p.Key == key }); i >= 0 {
		return h.Replies[i].Outcome
	}
	return ""
}

// record makes a new list, so that the old one can be put back.
func (h *handoffState) record(key string, outcome ReplyOutcome) {
	room := map[bool]int{false: keptAnswers, true: keptRefusals}
	kept := []pastReply{{key, outcome}}
	room[kept[0].refused()]--
	for _, p := range slices.Backward(h.Replies) {
		if p.Key != key && room[p.refused()] > 0 {
			room[p.refused()]--
			kept = append(kept, p)
		}
	}
	slices.Reverse(kept)
	h.Replies = kept
}

// admitKeys decides between raw keys and a reply: whichever comes first shuts the other out. The
// screen shows too late what keys have answered.
func (s *Session) admitKeys() error {
	h := &s.state.Handoff
	if len(h.underWay) > 0 {
		return refuse(ErrConflict, "a reply is answering the dialog, so the keys were not typed")
	}
	if !h.overtaken { // one write for each offer, not for each key
		h.Typed++
		h.overtaken, s.stateDirty = true, true
	}
	h.typedAt = time.Now()
	for _, r := range s.requests {
		h.typedOn = max(h.typedOn, r.Seq)
	}
	return nil
}

// offers says whether a reply could answer a request now.
func (s *Session) offers(r *openRequest) bool {
	h := &s.state.Handoff
	return s.up() && !r.answering && (r.Seq > h.typedOn || time.Since(h.typedAt) >= keysSettle)
}

// shortDigest names a list of values with 128 bits.
func shortDigest(values ...any) string { return digestOf(string(encode(values)))[:32] }
