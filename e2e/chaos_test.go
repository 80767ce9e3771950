package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

var (
	chaosKills = flag.Int("kills", 16, "how many SIGKILLs the crash campaign sends")
	chaosSeed  = flag.Uint64("seed", 1, "the seed of the crash campaign")
)

// killsPerRound bounds a state file's life, since readers replay all of it after each crash.
const killsPerRound = 50

// onBothServers runs a test on a host of sessions, and on a server with one.
func onBothServers(t *testing.T, test func(t *testing.T, host bool)) {
	for name, host := range map[string]bool{"host": true, "single": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, host)
		})
	}
}

func TestChaos(t *testing.T) {
	t.Parallel()
	onBothServers(t, func(t *testing.T, host bool) {
		figures, left, stream := map[string]int{}, *chaosKills/2, uint64(0)
		if host {
			left, stream = *chaosKills-left, 1<<32
		}
		for round := uint64(0); left > 0; round, left = round+1, left-killsPerRound {
			t.Run(fmt.Sprint(round), func(t *testing.T) {
				c := &campaign{
					rig: newRig(t, lab.New(t), host, t.TempDir()), dice: rand.New(rand.NewPCG(*chaosSeed, stream+round)), figures: figures,
				}
				c.run(min(left, killsPerRound))
			})
		}
		for _, name := range slices.Sorted(maps.Keys(figures)) {
			t.Logf("seed %d: %6d %s", *chaosSeed, figures[name], name)
		}
	})
}

func TestChaosLeaksNoDescriptor(t *testing.T) {
	t.Parallel()
	onBothServers(t, func(t *testing.T, host bool) {
		r := newRig(t, lab.New(t), host, t.TempDir())
		s := r.site.serve(r.args...)
		talk := s.under("/s/" + r.sessionOn(s))
		open := func() int {
			s.transport.CloseIdleConnections()
			entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.cmd.Process.Pid))
			must(t, err)
			return len(entries)
		}
		talk.ask("first quick")
		r.hooks.await("task.completed", obj{})
		before, kills := open(), max(*chaosKills/20, 4)
		for i := range kills {
			key := talk.send(fmt.Sprint("doomed", i, " allow"))
			talk.awaitRequest()
			agent := r.agents()[0]
			must(t, syscall.Kill(agent, syscall.SIGKILL))
			talk.awaitTask(key).is(obj{"outcome": "failed", "failure_kind": "crash"})
			talk.ask(fmt.Sprint("next", i, " quick"))
			expect(t, "whether the dead agent is still listed", isListed(agent), false)
		}
		// The first count may have had a connection that was closing, so a leak shows after more kills than that.
		lab.Eventually(t, fmt.Sprintf("the server to have %d descriptors again", before), func() bool { return open() <= before })
		expect(t, "the number of descendants", len(r.processes("/bin/sleep")), 1)
		t.Logf("%d descriptors before %d kills of the agent, and %d after", before, kills, open())
	})
}

// A rig is a place to run a server whose agent is a witness.
type rig struct {
	t      *testing.T
	lab    *lab.Lab
	site   site
	host   bool
	args   []string
	ledger string
	hooks  *receiver
}

