package session

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

const idlePark = 10 * time.Minute

// farm is a host whose sessions each have a fake agent, found by the session's directory.
type farm struct {
	*Manager
	t        tester
	dir      string
	capacity int
	mode     agent.Mode
	benches  []*bench
	// heard is what an observer was told.
	heard []any
}

func newFarm(t tester, dir string, capacity int) *farm {
	f := &farm{t: t, dir: dir, capacity: capacity}
	f.load()
	return f
}

func farmScenario(t *testing.T, capacity int, test func(*testing.T, *farm)) {
	synctest.Test(t, func(t *testing.T) {
		f := newFarm(t, t.TempDir(), capacity)
		defer func() { f.must(f.Close()) }()
		test(t, f)
	})
}

func (f *farm) must(err error) { f.t.Helper(); (&bench{t: f.t}).must(err) }

func (f *farm) load() {
	db, err := store.Open(filepath.Join(f.dir, "state.db"), AcceptHosted)
	f.must(err)
	f.Manager = NewManager(db)
	f.must(f.OpenHost(Host{
		Agents: []string{"a", "b"}, MaxRunning: f.capacity, IdlePark: idlePark,
		Choose: func(wish Wish) (Spec, error) { return Spec{Agent: wish.Agent}, nil },
		Configure: func(spec Spec) (Config, error) {
			i := slices.IndexFunc(f.benches, func(b *bench) bool { return filepath.Base(b.path) == filepath.Base(spec.Dir) })
			return Config{Spec: spec, Driver: f.benches[i].fake, Mode: f.mode}, nil
		},
	}))
	f.must(f.Load(func(*Manager) ([]Observer, error) { return []Observer{f.hear}, nil }))
	for _, b := range f.benches {
		b.Session, err = f.Get(b.ID())
		f.must(err)
	}
}

func (f *farm) kill() {
	crash(f.t, filepath.Join(f.dir, "state.db"), func() { f.must(f.Close()) })
	f.load()
}

func (f *farm) add(agentType string) *bench {
	b := &bench{t: f.t, fake: &fake{capabilities: everything}, path: filepath.Join(f.dir, fmt.Sprint("project", len(f.benches)))}
	f.must(os.Mkdir(b.path, 0o700))
	f.benches = append(f.benches, b)
	var err error
	b.Session, err = f.Create(ctx, Wish{Agent: agentType, Project: b.path})
	f.must(err)
	return b
}

func (b *bench) alive() bool   { return b.conn != nil && !b.conn.closed }
func (b *bench) inATurn() bool { return b.conn != nil && b.conn.turn != "" }

func TestAnAgentRunsOnlyWhileItIsNeeded(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		b := f.add("a")
		if status := b.now(); len(b.launches) != 0 || status.Lifecycle != Parked || status.Busy {
			t.Fatalf("%d launches, status %+v", len(b.launches), status)
		}
		b.say("one")
		b.emit(agent.RequestOpened{Request: agent.Request{ID: "r"}})
		b.pass(3 * idlePark)
		b.finish()
		b.pass(idlePark - time.Second)
		want(t, []bool{b.alive()}, true)
		b.pass(time.Second)
		want(t, []bool{b.alive(), b.now().Lifecycle == Parked}, false, true)

		b.set(agent.Settings{Model: "small"})
		want(t, []string{b.lastLaunch().Resume}, "theirs")
		b.emit(agent.Identified{ID: "theirs"})
		b.pass(100 * idlePark)
		want(t, []bool{b.alive()}, true) // it could not resume
		want(t, []bool{b.say("two").Queued}, false)
	})
}

func TestALimitHoldsTheOtherSessionsOfThatAgent(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		stopped, same, other := f.add("a"), f.add("a"), f.add("b")
		stopped.say("one")
		stopped.finish(limitFor(time.Hour))
		same.say("two")
		other.say("three")
		f.kill()
		if status := same.now(); status.Wait != ForLimit || !status.Busy || len(same.launches) != 0 {
			t.Fatalf("status %+v", status)
		}
		want(t, other.received, "three")
		same.pass(time.Hour)
		want(t, same.received, "two")
	})
}

func TestAnAgentThatCannotStartGivesUpItsPlace(t *testing.T) {
	farmScenario(t, 1, func(t *testing.T, f *farm) {
		broken, sound := f.add("a"), f.add("b")
		broken.startErrs = []error{errors.New("no"), &agent.Failure{Kind: agent.FailureLogin}}
		broken.say("one")
		sound.say("two")
		sound.pass(time.Hour)
		want(t, append(sound.received, broken.received...), "two")
		sound.finish()
		sound.pass(loginRetry)
		want(t, broken.received, "one")
	})
}

