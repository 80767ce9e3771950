package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
	"github.com/agentapi/agentapi/internal/workspace"
)

// Host is how a server runs the sessions that its clients ask for.
type Host struct {
	// Agents are the types on offer.
	Agents []string
	// Describe says what people call one of them, and whether it is installed now.
	Describe func(agentType string) (name string, installed bool)
	// Choose gives the spec of a new session of an agent, with no Dir, or says why there can be none.
	Choose func(Wish) (Spec, error)
	// Configure says how to run a session. It works even if the agent has since been uninstalled.
	Configure func(Spec) (Config, error)
	// Models, if set, asks an agent for its models.
	Models func(ctx context.Context, agentType string) ([]agent.ModelOption, error)
	// MaxRunning is how many sessions may work at once, and IdlePark how long an idle agent keeps
	// running. 0 is no limit.
	MaxRunning int
	IdlePark   time.Duration
	// WorktreeDir holds the worktrees.
	WorktreeDir string
	// Vacate, if set, ends whatever else runs for a session that is being deleted.
	Vacate func(id string)
}

// AcceptHosted is a check for store.Open, which refuses the store of a server with one session.
func AcceptHosted(saved []store.Saved) error {
	for _, one := range saved {
		if stored, err := storedState(one); err != nil {
			return err
		} else if stored != nil && !stored.Hosted {
			return fmt.Errorf("it holds the one conversation of a server started with a command (%s); start that way or name another file", stored.Spec.Agent)
		}
	}
	return nil
}

// OpenHost makes the manager a host. Load comes next.
func (m *Manager) OpenHost(host Host) error {
	if m.host != nil || m.primary != nil {
		return errors.New("the manager is already open")
	}
	m.host = &host
	m.gate = &gate{db: m.db, capacity: host.MaxRunning, closed: true, running: map[*Session]bool{}, stopped: map[*Session]bool{}}
	return nil
}

// Load loads a host's stored sessions, and goes on with their queues. observe may be nil.
func (m *Manager) Load(observe Observe) error {
	if err := m.observe(observe); err != nil {
		return err
	}
	saved, err := m.db.Sessions()
	if err != nil {
		return err
	}
	for _, one := range saved {
		stored, err := storedState(one)
		if stored == nil && err == nil {
			err = m.db.Discard(one.ID) // the server died before it had made this one
		} else if err == nil {
			_, err = m.openHosted(one.ID, stored.Spec, nil)
		}
		if err != nil {
			return fmt.Errorf("cannot load the session %s: %w", one.ID, err)
		}
	}
	var letters []store.Letter
	summaries, _ := m.Summaries()
	m.tell(Event{What: Loaded{summaries}}, func(letter store.Letter) { letters = append(letters, letter) })
	if err := m.db.Outbox.Add(letters...); err != nil {
		return fmt.Errorf("cannot write the store: %w", err)
	}
	m.gate.open()
	return nil
}

func (m *Manager) openHosted(id string, spec Spec, begin func(*Session)) (*Session, error) {
	config, err := m.host.Configure(spec)
	if err != nil {
		return nil, err
	}
	return m.open(id, config, begin)
}

// Hosting says whether clients can make sessions.
func (m *Manager) Hosting() bool { return m.host != nil }

var errNotHosting = refuse(ErrConflict, "this server has the one session of its command; start `agentapi server` with no command for more")

// Wish is a new session, as a client asks for it.
type Wish struct {
	Agent, Project string
	// Worktree gives it a git worktree and a branch of its own.
	Worktree bool `json:",omitzero"`
	// Untrusted and Depth are those of its Spec.
	Untrusted bool `json:",omitzero"`
	Depth     int  `json:",omitzero"`
}

// Create makes a session. Its agent starts at the first message.
func (m *Manager) Create(ctx context.Context, wish Wish) (*Session, error) {
	spec, err := m.specOf(wish)
	if err != nil {
		return nil, err
	}
	return m.create(ctx, uuid.NewString(), wish, spec, func(*Session) {})
}

func (m *Manager) specOf(wish Wish) (spec Spec, err error) {
	if m.host == nil {
		return spec, errNotHosting
	}
	if err := m.checkEnabled(wish.Agent); err != nil {
		return spec, err
	}
	if spec, err = m.host.Choose(wish); err != nil {
		return spec, refuse(ErrInvalid, "%v", err)
	}
	spec.Untrusted, spec.Depth = wish.Untrusted, wish.Depth
	spec.Dir, err = directory(wish.Project)
	return spec, err
}

func (m *Manager) create(ctx context.Context, id string, wish Wish, spec Spec, begin func(*Session)) (_ *Session, err error) {
	m.lifecycle.Lock()
	defer m.lifecycle.Unlock()
	if _, err := directory(spec.Dir); err != nil { // it may have been a worktree that has just gone
		return nil, err
	}
	details := Details{Project: wish.Project}
	if wish.Worktree {
		worktree, err := workspace.AddWorktree(ctx, spec.Dir, m.host.WorktreeDir, uuid.NewString()[:8]) // not id, which comes again after a crash
		if workspace.IsDiskFull(err) {
			return nil, refuse(ErrStorage, "cannot make a worktree: %v", err)
		} else if err != nil {
			return nil, refuse(ErrInvalid, "cannot make a worktree: %v", err)
		}
		details.Worktree, spec.Dir = &worktree, worktree.Dir
	}
	s, err := m.openHosted(id, spec, func(s *Session) {
		s.state.Details = details
		begin(s)
	})
	if err != nil && m.db.Discard(id) == nil && wish.Worktree {
		_, _ = details.Worktree.Remove(context.WithoutCancel(ctx)) // it holds no work yet
	}
	return s, storageError(err)
}

