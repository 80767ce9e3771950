package pi

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

var errWorking = errors.New("pi is working on a turn")

// A turn ends when Pi has answered each of its prompts and is idle. It can hold several of Pi's
// runs, or none: an extension's command needs no run, and a late steer starts another.
type turn struct {
	promptID string
	// awaited counts the responses that must come first, and commands those that are due from
	// extensions' commands.
	awaited, commands int
	// unsure says that a run may be starting of which no event has told yet.
	unsure bool
	// joined says that a prompt of ours went into Pi's queue.
	joined bool
	// held are the prompts that wait for a compaction to end.
	held []func()

	// marked says that the bookmark has been asked for since Pi last had something to store.
	marked   bool
	bookmark string

	interrupted, cancelled bool
	// answered and failure tell of the last model call. rejected is a prompt that came to nothing,
	// which no later answer makes up for.
	answered          bool
	failure, rejected *agent.Failure

	step *step
	// cut is the step that reached the output limit, which Pi may yet take back.
	cut   *step
	calls map[string]*toolCall // until their results
	// executing are the calls that Pi has begun, oldest first, with those that tools make.
	executing []*toolCall
}

func newTurn() *turn { return &turn{calls: map[string]*toolCall{}} }

func (t *translator) Send(p agent.Prompt) error {
	if t.turn == nil {
		t.turn = newTurn()
	}
	if t.turn.promptID != "" {
		return errWorking
	}
	t.turn.promptID, t.turn.interrupted, t.turn.cancelled = p.ID, false, false
	t.say(p, "followUp")
	return nil
}

// Steer does not wait for Pi's response, which an extension can put off for as long as it likes.
func (t *translator) Steer(p agent.Prompt, done func(error)) {
	if t.turn == nil || t.turn.interrupted {
		done(agent.ErrNoTurn)
		return
	}
	t.say(p, "steer")
	t.emit(agent.Steered{PromptID: p.ID})
	done(nil)
}

// await is call for a response that the turn must wait for.
func (t *translator) await(command object, then func(*frame)) {
	t.turn.awaited++
	t.call(command, func(f *frame) {
		t.turn.awaited--
		then(f)
		t.settle()
	})
}

func (t *translator) say(p agent.Prompt, behavior string) {
	turn := t.turn
	turn.marked = false
	name, _, _ := strings.Cut(p.Text, " ")
	isCommand := t.commands[name]
	if isCommand {
		turn.commands++
	}
	t.await(promptCommand(p, behavior), func(f *frame) {
		if isCommand {
			turn.commands--
		}
		switch disposition := agent.Decode[struct{ Disposition string }](f.Data).Disposition; {
		case !f.Success && turn.interrupted:
			turn.cancelled = true
		case !f.Success && t.compacting:
			turn.held = append(turn.held, func() { t.say(p, behavior) })
		case !f.Success:
			turn.rejected = t.failureOf(f.err().Error(), t.model.Provider, agent.FailureProtocol)
		case disposition == "started":
			t.onRun()
		case disposition == "queued":
			turn.joined, turn.unsure = true, true
			if turn.interrupted {
				t.abort()
			}
		default:
			turn.unsure = true
			t.survey(func(error) {}) // a command can reload the extensions, or add a provider
		}
	})
}

func (t *translator) onRun() {
	if t.turn == nil {
		t.turn = newTurn()
		t.emit(agent.TurnStarted{})
	}
	if t.running {
		return
	}
	t.running, t.turn.answered, t.turn.marked = true, false, false
	if t.turn.interrupted {
		t.abort() // the last one came too early to stop this run
	} else {
		t.turn.cancelled = false
	}
}

func (t *translator) onSettled(aborted bool) {
	t.running = false
	// An extension that compacts after the last answer aborts a run with nothing left to do.
	if turn := t.turn; turn != nil && aborted && (turn.interrupted || !turn.answered) {
		turn.cancelled = true
	}
	t.settle()
}

// Interrupt dismisses the dialogs, which an abort would wait for. The abort goes first, so that no
// tool runs where an extension takes a dismissal for consent.
func (t *translator) Interrupt() error {
	turn := t.turn
	if turn == nil {
		return nil
	}
	turn.cancelled = turn.cancelled || len(turn.held)+len(t.dialogs) > 0
	turn.interrupted, turn.held = true, nil
	t.abort()
	t.dismiss(func(*dialog) bool { return true })
	return nil
}

