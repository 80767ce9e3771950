package claude

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
)

var errWorking = errors.New("claude is working on a turn")

// outputTool takes the answer to a schema.
const outputTool = "StructuredOutput"

// A turn ends when the agent is idle and has dealt with every message of it. Idle alone is not
// enough: it may have been written before the agent read our last message.
type turn struct {
	promptID string
	// messages are those not yet dealt with, by UUID: true once the agent has begun on one.
	messages    map[string]bool
	interrupted bool
	cancelled   bool
	failure     *agent.Failure
	// note is the last message that Claude Code wrote itself. It explains the next result.
	note *frame
	// lastLine is the UUID of the newest message that the transcript has.
	lastLine string
	// output is the answer to the schema, and attempt the last input of the output tool.
	output, attempt string
	// sideWork: a model has been called outside the conversation's own stream.
	sideWork bool

	step     *step
	calls    map[string]*toolCall // by tool use ID, until their results
	requests map[string]*request
}

// compaction is a /compact that Compact sent. It belongs to no turn.
type compaction struct {
	uuid      string
	compacted bool
	refusal   string
	done      func(error)
}

func newTurn() *turn {
	return &turn{messages: map[string]bool{}, calls: map[string]*toolCall{}, requests: map[string]*request{}}
}

// working returns the running turn, and begins one if the agent has gone to work by itself.
func (t *translator) working() *turn {
	if t.turn == nil {
		t.turn = newTurn()
		t.emit(agent.TurnStarted{})
	}
	return t.turn
}

func (t *translator) Send(p agent.Prompt) error {
	if t.turn == nil {
		t.turn = newTurn()
	}
	if t.turn.promptID != "" {
		return errWorking
	}
	t.turn.promptID, t.turn.interrupted, t.turn.cancelled = p.ID, false, false
	t.titleSource = agent.Excerpt(p.Text, maxTitleSource)
	if p.Schema != nil && t.schema == nil {
		p.Text = agent.AskingForJSON(p.Text, p.Schema)
	}
	t.say(p)
	return nil
}

func (t *translator) Steer(p agent.Prompt, done func(error)) { done(t.steer(p)) }

func (t *translator) steer(p agent.Prompt) error {
	// After an interrupt the turn is as good as over, and the prompt deserves one of its own.
	if t.turn == nil || t.turn.interrupted {
		return agent.ErrNoTurn
	}
	t.say(p)
	t.emit(agent.Steered{PromptID: p.ID})
	return nil
}

// say adds a message to the running turn.
func (t *translator) say(p agent.Prompt) {
	t.turn.messages[p.ID] = false
	t.post(userFrame(p))
}

func (t *translator) Interrupt() error {
	if t.turn != nil {
		t.turn.interrupted = true
		t.call(object{"subtype": "interrupt", "cancel_queued": true}, nil)
	}
	return nil
}

func (t *translator) Compact(done func(error)) {
	if t.turn != nil || t.compaction != nil {
		done(errWorking)
		return
	}
	t.compaction = &compaction{uuid: uuid.NewString(), done: done}
	t.post(userFrame(agent.Prompt{ID: t.compaction.uuid, Text: "/compact"}))
}

func (t *translator) onCompacted(tokens int) {
	if t.compaction != nil {
		t.compaction.compacted = true
	}
	text := fmt.Sprintf("Context compacted from %d tokens.", tokens)
	t.emit(agent.Item{ID: t.newID(), Kind: agent.ItemSystem, Text: text, Done: true})
}

func (t *translator) endCompaction() {
	c := t.compaction
	t.compaction = nil
	if !c.compacted {
		c.done(errors.New(cmp.Or(c.refusal, "claude did not compact the context")))
		return
	}
	t.refreshContext(func() { c.done(nil) })
}

func (t *translator) onState(state string) {
	wasBusy := t.busy
	t.busy = state != "idle"
	if t.busy && !wasBusy && t.compaction == nil {
		t.working()
	}
	t.settle()
}

func (t *translator) onLifecycle(id, state string) {
	t.lifecycles = true
	over := state != "queued" && state != "started"
	if t.compaction != nil && id == t.compaction.uuid && over {
		t.endCompaction()
	}
	if t.turn == nil {
		return
	}
	begun, ours := t.turn.messages[id]
	if !ours {
		return
	}
	if !over {
		t.turn.messages[id] = state == "started"
		return
	}
	delete(t.turn.messages, id)
	// A message that was begun is also "cancelled" by an API error, which its result has told.
	switch {
	case state == "completed" || begun && t.turn.failure != nil:
	case t.turn.interrupted:
		t.turn.cancelled = true
	case !begun || state != "cancelled":
		t.setFailure(&agent.Failure{Kind: agent.FailureProtocol, Message: "Claude Code dropped a message: it was " + state + "."})
	}
	t.settle()
}

