package conversation

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/webhook"
)

// WebhookConfig is the server's webhook, without its secret.
type WebhookConfig struct {
	URL              string   `json:"url" doc:"Empty while the webhook is off."`
	Events           []string `json:"events" doc:"Types, groups such as task.*, or *."`
	TimeoutSeconds   int      `json:"timeout_seconds"`
	MaxAttempts      int      `json:"max_attempts" doc:"0 retries for 24 hours."`
	HeartbeatSeconds int      `json:"heartbeat_seconds" doc:"0 sends no heartbeats."`
	PayloadTemplate  string   `json:"payload_template"`
	InstanceID       string   `json:"instance_id"`
	PublicURL        string   `json:"public_url"`
	SecretSet        bool     `json:"secret_set"`
}

// WebhookChange keeps what it leaves out. An empty string or list brings back the default.
type WebhookChange struct {
	Tolerant
	URL              string    `json:"url" doc:"Empty turns the webhook off, and drops the events that wait."`
	Events           *[]string `json:"events,omitempty" maxItems:"100"`
	Secret           *string   `json:"secret,omitempty"`
	TimeoutSeconds   *int      `json:"timeout_seconds,omitempty" minimum:"1" maximum:"3600"`
	MaxAttempts      *int      `json:"max_attempts,omitempty" minimum:"0" maximum:"10" doc:"0 retries for 24 hours."`
	HeartbeatSeconds *int      `json:"heartbeat_seconds,omitempty" minimum:"0" maximum:"86400"`
	PayloadTemplate  *string   `json:"payload_template,omitempty"`
	InstanceID       *string   `json:"instance_id,omitempty"`
	PublicURL        *string   `json:"public_url,omitempty"`
	SecretSet        bool      `json:"secret_set,omitempty" doc:"Ignored, so that a reply can be sent back as it is."`
}

// WebhookTest is what became of a test event.
type WebhookTest struct {
	OK     bool   `json:"ok"`
	Status string `json:"status,omitempty" doc:"The receiver's answer, such as 204 No Content."`
	Error  string `json:"error,omitempty"`
}

// RegisterWebhook adds the routes of the webhook, which is the server's and needs no session.
func RegisterWebhook(api huma.API, hook *webhook.Webhook) {
	const tag = "Operations"
	huma.Register(api, wire.Operation(tag, "GET /webhook", "getWebhook", "Get the webhook's settings"),
		func(context.Context, *struct{}) (*body[WebhookConfig], error) { return renderWebhook(hook), nil })
	huma.Register(api, wire.Operation(tag, "PUT /webhook", "setWebhook", "Change the webhook's settings"),
		func(ctx context.Context, in *body[WebhookChange]) (*body[WebhookConfig], error) {
			access.Note(ctx, "receiver", webhook.HostOf(in.Body.URL))
			err := hook.Change(func(c *webhook.Config) { in.Body.apply(c, renderWebhook(hook).Body) })
			if _, refused := errors.AsType[*webhook.ConfigError](err); refused {
				return nil, huma.Error400BadRequest(err.Error())
			}
			return renderWebhook(hook), problem(err)
		})
	huma.Register(api, wire.Operation(tag, "POST /webhook/test", "testWebhook", "Send a test event once, and tell how it went"),
		func(ctx context.Context, _ *struct{}) (*body[WebhookTest], error) {
			result, test := hook.Test(ctx), WebhookTest{OK: true}
			if err := result.Failure(); err != nil {
				test = WebhookTest{Error: err.Error()}
			}
			if result.Status != 0 {
				test.Status = strings.TrimSpace(fmt.Sprint(result.Status, " ", http.StatusText(result.Status)))
			}
			return &body[WebhookTest]{test}, nil
		})
}

func renderWebhook(hook *webhook.Webhook) *body[WebhookConfig] {
	c, _ := hook.Config()
	seconds := func(d time.Duration) int { return int((d + time.Second - 1) / time.Second) }
	return &body[WebhookConfig]{WebhookConfig{
		URL: c.URL, Events: c.Events, TimeoutSeconds: seconds(c.Timeout), MaxAttempts: c.MaxAttempts, HeartbeatSeconds: seconds(c.Heartbeat),
		PayloadTemplate: c.Template, InstanceID: hook.Instance(session.Spec{}).ID, PublicURL: c.PublicURL, SecretSet: c.Secret != "",
	}}
}

// apply leaves alone what is sent back as it was shown, such as an ID that follows the port.
func (in WebhookChange) apply(c *webhook.Config, shown WebhookConfig) {
	c.URL = in.URL
	take(&c.Events, in.Events)
	take(&c.Secret, in.Secret)
	take(&c.MaxAttempts, in.MaxAttempts)
	take(&c.Template, in.PayloadTemplate)
	take(&c.PublicURL, in.PublicURL)
	if id := in.InstanceID; id != nil && *id != shown.InstanceID {
		c.InstanceID = *id
	}
	if n := in.TimeoutSeconds; n != nil && *n != shown.TimeoutSeconds {
		c.Timeout = time.Duration(*n) * time.Second
	}
	if n := in.HeartbeatSeconds; n != nil && *n != shown.HeartbeatSeconds {
		c.Heartbeat = time.Duration(*n) * time.Second
	}
}

func take[T any](into, given *T) {
	if given != nil {
		*into = *given
	}
}