func (t *translator) abort() {
	t.await(object{"type": "clear_queue"}, func(f *frame) {
		t.turn.cancelled = t.turn.cancelled || !agent.Decode[queue](f.Data).empty()
	})
	t.call(object{"type": "abort"}, func(*frame) { t.settle() })
}

// settle ends the turn if it is over.
func (t *translator) settle() {
	turn := t.turn
	if turn == nil || turn.awaited > 0 || t.running || t.compacting {
		return
	}
	if turn.unsure {
		turn.unsure = false
		turn.awaited++
		t.refresh(func(s state) {
			turn.awaited--
			if s.IsStreaming {
				turn.unsure = true // the end of that run brings us back
			} else {
				t.settle()
			}
		})
		return
	}
	if !turn.marked && t.identity.ID != "" {
		turn.marked = true
		t.findBookmark()
		return
	}
	end := agent.TurnEnded{PromptID: turn.promptID, Cancelled: turn.cancelled, Bookmark: turn.bookmark}
	if t.queued && turn.joined {
		// It would join the next prompt.
		t.queued = false
		t.call(object{"type": "clear_queue"}, func(*frame) {})
		turn.rejected = &agent.Failure{Kind: agent.FailureProtocol, Message: "Pi stopped before it took a message."}
	}
	if turn.rejected != nil && !turn.cancelled {
		t.setFailure(turn.rejected)
	}
	if !turn.cancelled {
		end.Failure = turn.failure
	}
	t.dismiss(func(*dialog) bool { return true })
	t.turn = nil
	clear(t.warned)
	t.emit(end)
	t.refresh(func(state) {})
}

// setFailure makes the last word of the agent the outcome, and keeps an earlier failure in view.
func (t *translator) setFailure(failure *agent.Failure) {
	if earlier := t.turn.failure; earlier != nil && (failure == nil || failure.Message != earlier.Message) {
		t.warn(earlier.Message, earlier.Message)
	}
	t.turn.failure = failure
}

func (t *translator) onRetry(f *frame) {
	if t.turn != nil && f.Type == "auto_retry_start" {
		t.turn.failure = nil
	}
	t.warn("retry", fmt.Sprintf("A model request failed (%s). Pi retries up to %d times.", agent.Excerpt(f.ErrorMessage, maxCause), f.MaxAttempts))
}

func (t *translator) onExtensionError(f *frame) {
	message := fmt.Sprintf("An extension failed (%s): %s", f.ExtensionPath, f.Error)
	// The second is a prompt that a command gave Pi.
	if t.turn != nil && (f.Event == "command" || f.Event == "send_user_message" && !t.running) {
		t.turn.rejected = t.failureOf(message, t.model.Provider, agent.FailureProtocol)
	} else {
		t.warn(message, message)
	}
	t.settle()
}

func (t *translator) Compact(done func(error)) {
	if t.turn != nil || t.compacting {
		done(errWorking) // Pi would abort it
		return
	}
	t.inCompact = true
	t.call(object{"type": "compact"}, func(f *frame) {
		t.inCompact = false
		done(f.err())
	})
}

func (t *translator) onCompactionEnd(f *frame) {
	t.compacting = false
	if r := f.Result; r != nil {
		t.emit(agent.Item{ID: t.newID(), Kind: agent.ItemSystem, Text: fmt.Sprintf("Context compacted from %d tokens.", r.TokensBefore), Done: true})
		t.context = agent.ContextUsage{Used: r.EstimatedTokensAfter, Size: t.model.ContextWindow}
		t.report()
	} else if f.ErrorMessage != "" && !t.inCompact {
		t.warn(f.ErrorMessage, f.ErrorMessage)
	}
	turn := t.turn
	if turn == nil {
		return
	}
	turn.marked = false
	if r := f.Result; r != nil {
		t.countSideWork("", r.Usage)
	}
	if f.WillRetry {
		turn.failure = nil
		t.retract(turn.cut)
	}
	turn.cancelled = turn.cancelled || f.Aborted && turn.interrupted
	for _, say := range turn.held {
		say()
	}
	turn.held = nil
	t.settle()
}
