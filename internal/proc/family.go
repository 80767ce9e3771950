package proc

import (
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
)

const (
	// killWait bounds the wait for a process that SIGKILL does not end.
	killWait = 5 * time.Second
	// orphanGrace is the time between SIGTERM and SIGKILL once the server is dead.
	orphanGrace = 500 * time.Millisecond
)

// entry is a row of the system's process table.
type entry struct {
	pid, parent, session int
	start                uint64 // in the system's own unit
	dead                 bool   // ended, but not yet waited for
}

// started is the value of Identity.Started.
func (e entry) started() string { return bootID() + "/" + strconv.FormatUint(e.start, 10) }

// running says whether this very process, not a later one with its PID, still runs.
func (e entry) running() bool {
	now, ok := lookUp(e.pid)
	return ok && now.start == e.start && !now.dead
}

// signal reports false if the process is gone or not ours to signal.
func (e entry) signal(sig syscall.Signal) bool {
	// On Linux the handle is tied to one process, so the PID cannot be reused after the check.
	handle, err := os.FindProcess(e.pid)
	if err != nil {
		return false
	}
	defer func() { _ = handle.Release() }()
	return e.running() && handle.Signal(sig) == nil
}

// Reap ends what a server that was killed has left of a child: the child itself if its PID and
// start time still match, its descendants, and every process with its mark. If we are one of
// those, then we, our own children and the processes between the child and us are spared.
func Reap(id Identity) {
	(&family{mark: id.Mark, heads: []Identity{id}}).end(orphanGrace)
}

// StartedSince says whether a child has a live descendant that was started after t.
func StartedSince(id Identity, t time.Time) bool {
	members := (&family{mark: id.Mark, heads: []Identity{id}}).find()
	return slices.ContainsFunc(members, func(e entry) bool { return !e.dead && e.startTime().After(t) })
}

// family finds the descendants of children, by their mark, their parent or their session. Only
// one that has lost all three escapes.
type family struct {
	mark  string
	heads []Identity
	// recent says that the heads ran a moment ago, so that a session with the number of one is
	// still its own. Later, a stranger may have had that PID, made a session and died.
	recent bool
	// since spares us reading the environment of processes older than the heads.
	since uint64
	// known are the start times of the members found so far, by PID.
	known map[int]uint64
}

// end sends SIGTERM to every member, SIGKILL after grace, and returns when none is left.
func (f *family) end(grace time.Duration) {
	f.signalAll(syscall.SIGTERM, grace)
	// Also when none seemed left: one may have forked and exited while we read the table.
	f.signalAll(syscall.SIGKILL, killWait)
}

// signalAll signals the members and waits for them, then any that they started meanwhile.
func (f *family) signalAll(sig syscall.Signal, limit time.Duration) {
	deadline := time.Now().Add(limit)
	for time.Now().Before(deadline) {
		members := slices.DeleteFunc(f.find(), func(e entry) bool { return !e.signal(sig) })
		if len(members) == 0 {
			return
		}
		// Polled, since only a parent is told of an exit.
		for pause := time.Millisecond; slices.ContainsFunc(members, entry.running) && time.Now().Before(deadline); {
			time.Sleep(pause)
			pause = min(2*pause, 50*time.Millisecond)
		}
	}
}

// find lists the members, and remembers them for when their ties are gone.
func (f *family) find() []entry {
	table := processTable()
	byPID := make(map[int]entry, len(table))
	led := map[int][]entry{} // by PID: its children, and the session that it leads
	for _, e := range table {
		byPID[e.pid] = e
		led[e.parent] = append(led[e.parent], e)
		led[e.session] = append(led[e.session], e)
	}
	spared := map[int]bool{1: true}
	for pid := os.Getpid(); pid > 1 && !spared[pid]; pid = byPID[pid].parent {
		spared[pid] = true
	}

	// If we carry the mark ourselves, our children have it from us.
	inside := slices.Contains(inheritedMarks, f.mark)
	var next []entry
	marked := map[int]bool{} // sessions
	for _, e := range table {
		if start, ok := f.known[e.pid]; ok && start == e.start {
			next = append(next, e)
		} else if e.start >= f.since && !e.dead {
			marks := marksOf(e.pid)
			if slices.Contains(marks, f.mark) && (!inside || !slices.Contains(marks, serverMark)) {
				next = append(next, e)
				marked[e.session] = true
			}
		}
	}
	for _, head := range f.heads {
		e, exists := byPID[head.PID]
		switch {
		case head.PID <= 1 || head.PID == os.Getpid():
		case exists && e.started() == head.Started:
			delete(spared, e.pid)
			next = append(next, e)
		case !exists && (f.recent || marked[head.PID]):
			next = append(next, led[head.PID]...)
		}
	}

	var members []entry
	f.known = map[int]uint64{}
	for i := 0; i < len(next); i++ {
		e := next[i]
		if _, seen := f.known[e.pid]; !seen && !spared[e.pid] {
			f.known[e.pid] = e.start
			members = append(members, e)
			next = append(next, led[e.pid]...)
		}
	}
	return members
}