func TestPreferencesReachTheAgentAtOnceOrBeforeItsNextTask(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		b := f.add("a")
		prefer := func(change func(*Preferences)) bool {
			live, err := b.Prefer(ctx, change)
			b.must(err)
			return live
		}
		want(t, []bool{prefer(func(p *Preferences) { p.Model = "small" })}, false)
		b.say("one")
		want(t, []bool{
			prefer(func(p *Preferences) { p.Mode = agent.ModePlan }),
			prefer(func(p *Preferences) { p.Model = "" }),
			prefer(func(p *Preferences) { p.DeniedTools = []string{"Bash"} }),
			b.inATurn(),
		}, true, false, false, true)
		b.say("two")
		b.finish()
		first, second := b.launches[0], b.launches[1]
		want(t, []agent.Settings{first.Settings, second.Settings}, agent.Settings{Model: "small"}, agent.Settings{Mode: agent.ModePlan})
		want(t, append(second.Options.DeniedTools, second.Resume, fmt.Sprint(second.Options.DefaultModel)), "Bash", "theirs", "true")
		want(t, b.received, "one", "two")
	})
}

func TestAForkGoesOnFromATaskOfItsSource(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		b := f.add("a")
		_, err := f.Fork(b.Session, "")
		wantRefusal(t, err, ErrConflict)
		var keys []string
		for _, word := range []string{"one", "two"} {
			keys = append(keys, b.say(word).TaskKey)
			b.emit(text("a", "re "+word, true), agent.TurnEnded{PromptID: b.conn.turn, Bookmark: "after " + word})
		}
		b.say("still running")
		_, err = b.Prefer(ctx, func(p *Preferences) {
			p.Mode, p.Model, p.DeniedTools, p.Sandbox = agent.ModePlan, "small", []string{"Bash"}, "read-only"
		})
		b.must(err)

		for step, messages := range map[string][]string{
			keys[0]: {"user: one", "agent: re one"},
			"":      {"user: one", "agent: re one", "user: two", "agent: re two"},
		} {
			fork := &bench{t: t, fake: b.fake}
			fork.Session, err = f.Fork(b.Session, step)
			b.must(err)
			want(t, fork.messages(), messages...)
			want(t, fork.outcomes(), slices.Repeat([]Outcome{Completed}, len(messages)/2)...)
			fork.say("next")
			launch := fork.lastLaunch()
			want(t, []string{launch.Resume, launch.Fork.After}, "theirs", "after "+messages[len(messages)-2][len("user: "):])
			want(t, []agent.Settings{launch.Settings}, agent.Settings{Mode: agent.ModePlan})
			want(t, append([]string{launch.Options.Sandbox}, launch.Options.DeniedTools...), "read-only", "Bash")
		}
	})
}

func TestAConversationHeldElsewhereGoesOnInACopy(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		b := f.add("a")
		b.say("one")
		b.emit(agent.Identified{ID: "theirs", Resumable: true}, agent.TurnEnded{PromptID: b.conn.turn, Bookmark: "after one"})
		b.pass(2 * idlePark)
		b.startErrs = []error{agent.ErrSessionBusy, agent.ErrSessionBusy}
		b.say("two")
		want(t, []bool{b.now().HeldElsewhere}, true)

		wantRefusal(t, b.Resume(ctx, "theirs", false), ErrConflict)
		synctest.Wait()
		want(t, append(b.queued(), b.now().AgentSessionID), "two", "theirs")

		b.must(b.Resume(ctx, "theirs", true))
		launch := b.lastLaunch()
		want(t, []string{launch.Resume, launch.Fork.After}, "theirs", "after one")
		want(t, b.messages(), "user: one", "user: two")
		want(t, b.received, "one", "two")
		want(t, []bool{b.now().HeldElsewhere}, false)
	})
}

func TestOnlyAnIdleSessionIsDeleted(t *testing.T) {
	farmScenario(t, 1, func(t *testing.T, f *farm) {
		running, waiting := f.add("a"), f.add("a")
		running.say("one")
		waiting.say("two")
		_, err := f.Delete(ctx, waiting.Session)
		wantRefusal(t, err, ErrConflict)
		f.must(waiting.Cancel(ctx))
		want(t, waiting.outcomes(), Cancelled)
		_, err = f.Delete(ctx, waiting.Session)
		f.must(err)
		f.benches = f.benches[:1]
		f.kill()
		summaries, _ := f.Summaries()
		want(t, []string{fmt.Sprint(len(summaries)), summaries[0].ID, string(summaries[0].LastTask.Outcome)}, "1", running.ID(), "interrupted")
	})
}

