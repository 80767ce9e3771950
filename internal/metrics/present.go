package metrics

import (
	"runtime"
	"syscall"
	"time"

	vm "github.com/VictoriaMetrics/metrics"

	"github.com/agentapi/agentapi/internal/session"
)

var started = time.Now()

// present reads how things stand, so that nothing is kept up to date between scrapes.
func (m *Metrics) present() *vm.Set {
	set := vm.NewSet()
	gauge := func(value int64, name string, labels ...string) {
		set.GetOrCreateGauge(series(name, labels...), nil).Add(float64(value))
	}
	counter := func(value int64, name string, labels ...string) {
		set.NewCounter(series(name, labels...)).AddInt64(value)
	}
	gauge(1, "build_info", "version", m.version)

	// Every series is there from the start, at 0.
	for _, stage := range []session.Lifecycle{
		session.Starting, session.Ready, session.Running, session.Restarting, session.Exited, session.StartFailed, session.Parked,
	} {
		gauge(0, "sessions", "lifecycle", string(stage))
	}
	for _, reason := range []session.Attention{session.AttendLogin, session.AttendRequest, session.AttendLimit, session.AttendExited} {
		gauge(0, "sessions_needing_attention", "reason", string(reason))
	}
	gauge(0, "sessions_unsaved")
	var queued, pending int
	all, _ := m.sessions.Summaries()
	for _, s := range all {
		queued, pending = queued+s.Queued, pending+s.Status.PendingRequests
		gauge(1, "sessions", "lifecycle", string(s.Status.Lifecycle))
		if s.Unsaved {
			gauge(1, "sessions_unsaved")
		}
		if reason := s.Attention(); reason != "" {
			gauge(1, "sessions_needing_attention", "reason", string(reason))
		}
	}
	gauge(int64(queued), "queued_messages")
	gauge(int64(pending), "pending_requests")

	hook := m.hook.Stats()
	gauge(hook.Letters, "webhook_backlog_events")
	gauge(hook.Bytes, "webhook_backlog_bytes")
	counter(hook.FailedAttempts, "webhook_failed_attempts_total")
	counter(hook.Delivered, "webhook_events_total", "result", "delivered")
	counter(hook.GivenUp, "webhook_events_total", "result", "given_up")
	counter(hook.Overflowed, "webhook_events_total", "result", "overflowed")
	counter(hook.Discarded, "webhook_events_total", "result", "unwanted")

	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	set.NewGauge("go_memstats_heap_inuse_bytes", nil).Set(float64(memory.HeapInuse))
	set.NewGauge("go_goroutines", nil).Set(float64(runtime.NumGoroutine()))
	set.NewGauge("process_start_time_seconds", nil).Set(float64(started.Unix()))
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil {
		set.NewFloatCounter("process_cpu_seconds_total").Set(time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds())
	}
	return set
}
