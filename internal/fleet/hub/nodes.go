package hub

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"log/slog"
	"net/http"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/fleet"
)

// nodeRecord is a node's credential. Its JSON is file format.
type nodeRecord struct {
	// ID is that of its key, and empty once it is removed.
	ID string `json:"id,omitempty"`
	usage
}

// AddNode makes a key. This is the only time that its secret is known.
func (h *Hub) AddNode(ctx context.Context, name string) (sessions.NewNode, error) {
	if !fleet.Word.MatchString(name) || name == h.user {
		return sessions.NewNode{}, refuse(http.StatusBadRequest, "a node's name has 1 to 63 letters, digits, - and _, and is not %q", h.user)
	}
	key := fleet.Key{Name: name, Secret: rand.Text()}
	_, err := change(ctx, h, nodeSubject+name, func(r *nodeRecord) (bool, error) {
		if r.ID != "" && r.ID != key.ID() {
			return false, refuse(http.StatusConflict, "there is a node %s already: remove it first to give it a new key", name)
		}
		*r = nodeRecord{ID: key.ID()}
		return true, nil
	})
	return sessions.NewNode{Name: name, Key: key.String(), Hub: h.address}, err
}

// RemoveNode revokes a key. The node's sessions are hidden until its name has a new one.
func (h *Hub) RemoveNode(ctx context.Context, name string) error {
	missing := refuse(http.StatusNotFound, "there is no node %.100q", name)
	if !fleet.Word.MatchString(name) {
		return missing
	}
	_, err := change(ctx, h, nodeSubject+name, func(r *nodeRecord) (bool, error) {
		if r.ID == "" {
			return false, missing
		}
		r.ID, missing = "", nil
		return true, nil
	})
	return err
}

// leaseTime is how long NATS takes a hub's word for a node. Hubs ignore a revoked key at once, and
// after this its connection ends too.
const leaseTime = 24 * time.Hour

// admitter answers NATS's question whether to let a client in, and with which subjects.
func (h *Hub) admitter(issuer nkeys.KeyPair) nats.MsgHandler {
	busy := make(chan struct{}, 16)
	return func(m *nats.Msg) {
		busy <- struct{}{}
		h.spawn(func() {
			defer func() { <-busy }()
			request, err := jwt.DecodeAuthorizationRequestClaims(string(m.Data))
			var verdict string
			if err == nil {
				verdict, err = h.judge(request, issuer)
			}
			if err == nil {
				err = m.Respond([]byte(verdict))
			}
			if err != nil {
				slog.Warn("a node's key could not be checked", "cause", err)
			}
		})
	}
}

func (h *Hub) judge(request *jwt.AuthorizationRequestClaims, issuer nkeys.KeyPair) (_ string, err error) {
	verdict := jwt.NewAuthorizationResponseClaims(request.UserNkey)
	verdict.Audience = request.Server.ID
	key, record := fleet.Key{Name: request.ConnectOptions.Username, Secret: request.ConnectOptions.Password}, nodeRecord{}
	if fleet.Word.MatchString(key.Name) {
		if record, _, err = load[nodeRecord](h.life, h, nodeSubject+key.Name); err != nil {
			return "", err
		}
	}
	if subtle.ConstantTimeCompare([]byte(record.ID), []byte(key.ID())) == 0 {
		verdict.Error = "the key is unknown or revoked"
		return verdict.Encode(issuer)
	}
	user := jwt.NewUserClaims(request.UserNkey)
	user.Name, user.Audience, user.Expires = key.Name, account, time.Now().Add(leaseTime).Unix()
	user.Pub.Allow.Add(fleet.Up(record.ID, ">"))
	user.Sub.Allow.Add(fleet.Down(record.ID, ">"), fleet.RollCall)
	if verdict.Jwt, err = user.Encode(issuer); err != nil {
		return "", err
	}
	return verdict.Encode(issuer)
}
