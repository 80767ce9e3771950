package e2e

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"
)

func TestCleanRestartKeepsEverything(t *testing.T) {
	t.Parallel()
	s := startDemo(t, "--state-db", "state.db")
	s.ok("PUT /settings", obj{"model": "demo-deep", "effort": "medium", "permission_mode": "auto"})
	s.ask("tools")
	s.ask("warn")
	status, before := s.get("/status"), s.snapshot("/settings", "/title")
	seen, _ := s.replay("")
	s.stop()

	s = s.again()
	s.snapshot("/settings", "/title").is(before)
	s.get("/status").is(obj{
		"epoch": status.at("epoch"), "session_id": status.at("session_id"), "agent_session_id": status.at("agent_session_id"),
		"session_name": status.at("session_name"), "turn": 2, "server_id": not(status.at("server_id")),
	})
	resumed, _ := s.replay(fmt.Sprint("&epoch=", status.at("epoch").str(), "&since=", seen.at("-1.id").int()))
	resumed.is(arr{event("session_sync", obj{"full": false}), obj{"event": "status_change"}, obj{"event": "agent_error"}})
}

func TestRestartMidTurn(t *testing.T) {
	t.Parallel()
	for how, end := range map[string]func(*process){"stop": (*process).stop, "kill": (*process).kill} {
		t.Run(how, func(t *testing.T) {
			s := startDemo(t, "--state-db", "state.db")
			image := s.upload("a.png", picture(t))
			key, answered := s.occupy()
			answered = s.respond(answered, allow)
			s.awaitReply(key)
			key, pending := s.occupy()
			last := s.send("a")
			s.send("b")
			s.send("c")
			s.ok("PUT /queue/1", obj{"content": `@"` + image + `"`})
			s.ok("DELETE /queue/2", nil)
			s.ok("PUT /queue", obj{"ids": arr{3, 1}})
			epoch := s.get("/status").at("epoch")
			end(s.process)

			s = s.again()
			s.awaitReply(last).is(containing("1 image"))
			s.awaitTask(key).is(obj{"status": "failed", "outcome": "interrupted", "ended_at": present, "errors": arr{present}})
			s.prompts().is(arr{"approve", "approve", "c", containing(image)})
			s.get("/requests").at("requests").is(arr{answered, obj{"status": not("pending"), "response_capability": "not_resumable"}})
			s.call("POST "+requestPath(pending)+"/respond", allow).problem(409)
			s.get("/rich-messages").at("messages").is(not(including(obj{"content": including(obj{"status": "running"})})))
			s.get(uploadURL(image))
			expect(t, "the epoch is kept", s.get("/status").at("epoch").fits(epoch), how == "stop")
		})
	}
}

func TestChosenModeOutlivesARestartUntilTheFlagChanges(t *testing.T) {
	t.Parallel()
	s := startDemo(t, "--state-db", "state.db", "--permission-mode", "plan")
	s.ok("PUT /settings", obj{"permission_mode": "bypass"})
	s.kill()
	s = s.again()
	s.get("/settings").at("settings.permission_mode").is("bypass")
	s.stop()
	s.site.start("--state-db", "state.db", "--permission-mode", "ask", demo).get("/settings").at("settings.permission_mode").is("ask")
}

func TestStateFileIsPrivateAndLocked(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	const name = "new folder/a?b#c%20.db"
	s := site.start("--state-db", name, "--", demo)
	// Reading the file as an attachment must not cost the server its lock.
	s.ask(`@"` + name + `"`)
	upload := s.upload("a.txt", "a")
	expect(t, "the upload's place", upload, containing(name+".uploads/"))
	for path, mode := range map[string]int{site.path(name): 0o600, site.path(name + "-wal"): 0o600, site.path("new folder"): 0o700, upload: 0o600} {
		expect(t, "the mode of "+path, modeOf(t, path), mode)
	}

	must(t, os.Symlink(name, site.path("link.db")))
	for _, path := range []string{name, "link.db"} {
		site.refusal("server", "--state-db", path, "--", demo).is(containing(path, "another process is using it"))
	}
	s.ask("still mine")
	s.stop()

	// The same directory by another name is not another directory.
	alias := filepath.Join(t.TempDir(), "alias")
	must(t, os.Symlink(site.dir, alias))
	site.in(alias).with("PWD="+alias).start("--state-db", name, "--", demo).get("/messages/count").is(obj{"count": 4})
}

