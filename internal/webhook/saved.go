package webhook

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/store"
)

const settingName = "webhook"

// saved is what a client chose, with the flags that were in force then: a changed flag is a newer
// decision. Its JSON is file format.
type saved struct {
	Config Config `json:"config"`
	// SecretIsFlag stands for a secret from the flags, which is not written down.
	SecretIsFlag bool  `json:"secret_is_flag,omitempty"`
	Flags        marks `json:"flags"`
}

// marks tell which flags have changed. They are digests where a flag may hold a secret.
type marks struct {
	URL         string        `json:"url"`
	Events      string        `json:"events"`
	Secret      string        `json:"secret"`
	Timeout     time.Duration `json:"timeout"`
	MaxAttempts int           `json:"max_attempts"`
	Heartbeat   time.Duration `json:"heartbeat"`
	Template    string        `json:"template"`
	InstanceID  string        `json:"instance_id"`
	PublicURL   string        `json:"public_url"`
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func marksOf(flags Config) marks {
	return marks{
		URL: digest(flags.URL), Events: strings.Join(flags.Events, ","), Secret: digest(flags.Secret),
		Timeout: flags.Timeout, MaxAttempts: flags.MaxAttempts, Heartbeat: flags.Heartbeat, Template: digest(flags.Template),
		InstanceID: flags.InstanceID, PublicURL: flags.PublicURL,
	}
}

func save(db *store.Store, config, flags Config) error {
	s := saved{Config: config, SecretIsFlag: config.Secret == flags.Secret, Flags: marksOf(flags)}
	if s.SecretIsFlag {
		s.Config.Secret = ""
	}
	return db.SetSetting(settingName, encode(s))
}

// load gives the config that a server starts with.
func load(db *store.Store, flags Config) (Config, error) {
	data, err := db.Setting(settingName)
	if data == nil {
		return flags, err
	}
	var s saved
	if err := json.Unmarshal(data, &s); err != nil {
		return flags, err
	}
	config, was, now := s.Config, s.Flags, marksOf(flags)
	if s.SecretIsFlag {
		config.Secret = flags.Secret
	}
	if now == was {
		return config, nil
	}
	if now.URL != was.URL {
		// A receiver must not get the secret or the events that were chosen for another.
		config = flags
		config.InstanceID, config.PublicURL = s.Config.InstanceID, s.Config.PublicURL
	}
	override(&config.Events, flags.Events, now.Events != was.Events)
	override(&config.Secret, flags.Secret, now.Secret != was.Secret)
	override(&config.Timeout, flags.Timeout, now.Timeout != was.Timeout)
	override(&config.MaxAttempts, flags.MaxAttempts, now.MaxAttempts != was.MaxAttempts)
	override(&config.Heartbeat, flags.Heartbeat, now.Heartbeat != was.Heartbeat)
	override(&config.Template, flags.Template, now.Template != was.Template)
	override(&config.InstanceID, flags.InstanceID, now.InstanceID != was.InstanceID)
	override(&config.PublicURL, flags.PublicURL, now.PublicURL != was.PublicURL)
	// Going back to the old flags must not bring back what these have replaced.
	return config, save(db, config, flags)
}

func override[T any](setting *T, flag T, changed bool) {
	if changed {
		*setting = flag
	}
}
