package session

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

func text(id, text string, done bool) agent.Item {
	return agent.Item{ID: id, Kind: agent.ItemText, Text: text, Done: done}
}

func TestAReplyIsItsTextItemsAndTheirFinalValuesWin(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.say("go")
		b.emit(text("broken", "taken back", false), text("broken", "", true))
		b.emit(text("a", "", false), agent.Delta{ItemID: "a", Text: "Helo"}, text("empty", "", true),
			agent.Item{ID: "t", Kind: agent.ItemThinking, Text: "hm", Done: true},
			text("b", " two", false), agent.Delta{ItemID: "a", Text: "!"})
		want(t, b.messages(), "user: go", "agent: Helo!\n\n two")
		b.emit(text("a", "Hello!", true), agent.Item{ID: "c", Kind: agent.ItemToolCall, ToolUseID: "u", ToolInput: []byte("{oops")})
		b.say("also", DispatchSteer)
		b.emit(agent.Delta{ItemID: "b", Text: " more"}, text("d", "three", true))
		b.finish()

		want(t, b.messages(), "user: go", "agent: Hello!\n\n two more", "user: also", "agent: three")
		want(t, each(b, store.KindItem, func(r store.Record, i Item) string { return fmt.Sprintf("%s%s %t", i.Kind, i.Status, r.Open) }),
			"text false", "text false", "text false", "thinking false", "text false", "tool_callfailed false", "text false", "text false")
		if task := b.tasks()[0]; *task.ReplyID != 3 || len(task.Steered) != 1 || task.Steered[0] != 2 {
			t.Errorf("task %+v", task)
		}
	})
}

func TestThousandsOfUpdatesAreKeptInOrder(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.say("go")
		var parts []string
		for i := range 2500 {
			id := fmt.Sprint(i)
			b.conn.launch.Emit(text(id, id, false))
			b.conn.launch.Emit(agent.Delta{ItemID: id, Text: "."})
			parts = append(parts, id+".")
		}
		b.finish()
		b.kill()
		want(t, b.messages(), "user: go", "agent: "+strings.Join(parts, "\n\n"))
	})
}

func TestACrashKeepsTheTextThatHadStreamed(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.say("go")
		b.emit(text("a", "one", false))
		b.emit(agent.Delta{ItemID: "a", Text: " two"})
		b.pass(250 * time.Millisecond)
		b.kill()
		want(t, b.messages(), "user: go", "agent: one two")
		want(t, b.outcomes(), Interrupted)
		want(t, []string{b.lastLaunch().Resume}, "theirs")
	})
}

func TestUnpromptedWorkIsWorkButNoTask(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.emit(agent.TurnStarted{}, text("a", "the build is done", true))
		if a := b.say("next"); !a.Queued || !b.now().Busy {
			t.Fatalf("accepted as %+v with the status %+v", a, b.now())
		}
		b.emit(agent.TurnEnded{})
		// The end of more unprompted work crosses the prompt.
		b.emit(agent.TurnStarted{}, agent.TurnEnded{})
		want(t, b.outcomes(), "")
		want(t, b.messages(), "agent: the build is done", "user: next")
	})
}

func TestAnAgentThatIgnoresAnInterruptIsReplaced(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.deaf = true
		b.say("one")
		b.emit(text("a", "last heard", false))
		b.pass(24 * time.Hour) // silence alone ends nothing
		want(t, []time.Duration{time.Since(b.LastActivity()).Truncate(time.Second)}, 24*time.Hour)
		first := b.conn
		b.say("two", DispatchInterrupt)
		want(t, b.outcomes(), "")
		b.pass(interruptGrace)
		want(t, b.outcomes(), Cancelled, "")
		if !first.closed || b.lastLaunch().Resume != "theirs" {
			t.Errorf("closed: %t; resumed %q", first.closed, b.lastLaunch().Resume)
		}
	})
}

func TestACrashFailsTheTaskAndRestartsWithBackoff(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.say("one")
		b.say("two")
		b.startErrs = []error{errors.New("bad flag"), errors.New("bad flag")}
		b.conn.exit("exit status 1: out of memory")
		synctest.Wait()
		if task := b.tasks()[0]; task.Outcome != Failed || task.FailureKind != agent.FailureCrash || !strings.Contains(task.Errors[0], "out of memory") {
			t.Fatalf("task %+v", task)
		}
		for i, wait := range []time.Duration{firstBackoff, 2 * firstBackoff, 4 * firstBackoff} {
			b.pass(wait - time.Millisecond)
			if len(b.launches) != i+1 || !b.now().Busy {
				t.Fatalf("%d launches before retry %d, status %+v", len(b.launches), i+1, b.now())
			}
			b.pass(time.Millisecond)
		}
		want(t, b.received, "one", "two")
		want(t, b.notices(), "The agent exited: exit status 1: out of memory", "The agent did not start: bad flag")
	})
}

