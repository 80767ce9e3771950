package agent

import (
	"context"

	"github.com/agentapi/agentapi/internal/proc"
)

// A Terminal is a Conn to an agent that runs in a terminal. Its Start returns once the process
// runs, having emitted Readiness, so that a person can see and answer whatever comes first.
type Terminal interface {
	Conn
	// Type sends keys as they are. It may be called at any moment.
	Type(ctx context.Context, keys string) error
	// Screen is the screen as plain text, with a channel that is closed when that may have
	// changed, or the agent has ended. Nothing is rendered while nobody calls it.
	Screen() (text string, changed <-chan struct{})
	// StyledScreen is Screen as ANSI, with the styles, the cursor and the modes that affect keys.
	StyledScreen() (ansi string, changed <-chan struct{})
}

// Readiness says whether an agent with no turn can take a prompt. Until the first one it can. While
// it cannot, and no request says why, the session shows it as starting.
type Readiness struct{ Ready bool }

// Greeted gives what a terminal showed when its agent first became ready, which may be nothing.
type Greeted struct{ Text string }

// Prompted reports, from an agent's log, that it took a prompt. Only a Journal or an Archive gives it.
type Prompted struct {
	Text string
	// Steer is set, by an Archive, if it joined a running turn.
	Steer bool
}

func (Readiness) event() {}
func (Greeted) event()   {}
func (Prompted) event()  {}

// DefaultColumns is the width of a terminal for which none was asked.
const DefaultColumns = 80

// TerminalConfig is the part of Config that only matters in a terminal.
type TerminalConfig struct {
	// Columns and Rows are 0 for the default size.
	Columns, Rows int
	// NoJournal leaves the agent's log unread, and JournalDir names where else to look for it.
	NoJournal  bool
	JournalDir string
}

// OpenJournal prepares to follow the log of a run that is about to start. It returns the command
// line to run, which may have gained flags that name or resume the conversation, and no Journal if
// this command keeps no log. It returns ErrSessionGone if Launch.Resume has none. It never calls
// Launch.Emit.
type OpenJournal func(config Config, launch Launch) (argv []string, journal Journal, err error)

// A Journal reads the log that an agent's terminal UI writes. It has no goroutine or timer: the
// driver calls it, from one goroutine at a time, when there is reason to think that it has grown.
type Journal interface {
	// Started names the agent's process, by which some logs are found most surely.
	Started(child proc.Identity)
	// Expect announces a prompt that is being typed. It tells this run's log from others in the
	// same directory.
	Expect(prompt string)
	// Read returns what the log has gained, in order: Identified, Titled, Prompted, Item (whole,
	// with no Delta), UsageChanged, Notice and TurnEnded (with no PromptID). It follows the agent
	// into a new conversation, and never gives what was logged before this run. With nothing new
	// it costs little more than a stat.
	Read() []Event
	Close()
}
