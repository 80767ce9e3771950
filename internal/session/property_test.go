package session

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// Whatever users, the agent and crashes do: no message is lost or sent twice, a task reads
// completed only if the agent completed it, and the status is never idle during a turn.
func TestMessagesRunOnceAndTasksTellTheTruth(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			dir, err := os.MkdirTemp(root, "")
			if err != nil {
				t.Fatal(err)
			}
			b := newBench(t, dir)
			defer func() { b.close() }()

			var submitted []Submission
			ordered := map[string]Order{}
			owed, completed := map[string]bool{}, map[string]bool{}
			allow := func(err error, kinds ...error) {
				if !slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) {
					b.must(err)
				}
				synctest.Wait()
			}
			// An agent that is deaf may complete a task after its deadline.
			completes := func(key string) {
				if progress, _ := b.Find(key); ordered[key].Timeout == 0 || time.Since(progress.AcceptedAt) < ordered[key].Timeout {
					completed[key] = true
				}
			}
			finish := func() {
				completes(b.conn.turn)
				b.finish()
			}
			pickQueued := func(t *rapid.T) Queued {
				var queue []Queued
				for q, err := range b.Queue() {
					b.must(err)
					queue = append(queue, q)
				}
				if len(queue) == 0 {
					t.Skip("the queue is empty")
				}
				return rapid.SampledFrom(queue).Draw(t, "queued")
			}
			// steering makes the turn end, one time in three, just as a steer sets out.
			steering := func(t *rapid.T, do func()) {
				turn := b.conn.turn
				if rapid.IntRange(0, 2).Draw(t, "race") == 0 {
					b.steerErr = agent.ErrNoTurn
				}
				do()
				if b.steerErr != nil && b.conn.turn != turn {
					completes(turn)
				}
				b.steerErr = nil
			}
			submit := func(dispatch Dispatch) {
				text := fmt.Sprint("m", len(submitted))
				m := Submission{Text: text, Dispatch: dispatch, IdempotencyKey: text}
				_, err := b.Submit(ctx, m)
				b.must(err)
				submitted, owed[text] = append(submitted, m), true
			}

			t.Repeat(map[string]func(*rapid.T){
				"queue":        func(*rapid.T) { submit(DispatchQueue) },
				"queue more":   func(*rapid.T) { submit(DispatchQueue); submit(DispatchQueue) },
				"steer":        func(t *rapid.T) { steering(t, func() { submit(DispatchSteer) }) },
				"send instead": func(*rapid.T) { submit(DispatchInterrupt) },
				"order": func(t *rapid.T) {
					o := Order{Prompt: fmt.Sprint("o", len(ordered)), IdempotencyKey: fmt.Sprint(len(ordered))}
					o.Settings.Mode = rapid.SampledFrom([]agent.Mode{"", agent.ModeBypass}).Draw(t, "mode")
					o.Timeout = rapid.SampledFrom([]time.Duration{0, time.Minute}).Draw(t, "timeout")
					ordered[b.order(o)] = o
				},
				"cancel order": func(t *rapid.T) {
					for key, o := range ordered {
						if o.IdempotencyKey == fmt.Sprint(len(ordered)-1) {
							want(t, []string{b.order(o)}, key)
							allow(b.CancelTask(ctx, key), ErrConflict)
						}
					}
				},
				"retry": func(t *rapid.T) {
					if len(submitted) == 0 {
						t.Skip("nothing to retry")
					}
					_, err := b.Submit(ctx, rapid.SampledFrom(submitted).Draw(t, "message"))
					b.must(err)
				},
				"steer queued": func(t *rapid.T) {
					q := pickQueued(t)
					steering(t, func() { allow(b.SteerQueued(ctx, q.ID), ErrConflict) })
				},
				"remove": func(t *rapid.T) {
					q := pickQueued(t)
					b.must(b.RemoveQueued(ctx, q.ID))
					delete(owed, q.Content)
				},
				"interrupt": func(*rapid.T) { allow(b.Interrupt(ctx), ErrConflict) },
				"go deaf":   func(*rapid.T) { b.deaf = !b.deaf },
				"output": func(t *rapid.T) {
					b.emit(agent.Item{ID: "a", Kind: agent.ItemText, Text: "x", Done: rapid.Bool().Draw(t, "done")})
				},
				"complete": func(*rapid.T) { finish() },
				"fail": func(t *rapid.T) {
					kind := rapid.SampledFrom([]agent.FailureKind{agent.FailureProvider, agent.FailureLimit}).Draw(t, "kind")
					b.finish(&agent.Failure{Kind: kind, Message: "no", ResetsAt: time.Now().Add(time.Minute)})
				},
				"agent dies":   func(*rapid.T) { b.conn.exit("boom"); synctest.Wait() },
				"server dies":  func(*rapid.T) { b.kill() },
				"server stops": func(*rapid.T) { b.close(); b.open() },
				"wait":         func(t *rapid.T) { b.pass(time.Duration(rapid.IntRange(1, 90).Draw(t, "seconds")) * time.Second) },
				"clear": func(*rapid.T) {
					_, err := b.Clear(ctx, true)
					b.must(err)
					clear(owed)
				},
				"": func(t *rapid.T) {
					running := 0
					each(b, store.KindTask, func(r store.Record, task Task) bool {
						if task.Outcome == "" {
							running++
						}
						if (task.Outcome == Completed) != completed[r.Key] {
							t.Fatalf("the task %q reads %q; completed by the agent: %t", task.Prompt, task.Outcome, completed[r.Key])
						}
						return true
					})
					if wide := b.conn.settings.Mode == agent.ModeBypass; b.conn.turn != "" && wide != (ordered[b.conn.turn].Settings.Mode != "") {
						t.Fatalf("the running task has the mode %s", b.conn.settings.Mode)
					}
					if working := b.conn.turn != ""; running > 1 || (running == 1) != working || working && !b.now().Busy {
						t.Fatalf("%d tasks run, the agent works: %t, status %+v", running, working, b.now())
					}
				},
			})

			for range len(submitted) + len(ordered) + 1 {
				b.pass(2 * time.Minute)
				finish()
			}
			want(t, b.queued())
			messages := b.messages()
			for _, m := range submitted {
				sent := len(slices.DeleteFunc(slices.Clone(b.received), func(text string) bool { return text != m.Text }))
				if shown := slices.Contains(messages, "user: "+m.Text); sent > 1 || owed[m.Text] && sent != 1 || shown != owed[m.Text] {
					t.Fatalf("%s was sent %d times; shown: %t; owed: %t", m.Text, sent, shown, owed[m.Text])
				}
			}
		})
	})
}
