package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var ctx = context.Background()

var everything = agent.Capabilities{Steer: true, Interrupt: true, Resume: true, Settings: true, Compact: true, Fork: true}

// fakes guards every fake agent.
var fakes sync.Mutex

// fake is an agent that does nothing until the test tells it to. Its fields are for the test to
// read and set while everything else is blocked.
type fake struct {
	launches []agent.Launch
	// received are the texts that any run was sent or steered.
	received []string
	answers  []agent.Answer
	conn     *fakeConn

	capabilities                 agent.Capabilities
	startErrs                    []error
	sendErr, steerErr, configErr error
	deaf                         bool
	// fixed overrules the settings of a launch.
	fixed agent.Settings
}

type fakeConn struct {
	*fake
	launch   agent.Launch
	settings agent.Settings
	turn     string
	last     agent.Prompt
	closed   bool
}

func (f *fake) Capabilities() agent.Capabilities { return f.capabilities }

func (f *fake) Start(_ context.Context, launch agent.Launch) (agent.Conn, error) {
	fakes.Lock()
	defer fakes.Unlock()
	f.launches = append(f.launches, launch)
	if len(f.startErrs) > 0 {
		err := f.startErrs[0]
		f.startErrs = f.startErrs[1:]
		return nil, err
	}
	f.conn = &fakeConn{fake: f, launch: launch, settings: agent.Settings{Mode: agent.ModeAsk, Model: "big"}.With(launch.Settings).With(f.fixed)}
	launch.Emit(agent.Identified{ID: "theirs", Resumable: launch.Resume != ""})
	launch.Emit(agent.SettingsChanged{Settings: f.conn.settings, Choices: &agent.Choices{
		Modes:  []agent.Mode{agent.ModeAsk, agent.ModePlan, agent.ModeBypass},
		Models: []agent.ModelOption{{ID: "big", Efforts: []string{"low", "high"}}, {ID: "small"}},
	}})
	return f.conn, nil
}

func (c *fakeConn) Send(_ context.Context, p agent.Prompt) error {
	fakes.Lock()
	defer fakes.Unlock()
	if c.sendErr != nil {
		return c.sendErr
	}
	c.received, c.turn, c.last = append(c.received, p.Text), p.ID, p
	c.launch.Emit(agent.Identified{ID: "theirs", Resumable: true})
	return nil
}

func (c *fakeConn) Steer(_ context.Context, p agent.Prompt) error {
	fakes.Lock()
	defer fakes.Unlock()
	if errors.Is(c.steerErr, agent.ErrNoTurn) {
		c.endTurn(agent.TurnEnded{})
	}
	if c.steerErr != nil {
		return c.steerErr
	}
	c.received = append(c.received, p.Text)
	c.launch.Emit(agent.Steered{PromptID: p.ID})
	return nil
}

func (c *fakeConn) Interrupt(context.Context) error {
	fakes.Lock()
	defer fakes.Unlock()
	if !c.deaf {
		c.endTurn(agent.TurnEnded{Cancelled: true})
	}
	return nil
}

func (c *fakeConn) endTurn(end agent.TurnEnded) {
	if end.PromptID, c.turn = c.turn, ""; end.PromptID != "" {
		c.launch.Emit(end)
	}
}

func (c *fakeConn) Respond(_ context.Context, _ string, a agent.Answer) error {
	fakes.Lock()
	defer fakes.Unlock()
	c.answers = append(c.answers, a)
	return nil
}

func (c *fakeConn) Configure(_ context.Context, change agent.Settings) error {
	fakes.Lock()
	defer fakes.Unlock()
	if c.configErr == nil {
		c.settings = c.settings.With(change)
		c.launch.Emit(agent.SettingsChanged{Settings: c.settings})
	}
	return c.configErr
}

func (c *fakeConn) Compact(context.Context) error {
	time.Sleep(time.Minute)
	return nil
}

func (c *fakeConn) Close(time.Duration) { c.exit("closed") }

func (c *fakeConn) exit(reason string) {
	fakes.Lock()
	defer fakes.Unlock()
	if !c.closed {
		c.closed, c.turn = true, ""
		c.launch.Emit(agent.Exited{Reason: reason})
	}
}

