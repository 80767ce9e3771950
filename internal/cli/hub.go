package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/internal/api"
	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/web"
)

// Hub is the package that has a NATS server in it, which only agentapi-hub links.
type Hub struct {
	Start      func(context.Context, fleet.HubConfig) (api.Fleet, error)
	NATSConfig func(url string) (string, error)
}

const hubPort = 3285

type hubFlags struct {
	fleet             fleet.HubConfig
	listen            server.Config
	certFile, keyFile string
	publicURL         string
	operations        operationFlags
	delegation        delegationFlags
}

// Main runs a command line of agentapi-hub, and returns its exit code.
func (h Hub) Main(args []string) int {
	o := hubFlags{listen: server.Config{ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute}}
	root := &cobra.Command{
		Use:   "agentapi-hub",
		Short: "Serve the API and the chat of a fleet of agentapi servers",
		Long: "Serve the API and the chat of a fleet of agentapi servers, which dial in over NATS.\n\n" +
			"Each flag can also be a variable: AGENTAPI_ and its name in capitals, with _ for -.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmp.Or(fromEnvironment(cmd.Flags()), o.check(cmd)); err != nil {
				return err
			}
			return o.run(h)
		},
	}
	f := root.Flags()
	f.SortFlags = false
	f.IntVarP(&o.listen.Port, "port", "p", hubPort, "port of the API; 0 picks a free one")
	f.StringVar(&o.listen.Bind, "bind", "localhost", "address of the API; any but loopback needs --tls-cert")
	f.StringVar(&o.listen.Token, "api-token", "", "the token of every caller (default: one that the fleet makes and keeps)")
	f.StringVar(&o.certFile, "tls-cert", "", "PEM file of the certificate for the API and the built-in NATS")
	f.StringVar(&o.keyFile, "tls-key", "", "PEM file of its key")
	f.StringVar(&o.fleet.Dir, "state-dir", "", "where the built-in NATS keeps the fleet (default: in your state directory)")
	f.StringVar(&o.fleet.Bind, "nats-bind", "", "address of the built-in NATS, which nodes dial (default: that of the API)")
	f.IntVar(&o.fleet.Port, "nats-port", 4222, "its port; 0 picks a free one")
	f.StringVar(&o.fleet.URL, "nats", "", "use this cluster in place of the built-in NATS: tls://USER:PASSWORD@HOST,tls://HOST,...")
	f.StringVar(&o.fleet.CA, "nats-ca", "", "PEM file of the authority behind its certificates (default: the system's)")
	f.IntVar(&o.fleet.Replicas, "replicas", 0, "how many copies a new fleet keeps in it (default 3, or 1 on a lone server)")
	f.StringSliceVarP(&o.listen.AllowedHosts, "allowed-hosts", "a", nil, "Host headers to accept besides the loopback names; * for any")
	f.StringSliceVarP(&o.listen.AllowedOrigins, "allowed-origins", "o", nil, "browser origins to accept besides our own; * for any")
	f.StringVar(&o.publicURL, "public-url", "", "where others reach the API, for the A2A agent card")
	o.delegation.add(f)
	f.Lookup("delegate-dirs").Usage = "directories in and below which MCP callers may start tasks (default: the nodes' projects)"
	o.operations.addLogging(f)
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(nodeCommand(), natsConfigCommand(h))
	return execute(root, args)
}

func hubDirectory(given string) (string, error) {
	if given != "" {
		return filepath.Abs(given)
	}
	dir, err := stateDirectory()
	if err != nil {
		return "", fmt.Errorf("there is no place for the fleet (%w): name a directory with --state-dir", err)
	}
	return filepath.Join(dir, "hub"), nil
}

