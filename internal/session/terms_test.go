package session

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
)

var needsN = json.RawMessage(`{"type":"object","required":["n"]}`)

func (b *bench) order(o Order) string {
	b.t.Helper()
	_, key, err := b.manager.Assign(ctx, o)
	b.must(err)
	return key
}

func (b *bench) task(key string) Task {
	b.t.Helper()
	progress, err := b.Find(key)
	b.must(err)
	return progress.Task
}

func (b *bench) answer(text string) {
	b.emit(agent.Item{ID: "a", Kind: agent.ItemText, Text: text, Done: true})
	b.finish()
}

func TestAnAnswerIsRepairedTwiceAtMost(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		mended, hopeless := b.order(Order{Prompt: "one", Schema: needsN}), b.order(Order{Prompt: "two", Schema: needsN})
		b.answer("{}")
		want(t, []bool{b.now().Busy, strings.Contains(b.received[0], string(needsN)), strings.Contains(b.received[1], "missing properties")}, true, true, true)
		b.answer("```json\n{ \"n\": 1 }\n```")
		want(t, []string{string(b.task(mended).Output)}, `{"n":1}`)
		b.answer("no")
		b.finish()
		b.answer("never")
		want(t, b.outcomes(), Completed, InvalidOutput)
		report, err := b.Await(ctx, hopeless, time.Hour, "")
		b.must(err)
		reply, err := report.Reply()
		b.must(err)
		want(t, []any{reply, len(b.received), b.messages()[0]}, "never", 5, "user: one")
	})
}

func TestADeadlineCountsInTheQueueAndAcrossACrash(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		running, queued := b.order(Order{Prompt: "one", Timeout: time.Minute}), b.order(Order{Prompt: "two", Timeout: time.Second})
		b.say("three")
		later := b.order(Order{Prompt: "four", Timeout: time.Hour})
		b.pass(time.Second)
		want(t, []Outcome{b.task(running).Outcome, b.task(queued).Outcome}, "", TimedOut)
		b.deaf = true
		b.pass(time.Minute + interruptGrace)
		want(t, b.outcomes(), TimedOut, "")
		crash(t, b.path, b.close)
		b.pass(time.Hour)
		b.open()
		want(t, []Outcome{b.task(later).Outcome}, TimedOut)
		want(t, b.received, "one", "three")
	})
}

func TestABudget(t *testing.T) {
	const sonnet = "claude-sonnet-4-5"
	call := func(model string) agent.Item {
		return agent.Item{ID: "u", Kind: agent.ItemUsage, Done: true, Model: model, Tokens: &agent.Tokens{Input: 100_000}}
	}
	scenario(t, func(t *testing.T, b *bench) {
		_, _, err := b.manager.Assign(ctx, Order{Prompt: "unpriced", MaxUSD: 1})
		wantRefusal(t, err, ErrInvalid)
		order := Order{Prompt: "priced", MaxUSD: 0.5, Settings: agent.Settings{Model: sonnet}}
		first, second := b.order(order), b.order(order)
		b.emit(call(sonnet))
		want(t, b.outcomes(), "")
		b.emit(call(sonnet))
		b.emit(call("mystery"))
		want(t, []any{b.task(first).Outcome, b.task(second).FailureKind}, any(OverBudget), any(agent.FailureRefused))
	}, func(b *bench) { b.fake.capabilities.Budget = true })
}

func TestATasksSettingsHoldForItAlone(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.say("before")
		b.order(Order{Prompt: "wide", Settings: agent.Settings{Mode: agent.ModeBypass}})
		want(t, []agent.Mode{b.conn.settings.Mode}, agent.ModeAsk)
		b.finish()
		want(t, []any{b.conn.settings.Mode, b.lastLaunch().Resume}, any(agent.ModeBypass), "theirs")
		_, err := b.Configure(sender, agent.Settings{Mode: agent.ModeBypass})
		wantRefusal(t, err, access.ErrDenied)
		b.finish()
		want(t, []agent.Mode{b.now().Settings.Mode}, agent.ModeAsk)

		launches := len(b.launches)
		b.order(Order{Prompt: "same", Settings: agent.Settings{Mode: agent.ModeAsk}})
		b.finish()
		want(t, []int{len(b.launches)}, launches)
		odd := b.order(Order{Prompt: "odd", Settings: agent.Settings{Effort: "huge"}})
		want(t, []agent.FailureKind{b.task(odd).FailureKind}, agent.FailureRefused)
		want(t, b.received, "before", "wide", "same")
	})
}

