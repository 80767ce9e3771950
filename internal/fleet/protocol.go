// Package fleet is what hubs and nodes share: their subjects and messages, the way that they
// connect to NATS, and the tunnel that carries HTTP between them.
//
// A node runs untrusted code. It may use only the subjects under its own ID, and none of
// JetStream's, so all that it says is checked by a hub before it is stored.
package fleet

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"
)

// A node says that it is there every Beat, and counts as away after Silence.
const (
	Beat    = 5 * time.Second
	Silence = 3 * Beat
)

// RollCall asks every node for its Presence at once.
const RollCall = "roll"

// Up is a subject on which the node with an ID speaks.
func Up(id, rest string) string { return "node." + id + ".up." + rest }

// Down is a subject on which it listens.
func Down(id, rest string) string { return "node." + id + ".down." + rest }

// Sender is the ID in a subject of Up.
func Sender(subject string) string { return strings.SplitN(subject, ".", 3)[1] }

// CallerHeader carries a Caller through the tunnel, as JSON.
const CallerHeader = "Agentapi-Caller"

// What a hub asks of a node beside its API. Yes is 204.
const (
	// ProbePath asks whether it would take a task now.
	ProbePath = "/fleet/probe"
	// WithdrawPath, with a task's key, asks it to refuse that task if it has not got it by now. 409 says that it did get it.
	WithdrawPath = "/fleet/withdraw/"
)

// Caller is whom a hub has let in. The node applies the scopes.
type Caller struct {
	Name    string   `json:"name"`
	TokenID string   `json:"tokenId,omitempty"`
	Scopes  []string `json:"scopes"`
	Session string   `json:"session,omitempty"`
}

// Word matches a node's name, and whatever else may stand in a subject.
var Word = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,62}$`)

// A Key is a node's credential.
type Key struct{ Name, Secret string }

// ParseKey reads what Key.String wrote. Its error never quotes the text.
func ParseKey(text string) (Key, error) {
	name, secret, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")), ".")
	if !Word.MatchString(name) || !Word.MatchString(secret) {
		return Key{}, errors.New("it is not a key that `agentapi-hub node add` printed")
	}
	return Key{name, secret}, nil
}

func (k Key) String() string { return k.Name + "." + k.Secret }

// ID is the key's hash, which stands in its subjects. So a new key for a name has new subjects.
func (k Key) ID() string {
	sum := sha256.Sum256([]byte(k.String()))
	return hex.EncodeToString(sum[:16])
}

// MaxOffer bounds a node's labels and projects.
const MaxOffer = 8 << 10

// Presence is what a node offers.
type Presence struct {
	// Store names its state file, and Life its present connection.
	Store    string            `json:"store"`
	Life     string            `json:"life"`
	Version  string            `json:"version"`
	Mode     string            `json:"mode,omitempty"`
	Agents   map[string]string `json:"agents"` // their names, by runtime
	Labels   map[string]string `json:"labels"`
	Projects []string          `json:"projects"`
	Capacity int               `json:"capacity"`
	// Behind is set until it has reported all that it had when this life began.
	Behind  bool `json:"behind,omitempty"`
	Leaving bool `json:"leaving,omitempty"`
}

// A Stamp orders a node's reports, since one that timed out may still arrive.
type Stamp struct {
	Life string `json:"life"`
	Seq  int64  `json:"seq"`
}

// After says whether s may replace what was stamped with old. Lives have no order, so s must be of the present one.
func (s Stamp) After(old Stamp) bool { return s.Life != old.Life || s.Seq > old.Seq }

// MaxReport bounds a session or a task as a hub stores it.
const MaxReport = 64 << 10

// A Report tells a hub one thing. Sessions and tasks are in the JSON of /v1.
type Report struct {
	Stamp
	Store   string          `json:"store"`
	Session json.RawMessage `json:"session,omitempty"`
	// Settled, with Session, is the key of the task up to which all have been reported as ended.
	Settled string          `json:"settled,omitempty"`
	Task    json.RawMessage `json:"task,omitempty"`
	Deleted string          `json:"deleted,omitempty"`
	// Only, unless it is nil, has the first bytes of the ID of each session that the node has.
	Only []string `json:"only,omitzero"`
}

// ShortID is a session's ID as Report.Only has it.
func ShortID(id string) string { return id[:min(len(id), 8)] }

// Receipt answers a Report.
type Receipt struct {
	// Settled is the one that the hub has for the session.
	Settled string `json:"settled,omitempty"`
	Error   string `json:"error,omitempty"`
	// Final says that sending the report again would not help.
	Final bool `json:"final,omitempty"`
}
