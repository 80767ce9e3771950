package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/jsonrpc"
)

const (
	compactedNote = "Context compacted."
	// compactionPatience bounds the wait for an agent that compacts in the background.
	compactionPatience = 10 * time.Minute
)

// compaction is a /compact that Compact sent. It belongs to no turn.
type compaction struct {
	done func(error)
	// said is the agent's reply, and verdict its account of how the compaction went.
	said                strings.Builder
	verdict             string
	returned, compacted bool
	usedBefore          int
	stopTimer           func()
}

func (t *translator) Compact(done func(error)) {
	switch {
	case !t.capabilities.Compact:
		done(agent.ErrUnsupported)
		return
	case t.turn != nil || t.compaction != nil:
		done(errWorking)
		return
	}
	c := &compaction{done: done, usedBefore: t.contextUsed, stopTimer: func() {}}
	t.compaction = c
	t.call("session/prompt", object{"prompt": promptBlocks(agent.Prompt{Text: "/compact"})}, func(_ json.RawMessage, err *jsonrpc.Error) {
		c.returned = true
		switch {
		case err != nil:
			c.verdict, c.compacted = t.failureOf(err).Message, false
			t.endCompaction()
		case t.profile.compactsLater && c.verdict == "":
			c.stopTimer = t.link.After(compactionPatience, t.endCompaction)
		case t.profile.ordered:
			t.endCompaction()
		default:
			c.returned = false
			t.catchUp(t.endCompaction)
		}
	})
}

// onCompacted takes the agent's word on a compaction, whether we asked for it or not.
func (t *translator) onCompacted(verdict string, compacted bool) {
	c := t.compaction
	if c == nil {
		if t.live() {
			t.note(verdict)
		}
		return
	}
	if c.verdict, c.compacted = verdict, compacted; c.returned {
		t.endCompaction()
	}
}

// endCompaction needs a sign of success: a refusal is also a reply and an end_turn.
func (t *translator) endCompaction() {
	c := t.compaction
	c.stopTimer()
	t.compaction = nil
	saidSo := t.profile.compactedReply != "" && strings.HasPrefix(strings.TrimSpace(c.said.String()), t.profile.compactedReply)
	if c.compacted || c.verdict == "" && (saidSo || t.contextUsed < c.usedBefore) {
		t.note(cmp.Or(c.verdict, compactedNote))
		c.done(nil)
		return
	}
	c.done(errors.New(cmp.Or(c.verdict, agent.Excerpt(c.said.String(), maxCause), "it gave no sign of having done so")))
}
