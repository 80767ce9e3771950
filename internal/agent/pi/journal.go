package pi

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
)

const (
	// namedPrefix starts the IDs that a run chooses.
	namedPrefix = "agentapi-"
	// retryMark is how long Pi may take to log that it takes a failed reply back. It needs a few
	// milliseconds, and logs nothing if it gives up.
	retryMark = 500 * time.Millisecond
)

// ownSession are the flags with which the user chooses the conversation.
var ownSession = strings.Fields(`--session --session-id --continue -c --resume -r --fork`)

// Journal follows the log of Pi's terminal UI. It is an agent.OpenJournal.
func Journal(config agent.Config, launch agent.Launch) ([]string, agent.Journal, error) {
	run := logfile.NewRun(executable, config, launch)
	flags := readFlags(run.Args)
	has := func(flag string) bool { _, ok := flags[flag]; return ok }
	if has("--no-session") {
		return run.With(), nil, nil
	}
	plan := logfile.Plan{ID: flags["--session-id"]}
	var added []string
	subcommand := len(run.Args) > 0 && slices.Contains(subcommands, run.Args[0])
	if run.Program != nil && !subcommand && !slices.ContainsFunc(ownSession, has) {
		plan = logfile.Plan{ID: cmp.Or(launch.Resume, namedPrefix+strings.ReplaceAll(uuid.NewString(), "-", "")), CanResume: true}
		added = []string{"--session-id", plan.ID}
	}
	source := &logSource{run: run, dir: sessionDir(run, flags), command: command{program: run.Program, agentDir: flags["--agent-dir"]}}
	journal, err := logfile.Open(source, plan, launch.Resume)
	if err != nil {
		return nil, nil, err
	}
	return run.With(added...), journal, nil
}

// readFlags reads a command line that, unlike one for the protocol, may hold anything.
func readFlags(args []string) map[string]string {
	flags := map[string]string{}
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name := args[i]
		if flags[name] = ""; i+1 < len(args) && (slices.Contains(valueFlags, name) || name == "--session-id") {
			i++
			flags[name] = args[i]
		}
	}
	return flags
}

// sessionDir is where Pi keeps the logs of the run's directory.
func sessionDir(run logfile.Run, flags map[string]string) string {
	home := run.Path(flags["--agent-dir"], run.Getenv("PI_CODING_AGENT_DIR"), "~/.pi/agent")
	setting := func(dir string) string {
		data, _ := os.ReadFile(filepath.Join(dir, "settings.json")) // Pi needs none
		return agent.Decode[struct{ SessionDir string }]([]byte(strings.TrimPrefix(string(data), "\ufeff"))).SessionDir
	}
	name := strings.NewReplacer("/", "-", `\`, "-", ":", "-").Replace(strings.TrimPrefix(run.Dir, "/"))
	return run.Path(flags["--session-dir"], run.Getenv("PI_CODING_AGENT_SESSION_DIR"),
		setting(filepath.Join(run.Dir, ".pi")), setting(home), filepath.Join(home, "sessions", "--"+name+"--"))
}

// logSource finds the logs of one run.
type logSource struct {
	run     logfile.Run
	dir     string
	command command
}

func (s *logSource) NewParser(emit func(agent.Event)) logfile.Parser {
	return newLogParser(s.command, emit)
}

func (s *logSource) Dirs(_ *logfile.Journal, all bool) []string {
	if all {
		return s.run.Named(true)
	}
	return append(s.run.Named(false), s.dir)
}

func (s *logSource) Find(id string) string {
	for _, dir := range append([]string{s.dir}, s.run.Named(true)...) {
		for _, path := range logfile.Logs(dir, "_"+id+".jsonl") {
			if s.Claim(nil, path).ID == id {
				return path
			}
		}
	}
	return ""
}

func (s *logSource) Claim(_ *logfile.Journal, path string) logfile.Claim {
	header := logfile.Header[struct{ ID, Cwd string }](path)
	if !sessionIDs.MatchString(header.ID) || !s.run.Here(path, header.Cwd) {
		return logfile.Claim{}
	}
	return logfile.Claim{ID: header.ID, Taken: strings.HasPrefix(header.ID, namedPrefix)}
}

func (*logSource) Watch(j *logfile.Journal) {
	if p, ok := j.Parser.(*logParser); ok && p.doubtful != nil && j.AsOf.Sub(p.doubtful.Timestamp) > retryMark {
		p.settle()
	}
}