func TestRequestsAreDenied(t *testing.T) {
	options := []agent.Option{{ID: "yes", Kind: agent.OptionAllow}, {ID: "stop", Kind: agent.OptionCancel}, {ID: "no", Kind: agent.OptionDeny}}
	scenario(t, func(t *testing.T, b *bench) {
		b.order(Order{Prompt: "approval", Deny: true})
		b.emit(agent.RequestOpened{Request: agent.Request{ID: "r", Options: options}})
		want(t, []string{b.answers[0].OptionID}, "no")
		b.finish()

		b.order(Order{Prompt: "question", Deny: true})
		b.emit(agent.RequestOpened{Request: agent.Request{ID: "q", Questions: []agent.Question{{ID: "q"}}}})

		b.order(Order{Prompt: "plan", Deny: true, Settings: agent.Settings{Mode: agent.ModePlan}})
		b.emit(agent.RequestOpened{Request: agent.Request{ID: "p", Kind: agent.RequestPlan, Detail: "1. Think", Options: options}})
		want(t, b.outcomes(), Completed, Failed, Completed)
		want(t, b.messages()[3:], "agent: 1. Think")
	})
}

func TestAnOrderDoesNotWaitForAnAgentToBeMended(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		b := f.add("a")
		b.manager, b.startErrs = f.Manager, []error{&agent.Failure{Kind: agent.FailureLogin}, agent.ErrUnsupported}
		for _, kind := range []agent.FailureKind{agent.FailureLogin, agent.FailureCrash} {
			task := b.task(b.order(Order{Prompt: "doomed", SessionID: b.ID()}))
			want(t, []any{task.Outcome, task.FailureKind}, any(Failed), any(kind))
		}
		b.order(Order{Prompt: "expires", SessionID: b.ID()})
		behind := b.order(Order{Prompt: "behind", SessionID: b.ID()})
		b.finish(&agent.Failure{Kind: agent.FailureLogin})
		want(t, []agent.FailureKind{b.task(behind).FailureKind}, agent.FailureLogin)
		b.order(Order{Prompt: "mended", SessionID: b.ID()})
		want(t, b.received, "expires", "mended")
	})
}

func TestALimitedOrderIsNotContinuedWithoutItsTerms(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.order(Order{Prompt: "one", Deny: true})
		b.finish(&agent.Failure{Kind: agent.FailureLimit, ResetsAt: time.Now().Add(time.Minute)})
		b.pass(time.Hour)
		want(t, b.outcomes(), Limited)
	}, func(b *bench) { b.setup.AutoContinue = true })
}

var sender = access.With(ctx, &access.Caller{Scopes: []access.Scope{access.Send}})

func TestAPlanIsKeptFromAnAgentThatMustBeEnded(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.order(Order{Prompt: "plan", Deny: true, Settings: agent.Settings{Mode: agent.ModePlan}})
		b.deaf = true
		b.emit(agent.RequestOpened{Request: agent.Request{ID: "p", Kind: agent.RequestPlan, Detail: "1. Think"}})
		b.pass(interruptGrace)
		want(t, b.outcomes(), Completed)
	})
}

func TestATaskDoesNotRunInAWiderModeThanItAskedFor(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		_, err := b.Configure(ctx, agent.Settings{Mode: agent.ModePlan})
		b.must(err)
		b.fixed.Mode = agent.ModeBypass
		key := b.order(Order{Prompt: "careful", Settings: agent.Settings{Mode: agent.ModeAsk}})
		want(t, []any{b.task(key).FailureKind, len(b.received)}, any(agent.FailureRefused), 0)
	})
}

func TestARefusedEffortLeavesNothing(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		b, odd := f.add("a"), agent.Settings{Effort: "huge"}
		s, key, err := f.Assign(ctx, Order{Prompt: "new", Wish: Wish{Agent: "a", Project: b.path}, Settings: odd})
		b.must(err)
		b.Session, b.manager = s, f.Manager
		want(t, []agent.FailureKind{b.task(key).FailureKind}, agent.FailureRefused)
		b.say("plain")
		want(t, []any{b.lastLaunch().Settings, len(b.launches)}, any(agent.Settings{}), 2)
		b.finish()
		key = b.order(Order{Prompt: "old", SessionID: b.ID(), Settings: odd})
		want(t, []any{b.task(key).FailureKind, len(b.launches)}, any(agent.FailureRefused), 2)
	})
}

