package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
)

// maxProjectName is how much of a long path a project's directory keeps, before a hash.
const maxProjectName = 200

var (
	// ownSession are the flags with which the user chooses the conversation, or where it runs.
	ownSession = strings.Fields(`-r --resume -c --continue --session-id --fork-session --from-pr --teleport
		--bg --background --cloud --remote --environment --desktop`)
	sessionCommands = []string{"agents", "attach"}
	notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]`)
)

// Journal follows the log of Claude Code's terminal UI. It is an agent.OpenJournal.
func Journal(config agent.Config, launch agent.Launch) ([]string, agent.Journal, error) {
	run := logfile.NewRun(executable, config, launch)
	c := command{flags: terminalFlags(run.Args)}
	if c.has("--no-session-persistence") {
		return run.With(), nil, nil
	}
	plan := logfile.Plan{Early: true}
	var added []string
	subcommand := len(run.Args) > 0 && slices.Contains(sessionCommands, run.Args[0])
	switch {
	case run.Program == nil || subcommand || slices.ContainsFunc(ownSession, c.has):
		if id := c.flags["--session-id"]; uuid.Validate(id) == nil {
			plan.ID = id
		}
	case launch.Resume != "":
		plan.ID, plan.CanResume, added = launch.Resume, true, []string{"--resume", launch.Resume}
	default:
		plan.ID, plan.CanResume = uuid.NewString(), true
		added = []string{"--session-id", plan.ID}
	}
	if !subcommand && !c.has("--thinking-display") {
		added = append(added, "--thinking-display", "summarized") // the default leaves thinking blocks empty
	}
	source := &logSource{run: run, home: run.Path(run.Getenv("CLAUDE_CONFIG_DIR"), "~/.claude"), named: plan.ID}
	journal, err := logfile.Open(source, plan, launch.Resume)
	if err != nil {
		return nil, nil, err
	}
	return run.With(added...), journal, nil
}

// terminalFlags reads a command line that, unlike one for the protocol, may hold anything.
func terminalFlags(args []string) map[string]string {
	flags := map[string]string{}
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		names, value, attached := splitFlags(args[i])
		for _, name := range names {
			if !attached && i+1 < len(args) && (slices.Contains(valueFlags, name) || name == "--session-id") {
				i++
				value = args[i]
			}
			flags[name] = value
		}
	}
	return flags
}

// logSource finds the logs of one run.
type logSource struct {
	run  logfile.Run
	home string
	// named is the conversation that the command line opens, if it says.
	named string

	// presence is the file in which this run's process keeps its state, once that is found. proven
	// says that it is ours by more than a prompt.
	presence string
	proven   bool
	last     presence
	looking  logfile.Pace
}

// presence is what each running Claude Code keeps up to date in sessions/PID.json.
type presence struct {
	PID                     int
	SessionID, Kind         string
	StartedAt, SessionSince int64
	// ParkedJobID is set once the conversation has moved to a process in the background.
	ParkedJobID string
}

func readPresence(path string) presence {
	data, _ := os.ReadFile(path) // a file that is gone names no conversation
	return agent.Decode[presence](data)
}

func (s *logSource) NewParser(emit func(agent.Event)) logfile.Parser {
	return newLogParser(command{program: s.run.Program}.loginCommand(), emit)
}

// projectName is that of the directory that holds the logs of a working directory.
func projectName(dir string) string {
	return notAlphanumeric.ReplaceAllStringFunc(dir, func(char string) string {
		return strings.Repeat("-", len(utf16.Encode([]rune(char))))
	})
}

func (s *logSource) projectDirs() []string {
	projects, name := filepath.Join(s.home, "projects"), projectName(s.run.Dir)
	dirs := []string{filepath.Join(projects, name)}
	if len(name) > maxProjectName {
		prefix := filepath.Join(projects, name[:maxProjectName])
		dirs = slices.DeleteFunc(logfile.Tree(projects, 1), func(dir string) bool { return !strings.HasPrefix(dir, prefix) })
	}
	if chosen := s.run.Getenv("CLAUDE_CODE_PROJECT_DIR_NAME"); chosen != "" {
		dirs = append(dirs, filepath.Join(projects, chosen))
	}
	return dirs
}

// Find also looks in the other projects, since --worktree or a script can move the agent to one.
func (s *logSource) Find(id string) string {
	// Claude Code would take anything else for a title to search, or the path of a transcript.
	if uuid.Validate(id) != nil {
		return ""
	}
	in := func(dirs []string) string {
		for _, dir := range dirs {
			path := filepath.Join(dir, id+".jsonl")
			if _, err := os.Stat(path); err == nil {
				return path
			}
		}
		return ""
	}
	if path := in(s.projectDirs()); path != "" {
		return path
	}
	return in(append(s.run.Named(true), logfile.Tree(filepath.Join(s.home, "projects"), 1)...))
}

func (s *logSource) Dirs(_ *logfile.Journal, all bool) []string {
	if s.proven && s.last.ParkedJobID == "" {
		return nil
	}
	if all {
		return s.run.Named(true)
	}
	return append(s.projectDirs(), s.run.Named(false)...)
}

// Claim leaves out subagents, whose logs have other names.
func (s *logSource) Claim(_ *logfile.Journal, path string) logfile.Claim {
	id := strings.TrimSuffix(filepath.Base(path), ".jsonl")
	if uuid.Validate(id) != nil || s.proven && s.last.ParkedJobID == "" {
		return logfile.Claim{}
	}
	return logfile.Claim{ID: id}
}

// Watch follows /clear, /resume and /branch by the process's own word, and a parked conversation
// once its new log exists. Until then only the old one can be resumed.
func (s *logSource) Watch(j *logfile.Journal) {
	if s.presence == "" {
		s.looking.Do(100*time.Millisecond, func() { s.findPresence(j) })
	}
	if now := readPresence(s.presence); now.SessionID != "" {
		if now.SessionID != s.last.SessionID {
			j.Follow(now.SessionID, time.UnixMilli(cmp.Or(now.SessionSince, j.Began.UnixMilli())))
		}
		s.last = now
	}
	if p, ok := j.Parser.(*logParser); ok && p.continuedIn != "" && s.Find(p.continuedIn) != "" {
		j.Follow(p.continuedIn, p.continuedAt)
	}
}

func (s *logSource) findPresence(j *logfile.Journal) {
	dir := filepath.Join(s.home, "sessions")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		p := readPresence(path)
		if p.PID <= 0 || p.Kind != "interactive" || p.StartedAt < j.Began.UnixMilli() {
			continue
		}
		// One that is told to resume may show another conversation while it starts.
		session, err := unix.Getsid(p.PID)
		onTerminal := err == nil && session == j.Session && (s.named == "" || p.SessionSince != 0)
		if onTerminal || p.SessionID == j.ID {
			s.presence, s.proven = path, onTerminal || p.SessionID == s.named
		}
		if s.proven {
			return
		}
	}
}
