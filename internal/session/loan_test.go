package session

import (
	"cmp"
	"errors"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
)

var bypass = agent.Settings{Mode: agent.ModeBypass}

func TestALoanIsRepaidAfterACrashAndThenForgotten(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		b := f.add("a")
		b.manager = f.Manager
		b.order(Order{Prompt: "lent", SessionID: b.ID(), Settings: agent.Settings{Mode: agent.ModePlan, Model: "small"}})
		want(t, []agent.Settings{b.conn.settings}, agent.Settings{Mode: agent.ModePlan, Model: "small"})
		f.kill()
		repaid := func() []any {
			b.say("own")
			launch := b.lastLaunch()
			b.finish()
			b.pass(idlePark)
			return []any{*cmp.Or(launch.UsualMode, new(agent.Mode("unset"))), launch.Settings, launch.Options.DefaultModel}
		}
		want(t, repaid(), any(agent.ModeAsk), any(agent.Settings{Model: "big"}), false)
		want(t, repaid(), any(agent.Mode("unset")), any(agent.Settings{}), false)
	})
}

func TestTheNextTaskDoesNotInheritAnApprovedPlansMode(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		plan := Order{Prompt: "plan", Settings: agent.Settings{Mode: agent.ModePlan}}
		b.order(plan)
		b.order(plan)
		b.emit(agent.SettingsChanged{Settings: b.conn.settings.With(bypass)})
		b.finish()
		want(t, []any{b.now().Settings.Mode, len(b.received)}, any(agent.ModePlan), 2)
	})
}

func TestASenderGetsNoUseOfALentMode(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		b := f.add("a")
		b.manager = f.Manager
		wide := Order{Prompt: "wide", SessionID: b.ID(), Settings: bypass}
		b.order(wide)
		wantRefusal(t, b.EditQueued(sender, b.queueID(b.order(wide)), "mine"), access.ErrDenied)
		_, err := b.Submit(sender, Submission{Text: "mine", Dispatch: DispatchSteer})
		wantRefusal(t, err, access.ErrDenied)
		mine, err := b.Submit(sender, Submission{Text: "mine"})
		b.must(err)
		wantRefusal(t, b.SteerQueued(sender, b.queueID(mine.TaskKey)), access.ErrDenied)
		b.must(b.CancelTask(ctx, mine.TaskKey))
		b.finish()
		b.finish()

		want(t, []any{b.now().Lifecycle, b.now().Settings.Mode}, any(Parked), any(agent.ModeAsk))
		_, _, err = f.Assign(sender, wide)
		wantRefusal(t, err, access.ErrDenied)
	})
}

func TestASendersQueuedModeDoesNotOutlastTheSessions(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.say("busy")
		_, key, err := b.manager.Assign(sender, Order{Prompt: "wide", Settings: bypass})
		b.must(err)
		_, err = b.Configure(ctx, agent.Settings{Mode: agent.ModeAsk})
		b.must(err)
		b.finish()
		want(t, []any{b.task(key).FailureKind, len(b.received)}, any(agent.FailureRefused), 1)
	}, func(b *bench) { b.setup.Mode = agent.ModeBypass })
}

func TestLentSettingsThatCannotStartCostTheSessionNothing(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		_, err := b.Configure(ctx, agent.Settings{Model: "small"})
		b.must(err)
		b.say("busy")
		for range maxIdleFailures {
			b.order(Order{Prompt: "wide", Settings: bypass})
			b.startErrs = append(b.startErrs, errors.New("no bypass"))
		}
		b.say("after")
		b.finish()
		b.pass(time.Minute)
		want(t, b.received, "busy", "after")
		want(t, []string{b.now().Settings.Model}, "small")
	})
}

func TestAMessageTriesTheLoginAgainAfterALentTask(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.order(Order{Prompt: "wide", Settings: bypass})
		b.say("waits")
		b.finish(&agent.Failure{Kind: agent.FailureLogin})
		b.say("logged in")
		want(t, b.received, "wide", "waits")
	})
}
