package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// terms are what a task was ordered with. A message that has them has a caller who waits for its
// end, so it fails where a person's message would wait for an agent to be mended. Their JSON is
// file format.
type terms struct {
	Settings agent.Settings  `json:"settings,omitzero"`
	Deny     bool            `json:"deny,omitempty"`
	Schema   json.RawMessage `json:"schema,omitempty"`
	Deadline time.Time       `json:"deadline,omitzero"`
	MaxUSD   float64         `json:"max_usd,omitempty"`
	// Bound is set if its sender may not widen the mode, which the session may narrow while it waits.
	Bound bool `json:"bound,omitempty"`
	// Founding is set if the task made its session, and so gave it its settings.
	Founding bool `json:"founding,omitempty"`
}

func (t *terms) size() int {
	if t == nil {
		return 0
	}
	return len(t.Schema)
}

// verdict is an end that the session decides, not the agent.
type verdict struct {
	Outcome Outcome           `json:"outcome"`
	Kind    agent.FailureKind `json:"kind,omitempty"`
	Reason  string            `json:"reason,omitempty"`
}

func refused(reason string) verdict { return verdict{Failed, agent.FailureRefused, reason} }

// nextTerms are those of the head of the queue, if it has any.
func (s *Session) nextTerms() *terms {
	if len(s.queue) == 0 {
		return nil
	}
	return s.queue[0].terms
}

// halt stops the running task, which then has this end whatever the agent says.
func (s *Session) halt(v verdict) {
	if t := s.turn; t.verdict == nil {
		t.verdict = &v
		s.interrupt(interruptGrace)
	}
}

// drop ends a queued message. It becomes a task, so that whoever follows the session sees it end,
// unless that would cut the running task's reply in two.
func (s *Session) drop(position int, v verdict) error {
	r, err := s.take(position)
	switch {
	case err != nil:
	case s.turn != nil:
		s.discard(r, &v)
	default:
		s.latestTask = s.openTask(r)
		s.latestTask.value.FailureKind = v.Kind
		s.closeTask(s.latestTask, v.Outcome, v.Reason)
	}
	return err
}

// failNext ends the head of the queue, if it has terms, and says whether it did.
func (s *Session) failNext(kind agent.FailureKind, reason string) bool {
	return s.nextTerms() != nil && !s.closing && s.drop(0, verdict{Failed, kind, reason}) == nil
}

// failForLogin ends every queued message that has terms.
func (s *Session) failForLogin() {
	reason := "The agent needs a login: " + s.login.Message
	if s.login.Command != "" {
		reason = fmt.Sprintf("The agent needs a login (`%s`): %s", s.login.Command, s.login.Message)
	}
	s.dropWhere(func(*terms) bool { return !s.closing }, verdict{Failed, agent.FailureLogin, reason})
}

func (s *Session) dropWhere(match func(*terms) bool, v verdict) {
	for i := 0; i < len(s.queue); {
		if t := s.queue[i].terms; t == nil || !match(t) || s.drop(i, v) != nil {
			i++
		}
	}
}

// watchDeadlines ends what is overdue, and comes back for the next.
func (s *Session) watchDeadlines() {
	if s.closing {
		return
	}
	var next time.Time
	overdue := func(t *terms) bool {
		if t.Deadline.IsZero() || !time.Now().Before(t.Deadline) {
			return !t.Deadline.IsZero()
		}
		if next.IsZero() || t.Deadline.Before(next) {
			next = t.Deadline
		}
		return false
	}
	s.dropWhere(overdue, verdict{Outcome: TimedOut, Reason: "The deadline passed before the task could start."})
	if t := s.turn; t != nil && t.terms != nil && overdue(t.terms) {
		s.halt(verdict{Outcome: TimedOut, Reason: "The deadline passed."})
	}
	if !next.IsZero() {
		s.deadlineTimer.set(s, time.Until(next), s.watchDeadlines)
	}
}

// charge counts a model call against the running task's budget.
func (s *Session) charge(call agent.Call) {
	t := s.turn
	if t == nil || t.terms == nil || t.terms.MaxUSD == 0 || call.Tokens == (agent.Tokens{}) && call.USD == nil {
		return
	}
	usd, priced := s.config.Prices.Price(call)
	switch t.usd += usd; {
	case !priced:
		s.halt(refused(fmt.Sprintf("The budget cannot be kept: the agent called the model %q, whose price is unknown.", call.Model)))
	case t.usd > t.terms.MaxUSD:
		s.halt(verdict{Outcome: OverBudget, Reason: fmt.Sprintf("The task has cost $%.4g, over its budget of $%g.", t.usd, t.terms.MaxUSD)})
	}
}

