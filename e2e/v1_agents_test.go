package e2e

import (
	"cmp"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
	"github.com/agentapi/agentapi/internal/lab/model"
)

// A walk is a session of a real agent on a server with no command.
type walk struct {
	hosted
	runtime string
	lab     *lab.Lab
	server  *server
	site    site
}

func startWalk(t *testing.T, l *lab.Lab, runtime string) *walk {
	s := labSite(t, l).in(l.Home).serve()
	return &walk{s.create(runtime, l.Dir), runtime, l, s, labSite(t, l)}
}

// heard sends a new prompt, and returns the model request that it led to.
func (w *walk) heard(word string, attachments ...any) value {
	w.t.Helper()
	w.say(word+" [[say heard]]", attachments...).is("heard")
	return (&subject{server: w.server, lab: w.lab}).lastRequest(word)
}

func (w *walk) set(route string, body obj) {
	w.t.Helper()
	w.ok("POST "+route, body).is(body).is(obj{"applied": "pending"})
}

func TestV1OnRealAgents(t *testing.T) {
	t.Parallel()
	for runtime, own := range map[string]func(*walk){"claude": (*walk).claude, "codex": (*walk).codex, "opencode": (*walk).opencode} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			l := lab.New(t)
			// Claude Code has TodoWrite only with these.
			l.Setenv("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1")
			l.Setenv("CLAUDE_CODE_ENABLE_TASKS", "0")
			w := startWalk(t, l, runtime)
			w.listsModels()
			expect(t, "the processes before a message", len(w.lab.Processes()), 1)
			w.converses()
			w.forks()
			own(w)
			w.asksAndStops()
			w.rewinds()
			w.isDeleted()
		})
	}
}

func TestV1OnTheOtherRealAgents(t *testing.T) {
	t.Parallel()
	for _, runtime := range []string{"pi", "gemini", "copilot", "kimi"} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			w := startWalk(t, lab.New(t), runtime)
			w.say("[[say hello]]").is("hello")
			w.history().each("text").is(arr{"[[say hello]]", "hello"})
			w.get("/usage").is(obj{"costUsd": present})
			w.rewinds()
			w.ok("DELETE ", nil)
		})
	}
}

func (w *walk) listsModels() {
	w.server.get("/health").is(obj{"status": "ok"})
	config := obj{}
	for runtime := range as[obj](w.server.get("/v1/config")) {
		config[runtime] = obj{"enabled": runtime == w.runtime}
	}
	w.server.ok("PATCH /v1/config", config).is(config)
	w.server.get("/v1/agents").at("agents").is(arr{obj{"runtime": w.runtime, "models": including(obj{"id": present, "displayName": present})}})
	for route, body := range agentNamedRoutes {
		if !strings.Contains(route, w.runtime) {
			w.call(route, body).refused(400)
		}
	}
}

func (w *walk) converses() {
	w.get("/usage").is(obj{"inputTokens": 0, "outputTokens": 0})
	w.say("walrus [[say 你好 <b>]]").is("你好 <b>")
	usage := w.get("/usage").is(obj{"inputTokens": model.TokensIn, "outputTokens": model.TokensOut})
	w.info().is(obj{"status": "completed", "providerSessionId": present}).is(map[string]obj{
		"claude": {"usage": usage, "codexUsage": absent}, "codex": {"codexUsage": usage, "usage": absent}, "opencode": {"usage": absent},
	}[w.runtime])
	usage.is(map[string]obj{"claude": {"totalCostUsd": not(0)}, "codex": {"cachedInputTokens": 0}, "opencode": {"costUsd": not(0)}}[w.runtime])
	w.ok("PATCH ", obj{"title": "Walk"})
	w.ok("POST /tag", obj{"tag": "real"})
	w.server.get("/v1/sessions?status=completed").at("sessions").is(arr{obj{"id": w.id, "title": "Walk", "tag": "real"}})

	image := picture(w.t)
	w.heard("otter", attachment("image", "image/png", image)).is(containing("image/png", base64.StdEncoding.EncodeToString([]byte(image[:9]))))
	var documents arr
	for _, d := range agenttest.Documents() {
		documents = append(documents, attachment("document", d.MediaType, string(d.Data)))
	}
	if w.conversation().get("/status").fits(obj{"capabilities": obj{"documents": true}}) {
		w.heard("papers", documents...).is(containing(agenttest.PDFInRequest, agenttest.TextInRequest))
	} else {
		w.call("POST /messages", obj{"content": "papers", "attachments": documents}).refused(400).is(containing("cannot"))
	}

	events := w.run("[[run echo made-$((6*7))]] [[say over]]")
	tool := map[string]string{"claude": "Bash", "codex": "command_execution", "opencode": "bash"}[w.runtime]
	var output any = containing("made-42")
	if w.runtime == "codex" {
		output = obj{"status": "completed", "exitCode": 0, "output": output}
	}
	ofType(events, "tool.started").is(arr{obj{"tool": tool, "input": obj{"command": "echo made-$((6*7))"}}})
	ofType(events, "tool.completed").is(arr{obj{"tool": tool, "output": output}})
	w.run("[[fail 400]]").at("-1").is(obj{"type": "agent.error", "outcome": "failed"})
	w.history().is(including(obj{"type": "tool.completed", "output": containing("made-42")})).at("1").is(obj{"type": "assistant.message", "text": "你好 <b>"})
}

