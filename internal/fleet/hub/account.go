package hub

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/nats-io/nkeys"

	"github.com/agentapi/agentapi/internal/fleet"
)

const account = "AGENTAPI"

// issuerOf is the key with which hubs vouch for nodes. It comes from their password, so that there
// is one secret to hand round.
func issuerOf(password string) (nkeys.KeyPair, error) {
	seed := sha256.Sum256([]byte("agentapi issuer\x00" + password))
	return nkeys.FromRawSeed(nkeys.PrefixByteAccount, seed[:])
}

// loginOf finds the hub's user and password in the URLs of a cluster.
func loginOf(list string) (user, password string, err error) {
	servers, err := fleet.Servers(list)
	if err != nil {
		return "", "", fmt.Errorf("--nats: %w", err)
	}
	user = servers[0].User.Username()
	if password, _ = servers[0].User.Password(); !fleet.Word.MatchString(user) || !fleet.Word.MatchString(password) || len(password) < 16 {
		return "", "", errors.New("--nats needs the hubs' user and a password of 16 to 63 letters and digits, as in tls://hub:PASSWORD@nats.example.com")
	}
	return user, password, nil
}

// NATSConfig is what each server of a cluster needs in its configuration: an account for the fleet,
// whose other users the hubs let in.
func NATSConfig(list string) (string, error) {
	user, password, err := loginOf(list)
	if err != nil {
		return "", err
	}
	return natsConfig(user, password)
}

func natsConfig(user, password string) (string, error) {
	issuer, err := issuerOf(password)
	if err != nil {
		return "", err
	}
	public, err := issuer.PublicKey()
	return fmt.Sprintf(`accounts {
  %[1]s { jetstream: enabled, users: [{ user: %[2]q, password: %[3]q }] }
}
authorization {
  timeout: 10
  auth_callout { issuer: %[4]q, account: %[1]s, auth_users: [%[2]q], allowed_accounts: [%[1]s] }
}
`, account, user, password, public), err
}
