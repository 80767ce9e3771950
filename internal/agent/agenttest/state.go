package agenttest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// Turn is a turn that has ended.
type Turn struct {
	agent.TurnEnded
	// Items are in the order of opening, with deltas folded in. A tool call is Done once its
	// result is.
	Items []agent.Item
	// Steered holds the IDs of the prompts that joined.
	Steered []string
}

// Completed reports whether the turn was neither cancelled nor a failure.
func (t Turn) Completed() bool { return !t.Cancelled && t.Failure == nil }

// Of returns the items of one kind.
func (t Turn) Of(kind agent.ItemKind) []agent.Item {
	return slices.DeleteFunc(slices.Clone(t.Items), func(i agent.Item) bool { return i.Kind != kind })
}

// Reply joins the text items that are not empty with newlines.
func (t Turn) Reply() string {
	var texts []string
	for _, item := range t.Of(agent.ItemText) {
		if item.Text != "" {
			texts = append(texts, item.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (t Turn) String() string {
	lines := []string{describe(t.TurnEnded)}
	for _, item := range t.Items {
		lines = append(lines, describe(item))
	}
	return strings.Join(lines, "\n")
}

// Current is the latest of everything that a driver has reported.
type Current struct {
	Identified agent.Identified
	Title      string
	Settings   agent.Settings
	Choices    agent.Choices
	Usage      agent.Usage
	// Items belong to the running turn.
	Items  []agent.Item
	Exited bool
}

// state folds events as a session does, and refuses those that the contract rules out.
type state struct {
	current    Current
	promptID   string // of the Send whose turn has not ended
	unprompted bool   // TurnStarted has come, and its TurnEnded has not
	turn       Turn
	items      map[string]int  // positions in turn.Items, by ID
	calls      map[string]int  // positions of the tool calls, by ToolUseID
	counted    map[string]bool // steps that have had their ItemUsage
	requests   map[string]bool // every request of the run; false once withdrawn
	ended      []Turn
}

func newState() state {
	return state{items: map[string]int{}, calls: map[string]int{}, counted: map[string]bool{}, requests: map[string]bool{}}
}

func (s *state) running() bool { return s.promptID != "" || s.unprompted }

func (s *state) apply(event agent.Event) error {
	if s.current.Exited {
		return errors.New("an event follows Exited")
	}
	switch e := event.(type) {
	case agent.Exited:
		s.current.Exited = true
	case agent.Identified:
		s.current.Identified = e
		return require(e.ID != "", "the conversation has no ID")
	case agent.Titled:
		s.current.Title = e.Title
	case agent.SettingsChanged:
		s.current.Settings = e.Settings
		if e.Choices != nil {
			s.current.Choices = *e.Choices
		}
	case agent.UsageChanged:
		usage := &s.current.Usage
		usage.Context = cmp.Or(e.Usage.Context, usage.Context)
		usage.PromptCache = cmp.Or(e.Usage.PromptCache, usage.PromptCache)
		if e.Usage.RateLimits != nil {
			usage.RateLimits = e.Usage.RateLimits
		}
	case agent.Notice:
		return require(e.Message != "" && e.Level != "", "a notice lacks its message or level")
	case agent.TurnStarted:
		// It may follow Expect: the agent began just before the Send.
		again := s.unprompted
		s.unprompted = true
		return require(!again, "a turn starts inside another")
	case agent.Steered:
		again := slices.Contains(s.turn.Steered, e.PromptID)
		s.turn.Steered = append(s.turn.Steered, e.PromptID)
		return errors.Join(require(s.running(), "Steered comes outside a turn"), require(!again, "Steered comes twice"))
	case agent.TurnEnded:
		return s.end(e)
	case agent.Item:
		return s.put(e)
	case agent.Delta:
		i, ok := s.items[e.ItemID]
		if !ok || s.turn.Items[i].Done {
			return errors.New("a delta has no open item")
		}
		s.turn.Items[i].Text += e.Text
	case agent.RequestOpened:
		return s.open(e.Request)
	case agent.RequestWithdrawn:
		if !s.requests[e.RequestID] {
			return errors.New("the withdrawn request is not open")
		}
		s.requests[e.RequestID] = false
	}
	return nil
}

func (s *state) end(e agent.TurnEnded) error {
	switch {
	case e.PromptID == "" && !s.unprompted:
		return errors.New("an unprompted turn ends without TurnStarted")
	case e.PromptID != "" && e.PromptID != s.promptID:
		return errors.New("no Send waits for this TurnEnded")
	case e.PromptID != "":
		s.promptID = ""
	}
	s.turn.TurnEnded = e
	s.ended = append(s.ended, s.turn)
	s.turn, s.unprompted = Turn{}, false
	clear(s.items)
	clear(s.calls)
	return require(e.Failure == nil || e.Failure.Kind != "" && e.Failure.Message != "", "a failure lacks its kind or message")
}

func (s *state) put(item agent.Item) error {
	if item.ID == "" || item.Kind == "" {
		return errors.New("an item lacks its ID or kind")
	}
	if !s.running() {
		// Compact has no turn, and may still leave a note and its cost.
		return require((item.Kind == agent.ItemSystem || item.Kind == agent.ItemUsage) && item.Done, "an item comes outside a turn")
	}
	at, known := s.items[item.ID]
	switch {
	case !known:
		at = len(s.turn.Items)
		s.items[item.ID] = at
		s.turn.Items = append(s.turn.Items, item)
	case s.turn.Items[at].Done:
		return errors.New("a closed item changes")
	case s.turn.Items[at].Kind != item.Kind:
		return errors.New("an item changes its kind")
	default:
		s.turn.Items[at] = item
	}

	switch item.Kind {
	case agent.ItemToolCall:
		s.calls[item.ToolUseID] = at
		return errors.Join(
			require(item.ToolUseID != "" && item.ToolName != "", "a tool call lacks its ToolUseID or name"),
			require(json.Valid(item.ToolInput), "ToolInput is not valid JSON"),
			require(!item.Done, "a tool call is Done before its result"))
	case agent.ItemToolResult:
		call, ok := s.calls[item.ToolUseID]
		if !ok || s.turn.Items[call].Done {
			return errors.New("a tool result has no open call")
		}
		s.turn.Items[call].Done = item.Done
	case agent.ItemUsage:
		again := item.Step != "" && s.counted[item.Step]
		s.counted[item.Step] = true
		return require(!again, "a model call is counted twice")
	}
	return nil
}

func (s *state) open(r agent.Request) error {
	_, again := s.requests[r.ID]
	s.requests[r.ID] = true
	return errors.Join(
		require(r.ID != "" && !again, "a request's ID is empty or used before"),
		require(r.Kind != "" && r.Title != "", "a request lacks its kind or title"),
		require(len(r.Options)+len(r.Questions) > 0, "a request cannot be answered"),
		require(r.Input == nil || json.Valid(r.Input), "a request's Input is not valid JSON"))
}

func require(ok bool, otherwise string) error {
	if ok {
		return nil
	}
	return errors.New(otherwise)
}

// describe shows an event on one line of bounded length.
func describe(event agent.Event) string {
	data, err := json.Marshal(event)
	if err != nil {
		return fmt.Sprintf("%T %.600s", event, fmt.Sprintf("%+v", event))
	}
	return fmt.Sprintf("%T %.600s", event, data)
}