func TestAnAgentThatNeverStartsIsLeftAloneUntilNeeded(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.pass(time.Hour)
		if len(b.launches) != maxIdleFailures+1 || b.now().Lifecycle != StartFailed {
			t.Fatalf("%d launches, status %+v", len(b.launches), b.now())
		}
		b.say("hello")
		b.pass(time.Hour)
		want(t, b.received, "hello")
	}, func(b *bench) {
		for range 9 {
			b.startErrs = append(b.startErrs, errors.New("no"))
		}
	})
}

func TestALostTranscriptGivesAFreshStartAndAWarning(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.kill()
		want(t, append(b.notices(), b.lastLaunch().Resume), "")
		b.say("one")
		b.finish()
		b.startErrs = []error{agent.ErrSessionGone}
		b.kill()
		if notices := b.notices(); len(notices) != 1 || b.lastLaunch().Resume != "" || b.now().Lifecycle != Ready {
			t.Errorf("notices %q, resumed %q, status %+v", notices, b.lastLaunch().Resume, b.now())
		}
	})
}

func TestABusyConversationKeepsItsID(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.say("one")
		b.finish()
		b.startErrs = []error{agent.ErrSessionBusy}
		b.kill()
		_, err := b.Configure(ctx, agent.Settings{})
		wantRefusal(t, err, ErrConflict)
		b.pass(firstBackoff)
		want(t, []string{b.lastLaunch().Resume, string(b.now().Lifecycle)}, "theirs", "ready")
	})
}

func TestAMessageThatTheAgentRefusesFailsItsTask(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.sendErr = errors.New("too long")
		b.say("one")
		b.pass(time.Second)
		b.sendErr, b.steerErr = nil, errors.New("timed out")
		b.say("two")
		_, err := b.Submit(ctx, Submission{Text: "three", Dispatch: DispatchSteer})
		wantRefusal(t, err, ErrConflict)
		b.finish()
		want(t, b.outcomes(), Failed, Completed, Failed)
		want(t, b.received, "two")
	})
}

func TestRequestsAreAnsweredOnceAndAlwaysClose(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		question := agent.Request{ID: "q", Kind: agent.RequestQuestion, Questions: []agent.Question{{ID: "pin", Secret: true}}}
		approval := agent.Request{ID: "a", Kind: agent.RequestApproval, Options: []agent.Option{{ID: "yes"}}}
		b.say("go")
		b.emit(agent.RequestOpened{Request: question})
		if status := b.now(); status.Busy || status.PendingRequests != 1 || status.Lifecycle != Running {
			t.Fatalf("status %+v", status)
		}
		requests, err := b.Requests()
		b.must(err)
		id, answer := requests[0].ID, agent.Answer{Answers: map[string][]string{"pin": {"1234"}}}
		_, err = b.Respond(ctx, id, agent.Answer{OptionID: "yes"})
		wantRefusal(t, err, ErrInvalid)
		resolved, err := b.Respond(ctx, id, answer)
		b.must(err)
		_, err = b.Respond(ctx, id, answer)
		wantRefusal(t, err, ErrConflict)
		want(t, append(resolved.Response.Answers["pin"], b.answers[0].Answers["pin"]...), "[redacted]", "1234")

		b.emit(agent.RequestOpened{Request: approval}, agent.RequestWithdrawn{RequestID: "a"}, agent.RequestOpened{Request: question})
		b.finish()
		b.say("again")
		b.emit(agent.RequestOpened{Request: question})
		b.kill()
		want(t, each(b, store.KindRequest, func(_ store.Record, r Request) string { return string(r.Status) + " " + r.Capability }),
			"resolved live", "withdrawn not_resumable", "expired message", "expired not_resumable")
	})
}

func TestTheQueueKeepsItsEditsAndOrderThroughACrash(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		for _, text := range []string{"running", "a", "b", "c", "d"} {
			b.say(text)
		}
		wantRefusal(t, b.ReorderQueue(ctx, []int64{1, 2, 3}), ErrConflict)
		wantRefusal(t, b.ReorderQueue(ctx, []int64{1, 2, 3, 3}), ErrConflict)
		b.must(b.ReorderQueue(ctx, []int64{4, 3, 1, 2}))
		b.must(b.EditQueued(ctx, 1, " a, edited "))
		b.must(b.RemoveQueued(ctx, 3))
		b.kill()
		want(t, b.received, "running", "d")
		want(t, b.queued(), "a, edited", "b")
	})
}

func TestAFullDiskRefusesNewWorkAndLosesNothing(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.say("one")
		b.say("two")
		var limit syscall.Rlimit
		b.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
		restore := func() { b.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }
		defer restore()
		b.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1, Max: limit.Max}))

		_, err := b.Submit(ctx, Submission{Text: "three", IdempotencyKey: "3"})
		b.emit(text("a", "done", true))
		b.finish()
		b.pass(time.Minute)
		messages, received, busy, removal := b.messages(), b.received, b.now().Busy, b.RemoveQueued(ctx, 1)
		restore()
		wantRefusal(t, err, ErrStorage)
		want(t, messages, "user: one", "agent: done")
		wantRefusal(t, removal, ErrStorage)
		want(t, []bool{busy}, true)
		want(t, received, "one")

		b.pass(retryDelay)
		_, err = b.Submit(ctx, Submission{Text: "three", IdempotencyKey: "3"})
		b.must(err)
		b.finish()
		b.kill()
		want(t, b.received, "one", "two", "three")
		want(t, b.outcomes(), Completed, Completed, Interrupted)
	})
}

