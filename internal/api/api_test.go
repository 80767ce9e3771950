package api

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/danielgtaylor/huma/v2"
)

func TestNoRouteIsServedUntilItsPartIsBuilt(t *testing.T) {
	mux := http.NewServeMux()
	served := func() bool {
		_, route := mux.Handler(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/first", nil))
		return route != ""
	}
	new(API).build(mux, func(routes huma.API) {
		huma.Get(routes, "/first", func(context.Context, *struct{}) (*struct{}, error) { return &struct{}{}, nil })
		if served() {
			t.Error("it is served while later routes still write the schemas")
		}
	})
	if !served() {
		t.Error("it is never served")
	}
}
