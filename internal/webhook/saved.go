package webhook

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/agentapi/agentapi/internal/store"
)

const settingName = "webhook"

// saved is what a client chose, with the flags that were in force then: other flags are a newer
// decision. Its JSON is file format.
type saved struct {
	Config Config `json:"config"`
	// SecretIsFlag stands for a secret from the flags, which is not written down.
	SecretIsFlag bool  `json:"secret_is_flag,omitempty"`
	Flags        marks `json:"flags"`
}

// marks tell whether flags have changed. Those of delivery count as one, so that a receiver never
// gets the secret or the events that were chosen for another.
type marks struct {
	Delivery   string `json:"delivery"`
	InstanceID string `json:"instance_id"`
	PublicURL  string `json:"public_url"`
}

func marksOf(flags Config) marks {
	m := marks{InstanceID: flags.InstanceID, PublicURL: flags.PublicURL}
	flags.InstanceID, flags.PublicURL = "", ""
	m.Delivery = fmt.Sprintf("%x", sha256.Sum256(encode(flags)))
	return m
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
	config, now := s.Config, marksOf(flags)
	if s.SecretIsFlag {
		config.Secret = flags.Secret
	}
	if now == s.Flags {
		return config, nil
	}
	if now.Delivery != s.Flags.Delivery {
		config = flags
		config.InstanceID, config.PublicURL = s.Config.InstanceID, s.Config.PublicURL
	}
	if now.InstanceID != s.Flags.InstanceID {
		config.InstanceID = flags.InstanceID
	}
	if now.PublicURL != s.Flags.PublicURL {
		config.PublicURL = flags.PublicURL
	}
	// Going back to the old flags must not bring back what these have replaced.
	return config, save(db, config, flags)
}