func directory(path string) (string, error) {
	if !filepath.IsAbs(path) {
		return "", refuse(ErrInvalid, "the project's path must be absolute, and %q is not", path)
	}
	dir, err := filepath.EvalSymlinks(path)
	if info, _ := os.Stat(dir); err != nil || info == nil || !info.IsDir() {
		return "", refuse(ErrInvalid, "there is no directory %q", path)
	}
	return dir, nil
}

// Fork makes a session that goes on from another in the same directory: from the end of the task
// that a step is part of, or with no step from the last task that has ended.
func (m *Manager) Fork(source *Session, step string) (*Session, error) {
	m.lifecycle.Lock()
	defer m.lifecycle.Unlock()
	summary := source.Summary()
	switch _, err := m.Get(source.id); {
	case err != nil:
		return nil, err
	case m.host == nil:
		return nil, errNotHosting
	case !summary.Status.Capabilities.Fork:
		return nil, source.cannot("copy a conversation")
	case summary.uses == "":
		return nil, refuse(ErrConflict, "the session has no conversation to fork yet")
	}
	if err := m.checkEnabled(summary.Agent); err != nil {
		return nil, err
	}
	last, at, err := source.forkPoint(step)
	if err != nil {
		return nil, err
	}
	moments, err := source.retell(last)
	if err != nil {
		return nil, err
	}
	details := Details{Project: summary.Project, Worktree: summary.Worktree, ForkedFrom: summary.ID, ForkedAt: step}
	if title := cmp.Or(summary.Name, summary.Status.Title); title != "" {
		details.Name = title + " (fork)"
	}
	s, err := m.openHosted(uuid.NewString(), summary.Spec, func(s *Session) {
		s.adopt(History{Moments: moments})
		s.state.Details, s.state.HasContext, s.state.Fork = details, true, &fork{From: summary.uses, Fork: at}
		// With the agent's defaults, it could do what its source may not.
		s.state.Chosen.Mode, s.state.Options = summary.Preferences.Mode, summary.Preferences.Options
		s.state.Options.DefaultModel = false
	})
	return s, storageError(err)
}

// forkPoint needs a bookmark: the copy is made later, when the source may have gone on.
func (s *Session) forkPoint(step string) (lastTask int64, at agent.Fork, err error) {
	candidates, err := s.log.Last(store.KindTask, MaxQueue+2) // a whole queue may have been cancelled
	if step != "" {
		candidates = make([]store.Record, 1)
		candidates[0], err = s.TaskOfStep(step)
	}
	for i := len(candidates) - 1; i >= 0 && err == nil; i-- {
		var task Task
		if task, err = Decode[Task](candidates[i]); task.Bookmark != "" {
			return candidates[i].Num, agent.Fork{After: task.Bookmark}, nil
		}
	}
	return 0, at, cmp.Or(err, refuse(ErrConflict, "the conversation can be forked only after a task that the agent has ended"))
}

// Delete removes an idle session with its checkpoints, its worktree and the conversation that its
// agent stored, unless another session shares them. Work left in the worktree is kept on keptRef.
func (m *Manager) Delete(ctx context.Context, s *Session) (keptRef string, err error) {
	if m.host == nil {
		return "", errNotHosting
	}
	m.lifecycle.Lock()
	defer m.lifecycle.Unlock()
	ctx = context.WithoutCancel(ctx) // half a deletion helps nobody
	err = s.do(ctx, func() error {
		if s.working() || len(s.queue) > 0 {
			return refuse(ErrConflict, "the session is working: cancel its tasks first")
		}
		// On a full disk it would lose its staged events, and could be neither removed nor reopened.
		// The status is recorded anew since a commit that changes nothing does not try the disk.
		if s.saveErr == nil {
			s.status = Status{}
			s.recordStatus()
			s.commit()
		}
		if s.saveErr != nil {
			return storageError(s.saveErr)
		}
		s.shutDown()
		return nil
	})
	if err != nil {
		return "", err
	}
	_ = s.Close() // what it could not save is about to go
	if m.host.Vacate != nil {
		m.host.Vacate(s.id)
	}
	summary := s.Summary()
	shared := func(match func(*Summary) bool) bool {
		return m.find(func(other *Summary) bool { return other.ID != s.id && match(other) }) != nil
	}
	if w := summary.Worktree; w != nil && !shared(func(other *Summary) bool { return within(other.Dir, w.Path) }) {
		keptRef, err = w.Remove(ctx)
	}
	if err == nil {
		err = m.db.Delete(s.id)
	}
	if err != nil {
		_, reopening := m.openHosted(s.id, s.config.Spec, nil)
		if keptRef != "" {
			err = fmt.Errorf("%w; its work is on %s", err, keptRef)
		}
		return "", refuse(ErrConflict, "the session is kept, since it could not be removed whole: %v", errors.Join(err, reopening))
	}
	m.mu.Lock()
	delete(m.sessions, s.id)
	m.mu.Unlock()
	m.changed()

	// What fails from here on leaves only litter.
	repository := summary.Dir
	if summary.Worktree != nil {
		repository = summary.Worktree.Repo
	}
	// A neighbour's rewind needs them, to tell this session's edits from its own.
	if !shared(func(other *Summary) bool { return other.Dir == summary.Dir && other.LastTaskKey != "" }) {
		_ = workspace.NewCheckpoints(repository, s.id).Delete(ctx)
	}
	id, own := s.state.AgentSessionID, s.state.Resumable && !s.state.Borrowed
	if own && s.config.Archive != nil && !shared(func(other *Summary) bool { return other.uses == id }) {
		_ = s.config.Archive.Delete(ctx, s.config.Dir, id)
	}
	return keptRef, nil
}

func within(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
