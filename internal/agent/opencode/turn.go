package opencode

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/agentapi/agentapi/internal/agent"
)

// turn is one or more runs of OpenCode's loop. It is over when the events show the session idle
// after the last run that we began, every call has been answered, and no message is left unread.
type turn struct {
	promptID string
	// compacted is set if this is no turn to the outside, but a call of compact.
	compacted func(error)
	// marker is the message that asks for a compaction.
	marker string

	messages []*message
	// order numbers the user messages, OpenCode's own included, as they are stored.
	order map[string]int
	// created holds the times of the messages that the session keeps, by ID.
	created map[string]int64
	// held are the steers that wait until the prompt is stored.
	held  []func()
	calls int
	// awaited is set from when we begin a run until the events show its end. needs is the message
	// that the run is for, and flushing says that it may never have begun.
	awaited, flushing bool
	needs             *message

	step *step
	// problem is the last error event since the step began. halting says that it came in the middle
	// of the step, so that a false idle follows.
	problem *problem
	halting bool
	refusal error // the server's answer to a message that failed

	interrupted bool
	declined    bool // the user chose to stop at a request
	gaveUp      *agent.Failure
	tidied      bool
}

// message is one of ours.
type message struct {
	id           string
	read, nudged bool
}

func newTurn(promptID string) *turn {
	return &turn{promptID: promptID, order: map[string]int{}, created: map[string]int64{}}
}

func (u *turn) stored(m *message) bool { return m == nil || u.order[m.id] > 0 }

func (u *turn) unread() []*message {
	return slices.DeleteFunc(slices.Clone(u.messages), func(m *message) bool { return m.read })
}

func (u *turn) releaseSteers() {
	held := u.held
	u.held = nil
	for _, steer := range held {
		steer()
	}
}

// track makes a call that the turn waits for, so that it cannot hit the next one.
func (t *translator) track(method, path string, body any, then func(reply)) {
	u := t.turn
	if u == nil {
		t.call(method, path, body, then)
		return
	}
	u.calls++
	t.call(method, path, body, func(r reply) {
		then(r)
		u.calls--
		t.settle()
	})
}

func (t *translator) send(prompt agent.Prompt) error {
	switch u := t.turn; {
	case u == nil:
		t.turn = newTurn(prompt.ID)
		t.say(prompt)
	case u.promptID == "" && u.compacted == nil:
		u.promptID = prompt.ID
		t.add(prompt, func(err error) { u.refusal = cmp.Or(u.refusal, err) })
	default:
		return errors.New("OpenCode is still working")
	}
	return nil
}

func (t *translator) steer(prompt agent.Prompt, done func(error)) {
	switch u := t.turn; {
	case u == nil || u.compacted != nil || u.interrupted:
		done(agent.ErrNoTurn)
	case !u.stored(u.needs):
		u.held = append(u.held, func() { t.steer(prompt, done) })
	default:
		t.add(prompt, func(err error) {
			if err == nil {
				t.emit(agent.Steered{PromptID: prompt.ID})
			}
			done(err)
		})
	}
}

// say stores a message and runs the loop.
func (t *translator) say(prompt agent.Prompt) {
	m, body := t.compose(prompt)
	t.run("/message", body, m)
}

// add only stores a message. A running loop reads it before its next step; if the loop ends first,
// settle starts another. A second prompt that asks for a reply can be stranded in that gap.
func (t *translator) add(prompt agent.Prompt, then func(error)) {
	u := t.turn
	m, body := t.compose(prompt)
	body["noReply"] = true
	t.track(http.MethodPost, t.path("/message"), body, func(r reply) {
		if r.err() != nil {
			u.messages = slices.DeleteFunc(u.messages, func(other *message) bool { return other == m })
		}
		then(refusal(r))
	})
}

func (t *translator) compose(prompt agent.Prompt) (*message, object) {
	t.used = true
	m := &message{id: newMessageID()}
	t.turn.messages = append(t.turn.messages, m)
	parts := []object{}
	if prompt.Text != "" {
		parts = append(parts, object{"type": "text", "text": prompt.Text})
	}
	return m, t.envelope(m, append(parts, t.attachments(prompt)...))
}

func (t *translator) envelope(m *message, parts []object) object {
	body, settings := object{"messageID": m.id, "agent": t.agentName(), "parts": parts}, t.inForce()
	if settings.Model != "" {
		body["model"] = modelRef(settings.Model)
	}
	if settings.Effort != "" {
		body["variant"] = settings.Effort
	}
	return body
}

// run makes a call that lasts as long as the loop. Unlike the events that follow prompt_async, its
// error cannot be mistaken for another prompt's.
func (t *translator) run(route string, body object, needs *message) {
	u := t.turn
	u.awaited, u.needs = true, needs
	t.track(http.MethodPost, t.path(route), body, func(r reply) {
		if u.refusal = cmp.Or(u.refusal, refusal(r)); r.err() != nil && u.awaited {
			// An abort is followed by an idle event even if nothing ran, after all that there is to see.
			u.flushing = true
			t.abort()
		}
	})
}

