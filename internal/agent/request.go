package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Request is something that the agent cannot go on without.
type Request struct {
	// ID is the driver's own, unique in its run.
	ID    string      `json:"id"`
	Kind  RequestKind `json:"kind" enum:"approval,question,plan"`
	Title string      `json:"title"`
	// Detail is the plan, the diff or the reason.
	Detail    string          `json:"detail,omitempty"`
	ToolName  string          `json:"tool_name,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	// Feedback says that Answer.Text reaches the agent.
	Feedback  bool       `json:"feedback,omitempty"`
	Options   []Option   `json:"options,omitempty"`
	Questions []Question `json:"questions,omitempty"`
	// Screen is set if the request is a dialog in the agent's terminal, which keys can answer too.
	Screen string `json:"screen,omitempty" doc:"The dialog as the agent's terminal shows it."`
}

// RequestKind says what a request asks for.
type RequestKind string

// The kinds of Request.
const (
	RequestApproval RequestKind = "approval"
	RequestQuestion RequestKind = "question"
	RequestPlan     RequestKind = "plan"
)

// Option is one way to decide a request.
type Option struct {
	ID          string     `json:"id"`
	Label       string     `json:"label"`
	Kind        OptionKind `json:"kind" enum:"allow,allow_always,deny,cancel,other"`
	Description string     `json:"description,omitempty"`
	// Wide marks an approval that is listed before a narrower one.
	Wide bool `json:"-"`
}

// OptionKind lets a client choose an option without knowing the agent's IDs.
type OptionKind string

// The kinds of Option.
const (
	OptionAllow       OptionKind = "allow"
	OptionAllowAlways OptionKind = "allow_always"
	OptionDeny        OptionKind = "deny"
	OptionCancel      OptionKind = "cancel"
	OptionOther       OptionKind = "other"
)

// Question is one question of a request. With no Options it takes any text.
type Question struct {
	ID          string           `json:"id"`
	Question    string           `json:"question"`
	Header      string           `json:"header,omitempty"`
	Options     []QuestionOption `json:"options,omitempty"`
	MultiSelect bool             `json:"multi_select,omitempty"`
	FreeText    bool             `json:"free_text,omitempty"`
	// Secret answers reach the agent but are never stored.
	Secret bool `json:"secret,omitempty"`
	// Optional questions may be left unanswered.
	Optional bool `json:"optional,omitempty"`
}

// QuestionOption is a suggested answer.
type QuestionOption struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// Answer decides a request with an option, or answers its questions.
type Answer struct {
	OptionID string              `json:"option_id,omitempty"`
	Answers  map[string][]string `json:"answers,omitempty" doc:"Chosen labels or typed text, by question ID."`
	Text     string              `json:"text,omitempty" doc:"Feedback, where the request takes it."`
}

// Option finds the option with the given ID.
func (r Request) Option(id string) (Option, bool) {
	i := slices.IndexFunc(r.Options, func(o Option) bool { return o.ID == id })
	if i < 0 {
		return Option{}, false
	}
	return r.Options[i], true
}

// FirstOption finds the first option of the first of these kinds that the request has.
func (r Request) FirstOption(kinds ...OptionKind) (Option, bool) {
	for _, kind := range kinds {
		if i := slices.IndexFunc(r.Options, func(o Option) bool { return o.Kind == kind }); i >= 0 {
			return r.Options[i], true
		}
	}
	return Option{}, false
}

// Widens says whether an option may allow more than this one request. Drivers list the narrowest
// approval first or mark those before it, and what an unknown option of a terminal's dialog does is anyone's guess.
func (r Request) Widens(option Option) bool {
	first := slices.IndexFunc(r.Options, func(o Option) bool { return o.Kind == OptionAllow && !o.Wide })
	switch option.Kind {
	case OptionAllowAlways:
		return true
	case OptionAllow:
		return option.Wide || r.Kind != RequestQuestion && r.Options[first].ID != option.ID
	case OptionOther:
		return r.Screen != "" && r.Kind != RequestQuestion
	default:
		return false
	}
}

// Check says why an answer does not fit the request.
func (r Request) Check(a Answer) error {
	if a.Text != "" && !r.Feedback {
		return errors.New("this request takes no feedback text")
	}
	if a.OptionID != "" || len(r.Questions) == 0 {
		return r.checkOption(a)
	}
	for id := range a.Answers {
		if !slices.ContainsFunc(r.Questions, func(q Question) bool { return q.ID == id }) {
			return fmt.Errorf("this request has no question %q", id)
		}
	}
	for _, q := range r.Questions {
		if err := q.check(a.Answers[q.ID]); err != nil {
			return err
		}
	}
	return nil
}

func (r Request) checkOption(a Answer) error {
	if len(r.Options) == 0 && r.Screen != "" {
		return errors.New("this dialog has no options that we can read: answer it with raw keys")
	} else if len(r.Options) == 0 {
		return errors.New("this request takes answers, not an option_id")
	}
	if _, ok := r.Option(a.OptionID); !ok {
		ids := make([]string, len(r.Options))
		for i, o := range r.Options {
			ids[i] = o.ID
		}
		return fmt.Errorf("option_id must be one of: %s", strings.Join(ids, ", "))
	}
	if len(a.Answers) > 0 {
		return errors.New("give an option_id or answers, not both")
	}
	return nil
}

func (q Question) check(values []string) error {
	if len(values) == 0 && !q.Optional {
		return fmt.Errorf("question %q needs an answer", q.ID)
	}
	if len(values) > 1 && !q.MultiSelect {
		return fmt.Errorf("question %q takes one answer", q.ID)
	}
	for _, v := range values {
		if strings.TrimSpace(v) == "" {
			return fmt.Errorf("question %q has a blank answer", q.ID)
		}
		offered := slices.ContainsFunc(q.Options, func(o QuestionOption) bool { return o.Label == v })
		if !offered && !q.FreeText && len(q.Options) > 0 {
			return fmt.Errorf("question %q takes only the labels of its options", q.ID)
		}
	}
	return nil
}
