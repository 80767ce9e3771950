package agent

import "time"

// An Event is something that a driver reports. The driver does not change it afterwards.
type Event interface{ event() }

// Identified names the agent's own conversation. It is emitted again when either field changes.
type Identified struct {
	ID string
	// Resumable is true once the agent has stored something that Launch.Resume can open.
	Resumable bool
}

// Titled gives the conversation's name.
type Titled struct{ Title string }

// CapabilitiesChanged replaces the driver's declared capabilities for this run.
type CapabilitiesChanged struct{ Capabilities Capabilities }

// SettingsChanged gives all the settings in force. A driver with the Settings capability emits
// it before Start returns, and whenever the user or the agent changes one.
type SettingsChanged struct {
	Settings Settings
	// Choices is nil when the values on offer are unchanged.
	Choices *Choices
}

// UsageChanged updates the parts of the usage that are not nil.
type UsageChanged struct{ Usage Usage }

// TurnStarted reports work that no prompt asked for. A turn begun by Send needs none.
type TurnStarted struct{}

// Steered confirms that a prompt has joined the running turn.
type Steered struct{ PromptID string }

// TurnEnded reports that the agent is idle again. The session closes whatever items and
// requests are still open. With neither Cancelled nor a Failure, the turn completed.
type TurnEnded struct {
	// PromptID is that of the Send that began the turn, or empty after TurnStarted.
	PromptID  string
	Cancelled bool
	Failure   *Failure
	// Bookmark, from an agent that can fork, names the end of this turn for Fork.After.
	Bookmark string
	// Output is the answer to Prompt.Schema, if the agent gives it apart from its text. It is not yet checked.
	Output string
}

// ToolsListed gives the names of the tools that the agent has.
type ToolsListed struct{ Names []string }

// Delta appends text to an open item.
type Delta struct {
	ItemID string
	Text   string
}

// RequestOpened reports that the agent waits for an answer. A dialog that is drawn anew is reported
// again with the same ID.
type RequestOpened struct{ Request Request }

// RequestWithdrawn reports that the agent stopped waiting without one.
type RequestWithdrawn struct{ RequestID string }

// Notice is a problem that the user should see but that does not end the turn.
type Notice struct {
	Level   Level
	Message string
}

// Level is how serious a Notice is.
type Level string

// The levels of a Notice.
const (
	LevelWarning Level = "warning"
	LevelError   Level = "error"
)

// Exited is the last event of a run. A turn that was running gets no TurnEnded.
type Exited struct {
	// Reason gives the exit status and the end of the agent's stderr.
	Reason string
}

func (Identified) event()          {}
func (Titled) event()              {}
func (CapabilitiesChanged) event() {}
func (SettingsChanged) event()     {}
func (UsageChanged) event()        {}
func (TurnStarted) event()         {}
func (Steered) event()             {}
func (TurnEnded) event()           {}
func (Item) event()                {}
func (Delta) event()               {}
func (RequestOpened) event()       {}
func (RequestWithdrawn) event()    {}
func (Notice) event()              {}
func (ToolsListed) event()         {}
func (Exited) event()              {}

// Failure is why a turn or a start failed. Start and Send may return one as their error.
type Failure struct {
	Kind    FailureKind
	Message string
	// ResetsAt is when a usage limit ends, if the agent says.
	ResetsAt time.Time
	// LoginCommand is the shell command that mends a FailureLogin.
	LoginCommand string
	// NoSuchModel is set if the provider has no such model, or none for this account.
	NoSuchModel bool
}

func (f *Failure) Error() string { return f.Message }

// FailureKind lets a client act on a failure without reading its prose.
type FailureKind string

// The kinds of Failure.
const (
	FailureLogin    FailureKind = "login"    // not logged in, or the login has expired
	FailureLimit    FailureKind = "limit"    // the account's usage limit, not a passing 429
	FailureProvider FailureKind = "provider" // any other error from the model's provider
	FailureCrash    FailureKind = "crash"    // the agent's process ended
	FailureProtocol FailureKind = "protocol" // the agent refused or misunderstood us
	FailureRefused  FailureKind = "refused"  // the task's terms cannot be met; only a session gives it
)
