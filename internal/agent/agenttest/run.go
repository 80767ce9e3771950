package agenttest

import (
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
)

// A Run is a started agent with a Recorder. Its methods fail the test on an error; use Conn
// where an error is expected.
type Run struct {
	*Recorder
	Conn agent.Conn
	t    testing.TB
}

// Start starts the driver, and closes it when the test ends. launch.Emit, if set, sees each
// event before the Recorder does.
func Start(t testing.TB, driver agent.Driver, launch agent.Launch) *Run {
	t.Helper()
	run, err := TryStart(t, driver, launch)
	if err != nil {
		t.Fatalf("Start: %v", err)
	}
	return run
}

// TryStart is Start for tests that expect an error.
func TryStart(t testing.TB, driver agent.Driver, launch agent.Launch) (*Run, error) {
	t.Helper()
	recorder, tap := NewRecorder(t), launch.Emit
	launch.Emit = func(event agent.Event) {
		if tap != nil {
			tap(event)
		}
		recorder.Emit(event)
	}
	conn, err := driver.Start(t.Context(), launch)
	if err != nil {
		if recorder.Current().Exited {
			t.Error("contract broken: a failed Start emitted Exited")
		}
		return nil, err
	}
	run := &Run{Recorder: recorder, Conn: conn, t: t}
	t.Cleanup(run.Close)
	if driver.Capabilities().Settings && len(All[agent.SettingsChanged](recorder)) == 0 {
		t.Error("contract broken: Start returned before SettingsChanged")
	}
	return run, nil
}

// Prompt makes a prompt with a new ID.
func Prompt(text string, images ...agent.Image) agent.Prompt {
	return agent.Prompt{ID: uuid.NewString(), Text: text, Images: images}
}

// Send starts a turn and returns the prompt's ID.
func (r *Run) Send(text string, images ...agent.Image) string {
	r.t.Helper()
	return r.send(Prompt(text, images...))
}

func (r *Run) send(prompt agent.Prompt) string {
	r.t.Helper()
	r.Expect(prompt.ID)
	r.must("Send", r.Conn.Send(r.t.Context(), prompt))
	return prompt.ID
}

// Ask sends a prompt and returns its turn, however that ended.
func (r *Run) Ask(text string, images ...agent.Image) Turn {
	r.t.Helper()
	return r.awaitTurn(r.Send(text, images...))
}

// AskFor is Ask with a schema for the answer.
func (r *Run) AskFor(schema, text string) Turn {
	r.t.Helper()
	prompt := Prompt(text)
	prompt.Schema = []byte(schema)
	return r.awaitTurn(r.send(prompt))
}

func (r *Run) awaitTurn(id string) Turn {
	r.t.Helper()
	for {
		if turn := r.AwaitTurnEnd(); turn.PromptID == id {
			return turn
		}
	}
}

// Steer adds a prompt to the running turn and returns its ID.
func (r *Run) Steer(text string) string {
	r.t.Helper()
	prompt := Prompt(text)
	r.must("Steer", r.Conn.Steer(r.t.Context(), prompt))
	if !slices.Contains(All[agent.Steered](r.Recorder), agent.Steered{PromptID: prompt.ID}) {
		r.t.Error("contract broken: Steer returned before Steered")
	}
	return prompt.ID
}

// Interrupt asks the agent to stop the turn.
func (r *Run) Interrupt() {
	r.t.Helper()
	r.must("Interrupt", r.Conn.Interrupt(r.t.Context()))
}

// Respond checks an answer as a session does, and gives it.
func (r *Run) Respond(request agent.Request, answer agent.Answer) {
	r.t.Helper()
	r.must("Request.Check", request.Check(answer))
	r.must("Respond", r.Conn.Respond(r.t.Context(), request.ID, answer))
}

// Configure checks a change as a session does, applies it and returns the settings in force.
func (r *Run) Configure(change agent.Settings) agent.Settings {
	r.t.Helper()
	current, before := r.Current(), len(All[agent.SettingsChanged](r.Recorder))
	r.must("Choices.Check", current.Choices.Check(current.Settings, change))
	r.must("Configure", r.Conn.Configure(r.t.Context(), change))
	if len(All[agent.SettingsChanged](r.Recorder)) == before {
		r.t.Error("contract broken: Configure returned before SettingsChanged")
	}
	return r.Current().Settings
}

// Close ends the agent.
func (r *Run) Close() {
	r.t.Helper()
	r.Conn.Close(3 * time.Second)
	if !r.Current().Exited {
		r.t.Error("contract broken: Close returned before Exited")
	}
}

func (r *Run) must(what string, err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%s: %v", what, err)
	}
}
