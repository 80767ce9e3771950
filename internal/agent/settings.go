package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Mode is a permission mode. The empty Mode is the agent's own policy, or one with no name here.
type Mode string

// The permission modes.
const (
	ModeBypass      Mode = "bypass"      // tools run without asking
	ModeAuto        Mode = "auto"        // the agent's own review decides
	ModeAsk         Mode = "ask"         // tools that need approval become requests
	ModePlan        Mode = "plan"        // the agent proposes a plan before it changes anything
	ModeAcceptEdits Mode = "acceptEdits" // as ask, but file edits need no approval
	ModeDontAsk     Mode = "dontAsk"     // what would need approval is denied
)

// Widens says whether m may let something run unasked that another mode would not. Few modes are
// surely narrower on every agent: Codex runs more in dontAsk than in ask, and Claude Code in plan.
func (m Mode) Widens(from Mode) bool {
	narrower := from == ModeBypass && m != "" || m == ModeAsk && (from == ModeAcceptEdits || from == ModeAuto)
	return m != from && !narrower
}

// ParseMode reads a mode in either of its spellings and in any letter case.
func ParseMode(name string) (Mode, error) {
	switch strings.ToLower(name) {
	case "":
		return "", nil
	case "bypass", "bypasspermissions":
		return ModeBypass, nil
	case "auto":
		return ModeAuto, nil
	case "ask", "default":
		return ModeAsk, nil
	case "plan":
		return ModePlan, nil
	case "acceptedits":
		return ModeAcceptEdits, nil
	case "dontask":
		return ModeDontAsk, nil
	}
	return "", fmt.Errorf("unknown permission mode %q: use ask, acceptEdits, auto, plan, dontAsk or bypass", name)
}

// Settings are the choices that can change while an agent runs.
type Settings struct {
	Mode   Mode   `json:"permission_mode,omitempty"`
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
}

// With returns s overlaid with the non-empty fields of change.
func (s Settings) With(change Settings) Settings {
	return Settings{
		Mode:   cmp.Or(change.Mode, s.Mode),
		Model:  cmp.Or(change.Model, s.Model),
		Effort: cmp.Or(change.Effort, s.Effort),
	}
}

// Options are choices that only some agents have, and that they take only at launch. A zero field
// leaves the agent's own default alone.
type Options struct {
	// DeniedTools are not offered to the model.
	DeniedTools []string `json:"denied_tools,omitempty"`
	// Sandbox is read-only, workspace-write or danger-full-access. It wins over the sandbox of
	// the mode, but never over ModePlan.
	Sandbox string `json:"sandbox,omitempty"`
	// WebSearch is disabled, cached or live. WebSearchEnabled counts only while that is empty.
	WebSearch        string `json:"web_search,omitempty"`
	WebSearchEnabled *bool  `json:"web_search_enabled,omitempty"`
	// ExtraDirs may be written besides the working directory.
	ExtraDirs []string `json:"extra_dirs,omitempty"`
	// DefaultModel, which every agent with settings takes, makes a resumed conversation go on with
	// the model that a new one would get, not the last one used. Settings.Model wins over it.
	DefaultModel bool `json:"default_model,omitempty"`
}

// Choices are the values that Settings can take.
type Choices struct {
	Modes  []Mode        `json:"permission_modes"`
	Models []ModelOption `json:"models"`
	// Aliases says that a launch may name a model in other ways too, which the provider judges.
	Aliases bool `json:"-"`
}

// ModelOption is a model on offer. Settings.Model holds its ID whenever it is the one in force.
type ModelOption struct {
	ID            string   `json:"id"`
	Name          string   `json:"name"`
	Description   string   `json:"description,omitempty"`
	Efforts       []string `json:"efforts,omitempty" doc:"Lowest first."`
	DefaultEffort string   `json:"default_effort,omitempty"`
	// Billed is the Item.Model of its calls, if that is not ID. OwnPrice says that they have Item.USD.
	Billed   string `json:"-"`
	OwnPrice bool   `json:"-"`
}

// Check says why change cannot be made to the settings in force. Agents accept unknown values
// and then misbehave, so the check is ours.
func (c Choices) Check(inForce, change Settings) error {
	if change.Mode != "" && !slices.Contains(c.Modes, change.Mode) {
		return notOffered("permission mode", change.Mode, c.Modes)
	}
	var ids, efforts []string
	for _, m := range c.Models {
		ids = append(ids, m.ID)
		if m.ID == inForce.With(change).Model {
			efforts = m.Efforts
		}
	}
	if change.Model != "" && !slices.Contains(ids, change.Model) {
		return notOffered("model", change.Model, ids)
	}
	if change.Effort != "" && !slices.Contains(efforts, change.Effort) {
		return notOffered("effort", change.Effort, efforts)
	}
	return nil
}

func notOffered[T ~string](what string, value T, offered []T) error {
	if len(offered) == 0 {
		return fmt.Errorf("the %s cannot be chosen with this agent and model", what)
	}
	return fmt.Errorf("%s %q is not on offer: choose one of %q", what, value, offered)
}