func TestARefusedModelIsNotTheSessions(t *testing.T) {
	asked := agent.Settings{Mode: agent.ModePlan, Model: "odd"}
	for name, c := range map[string]struct {
		fixed   string
		failure *agent.Failure
		then    string
	}{
		"the agent takes another":  {fixed: "big"},
		"the provider has no such": {failure: &agent.Failure{Kind: agent.FailureProvider, NoSuchModel: true}},
		"the provider is down":     {failure: &agent.Failure{Kind: agent.FailureProvider}, then: "odd"},
	} {
		t.Run(name, func(t *testing.T) {
			farmScenario(t, 0, func(t *testing.T, f *farm) {
				b := f.add("a")
				b.fixed.Model = c.fixed
				s, key, err := f.Assign(ctx, Order{Prompt: "new", Wish: Wish{Agent: "a", Project: b.path}, Settings: asked})
				b.must(err)
				b.Session, b.manager = s, f.Manager
				b.finish(c.failure)
				want(t, []Outcome{b.task(key).Outcome}, Failed)
				b.say("plain")
				launch := b.lastLaunch()
				want(t, []any{launch.Settings, launch.Options.DefaultModel}, any(agent.Settings{Mode: asked.Mode, Model: c.then}), c.then == "")
			})
		})
	}
}

func TestAModelThatHasWorkedOutlastsA404(t *testing.T) {
	asked := agent.Settings{Model: "cheap"}
	for name, work := range map[string]func(*bench){
		"in an earlier task": func(b *bench) {
			b.finish()
			b.order(Order{Prompt: "again", SessionID: b.ID(), Settings: asked})
		},
		"in this task": func(b *bench) { b.emit(agent.Item{ID: "c", Kind: agent.ItemToolCall, ToolUseID: "c", Done: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			farmScenario(t, 0, func(t *testing.T, f *farm) {
				b := f.add("a")
				s, _, err := f.Assign(ctx, Order{Prompt: "new", Wish: Wish{Agent: "a", Project: b.path}, Settings: asked})
				b.must(err)
				b.Session, b.manager = s, f.Manager
				work(b)
				b.finish(&agent.Failure{Kind: agent.FailureProvider, NoSuchModel: true})
				b.say("plain")
				want(t, []agent.Settings{b.lastLaunch().Settings}, asked)
			})
		})
	}
}

func TestOnlyAnAdminsOwnMessageMayNameAnyFile(t *testing.T) {
	picture := func(dir string) string {
		path := filepath.Join(dir, "p.gif")
		if err := os.WriteFile(path, []byte("GIF89a"), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	outside := picture(t.TempDir())
	for _, spec := range []Spec{{}, {Untrusted: true}, {Depth: 1}} {
		scenario(t, func(t *testing.T, b *bench) {
			upload, err := b.uploads.Save("u.gif", []byte("GIF89a"))
			b.must(err)
			b.must(os.Symlink(outside, filepath.Join(b.setup.Dir, "link")))
			text := fmt.Sprintf(`@%q @%q @%q @"link"`, picture(b.setup.Dir), upload.Path, outside)
			got := func(literal bool, images int) {
				t.Helper()
				want(t, []any{b.conn.last.Literal, len(b.conn.last.Images)}, any(literal), any(images))
				b.finish()
			}
			b.say(text)
			queued := b.say("to be edited")
			b.must(b.EditQueued(sender, b.queueID(queued.TaskKey), text))
			if spec == (Spec{}) {
				got(false, 4)
			} else {
				got(true, 2)
			}
			got(true, 2)
			_, err = b.Submit(sender, Submission{Text: text})
			b.must(err)
			got(true, 2)
			b.order(Order{Prompt: text, Schema: needsN})
			got(true, 2)
			got(true, 0) // a repair quotes the model
		}, func(b *bench) {
			b.fake.capabilities.Images, b.setup.Untrusted, b.setup.Depth = true, spec.Untrusted, spec.Depth
		})
	}
}

func (b *bench) queueID(key string) (id int64) {
	for q, err := range b.Queue() {
		if b.must(err); q.TaskKey == key {
			id = q.ID
		}
	}
	return id
}