type tester interface {
	Helper()
	Fatalf(string, ...any)
}

// bench is a session on a durable store with a fake agent, inside a synctest bubble.
type bench struct {
	*Session
	*fake
	t       tester
	manager *Manager
	setup   Config
	path    string
}

func newBench(t tester, dir string, adjust ...func(*bench)) *bench {
	f := &fake{capabilities: everything}
	b := &bench{t: t, fake: f, path: filepath.Join(dir, "state.db"),
		setup: Config{Spec: Spec{Agent: "fake", Transport: "native", Dir: dir}, AgentName: "Fake", Driver: f}}
	for _, f := range adjust {
		f(b)
	}
	b.open()
	return b
}

func scenario(t *testing.T, test func(*testing.T, *bench), adjust ...func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, t.TempDir(), adjust...)
		defer b.close()
		test(t, b)
	})
}

func (b *bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("%v", err)
	}
	synctest.Wait()
}

func (b *bench) open() {
	db, err := store.Open(b.path, b.setup.Accept)
	b.must(err)
	b.manager = NewManager(db)
	b.Session, err = b.manager.OpenDefault(b.setup)
	b.must(err)
}

func (b *bench) close() { b.must(b.manager.Close()) }

// crash leaves a store's files as they are now, as a SIGKILL would.
func crash(t tester, path string, stop func()) {
	files := map[string][]byte{}
	for _, name := range []string{path, path + "-wal"} {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatalf("%v", err)
		}
		files[name] = data
	}
	stop()
	for name, data := range files {
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatalf("%v", err)
		}
	}
}

func (b *bench) kill() {
	crash(b.t, b.path, b.close)
	b.open()
}

func (b *bench) say(text string, dispatch ...Dispatch) Accepted {
	b.t.Helper()
	a, err := b.Submit(ctx, Submission{Text: text, Dispatch: append(dispatch, "")[0]})
	b.must(err)
	return a
}

func (b *bench) emit(events ...agent.Event) {
	for _, e := range events {
		b.conn.launch.Emit(e)
	}
	synctest.Wait()
}

func (b *bench) finish(failure ...*agent.Failure) {
	fakes.Lock()
	b.conn.endTurn(agent.TurnEnded{Failure: append(failure, nil)[0]})
	fakes.Unlock()
	synctest.Wait()
}

func (b *bench) pass(d time.Duration) {
	// A timer orders nothing, so this is what puts the test's reads before the writes that follow.
	fakes.Lock()
	end := time.After(d)
	fakes.Unlock()
	<-end
	synctest.Wait()
}

func (b *bench) now() Status {
	status, _, err := b.Status()
	b.must(err)
	return status
}

func each[T, R any](b *bench, kind store.Kind, pick func(store.Record, T) R) (all []R) {
	head, _ := b.log.Head()
	for record, err := range b.log.Scan(store.Query{Kind: kind, At: head}) {
		b.must(err)
		value, err := Decode[T](record)
		b.must(err)
		all = append(all, pick(record, value))
	}
	return all
}

func (b *bench) tasks() []Task {
	return each(b, store.KindTask, func(_ store.Record, t Task) Task { return t })
}

func (b *bench) outcomes() []Outcome {
	return each(b, store.KindTask, func(_ store.Record, t Task) Outcome { return t.Outcome })
}

func (b *bench) messages() []string {
	return each(b, store.KindMessage, func(r store.Record, m Message) string { return fmt.Sprint(m.Role, ": ", r.Text) })
}

func (b *bench) notices() []string {
	return each(b, store.KindNotice, func(_ store.Record, n Notice) string { return n.Message })
}

func (b *bench) queued() (texts []string) {
	for q, err := range b.Queue() {
		b.must(err)
		texts = append(texts, q.Content)
	}
	return texts
}

func (b *bench) lastLaunch() agent.Launch { return b.launches[len(b.launches)-1] }

func want[T comparable](t tester, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func wantRefusal(t tester, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want one of the kind %q", err, kind)
	}
}
