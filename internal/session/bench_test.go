package session

import (
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/demo"
	"github.com/agentapi/agentapi/internal/store"
)

// BenchmarkParkedSessions reports what 1,000 sessions cost once each has run a task and been parked.
func BenchmarkParkedSessions(b *testing.B) {
	const count = 1000
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	memory := func() float64 {
		var stats runtime.MemStats
		for range 3 { // stacks shrink by half each time
			runtime.GC()
		}
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapInuse+stats.StackInuse) / (1 << 20)
	}
	cpu := func() time.Duration {
		var usage syscall.Rusage
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	driver, err := demo.New(agent.Config{Argv: []string{"demo"}})
	check(err)
	for b.Loop() {
		dir := b.TempDir()
		db, err := store.Open(filepath.Join(dir, "state.db"), AcceptHosted)
		check(err)
		m := NewManager(db)
		check(m.OpenHost(Host{
			MaxRunning: 8, IdlePark: time.Millisecond,
			Choose:    func(Wish) (Spec, error) { return Spec{}, nil },
			Configure: func(spec Spec) (Config, error) { return Config{Spec: spec, Driver: driver}, nil },
		}))
		check(m.Load(nil))
		before := memory()
		for range count {
			s, err := m.Create(ctx, Wish{Project: dir})
			check(err)
			_, err = s.Submit(ctx, Submission{Text: "hello"})
			check(err)
		}
		for m.find(func(s *Summary) bool { return s.Status.Lifecycle != Parked || s.LastTask.Outcome != Completed }) != nil {
			time.Sleep(100 * time.Millisecond)
		}
		b.ReportMetric(memory()-before, "MiB")
		time.Sleep(6 * time.Second) // past the release of memory
		start := cpu()
		time.Sleep(5 * time.Second)
		b.ReportMetric(float64(cpu()-start)/float64(5*time.Second)*100, "idle-CPU-%")
		check(m.Close())
	}
}
