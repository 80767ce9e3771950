package client_test

import (
	"cmp"
	"log"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/demo"
	"github.com/agentapi/agentapi/internal/api"
	"github.com/agentapi/agentapi/internal/api/conversation"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// host serves the real routes over a store, with the demo agent.
func host(db *store.Store) (*api.API, *session.Manager, error) {
	sessions := session.NewManager(db)
	err := sessions.OpenHost(session.Host{
		Agents:   []string{"native-demo"},
		Describe: func(name string) (string, bool) { return name, true },
		Choose: func(w session.Wish) (session.Spec, error) {
			return session.Spec{Agent: w.Agent, Transport: "native"}, nil
		},
		Configure: func(spec session.Spec) (session.Config, error) {
			driver, err := demo.New(agent.Config{})
			return session.Config{Spec: spec, Driver: driver}, err
		},
	})
	err = cmp.Or(err, sessions.Load(nil))
	return api.New(api.Deps{Deps: conversation.Deps{Sessions: sessions}, Trail: access.NewTrail(db)}), sessions, err
}

// TestMain starts the server of the examples.
func TestMain(m *testing.M) {
	db, err := store.Temporary()
	if err != nil {
		log.Fatal(err)
	}
	routes, sessions, err := host(db)
	server := httptest.NewServer(routes)
	if err := cmp.Or(err, os.Setenv("AGENTAPI_URL", server.URL)); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := sessions.Close(); err != nil {
		log.Fatal(err)
	}
	server.Close()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
