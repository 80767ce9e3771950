package conversation

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"pgregory.net/rapid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// puppet is an agent that emits what the test tells it to.
type puppet struct {
	agent.Conn
	emit func(agent.Event)
	turn string
	// stubborn takes an interrupt, and works on.
	stubborn bool
}

func (p *puppet) Capabilities() agent.Capabilities { return agent.Capabilities{Steer: true} }
func (p *puppet) Close(time.Duration)              { p.turn = "" }

func (p *puppet) Interrupt(context.Context) error {
	if p.stubborn {
		return nil
	}
	return agent.ErrUnsupported
}

func (p *puppet) Start(_ context.Context, launch agent.Launch) (agent.Conn, error) {
	p.emit = launch.Emit
	return p, nil
}

func (p *puppet) Send(_ context.Context, prompt agent.Prompt) error {
	p.turn = prompt.ID
	return nil
}

func (p *puppet) Steer(_ context.Context, prompt agent.Prompt) error {
	p.emit(agent.Steered{PromptID: prompt.ID})
	return nil
}

type fataler interface{ Fatal(...any) }

func check(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
	synctest.Wait()
}

func serveInMemory(t fataler) (*puppet, *session.Manager, *session.Session, http.Handler) {
	db, err := store.Temporary()
	check(t, err)
	p, sessions, mux := &puppet{}, session.NewManager(db), http.NewServeMux()
	s, err := sessions.OpenDefault(session.Config{Driver: p})
	check(t, err)
	config := huma.DefaultConfig("test", "0")
	config.CreateHooks = nil
	api := humago.New(mux, config)
	RegisterBasics(api, Deps{Sessions: sessions})
	RegisterRest(api, Deps{Sessions: sessions})
	return p, sessions, s, mux
}

type object = map[string]any

// replica is what a client holds: for each event name, its objects in order of appearance.
type replica map[string][]object

// follower is a client that reads a frame only when told to, so that the server has to wait.
type follower struct {
	t       fataler
	handler http.Handler
	query   string

	state         replica
	opening       object
	epoch, lastID string
	statuses      []string
	bytes         int

	frames chan map[string]string
	leave  func()
}

type pipeResponse struct {
	*io.PipeWriter
	header http.Header
}

func (p pipeResponse) Header() http.Header { return p.header }
func (pipeResponse) WriteHeader(int)       {}
func (pipeResponse) Flush()                {}

func follow(t fataler, handler http.Handler, query string) *follower {
	f := &follower{t: t, handler: handler, query: query, state: replica{}}
	f.connect()
	return f
}

func (f *follower) connect() {
	ctx, cancel := context.WithCancel(context.Background())
	request := httptest.NewRequestWithContext(ctx, "GET", "/events?"+f.query+"&epoch="+f.epoch, nil)
	request.Header.Set("Last-Event-ID", f.lastID)
	reader, writer := io.Pipe()
	frames := make(chan map[string]string)
	f.frames, f.leave = frames, func() { cancel(); check(f.t, reader.Close()) }
	go f.handler.ServeHTTP(pipeResponse{writer, http.Header{}}, request)
	go func() {
		lines, frame := bufio.NewReader(reader), map[string]string{}
		for {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			if field, value, ok := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); ok {
				frame[field] = value
				continue
			}
			select {
			case frames <- frame:
				frame = map[string]string{}
			case <-ctx.Done():
				return
			}
		}
	}()
}

// read takes up to n frames, or with -1 all that the server has sent.
func (f *follower) read(n int) {
	for ; n != 0; n-- {
		synctest.Wait()
		select {
		case frame := <-f.frames:
			f.apply(frame)
		default:
			return
		}
	}
}

func (f *follower) apply(frame map[string]string) {
	var data object
	check(f.t, json.Unmarshal([]byte(frame["data"]), &data))
	delete(data, "seq")
	f.bytes += len(frame["data"])
	name := frame["event"]
	switch name {
	case "session_sync":
		f.opening = data
		if f.epoch = data["epoch"].(string); data["full"] == true {
			f.state, f.lastID = replica{}, ""
		}
	case "heartbeat":
	case "status_change":
		f.statuses = append(f.statuses, data["status"].(string))
		fallthrough
	default:
		f.state.put(name, data)
	}
	f.lastID = cmp.Or(frame["id"], f.lastID)
}

func (r replica) put(name string, data object) {
	delta, more := name == "item_delta", data["append"] == true
	if delete(data, "append"); delta {
		name = "item_update"
	}
	key := func(o object) any { return cmp.Or(o["id"], o["message_id"]) }
	switch i := slices.IndexFunc(r[name], func(o object) bool { return key(o) == key(data) }); {
	case delta:
		r[name][i]["text"] = r[name][i]["text"].(string) + data["text"].(string)
	case more:
		data["text"] = r[name][i]["text"].(string) + data["text"].(string)
		r[name][i] = data
	case i < 0:
		r[name] = append(r[name], data)
	default:
		r[name][i] = data
	}
}