func (w *walk) forks() {
	for upTo, otter := range map[string]string{"": "remembered", w.history().at("1.messageId").str(): "forgotten"} {
		fork := w.fork(obj{"upToMessageId": upTo})
		fork.say("[[recall otter]]").is(otter)
		fork.say("narwhal [[recall walrus]]").is("remembered")
		fork.get("/usage").is(obj{"inputTokens": 2 * model.TokensIn})
		fork.info().is(obj{"title": "Walk (fork)", "providerSessionId": not(w.info().at("providerSessionId"))})
		fork.ok("DELETE ", nil)
	}
	w.say("[[recall narwhal]]").is("forgotten")
}

// changesModel requires what the model's requests say with a choice, and after its reset.
func (w *walk) changesModel(choice, chosen, usual string) {
	w.set("/model", obj{"model": choice})
	w.heard("chosen-model").is(containing(`"model":"` + chosen))
	w.info().is(obj{"model": choice})
	w.set("/model", obj{"model": nil})
	w.heard("usual-model").is(containing(`"model":"`+usual, "walrus"))
}

func (w *walk) listsTodos(tool string, input obj) {
	events := w.run("[[tool " + tool + " " + show(input) + "]]")
	items := exactly(arr{obj{"text": "one", "status": "completed"}, obj{"text": "two", "status": "in_progress"}})
	ofType(events, "agent.todo_list").is(arr{obj{"items": items}})
	events.each("type").is(not(including(matching("^tool"))))
}

func todos(more string, value any) obj {
	return obj{"todos": arr{obj{"content": "one", "status": "completed", more: value}, obj{"content": "two", "status": "in_progress", more: value}}}
}

func (w *walk) claude() {
	sibling := w.server.create("claude", w.lab.Dir)
	sibling.get("/claude-tools").is(obj{"tools": including("Write"), "updatedAt": milliseconds})
	w.server.create("claude", w.lab.Home).get("/claude-tools").is(exactly(obj{"tools": nil, "updatedAt": nil}))
	w.call("POST /claude-tool-permissions", obj{"deny": arr{" "}}).refused(400)
	w.call("POST /claude-effort-level", obj{"effort": "minimal"}).refused(400)

	w.changesModel("sonnet", "claude-sonnet", "claude-opus")
	w.set("/claude-tool-permissions", obj{"deny": arr{"Write"}})
	w.set("/claude-effort-level", obj{"effort": "low"})
	w.heard("denied").is(containing(`"name":"Read"`, `"effort":"low"`)).is(not(containing(`"name":"Write"`)))
	w.info().is(obj{"claudeDeniedTools": arr{"Write"}, "claudeEffortLevel": "low"})
	w.set("/claude-tool-permissions", obj{"deny": arr{}})
	w.set("/claude-effort-level", obj{"effort": "xhigh"})
	w.heard("allowed").is(containing(`"name":"Write"`, `"effort":"xhigh"`))
	w.listsTodos("TodoWrite", todos("activeForm", "doing"))

	options := arr{obj{"label": "A", "description": "a"}, obj{"label": "B", "description": "b"}}
	feed, asked := w.asked("[[tool AskUserQuestion " + show(obj{"questions": arr{obj{"question": "Which?", "header": "H", "multiSelect": false, "options": options}}}) + "]]")
	asked.is(obj{"kind": "question", "description": containing("Which?", "/s/"+w.id+"/requests/")})
	w.ok("POST "+permissionPath(asked)+"/reject", nil)
	feed.turn().at("-1.type").is(not("agent.error"))
}

