package acp

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/jsonrpc"
)

const (
	// quiet is how long an agent must write nothing before output is no longer expected of it.
	quiet = 500 * time.Millisecond
	// quietInTool is that time in unprompted work while a tool runs.
	quietInTool = time.Minute
	// cancelAgain repeats a cancel, which is lost if it overtakes the start of the agent's work.
	cancelAgain = time.Second
)

var errWorking = errors.New("the agent is working on a turn")

// A turn ends with its prompt's result, once the agent has written what it had to say. Work that
// no prompt asked for has no result, and ends when the agent falls quiet.
type turn struct {
	promptID string
	// command: the prompt may be one that the agent handles itself, and does not save.
	command bool
	result  *promptResult
	// settling: the turn ends when the agent falls quiet.
	settling  bool
	stopTimer func()

	interrupted bool
	// cutShort: the interrupt has cancelled a request, so the work is undone whatever the result says.
	cutShort bool
	// denied: a request was refused, at which some agents cancel the turn.
	denied bool
	// failure and stopReason were reported apart from the result, and overrule it.
	failure    *agent.Failure
	stopReason string
	// suspect is the last output, if it looks like an error in place of a reply.
	suspect string
	// answered: there is a reply, a tool call, a plan or a command's note.
	answered bool

	// open is the reply or thinking that is growing, without its text.
	open      agent.Item
	text      strings.Builder
	messageID string
	calls     map[string]*call
	// lastCall is the one that ended last, if nothing has been said since.
	lastCall *call
}

type promptResult struct {
	StopReason string `json:"stopReason"`
	Usage      usage  `json:"usage"`
	Meta       struct {
		Quota struct {
			Models []struct {
				Model string `json:"model"`
			} `json:"model_usage"`
		} `json:"quota"`
	} `json:"_meta"`
	err *jsonrpc.Error
}

func newTurn() *turn { return &turn{calls: map[string]*call{}, stopTimer: func() {}} }

func (u *turn) toolRuns() bool {
	for _, c := range u.calls {
		if c.shown() && !c.done {
			return true
		}
	}
	return false
}

// working returns the turn that output belongs to, and begins one if there is none.
func (t *translator) working() *turn {
	if t.turn == nil {
		t.turn, t.late = newTurn(), true
		t.turn.settling = true
		t.emit(agent.TurnStarted{})
	}
	turn := t.turn
	turn.suspect = ""
	t.stir()
	t.late = t.late || turn.result != nil
	if turn.promptID != "" && !turn.command {
		t.stored()
	}
	return turn
}

func (t *translator) Send(p agent.Prompt) error {
	if t.compaction != nil || t.turn != nil && t.turn.promptID != "" {
		return errWorking
	}
	if t.turn == nil {
		t.turn = newTurn()
	}
	t.closeText()
	turn := t.turn
	turn.stopTimer()
	turn.promptID, turn.settling, turn.answered, turn.failure = p.ID, false, false, nil
	turn.command = strings.HasPrefix(strings.TrimSpace(p.Text), "/")
	t.replaying = false
	if t.profile.storesAtOnce {
		t.stored()
	}
	t.call("session/prompt", object{"prompt": promptBlocks(p)}, func(data json.RawMessage, err *jsonrpc.Error) {
		result := agent.Decode[promptResult](data)
		result.err = err
		t.onResult(turn, &result)
	})
	return nil
}

func (t *translator) Steer(_ agent.Prompt, done func(error)) { done(agent.ErrUnsupported) }

func (t *translator) Interrupt() error {
	turn := t.turn
	if turn == nil || turn.interrupted {
		return nil
	}
	if turn.result != nil {
		if turn.settling {
			turn.cutShort = len(t.requests) > 0
			t.end()
		}
		return nil
	}
	turn.interrupted, turn.cutShort = true, len(t.requests) > 0
	t.cancel(turn)
	t.cancelRequests()
	if turn.promptID == "" {
		t.end()
	}
	return nil
}

func (t *translator) cancel(turn *turn) {
	t.peer.Notify("session/cancel", object{"sessionId": t.sessionID})
	turn.stopTimer()
	turn.stopTimer = t.link.After(cancelAgain, func() { t.cancel(turn) })
}

// onResult costs a turn time only if output is missing, or the agent is known to be late with it.
func (t *translator) onResult(turn *turn, result *promptResult) {
	turn.stopTimer()
	turn.result = result
	if t.profile.losesSession && turn.abandoned() {
		t.countTurn(result)
		t.counted, result.Usage = agent.Tokens{}, usage{}
		t.reopen(t.end)
		return
	}
	if t.profile.ordered {
		t.end()
		return
	}
	t.catchUp(func() {
		unfinished := result.StopReason == "end_turn" && (!turn.answered || turn.toolRuns())
		switch {
		case t.turn != turn:
		case !turn.interrupted && (t.late || unfinished):
			turn.settling = true
			t.stir()
		default:
			t.end()
		}
	})
}

// catchUp calls then once all that the agent has written so far has been read: the protocol has
// it answer a method that it does not know, and that answer comes after the rest.
func (t *translator) catchUp(then func()) {
	over := false
	once := func() {
		if !over {
			over = true
			then()
		}
	}
	stop := t.link.After(quiet, once)
	t.peer.Call("_agentapi/sync", object{}, func(json.RawMessage, *jsonrpc.Error) {
		stop()
		once()
	})
}

// stir starts a settling turn's wait again. It ends once the agent has written nothing for a while
// and waits for no answer.
func (t *translator) stir() {
	turn := t.turn
	if turn == nil || !turn.settling {
		return
	}
	turn.stopTimer()
	delay := quiet
	if turn.promptID == "" && turn.toolRuns() {
		delay = quietInTool
	}
	turn.stopTimer = t.link.After(delay, func() {
		if len(t.requests) == 0 {
			t.end()
		}
	})
}

// finish ends a turn that only waits for late output.
func (t *translator) finish() {
	if t.turn != nil && t.turn.result != nil {
		t.end()
	}
}

func (t *translator) end() {
	turn := t.turn
	turn.stopTimer()
	t.closeText()
	t.cancelRequests()
	end := agent.TurnEnded{PromptID: turn.promptID, Cancelled: turn.interrupted, Failure: turn.failure}
	if turn.result != nil {
		t.countTurn(turn.result)
		end.Failure = t.failureIn(turn)
		// An interrupt that came too late cancels nothing. Some agents answer one with an error.
		end.Cancelled = turn.cutShort || turn.result.cancelled() && !turn.abandoned() || turn.interrupted && end.Failure != nil
	}
	if end.Cancelled {
		end.Failure = nil
	}
	t.turn, t.pastCalls = nil, turn.calls
	clear(t.warned)
	t.emit(end)
	t.fetchTitle()
}

// abandoned reports a cancellation for which the user gave no cause.
func (u *turn) abandoned() bool { return u.result.cancelled() && !u.interrupted && !u.denied }

func (r *promptResult) cancelled() bool {
	return r.StopReason == "cancelled" || r.err != nil && r.err.Code == codeCancelled
}