// messages are the texts of the conversation, from whole messages or from items.
func (r replica) messages() []string {
	texts := map[float64][]string{}
	for _, m := range r["message_update"] {
		texts[m["id"].(float64)] = []string{m["message"].(string)}
	}
	for _, item := range r["item_update"] {
		if id, ok := item["message_id"].(float64); ok {
			texts[id] = append(texts[id], item["text"].(string))
		}
	}
	var messages []string
	for _, id := range slices.Sorted(maps.Keys(texts)) {
		messages = append(messages, strings.Join(texts[id], "\n\n"))
	}
	return messages
}

func fetchList(t fataler, handler http.Handler, path, field string) []object {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest("GET", path, nil))
	var reply map[string][]object
	check(t, json.Unmarshal(response.Body.Bytes(), &reply))
	return append([]object(nil), reply[field]...)
}

func TestAClientThatResumesEndsLikeOneThatNeverLeft(t *testing.T) {
	for _, query := range []string{"sync=1", "sync=1&delta=1"} {
		t.Run(query, rapid.MakeCheck(func(t *rapid.T) {
			rapid.SyncTest(t, func(t *rapid.T) { resumeAnywhere(t, query) })
		}))
	}
}

func resumeAnywhere(t *rapid.T, query string) {
	p, sessions, s, handler := serveInMemory(t)
	steady, roaming := follow(t, handler, query), follow(t, handler, query)
	defer func() {
		steady.leave()
		roaming.leave()
		check(t, sessions.Close())
	}()

	// The long one pushes other records out of memory, and makes whole messages paced.
	text := rapid.SampledFrom([]string{"a", "b\n", "🙂<", "c", "d", strings.Repeat("long", 9000)})
	var open []agent.Item
	serial, step := 0, 0
	emit := func(events ...agent.Event) {
		for _, e := range events {
			p.emit(e)
		}
		synctest.Wait()
	}
	pick := func(t *rapid.T) int {
		if len(open) == 0 {
			t.Skip("no item is open")
		}
		return rapid.IntRange(0, len(open)-1).Draw(t, "item")
	}
	begin := func(t *rapid.T) {
		serial++
		item := agent.Item{ID: fmt.Sprint(serial), Step: fmt.Sprint("step", step), ToolUseID: fmt.Sprint(serial),
			Kind: rapid.SampledFrom([]agent.ItemKind{agent.ItemText, agent.ItemText, agent.ItemThinking, agent.ItemToolCall}).Draw(t, "kind")}
		emit(item)
		if item.Kind == agent.ItemToolCall {
			item.ID, item.Kind = item.ID+" result", agent.ItemToolResult
			emit(item)
		}
		open = append(open, item)
	}
	grow := func(t *rapid.T) {
		item, more := &open[pick(t)], text.Draw(t, "text")
		item.Text += more
		emit(agent.Delta{ItemID: item.ID, Text: more})
	}
	t.Repeat(map[string]func(*rapid.T){
		"send": func(t *rapid.T) {
			if p.turn == "" {
				open = nil
			}
			dispatch := rapid.SampledFrom([]session.Dispatch{session.DispatchQueue, session.DispatchSteer}).Draw(t, "dispatch")
			_, err := s.Submit(context.Background(), session.Submission{Text: text.Draw(t, "text"), Dispatch: dispatch})
			check(t, err)
		},
		"open":           begin,
		"open and write": func(t *rapid.T) { begin(t); grow(t) },
		"append":         grow,
		"append twice":   func(t *rapid.T) { grow(t); grow(t) },
		"rewrite": func(t *rapid.T) {
			item := &open[pick(t)]
			item.Text = text.Draw(t, "text")
			emit(*item)
		},
		"close": func(t *rapid.T) {
			i := pick(t)
			open[i].Done = true
			emit(open[i])
			open = slices.Delete(open, i, i+1)
		},
		"end step": func(*rapid.T) {
			emit(agent.Item{ID: "usage", Kind: agent.ItemUsage, Step: fmt.Sprint("step", step), Tokens: &agent.Tokens{Input: step}, Done: true})
			step++
		},
		"burst": func(t *rapid.T) {
			if serial > 50 {
				t.Skip("one is enough")
			}
			for range 70 { // more than a page of records
				serial++
				p.emit(agent.Item{ID: fmt.Sprint(serial), Kind: agent.ItemSystem, Text: "note", Done: true})
			}
			synctest.Wait()
		},
		"ask": func(*rapid.T) { emit(agent.RequestOpened{Request: agent.Request{ID: "r"}}) },
		"end turn": func(*rapid.T) {
			if turn := p.turn; turn != "" {
				p.turn, open = "", nil
				emit(agent.TurnEnded{PromptID: turn})
			}
		},
		"clear": func(t *rapid.T) {
			if rapid.IntRange(0, 2).Draw(t, "really") > 0 {
				t.Skip("rarely")
			}
			_, err := s.Clear(context.Background(), true)
			check(t, err)
			open = nil
		},
		"wait": func(*rapid.T) { time.Sleep(time.Second) },
		"read": func(t *rapid.T) { roaming.read(rapid.IntRange(1, 8).Draw(t, "frames")) },
		"reconnect": func(t *rapid.T) {
			roaming.read(rapid.IntRange(-1, 8).Draw(t, "frames"))
			roaming.leave()
			roaming.connect()
		},
		"": func(*rapid.T) { steady.read(-1) },
	})

	newcomer := follow(t, handler, query)
	defer func() { newcomer.leave() }()
	for range 3 { // a paced stream may be in a pause
		time.Sleep(time.Minute)
		for _, f := range []*follower{steady, roaming, newcomer} {
			f.read(-1)
		}
	}
	same := func(what string, got, want any) {
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%s differ:\n%.2000s\n%.2000s", what, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	same("the states of the client that resumed and the one that stayed", roaming.state, steady.state)
	same("the states of a new client and the one that stayed", newcomer.state, steady.state)
	var messages []string
	for _, m := range fetchList(t, handler, "/messages", "messages") {
		messages = append(messages, m["content"].(string))
	}
	same("the streamed and the listed messages", steady.state.messages(), messages)
	same("the streamed and the listed tasks", steady.state["task_update"], fetchList(t, handler, "/tasks", "tasks"))
	if query == "sync=1" {
		same("the streamed and the listed rich messages", steady.state["rich_message_update"], fetchList(t, handler, "/rich-messages", "messages"))
	}
}

// inMemory runs a test that needs no random input against a puppet.
func inMemory(t *testing.T, test func(*testing.T, *puppet, *session.Session, http.Handler)) {
	synctest.Test(t, func(t *testing.T) {
		p, sessions, s, handler := serveInMemory(t)
		defer func() { check(t, sessions.Close()) }()
		test(t, p, s, handler)
	})
}

func TestASleepingClientLaterSeesEveryTransition(t *testing.T) {
	inMemory(t, func(t *testing.T, p *puppet, s *session.Session, handler http.Handler) {
		sleeper := follow(t, handler, "sync=1")
		defer sleeper.leave()
		synctest.Wait() // until it is connected
		want := []string{"stable"}
		for range 200 {
			_, err := s.Submit(context.Background(), session.Submission{Text: "go"})
			check(t, err)
			p.emit(agent.TurnEnded{PromptID: p.turn})
			synctest.Wait()
			want = append(want, "running", "stable")
		}
		if sleeper.read(-1); !slices.Equal(sleeper.statuses, want) {
			t.Errorf("saw %d statuses, want %d", len(sleeper.statuses), len(want))
		}
	})
}

func TestALongReplyDoesNotFloodEitherForm(t *testing.T) {
	inMemory(t, func(t *testing.T, p *puppet, s *session.Session, handler http.Handler) {
		whole, deltas := follow(t, handler, "sync=1"), follow(t, handler, "delta=1")
		defer whole.leave()
		defer deltas.leave()
		_, err := s.Submit(context.Background(), session.Submission{Text: "go"})
		check(t, err)
		const lines, gap = 400, 5 * time.Millisecond
		line := strings.Repeat("x", 500)
		p.emit(agent.Item{ID: "a", Kind: agent.ItemText})
		for range lines {
			p.emit(agent.Delta{ItemID: "a", Text: line})
			time.Sleep(gap)
			whole.read(-1)
			deltas.read(-1)
		}
		p.emit(agent.TurnEnded{PromptID: p.turn})
		reply := strings.Repeat(line, lines)
		var errs []error
		for f, most := range map[*follower]int{deltas: len(reply) * 11 / 10, whole: 2*pacedRate + 5*len(reply)} {
			// No time passes here: the end of a turn does not wait for the pace.
			if f.read(-1); !slices.Equal(f.state.messages(), []string{"go", reply}) || f.bytes > most {
				errs = append(errs, fmt.Errorf("%s: %d bytes, at most %d wanted, or the reply is not whole", f.query, f.bytes, most))
			}
		}
		check(t, errors.Join(errs...))
	})
}
