package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

// posingAs runs a plain program that is taken for an agent, which is enough to manage its files.
func (s site) posingAs(agentType string, flags ...string) *server {
	s.t.Helper()
	return s.start(replCommand(append(flags, "--type", agentType, "--transport", "pty")...)...)
}

func (s site) link(name, target string) {
	s.t.Helper()
	must(s.t, os.RemoveAll(s.path(name)))
	must(s.t, os.Symlink(target, s.path(name)))
}

func TestMCPServersAndProfiles(t *testing.T) {
	t.Parallel()
	s := newSite(t).posingAs("claude")
	s.get("/info").at("features.mcp").is(true)
	path := s.get("/mcp").is(obj{"servers": exactly(obj{}), "path": matching(`/\.mcp\.json$`)}).at("path").str()
	saved := exactly(obj{"ok": true, "path": path, "restarted": false})
	servers := func(want obj) { t.Helper(); s.get("/mcp").at("servers").is(exactly(want)) }
	one, two := obj{"command": "one", "unknown": arr{1, nil}}, obj{"command": "two"}

	s.ok("POST /mcp/servers", obj{"name": "a/b c", "config": one}).is(saved)
	expect(t, "a new file's mode", modeOf(t, path), 0o600)
	s.call("POST /mcp/servers", obj{"name": "a/b c", "config": two}).problem(409)
	servers(obj{"a/b c": one})
	s.under("/s/default").ok("PATCH /mcp/servers/a%2Fb%20c", obj{"config": two}).is(saved)
	servers(obj{"a/b c": two})
	s.ok("DELETE /mcp/servers/a%2Fb%20c", nil).is(saved)
	servers(obj{})

	var adding sync.WaitGroup
	all := obj{}
	for i := range 8 {
		all[fmt.Sprint(i)] = two
		adding.Go(func() { s.ok("POST /mcp/servers", obj{"name": fmt.Sprint(i), "config": two}) })
	}
	adding.Wait()
	servers(all)

	profiles := s.get("/mcp/profiles").is(obj{"profiles": exactly(obj{}), "path": matching(`/\.agentapi/mcp-profiles\.json$`)}).at("path").str()
	s.ok("PUT /mcp/profiles/none", obj{"servers": obj{}})
	s.ok("PUT /mcp/profiles/work", obj{"servers": obj{"a": one}}).at("profiles").is(exactly(obj{"none": obj{}, "work": obj{"a": one}}))
	expect(t, "the profiles' mode", modeOf(t, profiles), 0o600)
	s.ok("POST /mcp/profiles/work/apply", nil).is(saved)
	s.ok("DELETE /mcp/profiles/work", nil).at("profiles").is(exactly(obj{"none": obj{}}))

	for _, refused := range []struct {
		route  string
		body   any
		status int
	}{
		{"PUT /mcp", obj{}, 422}, {"PUT /mcp", obj{"servers": nil}, 422}, {"PUT /mcp", obj{"servers": arr{}}, 422}, {"PUT /mcp", nil, 400},
		{"PUT /mcp?restart=maybe", obj{"servers": obj{}}, 422}, {"POST /mcp/check", obj{"servers": 1}, 422},
		{"POST /mcp/servers", obj{"name": " ", "config": one}, 400}, {"POST /mcp/servers", obj{"name": "b"}, 422},
		{"PATCH /mcp/servers/b", obj{"config": one}, 404}, {"DELETE /mcp/servers/b?restart=true", nil, 404},
		{"PUT /mcp/profiles/%2E%2E", obj{"servers": obj{}}, 400}, {"PUT /mcp/profiles/a%2Fb", obj{"servers": obj{}}, 400},
		{"PUT /mcp/profiles/a%5Cb", obj{"servers": obj{}}, 400}, {"DELETE /mcp/profiles/work", nil, 404}, {"POST /mcp/profiles/work/apply", nil, 404},
	} {
		s.call(refused.route, refused.body).problem(refused.status)
	}
	servers(obj{"a": one})

	s.ok("PUT /mcp?restart=true", obj{"servers": obj{"b": two}}).is(obj{"restarted": true})
	servers(obj{"b": two})

	broken := "{\n  \"mcpServers\": {},\n}\n"
	s.site.write(".mcp.json", broken)
	for route, body := range (obj{"GET /mcp": nil, "PUT /mcp": obj{"servers": obj{}}, "POST /mcp/check": nil}) {
		s.call(route, body).problem(409).at("detail").is(containing(path, "line 3, column 1"))
	}
	expect(t, "the broken file", readFile(t, path), broken)
}

func TestMCPIsNotForEveryAgent(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	s.get("/info").at("features.mcp").is(false)
	for route, body := range (obj{
		"GET /mcp": nil, "PUT /mcp": obj{"servers": obj{}}, "POST /mcp/check": obj{}, "POST /mcp/servers": obj{"name": "a", "config": obj{}},
		"PATCH /mcp/servers/a": obj{"config": obj{}}, "DELETE /mcp/servers/a": nil, "GET /mcp/profiles": nil,
		"PUT /mcp/profiles/a": obj{"servers": obj{}}, "DELETE /mcp/profiles/a": nil, "POST /mcp/profiles/a/apply": nil,
	}) {
		s.call(route, body).problem(404).at("detail").is(containing("no MCP servers"))
	}
}

