package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

func labGit(t *testing.T, l *lab.Lab, args ...string) string {
	t.Helper()
	out, err := l.Command("git", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func leftNothing(t *testing.T, l *lab.Lab) {
	t.Helper()
	expect(t, "the processes left", append([]lab.Process{}, l.Processes()...), arr{})
	expect(t, "the refs left", labGit(t, l, "for-each-ref", "refs/agentapi"), "")
}

func TestRunGivesValidJSONFromEveryAgent(t *testing.T) {
	t.Parallel()
	for _, name := range lab.Agents() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := lab.New(t)
			site := labSite(t, l)
			result := site.ending("run", "--agent", name, "--schema", site.write("../schema.json", verdictSchema), `[[say {"ok": true}]]`)
			printedJSON(result.is(obj{"code": 0})).is(exactly(obj{"ok": true}))
			leftNothing(t, l)
		})
	}
}

func TestRunTellsHowARealAgentEnded(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		args  []string
		code  int
		cause string
	}{
		"provider": {[]string{"codex", "[[fail 400]]"}, 1, "failed"},
		"answer":   {[]string{"codex", "--schema", "../schema.json", `[[say {"ok": "yes"}]]`}, 5, "invalid_output"},
		"deadline": {[]string{"codex", "--timeout", "3s", "[[hold never]]"}, 3, "timed_out"},
		"budget":   {[]string{"claude", "--max-usd", "0.000001", "[[run echo hi]] [[hold never]]"}, 3, "over_budget"},
		"login":    {[]string{"claude", "hello"}, 4, "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := lab.New(t)
			if name == "login" {
				l.Unsetenv("ANTHROPIC_API_KEY")
			}
			site := labSite(t, l)
			site.write("../schema.json", verdictSchema)
			site.ending(append([]string{"run", "--agent"}, c.args...)...).is(obj{"code": c.code, "out": "", "err": containing("agentapi: " + c.cause)})
			leftNothing(t, l)
		})
	}
}

func TestRunKeepsTheWorkOfACancelledWorktree(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	site := labSite(t, l)
	labGit(t, l, "commit", "--allow-empty", "-m", "first")
	site.runDemo("--worktree", "echo idle").is(obj{"code": 0, "err": not(containing("The work is in"))})
	expect(t, "the branches", labGit(t, l, "branch"), "* main\n")
	expect(t, "the worktrees", strings.Count(labGit(t, l, "worktree", "list"), "\n"), 1)

	p := site.spawn("run", "--agent", "codex", "--worktree", "--permission-mode", "bypass", "[[run echo work >made; touch ~/busy; sleep 600]] [[hold never]]")
	lab.Eventually(t, "the command to run", func() bool { return site.exists("../busy") || !p.running() })
	p.signal(syscall.SIGTERM)
	where := regexp.MustCompile(`The work is in (\S+), on the branch (\S+)\.\n`)
	told := where.FindStringSubmatch(p.ending().is(obj{"code": 130, "out": "", "err": matching(where.String())}).at("err").str())
	expect(t, "the work", readFile(t, filepath.Join(told[1], "made")), "work\n")
	expect(t, "the worktrees", labGit(t, l, "worktree", "list"), containing(told[1], told[2]))
	expect(t, "the work in the project", site.exists("made"), false)
	leftNothing(t, l)
}

func TestTheReviewRecipe(t *testing.T) {
	t.Parallel()
	recipe := regexp.MustCompile("(?s)## Pull-request review in CI.*?```bash\n(.*?)```").FindStringSubmatch(readFile(t, "../docs/tasks.md"))[1]
	l := lab.New(t)
	site, temp := labSite(t, l), t.TempDir()
	labGit(t, l, "commit", "--allow-empty", "-m", "first")
	labGit(t, l, "update-ref", "refs/remotes/origin/main", "HEAD")
	must(t, os.Mkdir(site.path(".claude"), 0o700))
	site.write(".claude/settings.json", `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ~/hooked"}]}]}}`)
	// The model's script is in the diff, so a review proves that the diff reached it.
	private := site.write("../private.txt", "walrus-key")
	must(t, os.Symlink(private, site.path("@"))) // what a hunk's @@ would name
	site.write("change.txt", `[[say {"findings": ["a bug"], "approved": false}]]`+
		fmt.Sprintf(" @%s @%[1]q \u3002@%[1]s @%q\n", private, site.write("../private.png", picture(t))))
	labGit(t, l, "add", ".")
	labGit(t, l, "commit", "-m", "second")

	job := l.Command("bash", "-c", `agentapi() { "$BINARY" "$@"; }`+"\n"+recipe)
	job.Env = append(job.Env, "BINARY="+lab.Binary(t), "RUNNER_TEMP="+temp, "GITHUB_BASE_REF=main")
	log, err := job.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || !strings.HasSuffix(string(log), "\nfalse\n") {
		t.Fatalf("the job ended with %v:\n%s", err, log)
	}
	expect(t, "the review", readFile(t, filepath.Join(temp, "review.json")), containing(`"findings":["a bug"]`))
	expect(t, "the pull request's hook ran", site.exists("../hooked"), false)
	for _, request := range l.Model.Requests() {
		if leak := regexp.MustCompile(`walrus-key|"media_type":"image`).Find(request.Body); leak != nil {
			t.Errorf("a file that the diff names reached the model: %s", leak)
		}
	}
	leftNothing(t, l)
}
