package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/pflag"

	"github.com/agentapi/agentapi/internal/webhook"
)

// operationFlags are for watching a server from outside.
type operationFlags struct {
	webhook             webhook.Config
	name, oldInstanceID string
	logFormat, logLevel string

	level slog.Level
}

func (o *operationFlags) add(f *pflag.FlagSet) {
	w := &o.webhook
	f.StringVar(&w.URL, "webhook-url", "", "URL that events are posted to")
	f.StringSliceVar(&w.Events, "webhook-events", nil, "events to send: types, groups such as task.*, or * (default "+webhook.DefaultEvent+")")
	f.StringVar(&w.Secret, "webhook-secret", "", "secret that signs each delivery")
	f.DurationVar(&w.Heartbeat, "webhook-heartbeat", time.Minute, "how often instance.heartbeat is sent; 0 never")
	f.DurationVar(&w.Timeout, "webhook-timeout", 10*time.Second, "time allowed for one attempt at a delivery")
	f.IntVar(&w.MaxAttempts, "webhook-max-attempts", 0, "give an event up after this many attempts, from 1 to 10 (default: after 24 hours)")
	f.StringVar(&w.Template, "webhook-payload-template", "", "Go template for the body; values are escaped for JSON")
	f.StringVar(&w.InstanceID, "instance-id", "", "identifies this server in its summary and its events (default HOSTNAME:PORT)")
	f.StringVar(&o.oldInstanceID, "webhook-instance-id", "", "the old name of --instance-id")
	f.Lookup("webhook-instance-id").Hidden = true
	f.StringVar(&o.name, "name", "", "what a dashboard calls this server (default: the working directory's name)")
	f.StringVar(&w.PublicURL, "public-url", "", "where others reach this server, for its summary and its events")
	o.addLogging(f)
}

func (o *operationFlags) addLogging(f *pflag.FlagSet) {
	f.StringVar(&o.logFormat, "log-format", "text", "text or json")
	f.StringVar(&o.logLevel, "log-level", "info", "debug, info, warn or error")
}

func (o *operationFlags) checkLogging() error {
	if o.logFormat != "text" && o.logFormat != "json" {
		return fmt.Errorf("--log-format %q is unknown: use text or json", o.logFormat)
	}
	if o.level.UnmarshalText([]byte(o.logLevel)) != nil {
		return fmt.Errorf("--log-level %q is unknown: use debug, info, warn or error", o.logLevel)
	}
	return nil
}

func (o *operationFlags) check() error {
	if err := o.checkLogging(); err != nil {
		return err
	}
	o.webhook.InstanceID = cmp.Or(o.webhook.InstanceID, o.oldInstanceID)
	o.webhook.Events = strings.Fields(strings.Join(o.webhook.Events, " "))
	err := o.webhook.Check()
	if refused, ok := errors.AsType[*webhook.ConfigError](err); ok {
		return fmt.Errorf("--%s: %w", refused.Flag, refused.Err)
	}
	return err
}

// instance is what does not change while the server runs.
func (o *operationFlags) instance(port int, dir string) webhook.Instance {
	host, _ := os.Hostname() // the port alone will do
	instance := webhook.Instance{
		ID: fmt.Sprintf("%s:%d", host, port), Name: o.name, ServerID: uuid.NewString(), Hostname: host, Port: port, PID: os.Getpid(),
		Dir: dir, Version: Version, WorkspaceURL: workspaceURL(),
	}
	if o.name == "" && dir != "" {
		instance.Name = filepath.Base(dir)
	}
	return instance
}
