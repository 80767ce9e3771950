package session

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// hear posts a letter for each task's end.
func (f *farm) hear(e Event) []store.Letter {
	fakes.Lock()
	defer fakes.Unlock()
	f.heard = append(f.heard, e.What)
	if _, ok := e.What.(TaskEnded); ok {
		return []store.Letter{{Type: "ended"}}
	}
	return nil
}

func heard[T, R any](f *farm, pick func(T) R) (all []R) {
	fakes.Lock()
	defer fakes.Unlock()
	for _, what := range f.heard {
		if what, ok := what.(T); ok {
			all = append(all, pick(what))
		}
	}
	return all
}

func TestAHostThatStopsTellsThatWorkHasEnded(t *testing.T) {
	for _, midTask := range []bool{true, false} {
		farmScenario(t, 0, func(t *testing.T, f *farm) {
			b := f.add("a")
			if b.say("go"); !midTask {
				b.finish()
			}
			f.must(f.Close())
			f.load()
			want(t, heard(f, func(c BusyChanged) bool { return c.Busy }), true, false)
		})
	}
}

func TestMessagesAreToldInOrderAndAtOnce(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		told := func(messages ...string) {
			t.Helper()
			want(t, heard(f, func(m MessageFinished) string { return fmt.Sprint(m.ID, " ", m.Text) }), messages...)
			f.heard = nil
		}
		b := f.add("a")
		b.say("go")
		b.emit(text("a", "whole", true))
		b.say("left", DispatchSteer)
		b.emit(text("b", "ha", false))
		b.say("right", DispatchSteer)
		b.emit(text("b", "half", true), text("c", "end", true))
		b.finish()
		told("0 go", "1 whole", "2 left", "3 ha", "4 right", "3 half", "5 end")
		b.emit(text("d", "la", false), agent.Delta{ItemID: "d", Text: "te"}, text("d", "late", true))
		told("5 end\n\nlate")
		b.say("next")
		told("6 next")
	})
}

func TestASessionIsNotDeletedOnAFullDisk(t *testing.T) {
	farmScenario(t, 0, func(t *testing.T, f *farm) {
		staged, idle := f.add("a"), f.add("a")
		staged.say("go")
		var limit syscall.Rlimit
		f.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
		restore := func() { f.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }
		defer restore()
		f.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1, Max: limit.Max}))
		staged.finish()
		_, stagedErr := f.Delete(ctx, staged.Session)
		_, idleErr := f.Delete(ctx, idle.Session)
		restore()
		wantRefusal(t, stagedErr, ErrStorage)
		wantRefusal(t, idleErr, ErrStorage)

		staged.pass(retryDelay)
		want(t, []int64{f.db.Outbox.Backlog().Letters}, 1)
		for _, b := range f.benches {
			b.say("again")
			b.finish()
			_, err := f.Delete(ctx, b.Session)
			f.must(err)
		}
	})
}