func (t *translator) onResult(f *frame) {
	if !t.ready {
		t.refusal = startupError(f)
		return
	}
	if t.compaction != nil && slices.Contains(f.MessageUUIDs, t.compaction.uuid) {
		t.compaction.refusal = resultText(f)
		t.passOver(f.ModelUsage)
		return
	}
	turn := t.turn
	if turn == nil {
		return
	}
	t.countStep()
	if turn.sideWork {
		t.countRest(f.ModelUsage)
	} else {
		t.passOver(f.ModelUsage)
	}
	if len(f.Output) > 0 && string(f.Output) != "null" {
		turn.output = string(f.Output)
	} else if f.Subtype == "error_max_structured_output_retries" && t.schema != nil {
		turn.output, f.IsError = turn.attempt, false // the session says what is wrong with it
	}
	aborted := strings.HasPrefix(f.TerminalReason, "aborted")
	failure := t.failureOf(f, turn.note)
	turn.note = nil
	if f.PromptEnding.Kind == "blocked_by_hook" && turn.lastLine == turn.promptID {
		turn.lastLine = "" // it is echoed, but not stored
	}
	switch {
	case aborted:
		turn.cancelled = true
	case failure != nil:
		t.setFailure(failure)
	case f.NumTurns == 0:
		// A local command. Its output also comes as an assistant message, but a compaction
		// repeats those.
		t.closeText("", agent.ItemText, "", f.Result, f.truncated)
	default:
		t.setFailure(nil)
		turn.cancelled = turn.cancelled && turn.interrupted
	}
	if !t.lifecycles {
		clear(turn.messages)
		t.settle()
	}
}

// mark notes where the turn has got to. Of the messages that are echoed, only the prompt is sure to
// be stored under the same UUID.
func (t *translator) mark(f *frame) {
	if turn := t.turn; turn != nil && f.UUID != "" && (!f.IsReplay || f.UUID == turn.promptID) {
		turn.lastLine = f.UUID
	}
}

// setFailure makes the last word of the agent the outcome, and keeps an earlier failure in view.
func (t *translator) setFailure(failure *agent.Failure) {
	if earlier := t.turn.failure; earlier != nil && (failure == nil || failure.Message != earlier.Message) {
		t.warn(earlier.Message, earlier.Message)
	}
	t.turn.failure = failure
}

// settle ends the turn if it is over.
func (t *translator) settle() {
	turn := t.turn
	if turn == nil || t.busy || len(turn.messages) > 0 {
		return
	}
	t.countStep()
	if turn.step != nil {
		t.reportCache(turn.step.began)
	}
	if turn.cancelled {
		t.setFailure(nil)
	}
	t.denyOpen()
	t.turn = nil
	clear(t.warned)
	if t.resumable {
		t.bookmark = cmp.Or(turn.lastLine, t.bookmark)
	}
	t.emit(agent.TurnEnded{PromptID: turn.promptID, Cancelled: turn.cancelled, Failure: turn.failure, Bookmark: t.bookmark, Output: turn.output})
	t.refreshContext(func() {})
	// /model and /effort report their changes in prose only.
	t.refreshSettings(t.reportChange)
}

// failureOf returns nil for a result that is a success.
func (t *translator) failureOf(result, note *frame) *agent.Failure {
	if note == nil || note.Message.Content.text() != result.Result {
		note = &frame{}
	}
	if !result.IsError && note.CommandOutcome.Kind != "failed" && result.PromptEnding.Kind != "blocked_by_hook" {
		return nil
	}
	failure := &agent.Failure{Kind: agent.FailureProtocol, Message: cmp.Or(resultText(result), "Claude Code failed without saying why.")}
	switch {
	case note.Error == "authentication_failed":
		failure.Kind, failure.LoginCommand = agent.FailureLogin, t.loginCommand
	case result.APIError == "usage_limit_reached":
		failure.Kind, failure.ResetsAt = agent.FailureLimit, agent.UnixTime(note.APIErrorParams.RateLimit.ResetsAt)
	case note.Error != "" || result.TerminalReason == "api_error":
		failure.Kind, failure.NoSuchModel = agent.FailureProvider, note.Error == "model_not_found"
	}
	return failure
}

// startupError explains a result that comes in place of the handshake.
func startupError(f *frame) error {
	text := resultText(f)
	switch {
	case f.StartupFailure == "resume_target_not_found" || strings.HasPrefix(text, "No conversation found"):
		return fmt.Errorf("%w: %s", agent.ErrSessionGone, text)
	case f.StartupFailure == "session_held_by_background":
		return fmt.Errorf("%w: %s", agent.ErrSessionBusy, text)
	case f.IsError:
		return fmt.Errorf("claude did not start: %s", text)
	}
	return nil
}

func resultText(f *frame) string { return cmp.Or(f.Result, strings.Join(f.Errors, "; ")) }
