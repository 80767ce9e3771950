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

// An Offer is an agent that the server knows.
type Offer struct {
	Agent, Name        string
	Installed, Enabled bool
}

// Offers lists the agents of a host, or else that of the one session. It starts none.
func (m *Manager) Offers() ([]Offer, error) {
	if m.host == nil {
		return []Offer{{m.primary.config.Agent, m.primary.config.AgentName, true, true}}, nil
	}
	enabled, err := m.Enabled()
	var offers []Offer
	for _, agentType := range m.host.Agents {
		name, installed := m.host.Describe(agentType)
		offers = append(offers, Offer{agentType, name, installed, enabled[agentType]})
	}
	return offers, err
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
