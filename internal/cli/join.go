package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/pflag"

	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/fleet/node"
)

// joinFlags make a server a node of a fleet.
type joinFlags struct {
	key    string
	labels []string
}

func (j *joinFlags) add(f *pflag.FlagSet, n *node.Config) {
	f.StringVar(&n.URL, "hub", "", "join the fleet at this NATS address, as \"agentapi-hub node add\" prints it")
	f.StringVar(&j.key, "hub-key", "", "this node's key; use the variable, since agents can read a command line")
	f.StringVar(&n.CA, "hub-ca", "", "PEM file of the authority behind the hub's certificate (default: the system's)")
	f.StringSliceVar(&j.labels, "label", nil, "NAME=VALUE that the fleet's tasks can ask for")
	f.StringSliceVar(&n.Offer.Projects, "project", nil, "directory in and below which this node takes the fleet's tasks (default: the working directory)")
}

// check also gives maxRunning its default: with no limit, one node would take the fleet's whole queue.
func (j *joinFlags) check(f *pflag.FlagSet, n *node.Config, maxRunning *int) (err error) {
	if n.URL == "" {
		return noneGiven(f, "is for a node of a fleet: give the hub's address with --hub", "hub", "hub-ca", "label", "project")
	}
	if servers, err := fleet.Servers(n.URL); err != nil {
		return fmt.Errorf("--hub: %w", err)
	} else if servers[0].User != nil {
		return errors.New("--hub takes no user or password: put the node's key in AGENTAPI_HUB_KEY")
	}
	if n.Key, err = fleet.ParseKey(j.key); err != nil {
		return fmt.Errorf("--hub needs the node's key in AGENTAPI_HUB_KEY, and %w", err)
	}
	if n.Offer.Labels, err = parseLabels(j.labels); err != nil {
		return err
	} else if _, ok := n.Offer.Labels["node"]; ok {
		return errors.New("--label node is taken: it always holds the node's name")
	}
	if len(n.Offer.Projects) == 0 {
		n.Offer.Projects = []string{"."}
	}
	if err := absoluteDirs("project", n.Offer.Projects, false); err != nil {
		return err
	}
	if data, _ := json.Marshal(n.Offer); len(data) > fleet.MaxOffer {
		return fmt.Errorf("--label and --project come to over %d KiB: give fewer", fleet.MaxOffer>>10)
	}
	if *maxRunning == 0 {
		*maxRunning = max(2, runtime.NumCPU())
	}
	n.Offer.Capacity = *maxRunning
	return nil
}

func parseLabels(list []string) (labels map[string]string, _ error) {
	for _, label := range strings.Fields(strings.Join(list, " ")) {
		name, value, ok := strings.Cut(label, "=")
		if _, twice := labels[name]; !ok || name == "" || twice {
			return nil, fmt.Errorf("--label %q must be NAME=VALUE, with a name that no other has", label)
		} else if labels == nil {
			labels = map[string]string{}
		}
		labels[name] = value
	}
	return labels, nil
}
