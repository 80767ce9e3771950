package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/jsonrpc"
)

var errWorking = errors.New("codex is working on a turn")

// A turn of ours is made of one or more of Codex's: a steer can come just too late for one, and an
// approved plan is carried out in the next. It also waits for its subagents.
type turn struct {
	promptID string
	// parts are Codex's turns by ID: true until completed.
	parts map[string]bool
	// calls counts the replies that the turn waits for.
	calls int
	// schema is that of the answer, which each part is given.
	schema json.RawMessage

	interrupted bool
	cancelled   bool
	failure     *agent.Failure
	sweep       *sweep

	// heard counts the user's messages in this part, and unanswered says that no output has
	// followed the last.
	heard      int
	unanswered bool
	retried    bool
	plan       string
	model      string
	step       string
	items      map[string]*item // open ones, by Codex's ID
}

// compaction is a turn of Codex's that Compact began. It is no turn of ours.
type compaction struct {
	turnID string
	done   func(error)
}

func newTurn() *turn { return &turn{parts: map[string]bool{}, items: map[string]*item{}} }

// inTurn reports whether one of Codex's turns belongs to ours. A command of an earlier one can
// still report.
func (t *translator) inTurn(id string) bool {
	if t.turn == nil {
		return false
	}
	_, ok := t.turn.parts[id]
	return ok
}

func (t *translator) Send(p agent.Prompt) error {
	if t.turn == nil {
		t.turn = newTurn()
	}
	if t.turn.promptID != "" {
		return errWorking
	}
	t.turn.promptID, t.turn.interrupted, t.turn.cancelled, t.turn.failure = p.ID, false, false, nil
	if !t.working() { // a running part keeps the schema that it began with
		t.turn.schema = agent.StrictSchema(p.Schema)
	}
	if p.Schema != nil && t.turn.schema == nil {
		p.Text = agent.AskingForJSON(p.Text, p.Schema)
	}
	t.say(p, t.failOn)
	return nil
}

func (t *translator) Steer(p agent.Prompt, done func(error)) {
	// After an interrupt the turn is as good as over, and the prompt deserves one of its own.
	if t.turn == nil || t.turn.interrupted {
		done(agent.ErrNoTurn)
		return
	}
	t.say(p, func(err error) {
		if err == nil {
			t.emit(agent.Steered{PromptID: p.ID})
		}
		done(err)
	})
}

// say adds a message to the turn. turn/start joins Codex's running turn or else begins one, so
// unlike turn/steer it cannot miss.
func (t *translator) say(p agent.Prompt, then func(error)) {
	turn := t.turn
	turn.calls++
	params := object{"threadId": t.main.id, "input": userInput(p)}
	if turn.schema != nil {
		params["outputSchema"] = turn.schema
	}
	t.rpc.Call("turn/start", params, func(result json.RawMessage, err *jsonrpc.Error) {
		turn.calls--
		switch id := agent.Decode[struct{ Turn wireTurn }](result).Turn.ID; {
		case err != nil:
			then(err)
		case id == "":
			then(errors.New("its reply names no turn"))
		default:
			if !t.inTurn(id) {
				turn.parts[id] = true
			}
			then(nil)
		}
		t.settle()
	})
}

func (t *translator) failOn(refusal error) {
	if refusal != nil {
		t.turn.failure = &agent.Failure{Kind: agent.FailureProtocol, Message: "Codex did not take the message: " + refusal.Error()}
	}
}

func (t *translator) Compact(done func(error)) {
	if t.turn != nil || t.compaction != nil {
		done(errWorking)
		return
	}
	c := &compaction{done: done}
	t.compaction = c
	t.rpc.Call("thread/compact/start", object{"threadId": t.main.id}, func(_ json.RawMessage, err *jsonrpc.Error) {
		if err != nil && t.compaction == c {
			t.compaction = nil
			done(err)
		}
	})
}

func (t *translator) onTurnStarted(th *thread, id string) {
	if c := t.compaction; th == t.main && c != nil && c.turnID == "" {
		c.turnID = id
		return
	}
	if t.turn == nil {
		t.turn = newTurn()
		t.emit(agent.TurnStarted{})
	}
	th.turnID, th.spawned, th.ended, th.report = id, false, "", ""
	turn := t.turn
	turn.sweep.abandon()
	turn.sweep = nil
	if th == t.main {
		// The last part's outcome is the turn's, but an earlier failure stays in view.
		if turn.failure != nil {
			t.warn(turn.failure.Message)
		}
		turn.parts[id], turn.model, turn.step = true, t.inForce.model, ""
		turn.failure, turn.plan, turn.heard = nil, "", 0
		t.withdraw(isPlan)
	}
	if turn.interrupted {
		t.interrupt(th)
	}
}

func (t *translator) onTurnCompleted(th *thread, end wireTurn) {
	if c := t.compaction; th == t.main && c != nil && c.turnID == end.ID {
		if t.compaction = nil; end.Status == "completed" {
			c.done(nil)
		} else {
			c.done(errors.New(cmp.Or(end.Error.Message, "the compaction was "+end.Status)))
		}
		return
	}
	if th.turnID == end.ID {
		th.turnID = ""
		clear(th.patches)
	}
	if th == t.main {
		t.bookmark = end.ID
	}
	switch turn := t.turn; {
	case turn == nil:
		return
	case th != t.main:
		turn.cancelled = turn.cancelled || turn.interrupted && end.Status == "interrupted"
		t.subagentEnded(th, end.Status, end.Error.Message)
	case !t.inTurn(end.ID) && turn.calls == 0:
	case end.Status == "interrupted":
		turn.parts[end.ID], turn.cancelled = false, true
		_ = t.Interrupt() // if Codex stopped by itself, its commands and subagents have not
	case end.Status != "completed":
		turn.parts[end.ID], turn.failure, turn.plan = false, t.failureOf(end.Error), ""
	default:
		turn.parts[end.ID] = false
		// Codex stores a steer that is still waiting when its turn ends, and does not answer it.
		if turn.heard > 1 && turn.unanswered && !turn.interrupted && turn.calls == 0 {
			t.say(agent.Prompt{}, t.failOn)
		}
	}
	t.settle()
}

// working reports whether a model is at work for the turn, or about to be.
func (t *translator) working() bool {
	if t.turn == nil {
		return false
	}
	return slices.Contains(slices.Collect(maps.Values(t.turn.parts)), true) ||
		slices.ContainsFunc(t.threads(), func(th *thread) bool { return th.turnID != "" || th.spawned })
}

// settle takes the turn's next step once Codex is idle, the last of which is to end it.
func (t *translator) settle() {
	turn := t.turn
	if turn == nil || turn.calls > 0 || t.working() || slices.ContainsFunc(t.requests, isPlan) {
		return
	}
	if plan := turn.plan; plan != "" && t.inForce.plan {
		turn.plan = ""
		if !turn.interrupted {
			t.proposePlan(plan)
			return
		}
		turn.cancelled = true
	}
	if turn.interrupted && !t.swept() {
		return
	}
	t.refuseAll()
	if !turn.cancelled {
		t.leaveRunning()
	} else if turn.failure != nil {
		t.warn(turn.failure.Message)
		turn.failure = nil
	}
	turn.sweep.abandon()
	t.turn = nil
	clear(t.warned)
	t.emit(agent.TurnEnded{PromptID: turn.promptID, Cancelled: turn.cancelled, Failure: turn.failure, Bookmark: t.bookmark})
}
