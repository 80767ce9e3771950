// Package a2a shows tasks in the Agent2Agent protocol, over JSON-RPC. It stores no task, and knows
// their server only through the public client.
package a2a

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/delegate"
)

// The paths at which Handler and the Card belong.
const (
	Path     = "/a2a"
	CardPath = a2asrv.WellKnownAgentCardPath
)

// handler stands in for the SDK's own, which would keep a second copy of each task.
type handler struct {
	client *client.Client
	// answers has each answer's request, so that a retried "allow" does not allow the next one too.
	// Memory is enough, since no request outlives its server.
	answers pins
	// starts has the task of each message that made a session.
	starts pins
}

type chainKey struct{}

// Handler serves the protocol, and must stand behind a guard. Each call that it makes to the client
// has the context of the request that caused it.
func Handler(c *client.Client, chainOf delegate.ChainOf) http.Handler {
	rpc := a2asrv.NewJSONRPCHandler(&a2asrv.InterceptedHandler{Handler: &handler{client: c}}, a2asrv.WithTransportKeepAlive(15*time.Second))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		chain := func() delegate.Chain { return chainOf(r) }
		rpc.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), chainKey{}, chain)))
	})
}

func chainOf(ctx context.Context) delegate.Chain {
	return ctx.Value(chainKey{}).(func() delegate.Chain)()
}

var kinds = map[int]error{
	http.StatusBadRequest: sdk.ErrInvalidParams, http.StatusNotFound: sdk.ErrInvalidParams,
	http.StatusRequestEntityTooLarge: sdk.ErrInvalidParams, http.StatusUnprocessableEntity: sdk.ErrInvalidParams,
	http.StatusUnauthorized: sdk.ErrUnauthenticated, http.StatusForbidden: sdk.ErrUnauthorized,
	http.StatusConflict: sdk.ErrUnsupportedOperation, http.StatusTooManyRequests: sdk.ErrServerError,
}

// translate gives an error of the server its code in the protocol.
func translate(err error) error {
	if errors.Is(err, delegate.ErrTooDeep) {
		return sdk.NewError(sdk.ErrUnauthorized, err.Error())
	}
	return sdk.NewError(cmp.Or(kinds[client.StatusOf(err)], sdk.ErrInternalError), err.Error())
}

func (*handler) GetTaskPushConfig(context.Context, *sdk.GetTaskPushConfigRequest) (*sdk.PushConfig, error) {
	return nil, sdk.ErrPushNotificationNotSupported
}

func (*handler) ListTaskPushConfigs(context.Context, *sdk.ListTaskPushConfigRequest) (*sdk.ListTaskPushConfigResponse, error) {
	return nil, sdk.ErrPushNotificationNotSupported
}

func (*handler) CreateTaskPushConfig(context.Context, *sdk.PushConfig) (*sdk.PushConfig, error) {
	return nil, sdk.ErrPushNotificationNotSupported
}

func (*handler) DeleteTaskPushConfig(context.Context, *sdk.DeleteTaskPushConfigRequest) error {
	return sdk.ErrPushNotificationNotSupported
}

func (*handler) GetExtendedAgentCard(context.Context, *sdk.GetExtendedAgentCardRequest) (*sdk.AgentCard, error) {
	return nil, sdk.ErrUnsupportedOperation
}
