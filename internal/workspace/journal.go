package workspace

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// KeptSteps is how many of its latest tasks and rewinds a session can go back over.
const KeptSteps = 100

// A session has one ref, checkpointRefs + PLACE/SESSION. It names a tree, which `git log --all`
// passes over, with the file "journal" and each snapshot under its own ID.
const checkpointRefs = "refs/agentapi/checkpoints/"

var (
	plainName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[a-z0-9-]{1,64}$`)
	})
	ourRef   = regexp.MustCompile(`^` + checkpointRefs + `[0-9a-f]+/[a-z0-9_-]+$`)
	objectID = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	})
	// thisProcess tells a task that still runs from one whose server died.
	thisProcess = rand.Text()
)

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// place tells the directory from all others of the repository, even after that is moved.
func (r *repo) place() string {
	return digest(strings.TrimPrefix(r.gitDir, r.commonDir) + "\x00" + r.prefix)
}

func sessionRefName(sessionID string) string {
	if plainName().MatchString(sessionID) {
		return sessionID
	}
	return "_" + digest(sessionID)
}

// A moment is a snapshot and its time, in nanoseconds since 1970.
type moment struct {
	Tree string `json:"tree"`
	Time int64  `json:"time"`
}

// A step is a time in which the session changed files: a task, or a rewind.
type step struct {
	Task   string `json:"task,omitempty"`
	Rewind string `json:"rewind,omitempty"`
	Before moment `json:"before"`
	After  moment `json:"after,omitzero"`
	// Process is set while the step has no After.
	Process string `json:"process,omitempty"`
}

func (s step) open() bool { return s.After.Tree == "" }

// A journal is a session's steps, from the oldest.
type journal struct {
	ref string
	// id is what the ref named when we read it.
	id    string
	steps []step
}

func parseJournal(ref string, root, file object) (*journal, error) {
	j := &journal{ref: ref, id: root.id}
	if root.id == "" {
		return j, nil
	}
	err := json.Unmarshal([]byte(file.data), &j.steps)
	if err != nil || slices.ContainsFunc(j.steps, func(s step) bool {
		return !objectID().MatchString(s.Before.Tree) || !s.open() && !objectID().MatchString(s.After.Tree)
	}) {
		return nil, fmt.Errorf("the checkpoints on %s are damaged: delete that ref to start anew", ref)
	}
	return j, nil
}

// end is the last moment at which a step can have been running. It is empty if that is now.
func (j *journal) end(i int) moment {
	if j.steps[i].open() && i+1 < len(j.steps) {
		return j.steps[i+1].Before
	}
	return j.steps[i].After
}

func (j *journal) add(s step) {
	j.steps = append(j.steps, s)
	for len(j.steps) > KeptSteps {
		dropped := j.steps[0].Task
		j.steps = j.steps[1:]
		for i := range j.steps {
			if j.steps[i].Task == dropped { // the task's start is gone
				j.steps[i].Task = ""
			}
		}
	}
}

// save moves the ref, unless someone else has since we read it.
func (j *journal) save(ctx context.Context, w *objectWriter) error {
	data, err := json.Marshal(j.steps)
	if err != nil {
		return err
	}
	file, err := w.put("blob", data)
	if err != nil {
		return err
	}
	leaves := []leaf{{"journal", "100644", file}}
	for _, s := range j.steps {
		for _, tree := range []string{s.Before.Tree, s.After.Tree} {
			if snapshot := (leaf{tree, treeMode, tree}); tree != "" && !slices.Contains(leaves, snapshot) {
				leaves = append(leaves, snapshot)
			}
		}
	}
	root, err := w.putTree(leaves)
	if err != nil {
		return err
	}
	return w.updateOwnRef(ctx, j.ref, "--", j.ref, root, j.id)
}

// updateOwnRef runs update-ref on a ref that only the caller writes. A lock on it that outlasts
// git's patience was left by a killed process.
func (r *repo) updateOwnRef(ctx context.Context, ref string, args ...string) error {
	args = append([]string{"update-ref", "--no-deref"}, args...)
	_, err := r.run(ctx, args...)
	if gitSaid(err, ref+".lock") && os.Remove(filepath.Join(r.commonDir, ref+".lock")) == nil {
		_, err = r.run(ctx, args...)
	}
	return err
}

func (r *repo) refs(ctx context.Context, pattern string) ([]string, error) {
	out, err := r.run(ctx, "for-each-ref", "--format=%(refname)", "--", pattern)
	return strings.Fields(out), err
}

// neighbours returns the journals of the other sessions in the directory.
func (r *repo) neighbours(ctx context.Context, own string) ([]*journal, error) {
	refs, err := r.refs(ctx, checkpointRefs+r.place())
	if refs = slices.DeleteFunc(refs, func(ref string) bool { return ref == own }); len(refs) == 0 {
		return nil, err
	}
	files := make([]string, len(refs))
	for i, ref := range refs {
		files[i] = ref + ":journal"
	}
	objects, err := r.read(ctx, files...)
	var journals []*journal
	for i, file := range objects {
		// Damage to another session's journal is for that session to report.
		if j, err := parseJournal(refs[i], file, file); err == nil {
			journals = append(journals, j)
		}
	}
	return journals, err
}
