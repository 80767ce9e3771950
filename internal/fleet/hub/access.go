package hub

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/fleet"
)

// secrets are made by the first hub of a fleet. Their JSON is file format.
type secrets struct {
	// Token is the API token of any hub that is given none.
	Token string `json:"token"`
	// Salt keeps a node from working out the keys of tasks to come.
	Salt string `json:"salt"`
}

func (h *Hub) loadSecrets(ctx context.Context) (err error) {
	ours := secrets{rand.Text(), rand.Text()}
	h.secrets, err = change(ctx, h, settingSubject+"secrets", func(s *secrets) (bool, error) {
		if s.Token != "" {
			return false, nil
		}
		*s = ours
		return true, nil
	})
	h.founder = h.secrets == ours
	return err
}

// Token is the fleet's own API token. It is new if this hub has just made it.
func (h *Hub) Token() (token string, isNew bool) { return h.secrets.Token, h.founder }

// Tokens are the scoped tokens, which all hubs share.
func (h *Hub) Tokens() *access.Tokens { return h.tokens }

// settings serves access.Tokens, which never calls it twice at once.
type settings struct {
	hub *Hub
	seq uint64
}

func (s *settings) Setting(name string) (value json.RawMessage, err error) {
	value, s.seq, err = load[json.RawMessage](s.hub.life, s.hub, settingSubject+name)
	return value, err
}

// SetSetting fails if another hub has changed the value since Setting.
func (s *settings) SetSetting(name string, value json.RawMessage) error {
	ctx, cancel := context.WithTimeout(s.hub.life, attemptTime)
	defer cancel()
	return s.hub.write(ctx, settingSubject+name, value, s.seq)
}

func (h *Hub) reloadTokens() {
	for {
		select {
		case <-h.life.Done():
			return
		case <-h.tokensChanged:
		}
		for err := h.tokens.Reload(); err != nil && h.life.Err() == nil; err = h.tokens.Reload() {
			slog.Error("the tokens may be out of date", "cause", err)
			fleet.Pause(h.life, fleet.Beat)
		}
	}
}
