package session

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

func (b *bench) set(change agent.Settings) agent.Settings {
	b.t.Helper()
	c, err := b.Configure(ctx, change)
	b.must(err)
	return c.Settings
}

func TestSettingsAreCheckedAndReapplied(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		for _, bad := range []agent.Settings{{Mode: agent.ModeAuto}, {Model: "huge"}, {Model: "small", Effort: "low"}} {
			_, err := b.Configure(ctx, bad)
			wantRefusal(t, err, ErrInvalid)
		}
		b.set(agent.Settings{Effort: "high"})
		b.emit(agent.SettingsChanged{Settings: agent.Settings{Mode: agent.ModePlan, Model: "big", Effort: "high"}})
		b.kill()
		want(t, []agent.Settings{b.lastLaunch().Settings}, agent.Settings{Mode: agent.ModePlan, Effort: "high"})

		b.set(agent.Settings{Model: "small"})
		_, err := b.Clear(ctx, true)
		b.must(err)
		want(t, []agent.Settings{b.lastLaunch().Settings}, agent.Settings{Mode: agent.ModePlan, Model: "small"})
	})
}

func TestAModeFromTheCommandLineLastsOnlyWhileItIsGiven(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.set(agent.Settings{Mode: agent.ModePlan})
		b.set(agent.Settings{Mode: agent.ModeBypass})
		b.setup.Mode = ""
		b.kill()
		want(t, []agent.Mode{b.launches[0].Settings.Mode, b.lastLaunch().Settings.Mode}, agent.ModeBypass, "")
	}, func(b *bench) { b.setup.Mode = agent.ModeBypass })
}

func TestASettingThatNeedsARestartWaitsForAnIdleAgent(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.configErr = agent.ErrNeedsRestart
		bypass := agent.Settings{Mode: agent.ModeBypass}
		b.say("one")
		_, err := b.Configure(ctx, bypass)
		wantRefusal(t, err, ErrConflict)
		b.finish()

		b.startErrs = []error{errors.New("not as root")}
		_, err = b.Configure(ctx, bypass)
		wantRefusal(t, err, ErrConflict)
		b.pass(firstBackoff)
		want(t, []agent.Mode{b.now().Settings.Mode, b.set(bypass).Mode}, agent.ModeAsk, agent.ModeBypass)
		want(t, []string{b.lastLaunch().Resume}, "theirs")
	})
}

func TestMessagesWaitForACompaction(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		compacted := make(chan error)
		go func() { compacted <- b.Compact(ctx) }()
		synctest.Wait()
		wantRefusal(t, b.Compact(ctx), ErrConflict)
		b.say("one")
		want(t, b.received)
		b.pass(time.Minute)
		b.must(<-compacted)
		want(t, b.received, "one")
	})
}

func limitFor(d time.Duration) *agent.Failure {
	return &agent.Failure{Kind: agent.FailureLimit, Message: "limit", ResetsAt: time.Now().Add(d)}
}

func TestALimitHoldsTheQueueUntilItResets(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.say("one")
		b.say("two")
		b.say("three")
		b.finish(limitFor(time.Hour))
		b.pass(time.Hour - time.Second)
		want(t, b.outcomes(), Limited)
		b.pass(time.Second)
		want(t, b.received, "one", "two")

		b.finish(&agent.Failure{Kind: agent.FailureLimit})
		wantRefusal(t, b.ContinueAtReset(ctx, true), ErrConflict)
		b.pass(100 * time.Hour)
		b.say("mine")
		want(t, b.received, "one", "two", "mine")
		wantRefusal(t, b.ForgetLimit(ctx), ErrConflict)
	})
}

func TestAScheduledContinuationSurvivesACrashAndGoesFirst(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		full := 100.0
		b.say("one")
		b.say("two")
		b.emit(agent.UsageChanged{Usage: agent.Usage{RateLimits: []agent.RateLimit{{UsedPercent: &full, ResetsAt: time.Now().Add(time.Hour)}}}})
		b.finish(&agent.Failure{Kind: agent.FailureLimit})
		b.kill()
		b.pass(time.Hour)
		want(t, b.received, "one")
		b.pass(resetMargin)
		b.finish(limitFor(time.Hour))
		b.must(b.ContinueAtReset(ctx, false))
		b.pass(time.Hour)
		want(t, b.received, "one", continuation, "two")
	}, func(b *bench) { b.setup.AutoContinue = true })
}

func TestALoginIsAwaited(t *testing.T) {
	loggedOut := &agent.Failure{Kind: agent.FailureLogin, Message: "Not logged in", LoginCommand: "fake login"}
	scenario(t, func(t *testing.T, b *bench) {
		b.say("one")
		b.say("two")
		if status := b.now(); status.Login.Command != "fake login" || !status.Busy {
			t.Fatalf("status %+v", status)
		}
		b.must(b.RetryLogin(ctx))
		want(t, b.received)
		b.pass(loginRetry)
		want(t, b.received, "one")
		want(t, b.notices(), "The agent did not start: Not logged in")
		wantRefusal(t, b.RetryLogin(ctx), ErrConflict)

		b.finish(loggedOut)
		b.pass(time.Hour)
		want(t, b.queued(), "two")
		b.must(b.RetryLogin(ctx))
		want(t, append(b.received, b.lastLaunch().Resume), "one", "two", "theirs")
	}, func(b *bench) { b.startErrs = []error{loggedOut, loggedOut} })
}

func TestOnlyANewConversationUpdatesTheAgentAndGetsTheInitialPrompt(t *testing.T) {
	updates := 0
	scenario(t, func(t *testing.T, b *bench) {
		b.finish()
		b.kill()
		_, err := b.Clear(ctx, false)
		b.must(err)
		want(t, b.received, "hello")
		_, err = b.Clear(ctx, true)
		b.must(err)
		want(t, b.received, "hello", "hello")
		want(t, b.notices(), "The agent was not updated: offline")
		want(t, []int{updates}, 1)
	}, func(b *bench) {
		b.setup.InitialPrompt = "hello"
		b.setup.Update = func(context.Context) error { updates++; return errors.New("offline") }
	})
}

func TestStoredSettingsCannotKeepTheAgentFromStartingForEver(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.set(agent.Settings{Mode: agent.ModePlan, Model: "small"})
		for range maxIdleFailures {
			b.startErrs = append(b.startErrs, errors.New("no such model"))
		}
		b.kill()
		b.pass(time.Minute)
		want(t, []agent.Settings{b.now().Settings}, agent.Settings{Mode: agent.ModePlan, Model: "big"})
	})
}

func TestALatePromptStillGoesFirst(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.say("posted")
		b.SetInitialPrompt("piped")
		synctest.Wait()
		b.finish()
		want(t, b.received, "piped", "posted")
	}, func(b *bench) { b.setup.PromptFollows = true })
}
