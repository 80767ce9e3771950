package cli

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/fleet/node"
	"github.com/agentapi/agentapi/internal/store"
)

// joinFlags make a server a node of a fleet.
type joinFlags struct {
	node.Config
	key    string
	labels []string
}

func (j *joinFlags) add(f *pflag.FlagSet) {
	f.StringVar(&j.URL, "hub", "", "join the fleet at this NATS address, as \"agentapi-hub node add\" prints it")
	f.StringVar(&j.key, "hub-key", "", "this node's key; use the variable, since agents can read a command line")
	f.StringVar(&j.CA, "hub-ca", "", "PEM file of the authority behind the hub's certificate (default: the system's)")
	f.StringSliceVar(&j.labels, "label", nil, "NAME=VALUE that the fleet's tasks can ask for")
	f.StringSliceVar(&j.Offer.Projects, "project", nil, "directory in and below which this node takes the fleet's tasks (default: the working directory)")
}

// check also gives maxRunning its default: with no limit, one node would take the fleet's whole queue.
func (j *joinFlags) check(f *pflag.FlagSet, maxRunning *int) (err error) {
	if j.URL == "" {
		flags := []string{"hub", "hub-ca", "label", "project"}
		if i := slices.IndexFunc(flags, f.Changed); i >= 0 {
			return fmt.Errorf("--%s is for a node of a fleet: give the hub's address with --hub", flags[i])
		}
		return nil
	}
	if servers, err := fleet.Servers(j.URL); err != nil {
		return fmt.Errorf("--hub: %w", err)
	} else if servers[0].User != nil {
		return errors.New("--hub takes no user or password: put the node's key in AGENTAPI_HUB_KEY")
	}
	if j.Key, err = fleet.ParseKey(j.key); err != nil {
		return fmt.Errorf("--hub needs the node's key in AGENTAPI_HUB_KEY, and %w", err)
	}
	if j.Offer.Labels, err = parseLabels(j.labels); err != nil {
		return err
	} else if _, ok := j.Offer.Labels["node"]; ok {
		return errors.New("--label node is taken: it always holds the node's name")
	}
	if len(j.Offer.Projects) == 0 {
		j.Offer.Projects = []string{"."}
	}
	for i, dir := range j.Offer.Projects {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("--project: there is no directory %q", dir)
		}
		if j.Offer.Projects[i], err = filepath.Abs(dir); err != nil {
			return fmt.Errorf("--project: %w", err)
		}
	}
	if data, _ := json.Marshal(j.Offer); len(data) > fleet.MaxOffer {
		return fmt.Errorf("--label and --project come to over %d KiB: give fewer", fleet.MaxOffer>>10)
	}
	if *maxRunning == 0 {
		*maxRunning = max(2, runtime.NumCPU())
	}
	j.Offer.Capacity = *maxRunning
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

// join returns nil if there is no fleet.
func (j *joinFlags) join(db *store.Store, api http.Handler) (*node.Node, error) {
	if j.URL == "" {
		return nil, nil
	}
	// Hubs give a task to a state file, not to a name, since only that file knows whether it has run.
	const setting = "fleet_store"
	id, err := db.Setting(setting)
	if err == nil && id == nil {
		id = json.RawMessage(`"` + rand.Text() + `"`)
		err = db.SetSetting(setting, id)
	}
	if err == nil {
		err = json.Unmarshal(id, &j.Offer.Store)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the state file: %w", err)
	}
	n, err := node.Join(j.Config, api)
	if err != nil {
		return nil, fmt.Errorf("--hub: %w", err)
	}
	return n, nil
}