// fingerprint tells any change to the files in a directory.
func fingerprint(t *testing.T, dir string) value {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	files := obj{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		files[entry.Name()] = fmt.Sprintf("%v %x", modeOf(t, path), sha256.Sum256([]byte(readFile(t, path))))
	}
	return value{t, "the files", files}
}

func execute(t *testing.T, path, statement string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = db.Exec(statement)
	must(t, err)
	must(t, db.Close())
}

// stateFiles are the contents of a state file after a clean stop, and with its log after a crash.
type stateFiles struct {
	// server made them, and is dead.
	server              *server
	clean, crashed, log string
}

func makeStateFiles(t *testing.T) (f stateFiles) {
	s := startDemo(t, "--state-db", "state.db")
	s.ask(strings.Repeat("filler ", 10_000))
	s.stop()
	f.clean = readFile(t, s.site.path("state.db"))
	f.server = s.again()
	f.server.ask("only in the log")
	f.server.kill()
	f.crashed, f.log = readFile(t, s.site.path("state.db")), readFile(t, s.site.path("state.db-wal"))
	return f
}

// A badState is a file, its log and a statement to run on it, and the reason to refuse it.
type badState struct {
	name, file, log, statement string
	flags                      []string
	elsewhere                  bool
	says                       string
}

// refused returns the fingerprints of the file's folder, before and after.
func (f stateFiles) refused(t *testing.T, bad badState) (before, after value) {
	t.Helper()
	folder := newSite(t)
	path := folder.write("state.db", bad.file)
	must(t, os.Chmod(path, 0o644))
	if bad.log != "" {
		folder.write("state.db-wal", bad.log)
	}
	if bad.statement != "" {
		execute(t, path, bad.statement)
	}
	before, site := fingerprint(t, folder.dir), folder.in(f.server.site.dir)
	if bad.elsewhere {
		site = folder
	}
	site.refusal(append([]string{"server", "--state-db", path, demo}, bad.flags...)...).is(containing(path, bad.says))
	return before, fingerprint(t, folder.dir).is(before.v)
}

func TestUnusableStateFilesAreRefusedUntouched(t *testing.T) {
	t.Parallel()
	f := makeStateFiles(t)
	const page = 4096
	middle := len(f.clean) / page / 2 * page
	damage := func(file string) string { return file[:middle] + strings.Repeat("\xff", page) + file[middle+page:] }
	for _, bad := range []badState{
		{name: "garbage", file: strings.Repeat("not a database\n", 1000), says: "corrupt"},
		{name: "header only", file: f.clean[:100], says: "corrupt"},
		{name: "truncated", file: f.clean[:middle], says: "corrupt"},
		{name: "damaged in the middle", file: damage(f.clean), says: "corrupt"},
		{name: "bad state", file: f.clean, statement: "UPDATE sessions SET state = '{'", says: "corrupt"},
		{name: "newer", file: f.clean, statement: "PRAGMA user_version = 999", says: "upgrade agentapi"},
		{name: "foreign", statement: "CREATE TABLE notes (text)", says: "another program's"},
		{name: "foreign in WAL mode", statement: "PRAGMA journal_mode = WAL; CREATE TABLE notes (text)", says: "another program's"},
		{name: "other agent", file: f.clean, flags: []string{"--type", "claude"}, says: "not claude"},
		{name: "other directory", file: f.clean, elsewhere: true, says: "in the directory"},
		{name: "crashed, other agent", file: f.crashed, log: f.log, flags: []string{"--type", "claude"}, says: "not claude"},
		{name: "crashed, other directory", file: f.crashed, log: f.log, elsewhere: true, says: "in the directory"},
		{name: "crashed and damaged", file: damage(f.crashed), log: f.log, says: "corrupt"},
	} {
		t.Run(bad.name, func(t *testing.T) { f.refused(t, bad) })
	}
	f.server.again().prompts().at("1").is("only in the log")
}
