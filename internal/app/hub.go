package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/agentapi/agentapi/internal/api"
	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/web"
)

// A Hub gives a fleet one address.
type Hub struct {
	Version, PublicURL string
	Fleet              fleet.HubConfig
	Listen             server.Config
	Logging            Logging
	// Delegation, if it has no Dirs, takes the nodes' projects.
	Delegation Delegation
}

// Run serves the fleet that start gives it, until a signal.
func (o *Hub) Run(start func(context.Context, fleet.HubConfig) (api.Fleet, error)) error {
	defer o.Logging.start()()
	stopping, restoreSignals := OnStopSignal()
	defer restoreSignals()
	hub, err := start(stopping, o.Fleet)
	if err != nil {
		return err
	}
	defer hub.Close()
	shown, err := o.chooseToken(hub)
	if err != nil {
		return err
	}
	listener, err := server.Listen(o.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	listener.AcceptTokens(hub.Tokens())
	dirs := func() []string {
		if o.Delegation.Dirs != nil {
			return o.Delegation.Dirs
		}
		var projects []string
		for _, node := range hub.Nodes() {
			projects = append(projects, node.Projects...)
		}
		return slices.Compact(slices.Sorted(slices.Values(projects)))
	}
	handler := api.NewHub(api.HubDeps{
		Fleet: hub, Version: o.Version, PublicURL: o.PublicURL, Delegation: o.Delegation.forRoutes(dirs),
		Home: listener.Home(true), Chat: listener.Chat(web.Files()),
	})
	served := make(chan error, 1)
	go func() { served <- listener.Serve(handler) }()
	fmt.Fprintln(os.Stderr, "Nodes dial:", hub.Address())
	announce("agentapi-hub "+o.Version, listener.URL(), shown)
	select {
	case err = <-served:
	case <-stopping.Done():
	}
	restoreSignals()
	drain(listener)
	return err
}

// tokenFile lets the node commands into a hub that runs on this machine.
const tokenFile = "token"

// chooseToken takes the fleet's own if none was given, and returns it if it is to be printed: a log gets it only once.
func (o *Hub) chooseToken(hub api.Fleet) (shown string, err error) {
	if o.Listen.Token != "" {
		return "", nil
	}
	token, isNew := hub.Token()
	if o.Listen.Token = token; isNew || term.IsTerminal(int(os.Stderr.Fd())) {
		shown = token
	}
	if o.Fleet.URL == "" {
		file := filepath.Join(o.Fleet.Dir, tokenFile)
		fmt.Fprintln(os.Stderr, "The API token is kept in", file)
		err = os.WriteFile(file, []byte(token+"\n"), 0o600)
	} else if shown == "" {
		fmt.Fprintln(os.Stderr, "The API token is kept in NATS. A hub that is started in a terminal prints it.")
	}
	return shown, err
}

// HubDirectory is where the built-in NATS keeps a fleet.
func HubDirectory(given string) (string, error) {
	if given != "" {
		return filepath.Abs(given)
	}
	dir, err := stateDirectory()
	if err != nil {
		return "", fmt.Errorf("there is no place for the fleet (%w): name a directory with --state-dir", err)
	}
	return filepath.Join(dir, "hub"), nil
}

// HubToken is the token that a hub on this machine keeps, or "" if there is none.
func HubToken(stateDir string) string {
	dir, err := HubDirectory(stateDir)
	if err != nil {
		return ""
	}
	kept, _ := os.ReadFile(filepath.Join(dir, tokenFile)) // without it the hub says what is missing
	return strings.TrimSpace(string(kept))
}