func TestWhatTheAgentCannotDoIsRefused(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.say("idle, so this is an ordinary message", DispatchSteer)
		for _, dispatch := range []Dispatch{DispatchSteer, DispatchInterrupt} {
			_, err := b.Submit(ctx, Submission{Text: "x", Dispatch: dispatch})
			wantRefusal(t, err, ErrInvalid)
		}
		_, err := b.Configure(ctx, agent.Settings{})
		for _, err := range []error{err, b.Interrupt(ctx), b.Compact(ctx)} {
			wantRefusal(t, err, ErrInvalid)
		}
		want(t, b.queued())
	}, func(b *bench) { b.fake.capabilities = agent.Capabilities{} })
}

func TestSessionsOfOneStoreKeepApart(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		other := &bench{t: t, fake: &fake{}}
		config := b.setup
		config.Driver = other.fake
		var err error
		other.Session, err = b.manager.open("other", config, nil)
		b.must(err)
		b.say("one")
		other.say("two")
		_, err = b.Clear(ctx, true)
		b.must(err)
		want(t, b.messages())
		want(t, other.messages(), "user: two")
		if found, err := b.manager.Get(other.ID()); found != other.Session {
			t.Errorf("Get gave %v", err)
		}
	})
}

// together makes the owner take all that f causes as one batch.
func (b *bench) together(f func()) {
	release := make(chan struct{})
	b.post(func() { <-release })
	f()
	synctest.Wait()
	close(release)
	synctest.Wait()
}

func TestAnExitOrAShutdownAtTheEndOfATurnSparesTheNextMessage(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		for _, text := range []string{"one", "two", "three"} {
			b.say(text)
		}
		b.together(func() { b.finish(); b.conn.exit("boom") })
		b.pass(firstBackoff)
		b.together(func() { b.finish(); b.post(b.shutDown) })
		b.close()
		b.open()
		want(t, b.received, "one", "two", "three")
		want(t, b.outcomes(), Completed, Completed, "")
	})
}

func TestSteersThatMissTheirTurnKeepTheirOrder(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		for _, text := range []string{"running", "first", "second"} {
			b.say(text)
		}
		b.steerErr = agent.ErrNoTurn
		b.together(func() {
			for _, text := range []string{"a", "b"} {
				go func() { _, _ = b.Submit(ctx, Submission{Text: text, Dispatch: DispatchSteer}) }()
				synctest.Wait()
			}
			go func() { _ = b.SteerQueued(ctx, 2) }()
		})
		want(t, append(b.received, b.queued()...), "running", "a", "b", "first", "second")
	})
}

func TestEveryTaskKeyLeadsSomewhere(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		running, removed, steered, waiting := b.say("a"), b.say("b"), b.say("c"), b.say("d")
		b.must(b.RemoveQueued(ctx, 1))
		b.must(b.SteerQueued(ctx, 2))
		var found []Progress
		for _, a := range []Accepted{removed, waiting, steered} {
			progress, err := b.Find(a.TaskKey)
			b.must(err)
			found = append(found, progress)
		}
		want(t, []bool{found[0].Task.Outcome == Cancelled, found[0].Queued, found[1].Queued}, true, false, true)
		want(t, []string{found[2].Record.Key}, running.TaskKey)
	})
}

func TestTextAfterTheEndOfATurnJoinsItsReply(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.say("go")
		b.emit(text("a", "reply", true))
		b.finish()
		b.emit(text("b", "late", false), text("b", "later", true))
		b.say("next")
		want(t, b.messages(), "user: go", "agent: reply\n\nlater", "user: next")
	})
}

func TestARestartThatCannotResumeSaysSo(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.say("go")
		b.emit(agent.Identified{ID: "theirs"})
		b.kill()
		b.kill()
		if notices := b.notices(); len(notices) != 1 || !strings.Contains(notices[0], "without the earlier context") {
			t.Errorf("notices %q", notices)
		}
	})
}

func TestNothingIsSentIntoADialog(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		b.emit(agent.Readiness{})
		b.say("go")
		want(t, []Lifecycle{b.now().Lifecycle}, Starting)
		for _, screen := range []string{"> Trust\n  Quit", "  Trust\n> Quit"} {
			b.emit(agent.RequestOpened{Request: agent.Request{ID: "d", Kind: agent.RequestQuestion, Screen: screen}})
			if status := b.now(); status.Dialog != screen || status.Busy || status.PendingRequests != 1 {
				t.Fatalf("status %+v", status)
			}
		}
		b.emit(agent.Readiness{Ready: true})
		want(t, b.received)
		b.emit(agent.RequestWithdrawn{RequestID: "d"})
		want(t, b.received, "go")
	})
}