func (o *hubFlags) check(cmd *cobra.Command) (err error) {
	misplaced, advice := []string{"nats-ca", "replicas"}, "is for a cluster: name one with --nats"
	if o.fleet.URL != "" {
		misplaced, advice = []string{"state-dir", "nats-bind", "nats-port"}, "is for the built-in NATS: remove it, or --nats"
	} else if o.fleet.Dir, err = hubDirectory(o.fleet.Dir); err != nil {
		return err
	}
	if i := slices.IndexFunc(misplaced, cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s %s", misplaced[i], advice)
	}
	o.listen.Bind = cmp.Or(o.listen.Bind, "localhost")
	o.fleet.Bind = cmp.Or(o.fleet.Bind, o.listen.Bind)
	switch {
	case cmd.Flags().Changed("api-token") && o.listen.Token == "":
		return errors.New("--api-token is empty: give it a value, or leave it out")
	case o.fleet.Replicas < 0 || o.fleet.Replicas > 5 || o.fleet.Port < 0 || o.fleet.Port > 65535:
		return errors.New("--replicas is 1 to 5, and --nats-port 0 to 65535")
	case o.certFile != "" || o.keyFile != "":
		certificate, err := tls.LoadX509KeyPair(o.certFile, o.keyFile)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key must name a certificate and its key: %w", err)
		}
		// A proxy that ends TLS for the API finds it plain on loopback.
		if o.fleet.Certificate = &certificate; !fleet.Loopback(o.listen.Bind) || fleet.Loopback(o.fleet.Bind) {
			o.listen.Certificate = &certificate
		}
	case !fleet.Loopback(o.listen.Bind) || !fleet.Loopback(o.fleet.Bind):
		return errors.New("off loopback a hub needs TLS: give --tls-cert and --tls-key")
	}
	named := len(o.delegation.dirs) > 0
	if err = cmp.Or(o.operations.checkLogging(), o.delegation.check(true)); !named {
		o.delegation.dirs = nil // the hub's own directory is no node's
	}
	return err
}

// tokenFile lets the node commands into a hub that runs on this machine.
const tokenFile = "token"

// chooseToken takes the fleet's own if none was given, and returns it if it is to be printed: a log gets it only once.
func (o *hubFlags) chooseToken(hub api.Fleet) (shown string, err error) {
	if o.listen.Token != "" {
		return "", nil
	}
	token, isNew := hub.Token()
	if o.listen.Token = token; isNew || isTerminal(os.Stderr) {
		shown = token
	}
	if o.fleet.URL == "" {
		file := filepath.Join(o.fleet.Dir, tokenFile)
		fmt.Fprintln(os.Stderr, "The API token is kept in", file)
		err = os.WriteFile(file, []byte(token+"\n"), 0o600)
	} else if shown == "" {
		fmt.Fprintln(os.Stderr, "The API token is kept in NATS. A hub that is started in a terminal prints it.")
	}
	return shown, err
}

func (o *hubFlags) run(h Hub) error {
	defer o.operations.startLogging()()
	stopping, restoreSignals := onStopSignal()
	defer restoreSignals()
	hub, err := h.Start(stopping, o.fleet)
	if err != nil {
		return err
	}
	defer hub.Close()
	shown, err := o.chooseToken(hub)
	if err != nil {
		return err
	}
	listener, err := server.Listen(o.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	listener.AcceptTokens(hub.Tokens())
	dirs := func() []string {
		if o.delegation.dirs != nil {
			return o.delegation.dirs
		}
		var projects []string
		for _, node := range hub.Nodes() {
			projects = append(projects, node.Projects...)
		}
		return slices.Compact(slices.Sorted(slices.Values(projects)))
	}
	handler := api.NewHub(api.HubDeps{
		Fleet: hub, Version: Version, PublicURL: o.publicURL, Delegation: api.Delegation{Dirs: dirs, ChainOf: o.delegation.chainOf},
		Home: listener.Home(true), Chat: listener.Chat(web.Files()),
	})
	served := make(chan error, 1)
	go func() { served <- listener.Serve(handler) }()
	fmt.Fprintln(os.Stderr, "Nodes dial:", hub.Address())
	announce("agentapi-hub", listener.URL(), shown)
	select {
	case err = <-served:
	case <-stopping.Done():
	}
	restoreSignals()
	drain, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	_ = listener.Shutdown(drain) // it fails only for clients too slow to wait for
	return err
}

func natsConfigCommand(h Hub) *cobra.Command {
	var url string
	cmd := &cobra.Command{
		Use:   "nats-config",
		Short: "Print what the servers of your own NATS cluster need in their configuration",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := fromEnvironment(cmd.Flags()); err != nil {
				return err
			}
			text, err := h.NATSConfig(url)
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), text)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&url, "nats", "", "the hubs' --nats, with the user and the password that you choose")
	return cmd
}