func (w *walk) codex() {
	extra := filepath.Join(w.lab.Home, "extra")
	must(w.t, os.Mkdir(extra, 0o700))
	for route, body := range map[string]obj{
		"/codex-sandbox-mode": {"mode": "open"}, "/codex-reasoning-effort": {"effort": "max"}, "/codex-web-search": {},
		"/codex-additional-directories": {"directories": arr{extra, "."}},
	} {
		w.call("POST "+route, body).refused(400)
	}
	ofType(w.run("[[run exit 3]]"), "tool.completed").is(arr{obj{"output": obj{"status": "failed", "exitCode": 3}}})
	w.changesModel("gpt-6-sol", "gpt-6-sol", "gpt-5.5")
	w.set("/codex-reasoning-effort", obj{"effort": "xhigh"})
	w.set("/codex-web-search", obj{"enabled": false})
	w.heard("no-search").is(containing(`"effort":"xhigh"`)).is(not(containing("external_web_access")))
	w.ok("POST /codex-web-search", obj{"mode": "live"}).is(exactly(obj{"mode": "live", "enabled": false, "applied": "pending"}))
	w.heard("live-search").is(containing(`"external_web_access":true`))

	// The lab's home is in /tmp, which the sandbox leaves open by default.
	config := filepath.Join(w.lab.Home, ".codex/config.toml")
	must(w.t, os.WriteFile(config, []byte(readFile(w.t, config)+"[sandbox_workspace_write]\nexclude_slash_tmp = true\n[tools.update_plan]\nenabled = true\n"), 0o600))
	writes := func(name string, inProject, inExtra bool) {
		w.t.Helper()
		w.say("[[run touch " + name + " ../extra/" + name + "]]")
		expect(w.t, name+" in the project and beside it", arr{w.site.exists(name), w.site.exists("../extra/" + name)}, arr{inProject, inExtra})
	}
	w.set("/codex-sandbox-mode", obj{"mode": "read-only"})
	writes("nowhere", false, false)
	w.set("/codex-sandbox-mode", obj{"mode": "workspace-write"})
	writes("inside", true, false)
	w.set("/codex-additional-directories", obj{"directories": arr{extra}})
	writes("both", true, true)
	w.info().is(obj{
		"codexSandboxMode": "workspace-write", "codexReasoningEffort": "xhigh", "codexWebSearchMode": "live", "codexWebSearchEnabled": false,
		"codexAdditionalDirectories": arr{extra},
	})
	w.listsTodos("update_plan", obj{"plan": arr{obj{"step": "one", "status": "completed"}, obj{"step": "two", "status": "in_progress"}}})
}

func (w *walk) opencode() {
	w.changesModel("lab/plain", "plain", "scripted")
	w.listsTodos("todowrite", todos("priority", "high"))
	ofType(w.run(`[[tool read {"filePath":"gone"}]]`), "tool.completed").is(arr{obj{"output": obj{"error": containing("gone")}}})
	w.set("/permission-mode", obj{"mode": "plan"})
	w.heard("planning").is(matching(`(?i)plan mode`))
}

func (w *walk) asksAndStops() {
	w.set("/permission-mode", obj{"mode": "default"})
	for _, verb := range []string{"reject", "approve"} {
		stream, asked := w.asked("[[run touch " + verb + "]] [[say over]]")
		asked.is(obj{"tool": present, "description": containing("touch " + verb)})
		w.info().is(obj{"status": "waiting_permission", "permissionMode": "default"})
		w.ok("POST "+permissionPath(asked)+"/"+verb, obj{"reason": "because-of-this"})
		stream.turn().at("-1.type").is("agent.completed")
		expect(w.t, "the file "+verb+" exists", w.site.exists(verb), verb == "approve")
	}
	// Claude Code refuses to bypass permissions as root, which the lab's user is.
	w.set("/permission-mode", obj{"mode": cmp.Or(map[string]string{"claude": "acceptEdits"}[w.runtime], "bypassPermissions")})
	ofType(w.run("[[run touch unasked]]"), "permission.requested").is(arr{})
	expect(w.t, "the file made unasked exists", w.site.exists("unasked"), true)

	stream := w.stream("/events")
	w.post(obj{"content": "[[say half]] [[hold cancel]]"})
	w.lab.Model.AwaitHold("cancel")
	w.ok("POST /cancel", nil)
	stream.turn().at("-1.type").is("agent.cancelled")
	w.info().is(obj{"status": "cancelled"})
}

func (w *walk) rewinds() {
	key := w.run("[[run echo line >new]]").at("0.taskKey")
	w.ok("POST /rewind", obj{"userMessageId": key}).is(obj{"canRewind": true, "filesChanged": 1, "insertions": 0, "deletions": 1})
	expect(w.t, "the new file exists", w.site.exists("new"), false)
}

func (w *walk) isDeleted() {
	id := w.info().at("providerSessionId").str()
	stored := func() (found bool) {
		if w.runtime == "opencode" {
			return w.openCodeHas(id)
		}
		must(w.t, filepath.WalkDir(w.lab.Home, func(_ string, entry fs.DirEntry, err error) error {
			found = found || err == nil && strings.HasSuffix(entry.Name(), id+".jsonl")
			return nil
		}))
		return found
	}
	had := stored()
	w.ok("DELETE ", nil).is(exactly(obj{"deleted": true}))
	expect(w.t, "the agent's own copy before and after", arr{had, stored()}, arr{true, false})
	w.call("GET ", nil).refused(404)
	lab.Eventually(w.t, "only the server to be left", func() bool { return len(w.lab.Processes()) == 1 })
}