// Never more than the capacity work or stay in memory, a free place is never left unused, tasks
// start in the order that they were accepted, and all of them run once.
func TestTheGateIsFairAndKeepsItsLimit(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			dir, err := os.MkdirTemp(root, "")
			if err != nil {
				t.Fatal(err)
			}
			f := newFarm(t, dir, rapid.IntRange(1, 3).Draw(t, "capacity"))
			defer func() { f.must(f.Close()) }()
			for range 4 {
				f.add("a")
			}
			pick := func(t *rapid.T) *bench { return f.benches[rapid.IntRange(0, 3).Draw(t, "session")] }
			accepted, started := 0, map[string]bool{}
			send := func(t *rapid.T) {
				time.Sleep(time.Millisecond)
				pick(t).say(fmt.Sprintf("%03d", accepted))
				accepted++
			}
			check := func(t *rapid.T) {
				working, alive, oldestWaiting := 0, 0, ""
				for _, b := range f.benches {
					if b.alive() {
						alive++
					}
					if queue := b.queued(); b.inATurn() {
						working++
					} else if len(queue) > 0 && b.now().Wait == ForCapacity && (oldestWaiting == "" || queue[0] < oldestWaiting) {
						oldestWaiting = queue[0]
					}
				}
				if alive > f.capacity || oldestWaiting != "" && working < f.capacity {
					t.Fatalf("%d agents run and %d work with room for %d, and %q waits", alive, working, f.capacity, oldestWaiting)
				}
				for _, b := range f.benches {
					for _, text := range b.received {
						if !started[text] && oldestWaiting != "" && oldestWaiting < text {
							t.Fatalf("%s started before %s", text, oldestWaiting)
						}
						started[text] = true
					}
				}
			}
			t.Repeat(map[string]func(*rapid.T){
				"send": send, "send more": send,
				"finish": func(t *rapid.T) {
					if b := pick(t); b.inATurn() {
						b.finish()
					}
				},
				"agent dies": func(t *rapid.T) {
					if b := pick(t); b.alive() {
						b.conn.exit("boom")
						synctest.Wait()
					}
				},
				"server dies": func(*rapid.T) { f.kill() },
				"wait":        func(t *rapid.T) { pick(t).pass(idlePark) },
				"":            check,
			})
			for range accepted {
				for _, b := range f.benches {
					if b.pass(maxBackoff); b.inATurn() {
						b.finish()
					}
				}
			}
			var received []string
			for _, b := range f.benches {
				received = append(received, b.received...)
			}
			if slices.Sort(received); len(received) != accepted || len(slices.Compact(received)) != accepted {
				t.Fatalf("of %d messages the agents got %q", accepted, received)
			}
		})
	})
}

func TestTheHostsModeIsOnlyADefault(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		b := f.add("a")
		b.set(agent.Settings{Mode: agent.ModePlan})
		f.mode = agent.ModeBypass
		f.kill()
		b.say("one")
		want(t, []agent.Mode{b.lastLaunch().Settings.Mode}, agent.ModePlan)
	})
}

func TestASettingThatCouldNotHoldIsRefused(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		b := f.add("a")
		b.say("one")
		b.emit(agent.Identified{ID: "theirs"})
		_, err := b.Prefer(ctx, func(p *Preferences) { p.DeniedTools = []string{"Bash"} })
		wantRefusal(t, err, ErrConflict)
	})
}

func TestALimitWithNoResetHoldsOthersOnlyForAWhile(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		stopped, other := f.add("a"), f.add("a")
		stopped.say("one")
		stopped.finish(&agent.Failure{Kind: agent.FailureLimit})
		other.say("two")
		other.pass(blindHold - time.Second)
		want(t, other.received)
		other.pass(time.Second)
		want(t, other.received, "two")
	})
}

func TestAnExpiredLoginHoldsTheQueueOfAParkedSession(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		b := f.add("a")
		b.say("one")
		b.say("two")
		b.finish(&agent.Failure{Kind: agent.FailureLogin})
		b.pass(5 * idlePark)
		want(t, append(b.received, string(b.now().Lifecycle)), "one", "parked")
		b.must(b.RetryLogin(ctx))
		want(t, b.received, "one", "two")
	})
}

func TestAFullHostStillTakesSettingsButNoCompaction(t *testing.T) {
	farmScenario(t, 1, func(t *testing.T, f *farm) {
		working, parked := f.add("a"), f.add("a")
		working.say("one")
		want(t, []string{parked.set(agent.Settings{Model: "small"}).Model}, "small")
		want(t, []bool{parked.alive()}, false)
		wantRefusal(t, parked.Compact(ctx), ErrConflict)
		working.finish()
		parked.must(parked.Compact(ctx))
		working.say("two")
		want(t, working.received, "one", "two")
	})
}
