package webhook

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
)

// The bounds of a Config.
const (
	maxTimeout   = time.Hour
	maxHeartbeat = 24 * time.Hour
	minHeartbeat = 10 * time.Millisecond
	maxAttempts  = 10
	maxIDLength  = 256
)

// Config is what flags and clients choose. Its JSON is file format.
type Config struct {
	// URL is empty while the webhook is off.
	URL string `json:"url"`
	// Events are types, groups such as task.*, or *. None means DefaultEvent.
	Events  []string      `json:"events"`
	Secret  string        `json:"secret"`
	Timeout time.Duration `json:"timeout"`
	// MaxAttempts is 0 to retry for a day.
	MaxAttempts int `json:"max_attempts"`
	// Heartbeat is 0 for none.
	Heartbeat time.Duration `json:"heartbeat"`
	Template  string        `json:"template"`

	// InstanceID is empty for the host's name and the port.
	InstanceID string `json:"instance_id"`
	PublicURL  string `json:"public_url"`
}

// A ConfigError refuses one setting. It never quotes a URL, whose path is often a secret.
type ConfigError struct {
	// Flag names the setting as the command line does, and Field as the API does.
	Flag, Field string
	Err         error
}

func (e *ConfigError) Error() string { return e.Field + ": " + e.Err.Error() }

// settings is a Config that is ready for use. It never changes.
type settings struct {
	Config
	wanted map[string]bool
	// template is nil for the usual body.
	template *template
	// keepsBacklog is set at a start with no URL, which may be an oversight: what waits stays, unsent.
	keepsBacklog bool
	// replaced is closed once there are newer settings.
	replaced chan struct{}
}

// Check returns a *ConfigError for the first setting that cannot work.
func (c Config) Check() error {
	_, err := c.compile()
	return err
}

func (c Config) compile() (*settings, error) {
	if len(c.Events) == 0 {
		c.Events = []string{DefaultEvent}
	}
	s := &settings{Config: c, replaced: make(chan struct{})}
	var eventsErr, templateErr error
	if s.wanted, eventsErr = choose(c.Events); c.URL == "" {
		s.wanted = nil
	}
	if c.Template != "" {
		s.template, templateErr = parseTemplate(c.Template)
	}
	for _, e := range []ConfigError{
		{"webhook-url", "url", checkURL(c.URL)},
		{"webhook-events", "events", eventsErr},
		{"webhook-timeout", "timeout_seconds", require(c.Timeout > 0 && c.Timeout <= maxTimeout, "it must be above 0 and at most 1h")},
		{"webhook-max-attempts", "max_attempts", require(c.MaxAttempts >= 0 && c.MaxAttempts <= maxAttempts, "use 1 to 10, or 0 to retry for 24 hours")},
		{"webhook-heartbeat", "heartbeat_seconds", require(c.Heartbeat == 0 || c.Heartbeat >= minHeartbeat && c.Heartbeat <= maxHeartbeat, "use 10ms to 24h, or 0 for none")},
		{"webhook-payload-template", "payload_template", templateErr},
		{"instance-id", "instance_id", require(len(c.InstanceID) <= maxIDLength && !strings.ContainsFunc(c.InstanceID, unicode.IsControl), "it goes in a header, so use at most 256 bytes and no control characters")},
		{"public-url", "public_url", checkURL(c.PublicURL)},
	} {
		if e.Err != nil {
			return nil, &e
		}
	}
	return s, nil
}

func require(ok bool, otherwise string) error {
	if ok {
		return nil
	}
	return errors.New(otherwise)
}

func checkURL(text string) error {
	u, err := url.Parse(text)
	return require(text == "" || err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "",
		"it must be a URL that starts with http:// or https:// and names a host")
}

// choose gives the types that some patterns stand for.
func choose(patterns []string) (map[string]bool, error) {
	chosen := map[string]bool{}
	for _, pattern := range patterns {
		matches := func(name string) bool {
			group, _, _ := strings.Cut(name, ".")
			return pattern == name || pattern == group+".*" || pattern == "*"
		}
		if !slices.ContainsFunc(types, matches) {
			return nil, fmt.Errorf("no event is named %.100q: use *, a group such as task.*, or one of %s", pattern, strings.Join(types, ", "))
		}
		for _, name := range types {
			chosen[name] = chosen[name] || matches(name)
		}
	}
	return chosen, nil
}
