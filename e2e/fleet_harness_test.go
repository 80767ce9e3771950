package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

var portsTaken atomic.Int32

// ownPort is for a process that comes back at its address. The lab's network is ours alone, and
// gives no port this low to whoever asks for any.
func ownPort() string { return strconv.Itoa(21000 + int(portsTaken.Add(1))) }

// fleetSite has no real agent, but needs the lab's network for ownPort.
func fleetSite(t *testing.T) site {
	lab.New(t)
	return newSite(t)
}

// A hub is a run of agentapi-hub, and a client of it with the fleet's token.
type hub struct {
	*server
	token, nats string
}

var hubAnnouncement = regexp.MustCompile(`(?s)Nodes dial: (\S+)(?:.*API token: (\S+))?`)

// hub is the first of its fleet, which prints the token.
func (s site) hub(flags ...string) hub {
	s.t.Helper()
	return s.laterHub("", flags...)
}

func (s site) laterHub(token string, flags ...string) hub {
	s.t.Helper()
	p := s.running(lab.HubBinary(s.t)).spawn(flags...)
	url := p.settle()
	said := hubAnnouncement.FindStringSubmatch(p.stderr())
	if url == "" || said == nil {
		s.t.Fatal("the hub did not start")
	}
	if token == "" {
		token = said[2]
	} else if strings.Contains(p.stderr(), token) {
		s.t.Error("the token is in the log again")
	}
	transport := &http.Transport{}
	s.t.Cleanup(transport.CloseIdleConnections)
	return hub{&server{p, client{t: s.t, transport: transport, url: url}.bearer(token)}, token, said[1]}
}

func (h hub) again() hub {
	h.t.Helper()
	return h.site.laterHub(h.token, h.cmd.Args[1:]...)
}

func (h hub) stranger() client {
	c := h.client
	c.headers = nil
	return c
}

func (h hub) addNode(name string) (key string) {
	h.t.Helper()
	return h.call("POST /v1/nodes", obj{"name": name}).hasStatus(http.StatusCreated).is(obj{"name": name, "hub": h.nats}).at("key").str()
}

// node starts a server at a site, and waits until the hub has heard from it.
func (h hub) node(name string, at site, flags ...string) *server {
	h.t.Helper()
	n := at.with("AGENTAPI_HUB_KEY=" + h.addNode(name)).serve(append([]string{"--hub", h.nats}, flags...)...)
	h.awaitNode(obj{"name": name, "online": true})
	return n
}

// rejoin starts a node's command line again, after stop or kill.
func (s *server) rejoin() *server {
	s.t.Helper()
	return s.site.serve(s.cmd.Args[2:]...)
}

// comesTo asks until the reply fits, since a hub's lists follow what its nodes report.
func (c client) comesTo(path string, pattern any) (last value) {
	c.t.Helper()
	fits := false
	defer func() {
		if !fits {
			c.t.Logf("%s was last %.4000s", path, show(last))
		}
	}()
	lab.Eventually(c.t, path+" to be "+show(pattern), func() bool {
		last = c.call("GET "+path, nil).value
		fits = last.fits(pattern)
		return fits
	})
	return last
}

func (c client) awaitNode(pattern obj) {
	c.t.Helper()
	c.comesTo("/v1/nodes", obj{"nodes": including(pattern)})
}

// allTasks follows the pages of the list of tasks.
func (c client) allTasks(limit int) value {
	c.t.Helper()
	all := arr{}
	for before := ""; ; {
		page := c.get(fmt.Sprint("/v1/tasks?limit=", limit, "&before=", before))
		if all = append(all, as[arr](page.at("tasks"))...); page.fits(obj{"next": absent}) {
			return value{c.t, "the tasks", all}
		}
		before = page.at("next").str()
	}
}

// demoTask asks for a new session of the simulated agent.
func demoTask(dir, prompt string, more ...obj) obj {
	task := obj{"runtime": demo, "projectPath": dir, "prompt": prompt}
	for _, fields := range more {
		merged(task, fields)
	}
	return task
}

func onNode(name string) obj { return obj{"labels": obj{"node": name}} }

// allowTask answers the request that a task waits with.
func (c client) allowTask(path string) {
	c.t.Helper()
	task := c.result(path).is(obj{"status": "waiting"})
	c.under("/s/"+task.at("sessionId").str()).respond(task.at("request"), allow)
}

// serveNATS is a NATS server with the configuration in the file that it is given.
func serveNATS(p *agenttest.Peer) {
	options, err := natsserver.ProcessConfigFile(p.Args[0])
	if err != nil {
		p.Exit(1, err.Error())
	}
	s, err := natsserver.NewServer(options)
	if err != nil {
		p.Exit(1, err.Error())
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
}

// A cluster is three NATS servers, set up as `agentapi-hub nats-config` says.
type cluster struct {
	site site
	// url has the hubs' password.
	url     string
	members map[string]*process
}

func (s site) cluster() cluster {
	s.t.Helper()
	names := []string{"n1", "n2", "n3"}
	var addresses, routes []string
	for range names {
		addresses, routes = append(addresses, "127.0.0.1:"+ownPort()), append(routes, "127.0.0.1:"+ownPort())
	}
	const login = "nats://front:APasswordForTheHubs@"
	c := cluster{s, login + strings.Join(addresses, ","+login), map[string]*process{}}
	accounts := s.running(lab.HubBinary(s.t)).output("nats-config", "--nats", c.url)
	for i, name := range names {
		s.write(name+".conf", fmt.Sprintf("server_name: %s\nlisten: %q\njetstream { store_dir: %q }\ncluster { name: fleet, listen: %q, routes: [\"nats://%s\"] }\n%s",
			name, addresses[i], s.path(name), routes[i], strings.Join(routes, `", "nats://`), accounts))
		c.start(name)
	}
	for _, member := range c.members {
		member.awaitStderr("Server is ready")
	}
	return c
}

func (c cluster) start(name string) {
	c.site.t.Helper()
	command := slices.Concat(agenttest.StandIn("nats"), []string{name + ".conf"})
	member := c.site.running(command[0]).spawn(command[1:]...)
	c.members[name] = member
	c.site.t.Cleanup(func() {
		if member.running() { // how it shuts down is not ours to test
			member.kill()
		}
	})
}