// admits says why an agent could not meet the terms. Before it runs, only some reasons are known.
func (c *Config) admits(t *terms, can agent.Capabilities) error {
	switch {
	case t.MaxUSD > 0 && !can.Budget:
		return refuse(ErrInvalid, "%s does not report the cost of its model calls over the %s transport, so it cannot keep to a budget", c.AgentName, c.Transport)
	case (t.Settings.Model != "" || t.Settings.Effort != "") && !can.Settings:
		return refuse(ErrInvalid, "%s cannot be given a model or an effort over the %s transport", c.AgentName, c.Transport)
	case t.Settings.Mode != "" && c.CheckMode != nil:
		if err := c.CheckMode(t.Settings.Mode); err != nil {
			return refuse(ErrInvalid, "%v", err)
		}
	}
	return nil
}

// knowsPrice refuses a model whose calls would have no price.
func (c *Config) knowsPrice(model string, offered []agent.ModelOption) error {
	var option agent.ModelOption
	if i := slices.IndexFunc(offered, func(o agent.ModelOption) bool { return o.ID == model }); i >= 0 {
		option = offered[i]
	}
	if _, priced := c.Prices.Price(agent.Call{Model: cmp.Or(option.Billed, model)}); priced || option.OwnPrice {
		return nil
	}
	return refuse(ErrInvalid, "the price of the model %q is unknown, so a budget cannot be kept: choose another, or give its price with --prices", model)
}

// refuseNext ends the head of the queue if the agent would not keep its terms, and says whether it did.
func (s *Session) refuseNext() bool {
	t := s.nextTerms()
	if t == nil {
		return false
	}
	err := s.offersEffort(t.Settings)
	if chosen := &s.state.Chosen; err != nil && chosen.Effort == t.Settings.Effort && s.launchSettings().With(t.Settings) == s.launchSettings() {
		chosen.Effort, s.run.stale = "", s.canRestart() // the task that made the session gave it this one
	}
	if err = cmp.Or(err, s.meets(t)); err == nil {
		return false
	}
	if s.suits() && s.missesModel(t) {
		s.dropModel(t)
	}
	return s.failNext(agent.FailureRefused, "The task was not started: "+err.Error())
}

// missesModel says whether the agent runs another model than the one that the task names.
func (s *Session) missesModel(t *terms) bool {
	return t.Settings.Model != "" && t.Settings.Model != s.settings.Model && !s.choices.Aliases
}

// dropModel follows the refusal of a task's model, which the session has too if that task made it.
func (s *Session) dropModel(t *terms) {
	model := s.state.Chosen.Model
	if t == nil || !t.Founding || model == "" || model != t.Settings.Model {
		return
	}
	if s.preferLater(func(p *Preferences) { p.Model, p.Effort = "", "" }) == nil {
		s.notify(agent.LevelWarning, fmt.Sprintf("The model %q cannot be used, so later messages get the agent's default.", model))
	}
}

// offersEffort refuses an effort that a model on offer lacks.
func (s *Session) offersEffort(asked agent.Settings) error {
	if asked.Model == "" && s.lent() && !s.suits() {
		return nil // the model in force is another task's
	}
	model := cmp.Or(asked.Model, s.settings.Model)
	if s.suits() {
		model = s.settings.Model // the agent may know it by another name
	}
	if !slices.ContainsFunc(s.choices.Models, func(o agent.ModelOption) bool { return o.ID == model }) {
		return nil
	}
	return s.choices.Check(agent.Settings{Model: model}, agent.Settings{Effort: asked.Effort})
}

// meets says why the agent would not keep the terms. If it must restart for them, that shows more.
func (s *Session) meets(t *terms) error {
	mode, inForce := t.Settings.Mode, s.settings.Mode
	switch err := s.config.admits(t, s.capabilities); {
	case err != nil:
		return err
	case t.Bound && mode != "" && mode.Widens(s.ownMode()):
		return errors.New("the session's permission mode has changed, and its sender may not widen that")
	case !s.suits() && !s.canRestart():
		return errors.New("the agent must restart to take its settings, and would forget the conversation")
	case !s.suits():
		return nil
	case mode != "" && inForce != "" && inForce.Wider(mode):
		return fmt.Errorf("the agent runs in the %s mode, and did not take %s", inForce, mode)
	case s.missesModel(t):
		return cmp.Or(s.choices.Check(s.settings, agent.Settings{Model: t.Settings.Model}), fmt.Errorf("the agent did not take the model %q", t.Settings.Model))
	case t.MaxUSD > 0:
		return s.config.knowsPrice(s.settings.Model, s.choices.Models)
	}
	return nil
}
