package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/internal/api"
	"github.com/agentapi/agentapi/internal/app"
	"github.com/agentapi/agentapi/internal/fleet"
)

// Hub is the package that has a NATS server in it, which only agentapi-hub links.
type Hub struct {
	Start      func(context.Context, fleet.HubConfig) (api.Fleet, error)
	NATSConfig func(url string) (string, error)
}

const hubPort = 3285

type hubFlags struct {
	app.Hub
	certFile, keyFile string
	log               logFlags
}

// Main runs a command line of agentapi-hub, and returns its exit code.
func (h Hub) Main(args []string) int {
	o := hubFlags{Hub: app.Hub{Version: Version, Listen: timeouts}}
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
			return o.Run(h.Start)
		},
	}
	f := root.Flags()
	f.SortFlags = false
	f.IntVarP(&o.Listen.Port, "port", "p", hubPort, "port of the API; 0 picks a free one")
	f.StringVar(&o.Listen.Bind, "bind", "localhost", "address of the API; any but loopback needs --tls-cert")
	f.StringVar(&o.Listen.Token, "api-token", "", "the token of every caller (default: one that the fleet makes and keeps)")
	f.StringVar(&o.certFile, "tls-cert", "", "PEM file of the certificate for the API and the built-in NATS")
	f.StringVar(&o.keyFile, "tls-key", "", "PEM file of its key")
	f.StringVar(&o.Fleet.Dir, "state-dir", "", "where the built-in NATS keeps the fleet (default: in your state directory)")
	f.StringVar(&o.Fleet.Bind, "nats-bind", "", "address of the built-in NATS, which nodes dial (default: that of the API)")
	f.IntVar(&o.Fleet.Port, "nats-port", 4222, "its port; 0 picks a free one")
	f.StringVar(&o.Fleet.URL, "nats", "", "use this cluster in place of the built-in NATS: tls://USER:PASSWORD@HOST,tls://HOST,...")
	f.StringVar(&o.Fleet.CA, "nats-ca", "", "PEM file of the authority behind its certificates (default: the system's)")
	f.IntVar(&o.Fleet.Replicas, "replicas", 0, "how many copies a new fleet keeps in it (default 3, or 1 on a lone server)")
	f.StringSliceVarP(&o.Listen.AllowedHosts, "allowed-hosts", "a", nil, "Host headers to accept besides the loopback names; * for any")
	f.StringSliceVarP(&o.Listen.AllowedOrigins, "allowed-origins", "o", nil, "browser origins to accept besides our own; * for any")
	f.StringVar(&o.PublicURL, "public-url", "", "where others reach the API, for the A2A agent card")
	addDelegationFlags(f, &o.Delegation)
	f.Lookup("delegate-dirs").Usage = "directories in and below which MCP callers may start tasks (default: the nodes' projects)"
	o.log.add(f)
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(nodeCommand(), natsConfigCommand(h))
	return execute(root, args)
}

func (o *hubFlags) check(cmd *cobra.Command) (err error) {
	misplaced, advice := []string{"nats-ca", "replicas"}, "is for a cluster: name one with --nats"
	if o.Fleet.URL != "" {
		misplaced, advice = []string{"state-dir", "nats-bind", "nats-port"}, "is for the built-in NATS: remove it, or --nats"
	} else if o.Fleet.Dir, err = app.HubDirectory(o.Fleet.Dir); err != nil {
		return err
	}
	if err := cmp.Or(noneGiven(cmd.Flags(), advice, misplaced...), noneEmpty(cmd.Flags(), "api-token")); err != nil {
		return err
	}
	o.Listen.Bind = cmp.Or(o.Listen.Bind, "localhost")
	o.Fleet.Bind = cmp.Or(o.Fleet.Bind, o.Listen.Bind)
	switch {
	case o.Fleet.Replicas < 0 || o.Fleet.Replicas > 5 || o.Fleet.Port < 0 || o.Fleet.Port > 65535:
		return errors.New("--replicas is 1 to 5, and --nats-port 0 to 65535")
	case o.certFile != "" || o.keyFile != "":
		certificate, err := tls.LoadX509KeyPair(o.certFile, o.keyFile)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key must name a certificate and its key: %w", err)
		}
		// A proxy that ends TLS for the API finds it plain on loopback.
		if o.Fleet.Certificate = &certificate; !fleet.Loopback(o.Listen.Bind) || fleet.Loopback(o.Fleet.Bind) {
			o.Listen.Certificate = &certificate
		}
	case !fleet.Loopback(o.Listen.Bind) || !fleet.Loopback(o.Fleet.Bind):
		return errors.New("off loopback a hub needs TLS: give --tls-cert and --tls-key")
	}
	named := len(o.Delegation.Dirs) > 0
	if err = cmp.Or(o.log.check(&o.Logging), checkDelegation(&o.Delegation, true)); !named {
		o.Delegation.Dirs = nil // the hub's own directory is no node's
	}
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
