package codex

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
	"github.com/agentapi/agentapi/internal/proc"
)

const (
	summaryKey = "model_reasoning_summary"
	// dayDepth is how far below sessions the logs lie: YYYY/MM/DD.
	dayDepth = 3
)

var (
	// terminalValueFlags take a value in the terminal UI, besides valueFlags.
	terminalValueFlags = strings.Fields(`--profile --image --local-provider --add-dir --remote --remote-auth-token-env --env`)
	// ownSession are the words with which the user chooses the conversation, or where it runs.
	ownSession = strings.Fields(`resume fork agents exec e review --remote --cloud --worktree`)
)

// Journal follows the log of Codex's terminal UI. It is an agent.OpenJournal.
func Journal(config agent.Config, launch agent.Launch) ([]string, agent.Journal, error) {
	run := logfile.NewRun(executable, config, launch)
	source := &logSource{home: run.Path(run.Getenv("CODEX_HOME"), "~/.codex")}
	args := readArgs(run.Args)
	run.Dir = logfile.RealPath(run.Path(args.dir, run.Dir))
	source.run, source.titles = run, logfile.NewTail(filepath.Join(source.home, "session_index.jsonl"))

	plan := logfile.Plan{CanResume: run.Program != nil && !args.ownSession}
	var added []string
	if launch.Resume != "" {
		plan.ID, added = launch.Resume, []string{"resume", launch.Resume}
	}
	if !args.summary && !source.configures(summaryKey, args.profile) {
		added = append(added, "-c", summaryKey+`="auto"`) // or else its reasoning is logged only encrypted
	}
	journal, err := logfile.Open(source, plan, launch.Resume)
	if err != nil {
		return nil, nil, err
	}
	return run.With(added...), journal, nil
}

// terminalArgs is what matters here of a command line that may hold anything.
type terminalArgs struct {
	dir, profile        string
	ownSession, summary bool
}

func readArgs(args []string) (a terminalArgs) {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		flag, value, attached := splitFlag(args[i])
		name := cmp.Or(longNames[flag], flag, args[i])
		if !attached && i+1 < len(args) && (slices.Contains(valueFlags, name) || slices.Contains(terminalValueFlags, name)) {
			i++
			value = args[i]
		}
		switch a.ownSession = a.ownSession || slices.Contains(ownSession, name); name {
		case "--cd":
			a.dir = value
		case "--profile":
			a.profile = value
		case "--config":
			a.summary = a.summary || sets(value, summaryKey)
		}
	}
	return a
}

func sets(assignment, key string) bool {
	name, _, ok := strings.Cut(assignment, "=")
	return ok && strings.Trim(name, " \t\ufeff\"'") == key
}

// logSource finds the logs of one run.
type logSource struct {
	run    logfile.Run
	home   string
	titles *logfile.Reader
}

// configures says whether one of the user's files sets a key, which a flag of ours would overrule.
func (s *logSource) configures(key, profile string) bool {
	files := []string{
		filepath.Join(s.home, "config.toml"), filepath.Join(s.home, profile+".config.toml"), filepath.Join(s.run.Dir, ".codex", "config.toml"),
	}
	return slices.ContainsFunc(files, func(path string) bool {
		data, _ := os.ReadFile(path) // Codex needs none of them
		return slices.ContainsFunc(strings.Split(string(data), "\n"), func(line string) bool { return sets(line, key) })
	})
}

func (s *logSource) NewParser(emit func(agent.Event)) logfile.Parser {
	return newLogParser(command{program: s.run.Program}, emit)
}

// Dirs gives the days around now, in any time zone. A thread that is resumed lies in an earlier one.
func (s *logSource) Dirs(_ *logfile.Journal, all bool) []string {
	sessions, dirs := filepath.Join(s.home, "sessions"), s.run.Named(all)
	if all {
		return append(dirs, logfile.Tree(sessions, dayDepth)...)
	}
	for _, days := range []int{0, -1, 1} {
		dirs = append(dirs, filepath.Join(sessions, time.Now().UTC().AddDate(0, 0, days).Format("2006/01/02")))
	}
	return dirs
}

// Find returns a thread's last log. It begins another when turns are taken back.
func (s *logSource) Find(id string) (last string) {
	if uuid.Validate(id) != nil { // Codex would take it for a name
		return ""
	}
	for _, dir := range s.Dirs(nil, true) {
		for _, path := range logfile.Logs(dir, "-"+id) {
			if last == "" || filepath.Base(path) > filepath.Base(last) {
				last = path
			}
		}
	}
	return last
}

func (s *logSource) Claim(j *logfile.Journal, path string) logfile.Claim {
	meta := logfile.Header[logLine](path).Payload
	if meta.ID == "" || meta.ParentThreadID != "" || variant(meta.Source) == "subagent" {
		return logfile.Claim{}
	}
	held := threadsHeld(j.Session)
	switch {
	case slices.Contains(held, meta.ID):
		return logfile.Claim{ID: meta.ID, Ours: true}
	case held == nil && (meta.ID == j.ID || s.run.Here(path, meta.Cwd)):
		return logfile.Claim{ID: meta.ID}
	}
	return logfile.Claim{}
}

// threadsHeld lists the threads that the processes of a terminal session have locked for writing.
// There are none if a daemon writes for them, or the system has no /proc.
func threadsHeld(session int) (ids []string) {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		pid, _ := strconv.Atoi(process.Name())
		if its, err := unix.Getsid(pid); pid == 0 || err != nil || session == 0 || its != session {
			continue
		}
		dir := filepath.Join("/proc", process.Name(), "fd")
		files, _ := os.ReadDir(dir)
		for _, file := range files {
			target, _ := os.Readlink(filepath.Join(dir, file.Name()))
			if _, name, ok := strings.Cut(target, "/thread-writer-locks/"); ok {
				ids = append(ids, strings.TrimSuffix(name, ".lock"))
			}
		}
	}
	return ids
}

// Watch reads the threads' names, which Codex keeps in one file for all.
func (s *logSource) Watch(j *logfile.Journal) {
	if j.ID == "" {
		return
	}
	s.titles.Read(func(line proc.Frame) {
		entry := agent.Decode[struct {
			ID   string
			Name string `json:"thread_name"`
		}](line.Data)
		if entry.ID == j.ID && entry.Name != "" {
			j.Emit(agent.Titled{Title: entry.Name})
		}
	})
}
