package logfile

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// scriptFlag is the -c or -lc of a shell. Words after its script do not reach the agent.
var scriptFlag = regexp.MustCompile(`^-[a-z]*c$`)

// namedDepth is how deep logs may lie in a directory that the user names: sessions/YYYY/MM/DD.
const namedDepth = 4

// A Run is where and how an agent is about to be started.
type Run struct {
	// Program is the command line up to the agent's name, and Args the rest. Both are nil if a
	// script hides the agent, which can then be given no flags.
	Program, Args []string
	// Dir is the working directory as the agent sees it, with no symbolic links.
	Dir string

	argv, env []string
	named     string
}

// NewRun looks for the agent in the command line.
func NewRun(executable agent.Program, config agent.Config, launch agent.Launch) Run {
	r := Run{argv: config.Argv, env: launch.Env, Dir: RealPath(launch.Dir)}
	if dir := config.Terminal.JournalDir; dir != "" {
		r.named = RealPath(dir)
	}
	if program := executable.In(r.argv); len(program) == 1 || len(program) > 1 && !scriptFlag.MatchString(program[len(program)-2]) {
		r.Program, r.Args = program, r.argv[len(program):]
	}
	return r
}

// With returns the command line with words added before the user's own arguments.
func (r Run) With(words ...string) []string {
	if r.Program == nil {
		return slices.Clone(r.argv)
	}
	return slices.Concat(r.Program, words, r.Args)
}

// Getenv reads the agent's environment, with what a wrapper such as env adds to it.
func (r Run) Getenv(name string) string {
	for _, entry := range slices.Backward(slices.Concat(r.env, r.Program)) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Path reads the first path that is not empty as the agent would, with ~ for its home.
func (r Run) Path(paths ...string) string {
	path := cmp.Or(paths...)
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = r.Getenv("HOME") + path[1:]
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.Dir, path)
}

// File is a file in the directory that Path reads, or empty if that needs a home and there is none.
func (r Run) File(name string, dirs ...string) string {
	if strings.HasPrefix(cmp.Or(dirs...), "~") && r.Getenv("HOME") == "" {
		return ""
	}
	return filepath.Join(r.Path(dirs...), name)
}

// Named lists the directory in which the user said to look, if any, and with all those below it.
func (r Run) Named(all bool) []string {
	switch {
	case r.named == "":
		return nil
	case all:
		return Tree(r.named, namedDepth)
	}
	return []string{r.named}
}

// Here says whether the log at path, of an agent that worked in dir, may be this run's. Any in the
// directory that the user named may be: a script or a container can change the agent's own.
func (r Run) Here(path, dir string) bool {
	return dir != "" && RealPath(dir) == r.Dir || r.named != "" && strings.HasPrefix(path, r.named+string(filepath.Separator))
}

// RealPath is absolute and, if the path exists, free of symbolic links.
func RealPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// Tree lists root and the directories below it, down to a depth, following symbolic links.
func Tree(root string, depth int) []string {
	dirs := []string{root}
	if depth == 0 {
		return dirs
	}
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if entry.IsDir() || entry.Type()&os.ModeSymlink != 0 {
			dirs = append(dirs, Tree(filepath.Join(root, entry.Name()), depth-1)...)
		}
	}
	return dirs
}

// Logs lists the paths of a directory's logs whose names hold part.
func Logs(dir, part string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".jsonl") && strings.Contains(name, part) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// A Pace keeps a search that is asked for often to a twentieth of the time.
type Pace struct{ next time.Time }

// Do runs the search unless it is still resting, which it does for limit at most.
func (p *Pace) Do(limit time.Duration, search func()) {
	if began := time.Now(); !began.Before(p.next) {
		search()
		p.next = time.Now().Add(min(20*time.Since(began), limit))
	}
}