func (w *walk) openCodeHas(id string) bool {
	listed, err := w.lab.Command(w.lab.Bin("opencode"), "session", "list").Output()
	must(w.t, err)
	return strings.Contains(string(listed), id)
}

func TestV1DeletesOnlyItsOwnCopyInOpenCode(t *testing.T) {
	t.Parallel()
	w := startWalk(t, lab.New(t), "opencode")
	must(t, w.lab.Command("git", "commit", "--allow-empty", "-m", "Begin").Run())
	w.hosted = w.server.session(w.server.call("POST /v1/sessions", obj{"runtime": "opencode", "projectPath": w.lab.Dir, "worktree": true}).hasStatus(201).value)
	w.say("walrus [[say one]]")
	fork := w.fork(nil)
	fork.say("[[say two]]")
	source, copied := w.info().at("providerSessionId").str(), fork.info().at("providerSessionId").str()
	w.ok("DELETE ", nil)
	expect(t, "OpenCode has the source and the fork", arr{w.openCodeHas(source), w.openCodeHas(copied)}, arr{false, true})
	fork.say("[[recall walrus]]").is("remembered")
	fork.ok("DELETE ", nil) // the worktree goes first
	expect(t, "OpenCode has the fork", w.openCodeHas(copied), false)
}

func TestV1AMissingLoginIsAnErrorEvent(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	l.Unsetenv("ANTHROPIC_API_KEY")
	w := startWalk(t, l, "claude")
	stream := w.stream("/events")
	w.post(obj{"content": "hello"})
	stream.turn().is(arr{obj{"type": "agent.error", "message": containing("claude auth login"), "retrying": true}})
	w.info().is(obj{"status": "running", "waitingFor": "login"})
}

func TestV1RewindsAShellCommandInAWorktreeOfCodex(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	project := labSite(t, l)
	git := func(args ...string) string {
		out, err := l.Command("git", args...).Output()
		must(t, err)
		return string(out)
	}
	project.write("changed", "old\n")
	project.write("deleted", "precious\n")
	git("add", ".")
	git("commit", "-m", "Begin")
	s := project.serve("--permission-mode", "bypass")
	made := s.call("POST /v1/sessions", obj{"runtime": "codex", "projectPath": l.Dir, "worktree": true}).hasStatus(201).
		is(obj{"projectPath": l.Dir, "worktree": obj{"branch": matching("^agentapi/")}})
	h, tree := s.session(made), project.in(made.at("worktree.path").str())
	files := func(at site) value {
		found := obj{}
		for _, name := range []string{"added", "changed", "deleted"} {
			if at.exists(name) {
				found[name] = readFile(t, at.path(name))
			}
		}
		return value{t, "the files", found}
	}
	before, after := files(tree), exactly(obj{"added": "a\nb\n", "changed": "new\n"})

	key := h.run("[[run echo new >changed; (echo a; echo b) >added; rm deleted]]").at("0.taskKey").str()
	files(tree).is(after)
	files(project).is(before)
	c := h.conversation()
	c.get("/tasks/" + key + "/changes").is(obj{"insertions": 3, "deletions": 2, "diff": containing("-precious"), "files": arr{
		obj{"path": "added", "status": "added"}, obj{"path": "changed", "status": "modified"}, obj{"path": "deleted", "status": "deleted"},
	}})
	rewound := obj{"canRewind": true, "filesChanged": 3, "insertions": 2, "deletions": 3, "files": arr{"added", "changed", "deleted"}}
	h.ok("POST /rewind", obj{"userMessageId": key, "dryRun": true}).is(exactly(rewound))
	files(tree).is(after)
	undo := h.ok("POST /rewind", obj{"userMessageId": h.history().at("0.messageId")}).is(rewound).at("undo").str()
	files(tree).is(before)
	c.ok("POST /rewinds/"+undo+"/undo", obj{}).is(obj{"files": rewound["files"]})
	files(tree).is(after)

	tree.write("changed", "the user's\n")
	edited := files(tree)
	h.ok("POST /rewind", obj{"userMessageId": key}).is(obj{"canRewind": false, "error": containing("changed"), "conflicts": arr{"changed"}, "undo": absent})
	c.call("POST /tasks/"+key+"/rewind", obj{}).problem(409)
	files(tree).is(edited)
	tree.write("changed", "new\n")
	c.ok("POST /tasks/"+key+"/rewind", obj{}).is(obj{"files": rewound["files"], "undo": present})
	files(tree).is(before)

	tree.write("added", "unsaved\n")
	kept := h.ok("DELETE ", nil).at("keptRef").str()
	expect(t, "the worktree and its kept work", arr{tree.exists("."), git("show", kept+":added")}, arr{false, "unsaved\n"})
}