func newRig(t *testing.T, l *lab.Lab, host bool, stateDir string) *rig {
	r := &rig{t: t, lab: l, host: host, hooks: newReceiver(t)}
	bin := site{t: t, dir: t.TempDir()}
	r.ledger = bin.write("ledger", "")
	must(t, os.Chmod(bin.write("claude", fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", strings.Join(agenttest.StandIn("witness"), "' '"))), 0o700))
	r.lab.Setenv("PATH", bin.dir+":"+os.Getenv("PATH"))
	r.lab.Setenv(ledgerVariable, r.ledger)
	r.site = labSite(t, r.lab)
	r.args = r.hooks.flags("task.*", "--state-db", filepath.Join(stateDir, "state.db"))
	if host {
		r.args = append(r.args, "--max-running", "3")
	} else {
		r.args = append(r.args, "--", "claude")
	}
	return r
}

// sessionOn gives the ID of the server's session, or of a new one.
func (r *rig) sessionOn(s *server) string {
	if r.host {
		return s.create("claude", r.lab.Dir).id
	}
	return s.get("/status").at("session_id").str()
}

func (r *rig) processes(command string) (pids []int) {
	for _, p := range r.lab.Processes() {
		if strings.HasPrefix(p.Command, command) {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func (r *rig) agents() []int { return r.processes(strings.Join(agenttest.StandIn("witness"), " ")) }

// isListed is true for a zombie too.
func isListed(pid int) bool { return syscall.Kill(pid, 0) == nil }

// witnessed counts each line of the ledger.
func (r *rig) witnessed() map[string]int {
	counts := map[string]int{}
	for line := range strings.Lines(readFile(r.t, r.ledger)) {
		counts[strings.TrimSuffix(line, "\n")]++
	}
	return counts
}

// A campaign kills the server and its agents while clients use it, and then checks what is left.
type campaign struct {
	*rig
	dice    *rand.Rand
	figures map[string]int
	line    *flakyLine
	server  *process
	// startUp is how long the server last took to listen.
	startUp    time.Duration
	crashes    []crashTime
	agentKills int
}

// A crashTime brackets the death of a server.
type crashTime struct{ from, to time.Time }

func (c *campaign) run(kills int) {
	c.line = newFlakyLine(c.t, c.dice.Uint64())
	lab.Binary(c.t) // so that the build is not taken for a start-up
	c.startUp = 30 * time.Millisecond
	c.killAtStartUp() // while it makes its state file
	c.start()
	sessions := c.makeSessions()

	ctx, cancel := context.WithCancel(context.Background())
	var senders, readers sync.WaitGroup
	stopClients := func() { cancel(); senders.Wait(); readers.Wait() }
	defer stopClients()
	calm := make(chan struct{})
	crowd, views := make([]*chaosSender, 3+len(sessions)), map[string]*chaosReader{}
	for i := range crowd {
		crowd[i] = &chaosSender{campaign: c, name: fmt.Sprint("c", i), sessions: sessions, dice: rand.New(rand.NewPCG(c.dice.Uint64(), 0))}
		senders.Go(func() { crowd[i].run(ctx, calm) })
	}
	for _, id := range sessions {
		view := &chaosReader{}
		views[id] = view
		readers.Go(func() { view.follow(ctx, c, id) })
	}

	for done, inARow := 1, 0; done < kills-1 && !c.t.Failed(); done++ {
		// A longer run of agent kills would only wait out the server's back-off.
		if c.awaitWork(); c.dice.IntN(5) < 2 && inARow < 3 {
			c.killAgent()
			inARow++
			continue
		}
		c.killServer("under load")
		for inARow = 0; done < kills-2 && c.dice.IntN(4) == 0; done++ {
			c.killAtStartUp()
		}
		c.start()
	}
	// A crash makes readers start afresh, so only a resume after the last one can show a gap.
	for goal := c.line.resumes.Load() + int64(4*len(sessions)); c.line.resumes.Load() < goal && !c.t.Failed(); c.line.hangUp() {
		c.awaitWork()
	}
	close(calm)
	c.line.calm.Store(true)
	if senders.Wait(); c.t.Failed() {
		return
	}

	var sent []*sentMessage
	for _, sender := range crowd {
		sent = append(sent, sender.sent...)
		c.figures["sends repeated for want of an answer"] += sender.repeats
	}
	c.check(ctx, sent, views)
	stopClients()
	c.checkProcesses()
}

// makeSessions gives a host one session in a git project, where tasks take checkpoints, and two elsewhere.
func (c *campaign) makeSessions() []string {
	s := &server{c.server, client{t: c.t, transport: c.line.transport, url: *c.line.url.Load()}}
	sessions := []string{c.sessionOn(s)}
	for c.host && len(sessions) < 3 {
		sessions = append(sessions, s.create("claude", c.t.TempDir()).id)
	}
	return sessions
}

func (c *campaign) spawn() { c.server = c.site.spawn(append([]string{"server"}, c.args...)...) }

func (c *campaign) start() {
	began := time.Now()
	c.spawn()
	url := c.server.settle()
	if url == "" {
		c.t.Fatalf("the server did not start: %s", c.server.stderr())
	}
	c.startUp = time.Since(began)
	c.line.url.Store(&url)
}

func (c *campaign) pause(limit time.Duration) {
	time.Sleep(time.Duration(c.dice.Float64() * float64(limit)))
}

// awaitWork goes by the ledger, so that a slow machine does as much between kills as a fast one.
func (c *campaign) awaitWork() {
	size := func() int64 {
		info, err := os.Stat(c.ledger)
		must(c.t, err)
		return info.Size()
	}
	goal, deadline := size()+max(0, c.dice.Int64N(300)-60), time.Now().Add(lab.Patience)
	for size() < goal && !c.t.Failed() {
		if time.Sleep(2 * time.Millisecond); time.Now().After(deadline) {
			c.t.Fatal("the agents get no work")
		}
	}
	if strings.HasSuffix(readFile(c.t, c.ledger), sceneLong+"\n") {
		c.pause(700 * time.Millisecond)
	}
	c.pause(30 * time.Millisecond)
}

func (c *campaign) killAtStartUp() {
	c.spawn()
	c.pause(c.startUp)
	c.killServer("at start-up")
}

func (c *campaign) killServer(when string) {
	from := time.Now()
	c.server.signal(syscall.SIGKILL)
	c.line.url.Store(nil)
	if <-c.server.ended; c.server.cmd.ProcessState.Exited() {
		c.t.Fatalf("the server had ended by itself: %s", c.server.stderr())
	}
	c.crashes = append(c.crashes, crashTime{from, time.Now()})
	c.figures["kills of the server "+when]++
}

func (c *campaign) killAgent() {
	choice := c.dice.Int()
	lab.Eventually(c.t, "an agent to kill", func() bool {
		agents := c.agents()
		return len(agents) > 0 && syscall.Kill(agents[choice%len(agents)], syscall.SIGKILL) == nil
	})
	c.agentKills++
	c.figures["kills of an agent"]++
}
