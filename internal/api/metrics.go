package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/metrics"
)

func registerMetrics(routes huma.API, m *metrics.Metrics) {
	op := wire.Operation("Operations", "GET /metrics", "getMetrics", "Get the server's metrics in Prometheus's text format")
	op.Responses = wire.Success("text/plain", &huma.Schema{Type: huma.TypeString})
	huma.Register(routes, op, func(context.Context, *struct{}) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(call huma.Context) {
			call.SetHeader("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
			m.Write(call.BodyWriter())
		}}, nil
	})
}
