// Package metrics counts what happens in a server, and writes it in Prometheus's text format.
package metrics

import (
	"fmt"
	"io"
	"strings"
	"sync"

	vm "github.com/VictoriaMetrics/metrics"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/cost"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
	"github.com/agentapi/agentapi/internal/webhook"
)

// Agents name the models, so their number and length need a bound. The rest count as "other".
const (
	maxModels      = 100
	maxModelLength = 100
)

// seconds spans a dispatch as well as a night's work.
var seconds = []float64{0.01, 0.1, 0.5, 1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 14400}

// Metrics are one server's. They are safe for concurrent use.
type Metrics struct {
	version  string
	prices   *cost.Prices
	counted  *vm.Set
	sessions *session.Manager
	hook     *webhook.Webhook

	mu     sync.Mutex
	models map[string]bool
}

// New counts from now on.
func New(version string, prices *cost.Prices) *Metrics {
	vm.ExposeMetadata(true)
	return &Metrics{version: version, prices: prices, counted: vm.NewSet(), models: map[string]bool{}}
}

// Watch gives the metrics what their gauges read. It comes before any Write.
func (m *Metrics) Watch(sessions *session.Manager, hook *webhook.Webhook) {
	m.sessions, m.hook = sessions, hook
}

// Observe is a session.Observer.
func (m *Metrics) Observe(e session.Event) []store.Letter {
	of := func(name string, labels ...string) string {
		return series(name, append([]string{"agent", e.Agent}, labels...)...)
	}
	switch what := e.What.(type) {
	case session.TaskStarted:
		m.counted.GetOrCreatePrometheusHistogramExt(of("task_wait_seconds"), seconds).Update(what.Waited.Seconds())
		// A counter that first appears as 1 has no rate, so an alert would miss the first failure.
		for _, outcome := range []session.Outcome{session.Completed, session.Failed, session.Cancelled, session.Interrupted, session.Limited} {
			m.counted.GetOrCreateCounter(of("tasks_total", "outcome", string(outcome)))
		}
	case session.TaskEnded:
		task := what.Task
		m.counted.GetOrCreateCounter(of("tasks_total", "outcome", string(task.Outcome))).Inc()
		if task.Outcome != session.Interrupted { // after a crash its time includes the outage
			m.counted.GetOrCreatePrometheusHistogramExt(of("task_duration_seconds"), seconds).Update(task.EndedAt.Sub(task.StartedAt).Seconds())
		}
	case session.RequestChanged:
		if r := what.Request; r.Status != session.Pending {
			m.counted.GetOrCreateCounter(of("requests_total", "kind", string(r.Kind), "status", string(r.Status))).Inc()
			if r.Status == session.Resolved {
				m.counted.GetOrCreatePrometheusHistogramExt(of("request_wait_seconds"), seconds).Update(r.ClosedAt.Sub(r.CreatedAt).Seconds())
			}
		}
	case session.ToolReturned:
		m.counted.GetOrCreateCounter(of("tool_calls_total", "status", string(what.Result.Status))).Inc()
	case session.ModelCalled:
		m.modelCalled(e.Agent, what.Call)
	case session.AgentExited:
		m.counted.GetOrCreateCounter(of("agent_exits_total")).Inc()
	case session.AgentNotStarted:
		m.counted.GetOrCreateCounter(of("agent_start_failures_total")).Inc()
	}
	return nil
}

func (m *Metrics) modelCalled(agentType string, call agent.Call) {
	model, t := m.label(call.Model), call.Tokens
	m.counted.GetOrCreateCounter(series("model_calls_total", "agent", agentType, "model", model)).Inc()
	for kind, n := range map[string]int{"input": t.Input, "output": t.Output, "cache_read": t.CacheRead, "cache_write": t.CacheWrite} {
		m.counted.GetOrCreateCounter(series("tokens_total", "agent", agentType, "model", model, "kind", kind)).Add(max(0, n))
	}
	if usd, priced := m.prices.Price(call); priced && usd >= 0 {
		m.counted.GetOrCreateFloatCounter(series("cost_usd_total", "agent", agentType, "model", model)).Add(usd)
	}
}

func (m *Metrics) label(model string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(model) > maxModelLength || !m.models[model] && len(m.models) == maxModels {
		return "other"
	}
	m.models[model] = true
	return model
}

// series names one, given its labels and their values in turn.
func series(name string, labels ...string) string {
	var pairs []string
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, fmt.Sprintf(`%s="%s"`, labels[i], strings.Map(harmless, labels[i+1])))
	}
	if pairs == nil {
		return "agentapi_" + name
	}
	return "agentapi_" + name + "{" + strings.Join(pairs, ",") + "}"
}

// harmless keeps out of a value whatever the library or a parser could take for syntax.
func harmless(r rune) rune {
	if r < ' ' || r > '~' || strings.ContainsRune(`"\{}`, r) {
		return '_'
	}
	return r
}

// Write writes all the metrics.
func (m *Metrics) Write(w io.Writer) {
	m.counted.WritePrometheus(w)
	m.present().WritePrometheus(w)
}