func TestMCPInCodexConfig(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	const before = "# mine\nmodel = 'o3' # the best\n"
	config := site.write("config.toml", before)
	s := site.with("CODEX_HOME=" + site.dir).posingAs("codex")
	s.ok("PUT /mcp", obj{"servers": obj{"a.b": obj{"command": "x", "env": obj{"K": "v"}}}}).at("path").is(config)
	expect(t, "the config", readFile(t, config), before+"\n[mcp_servers.\"a.b\"]\ncommand = \"x\"\nenv = { K = \"v\" }\n")
	for want, entry := range (obj{
		"an object": 5, `"command" or a "url"`: obj{}, `no "args"`: obj{"url": "u", "args": arr{}},
		"null": obj{"command": "x", "cwd": nil}, "must be a string": obj{"command": "x", "env": obj{"PORT": 80}},
	}) {
		s.call("POST /mcp/servers", obj{"name": "bad", "config": entry}).problem(400).at("detail").is(containing("bad", want))
	}
	s.ok("DELETE /mcp/servers/a.b", nil)
	expect(t, "the config", readFile(t, config), before)
}

func TestMCPChecks(t *testing.T) {
	t.Parallel()
	remote := httptest.NewServer(http.RedirectHandler("/elsewhere", http.StatusFound))
	defer remote.Close()
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	program := agenttest.StandIn("mcp")[0]
	s := newSite(t).with("PATH="+filepath.Dir(program), "REMOTE="+remote.URL).posingAs("claude")
	s.site.write("plain", "")
	s.ok("PUT /mcp", obj{"servers": obj{
		"a": obj{"command": filepath.Base(program)}, "b": obj{"type": "http", "url": "${REMOTE}/${UNSET:-mcp}"},
		"c": obj{"command": "npx -y x"}, "d": obj{"command": "./plain"}, "e": obj{"type": "http", "url": hangsUp.URL + "?key=secret"},
		"f": obj{"type": "http", "url": "file:///x"}, "g": obj{"url": remote.URL}, "h": obj{}, "i": "text",
	}})
	result := func(name, status, kind string, detail any) obj {
		return obj{"name": name, "status": status, "kind": kind, "detail": detail}
	}
	s.ok("POST /mcp/check", obj{}).at("results").is(arr{
		exactly(result("a", "ready", "stdio", program)), result("b", "ready", "http", "302 Found"),
		result("c", "unreachable", "stdio", containing("PATH", "args")), result("d", "unreachable", "stdio", containing("permission denied")),
		result("e", "unreachable", "http", not(containing("secret"))), result("f", "invalid", "http", containing("https://")),
		result("g", "invalid", "http", containing(`"type"`)), result("h", "invalid", "unknown", present), result("i", "invalid", "unknown", present),
	}).at("1.latency_ms").is(present)
	s.ok("POST /mcp/check", obj{"servers": obj{}}).at("results").is(arr{})
}

func TestMCPFilesAreForAdminOnly(t *testing.T) {
	t.Parallel()
	site := siteWithFiles(t, map[string]string{
		"shared/servers.json": `{"mcpServers": {"a": {"command": "hunter2"}}}`, ".agentapi/mcp-profiles.json": `{"hunter2": {}}`,
		"page.html": `<script src="alias"></script>`,
	})
	site.link(".mcp.json", "shared/servers.json")
	site.link("alias", ".mcp.json")
	site.link("dir", ".agentapi")
	must(t, os.Link(site.path("shared/servers.json"), site.path("hard")))
	git := exec.Command("sh", "-c", "git init -q && git add . && git -c user.name=t -c user.email=t@localhost commit -qm first")
	git.Dir, git.Env = site.dir, site.env
	must(t, git.Run())
	s := site.start("--", demo)
	reader, _ := holder(s.client, nil, "read")
	admin, _ := holder(s.client, nil, "admin")
	for _, name := range []string{".mcp.json", "shared/../shared/servers.json", "alias", "hard", "dir/mcp-profiles.json"} {
		reader.file("content", name).problem(403)
		reader.file("diff", name).problem(403)
		admin.file("content", name).at("content").is(containing("hunter2"))
	}
	reader.file("preview", "page.html").at("missing").is(arr{obj{"ref": "alias", "reason": containing("admin")}})

	key, request := s.occupy()
	must(t, os.Remove(site.path("shared/servers.json")))
	must(t, os.Remove(site.path(".agentapi/mcp-profiles.json")))
	site.write("page.html", "public\n")
	s.respond(request, allow)
	s.awaitTask(key)
	for _, name := range []string{"shared/servers.json", "dir/mcp-profiles.json"} {
		reader.file("diff", name).problem(403)
		admin.file("diff", name).at("diff").is(containing("hunter2"))
	}
	all := admin.get("/tasks/" + key + "/changes").is(obj{"diff": containing("hunter2")})
	reader.get("/tasks/" + key + "/changes").is(obj{"files": all.at("files"), "diff": containing("+public")}).at("diff").is(not(containing("hunter2")))
}
