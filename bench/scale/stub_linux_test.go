package scale_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/fleet/node"
)

// A stub is a simulated node: the real node package, with its own key and connection, in front of
// the few routes that it reads.
type stub struct {
	// changes are sent on its stream of sessions.
	changes chan sessions.AgentSession
	// withTasks gives each session one task that has ended.
	withTasks bool
}

func (p process) addNode(name string) (made sessions.NewNode) {
	must(p.b, p.Do(p.b.Context(), http.MethodPost, "/v1/nodes", map[string]string{"name": name}, &made))
	return made
}

func (s stub) join(b *testing.B, made sessions.NewNode) *node.Node {
	key, err := fleet.ParseKey(made.Key)
	must(b, err)
	offer := fleet.Presence{Store: rand.Text(), Labels: map[string]string{"os": "linux", "team": "shop"}, Projects: []string{"/src"}, Capacity: 8}
	n, err := node.Join(node.Config{URL: made.Hub, Key: key, Offer: offer}, s)
	must(b, err)
	return n
}

func (s stub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var reply any = struct{}{}
	switch r.URL.Path {
	case "/v1/server":
		reply = sessions.ServerInfo{Version: "1.0.0", Runtimes: []sessions.ServerRuntime{{Runtime: "claude", Name: "Claude Code", Installed: true, Enabled: true}}}
	case "/v1/tasks":
		if id := r.URL.Query().Get("sessionId"); s.withTasks {
			reply = sessions.TaskPage{Tasks: []sessions.AgentTask{{
				Key: taskOf(id), SessionID: id, Runtime: "claude", Status: "ended", Outcome: "completed", Prompt: prompt, CreatedAt: sessions.Timestamp(time.Now()),
			}}}
		}
	case "/v1/events":
		for w.WriteHeader(http.StatusOK); ; {
			select {
			case session := <-s.changes:
				data, _ := json.Marshal(session)
				_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", sessions.SessionUpdated, data) // it fails once the node has left
			case <-r.Context().Done():
				return
			}
		}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

// prompt is as long as a session shows one.
var prompt = strings.Repeat("Fix the failing test", 10)

func taskOf(sessionID string) string { return uuid.NewSHA1(uuid.Nil, []byte(sessionID)).String() }

// newSession is one of Claude Code that has run a task.
func newSession() sessions.AgentSession {
	id, now := uuid.NewString(), sessions.Timestamp(time.Now())
	return sessions.AgentSession{
		ID: id, Runtime: "claude", ProjectPath: "/src/shop", Status: "completed", CreatedAt: now, UpdatedAt: now,
		ProviderSessionID: uuid.NewString(), Title: "Fix the failing test", TaskKey: taskOf(id), Outcome: "completed", Prompt: prompt,
	}
}
