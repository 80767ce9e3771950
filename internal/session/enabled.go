package session

import (
	"encoding/json"
	"maps"
)

const enabledSetting = "enabled agents"

// Enabled says of each agent on offer whether new sessions may use it.
func (m *Manager) Enabled() (map[string]bool, error) {
	if m.host == nil {
		return map[string]bool{m.primary.config.Agent: true}, nil
	}
	var stored map[string]bool
	data, err := m.db.Setting(enabledSetting)
	if data != nil {
		err = json.Unmarshal(data, &stored)
	}
	enabled := map[string]bool{}
	for _, agentType := range m.host.Agents {
		on, set := stored[agentType]
		enabled[agentType] = on || !set
	}
	return enabled, err
}

func (m *Manager) checkEnabled(agentType string) error {
	enabled, err := m.Enabled()
	if on, known := enabled[agentType]; known && !on {
		return refuse(ErrInvalid, "the runtime %s is disabled: enable it with PATCH /v1/config", agentType)
	}
	return storageError(err)
}

// Enable changes that for some agents, and returns the whole.
func (m *Manager) Enable(change map[string]bool) (map[string]bool, error) {
	if m.host == nil {
		return nil, errNotHosting
	}
	m.lifecycle.Lock()
	defer m.lifecycle.Unlock()
	enabled, err := m.Enabled()
	if err == nil {
		maps.Copy(enabled, change)
		err = m.db.SetSetting(enabledSetting, encode(enabled))
	}
	return enabled, storageError(err)
}
