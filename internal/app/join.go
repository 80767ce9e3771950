package app

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/agentapi/agentapi/internal/fleet/node"
	"github.com/agentapi/agentapi/internal/store"
)

// join returns nil if there is no fleet.
func join(config node.Config, db *store.Store, api http.Handler) (*node.Node, error) {
	if config.URL == "" {
		return nil, nil
	}
	// Hubs give a task to a state file, not to a name, since only that file knows whether it has run.
	const setting = "fleet_store"
	id, err := db.Setting(setting)
	if err == nil && id == nil {
		id = json.RawMessage(`"` + rand.Text() + `"`)
		err = db.SetSetting(setting, id)
	}
	if err == nil {
		err = json.Unmarshal(id, &config.Offer.Store)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the state file: %w", err)
	}
	config.Accepted = func(key string) (bool, error) {
		_, spent, err := db.SessionOf(key)
		return spent, err
	}
	n, err := node.Join(config, api)
	if err != nil {
		return nil, fmt.Errorf("--hub: %w", err)
	}
	return n, nil
}
