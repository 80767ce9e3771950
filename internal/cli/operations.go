package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/agentapi/agentapi/internal/app"
	"github.com/agentapi/agentapi/internal/webhook"
)

// operationFlags are for watching a server from outside.
type operationFlags struct {
	logFlags
	// instanceID is under its other name.
	instanceID string
}

func (o *operationFlags) add(f *pflag.FlagSet, config *app.Config) {
	w := &config.Webhook
	f.StringVar(&w.URL, "webhook-url", "", "URL that events are posted to")
	f.StringSliceVar(&w.Events, "webhook-events", nil, "events to send: types, groups such as task.*, or * (default "+webhook.DefaultEvent+")")
	f.StringVar(&w.Secret, "webhook-secret", "", "secret that signs each delivery")
	f.DurationVar(&w.Heartbeat, "webhook-heartbeat", w.Heartbeat, "how often instance.heartbeat is sent; 0 never")
	f.DurationVar(&w.Timeout, "webhook-timeout", w.Timeout, "time allowed for one attempt at a delivery")
	f.IntVar(&w.MaxAttempts, "webhook-max-attempts", 0, "give an event up after this many attempts, from 1 to 10 (default: after 24 hours)")
	f.StringVar(&w.Template, "webhook-payload-template", "", "Go template for the body; values are escaped for JSON")
	f.StringVar(&w.InstanceID, "instance-id", "", "identifies this server in its summary and its events (default HOSTNAME:PORT)")
	f.StringVar(&o.instanceID, "webhook-instance-id", "", "the old name of --instance-id")
	f.Lookup("webhook-instance-id").Hidden = true
	f.StringVar(&config.Name, "name", "", "what a dashboard calls this server (default: the working directory's name)")
	f.StringVar(&w.PublicURL, "public-url", "", "where others reach this server, for its summary and its events")
	o.logFlags.add(f)
}

func (o *operationFlags) check(s *app.Server) error {
	if err := o.logFlags.check(&s.Logging); err != nil {
		return err
	}
	s.Webhook.InstanceID = cmp.Or(s.Webhook.InstanceID, o.instanceID)
	s.Webhook.Events = strings.Fields(strings.Join(s.Webhook.Events, " "))
	err := s.Webhook.Check()
	if refused, ok := errors.AsType[*webhook.ConfigError](err); ok {
		return fmt.Errorf("--%s: %w", refused.Flag, refused.Err)
	}
	return err
}

type logFlags struct{ format, level string }

func (l *logFlags) add(f *pflag.FlagSet) {
	f.StringVar(&l.format, "log-format", "text", "text or json")
	f.StringVar(&l.level, "log-level", "info", "debug, info, warn or error")
}

func (l *logFlags) check(into *app.Logging) error {
	into.JSON = l.format == "json"
	if l.format != "text" && !into.JSON {
		return fmt.Errorf("--log-format %q is unknown: use text or json", l.format)
	}
	if into.Level.UnmarshalText([]byte(l.level)) != nil {
		return fmt.Errorf("--log-level %q is unknown: use debug, info, warn or error", l.level)
	}
	return nil
}