func (t *translator) abort() {
	u := t.turn
	t.track(http.MethodPost, t.path("/abort"), nil, func(r reply) {
		if err := r.err(); err != nil {
			t.warn("abort", "The turn could not be stopped. "+err.Error())
			u.awaited = u.awaited && !u.flushing
		}
	})
}

func (t *translator) interrupt() error {
	u := t.turn
	if u == nil || u.compacted != nil {
		return agent.ErrNoTurn
	}
	u.interrupted = true
	t.dropRequests()
	if t.busy { // an abort before the loop has begun does nothing, so onStatus makes that one
		t.abort()
	}
	return nil
}

// giveUp stops a turn that would wait in vain.
func (t *translator) giveUp(failure *agent.Failure) {
	if u := t.turn; u != nil && !u.interrupted {
		u.gaveUp, u.interrupted = failure, true
		t.dropRequests()
		t.abort()
	}
}

func (t *translator) compact(done func(error)) {
	switch model := t.inForce().Model; {
	case t.turn != nil:
		done(errors.New("OpenCode is still working"))
	case !t.resumable || model == "":
		done(errors.New("there is nothing to compact yet"))
	default:
		t.turn = newTurn("")
		t.turn.compacted = done
		t.run("/summarize", modelRef(model), nil)
	}
}

func (t *translator) onStatus(s status) {
	switch s.Type {
	case "idle":
		t.onIdle()
	case "busy", "retry":
		if t.turn == nil {
			t.turn = newTurn("")
			t.emit(agent.TurnStarted{})
		}
		if !t.busy && t.turn.interrupted {
			t.abort()
		}
		t.busy = true
		if s.Type == "retry" {
			t.takeBackText()
			t.onRetry(s)
		}
	}
}

func (t *translator) onIdle() {
	u := t.turn
	switch {
	case u == nil:
		return
	case u.halting: // the step's last parts and a second idle follow
		u.halting = false
		return
	case u.flushing || t.busy && u.stored(u.needs):
		u.awaited, u.flushing = false, false
	}
	t.busy = false
	t.settle()
}

func (u *turn) onError(p *problem) {
	u.problem, u.halting = p, u.step != nil && !u.step.completed()
}

func (t *translator) onUserMessage(m info) {
	u := t.turn
	if u.order[m.ID] > 0 {
		return
	}
	u.order[m.ID] = len(u.order) + 1
	// Those of earlier turns come again when their diffs are ready.
	if slices.ContainsFunc(u.messages, func(ours *message) bool { return ours.id == m.ID }) {
		t.lastModel = cmp.Or(modelID(m.Model.ProviderID, m.Model.ModelID), t.lastModel)
		t.reportChange()
		if !t.resumable {
			t.resumable = true
			t.identify()
		}
		u.releaseSteers()
	}
}

// settle ends the turn if it is over, or starts the run that it still needs.
func (t *translator) settle() {
	u := t.turn
	if u == nil || t.busy || u.awaited || u.calls > 0 {
		return
	}
	end, unread := t.outcome(), u.unread()
	switch {
	case end.Cancelled || end.Failure != nil:
	case len(unread) > 0:
		// The same ID with no parts runs the loop on a stored message.
		m := unread[len(unread)-1]
		m.nudged = true
		t.run("/message", t.envelope(m, []object{}), m)
		return
	case u.step != nil && u.step.denied:
		// A denial also refuses the calls that wait beside it, and that stops the loop.
		u.step.denied = false
		t.say(agent.Prompt{Text: "One tool call was denied, and those waiting beside it were dropped with it. Go on without the denied one."})
		return
	}
	if !u.tidied {
		u.tidied = true
		t.tidy(end)
		if u.calls > 0 {
			return
		}
	}
	t.closeStep()
	for _, created := range u.created {
		t.newest = max(t.newest, created)
	}
	end.Bookmark = bookmark(t.newest)
	t.turn = nil
	clear(t.warned)
	switch {
	case u.compacted == nil:
		t.emit(end)
	case end.Failure != nil:
		u.compacted(end.Failure)
	case end.Cancelled:
		u.compacted(errors.New("the compaction was stopped"))
	default:
		u.compacted(nil)
	}
	u.releaseSteers()
}

// tidy removes what the next turn would otherwise act on: requests, the messages of a cancelled
// turn that the model never saw, and a compaction that failed, which would take a prompt's place.
func (t *translator) tidy(end agent.TurnEnded) {
	u := t.turn
	t.dropRequests()
	var ids []string
	if end.Cancelled {
		for _, m := range u.unread() {
			ids = append(ids, m.id)
		}
	}
	if u.compacted != nil && u.marker != "" && (end.Cancelled || end.Failure != nil) {
		ids = append(ids, u.marker)
		if u.step != nil {
			ids = append(ids, u.step.ID)
		}
	}
	for _, id := range ids {
		t.track(http.MethodDelete, t.path("/message/"+url.PathEscape(id)), nil, func(reply) {})
		delete(u.created, id)
	}
}
