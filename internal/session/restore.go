package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/proc"
	"github.com/agentapi/agentapi/internal/store"
	"github.com/agentapi/agentapi/internal/workspace"
)

// promptPatience is short because a parent may hold our input open and never write.
const promptPatience = time.Second

// open loads or creates a session, and starts its owner and, unless it is hosted, its agent.
func open(m *Manager, id string, config Config, begin func(*Session)) (*Session, error) {
	w, saved, err := m.db.Writer(id)
	if err != nil {
		return nil, err
	}
	s := &Session{
		id: id, manager: m, config: config, log: w.Log(), uploads: m.db.Uploads, w: w,
		inbox: make(chan func(), inboxSize), done: make(chan struct{}),
		state:        state{Spec: config.Spec, Hosted: m.host != nil, Next: map[store.Kind]int64{store.KindItem: 1, store.KindTimeline: 1}},
		capabilities: config.Driver.Capabilities(),
		latestTask:   noTask,
	}
	w.TextUnsaved = s.textUnsaved
	s.owned.Store(true) // by this goroutine, for now
	if config.Checkpoints {
		s.checkpoints = workspace.NewCheckpoints(config.Dir, id)
	}
	if s.downAs = Starting; m.host != nil {
		s.downAs, s.gate, s.idlePark = Parked, m.gate, m.host.IdlePark
	}
	if saved == nil {
		err = s.create(begin)
	} else if err = s.restore(saved); err != nil {
		err = fmt.Errorf("cannot restore the session: %w", err)
	}
	if err != nil {
		return nil, err
	}
	if s.state.StartMode != config.Mode && m.host == nil {
		// A changed --permission-mode is the newer decision. For a host it is only a default.
		s.state.StartMode, s.state.Chosen.Mode, s.stateDirty = config.Mode, "", true
		if usual := s.state.Usual; usual != nil {
			usual.Mode = ""
		}
	}
	s.recordStatus()
	if s.flush(); s.saveErr != nil {
		s.saveTimer.stop()
		return nil, fmt.Errorf("cannot write the store: %w", s.saveErr)
	}
	if s.summarise(); m.host == nil {
		s.tell(Loaded{[]*Summary{s.Summary()}})
	}
	s.apply(s.begin)
	s.settle()
	if s.status.Lifecycle != Parked || !s.resign() {
		go s.own()
	}
	return s, nil
}

// inboxSize bounds how far an agent can get ahead of its session, and how much shares a commit.
const inboxSize = 32

func (s *Session) create(begin func(*Session)) error {
	if begin != nil {
		begin(s)
	}
	s.state.Details.CreatedAt = time.Now().UTC()
	if s.config.History == nil {
		return nil
	}
	history, err := s.config.History()
	if err == nil {
		s.adopt(history)
	}
	return err
}

func (s *Session) begin() {
	s.watchDeadlines()
	switch {
	case s.gate != nil:
		// Its agent may not start for a long time, and what the last one left must not run on.
		for _, child := range s.state.Children {
			proc.Reap(child)
			s.state.Children, s.stateDirty = nil, true
		}
	case s.config.PromptFollows && !s.restored:
		s.restartTimer.set(s, promptPatience, s.start)
	default:
		s.start()
	}
	s.setLimit(s.state.Limit)
	s.promptInitially()
}

// restore tells the truth about whatever the last server left unfinished.
func (s *Session) restore(saved json.RawMessage) error {
	if err := json.Unmarshal(saved, &s.state); err != nil {
		return err
	}
	s.restored = s.state.Prompted
	return errors.Join(
		unfinished(s, store.KindItem, s.finishItem),
		unfinished(s, store.KindMessage, func(m *held[Message]) { s.finishReply(&reply{message: m}) }),
		unfinished(s, store.KindRequest, func(r *held[Request]) { s.closeRequest(&openRequest{held: r}, Expired, false) }),
		unfinished(s, store.KindTask, s.closeUnfinished),
		s.restoreQueue(),
		s.restoreLatest(),
	)
}

func (s *Session) closeUnfinished(task *held[Task]) {
	head, _ := s.log.Head()
	s.billed = task.Key
	s.bill, _ = s.storedCalls(Window{At: head, Born: store.Range{From: task.Born}}) // the end matters more than its cost
	s.cutShort(task, Interrupted, "The server died during this task.")
}

// cutShort closes a task, with its true outcome if it only waited for its snapshot.
func (s *Session) cutShort(task *held[Task], outcome Outcome, reason string) {
	if end := s.state.Ending; end != nil && end.Key == task.Key {
		outcome, reason = end.Outcome, end.Reason
	}
	s.closeTask(task, outcome, reason)
}

// restoreLatest takes up the last task and status, so that an idle session loads with no write.
func (s *Session) restoreLatest() error {
	tasks, err := s.log.Last(store.KindTask, 1)
	if len(tasks) > 0 {
		s.latestTask, err = hold[Task](s.w, tasks[0])
	}
	if _, status := s.log.Head(); err == nil && status.Born != 0 {
		s.status, err = Decode[Status](status)
		s.usage = s.status.Usage
		s.told = told{known: true, busy: s.status.Busy, login: s.status.Login, limit: s.status.Limit}
	}
	return err
}

func unfinished[T any](s *Session, kind store.Kind, each func(*held[T])) error {
	records, err := s.log.Unfinished(kind)
	if err != nil {
		return err
	}
	for _, record := range records {
		h, err := hold[T](s.w, record)
		if err != nil {
			return err
		}
		each(h)
	}
	return nil
}

func (s *Session) restoreQueue() error {
	record, found, err := s.log.At(store.KindQueue, 0)
	if found {
		s.order, err = hold[queueOrder](s.w, record)
	}
	if err != nil {
		return err
	}
	rank := map[int64]int{}
	if found {
		for i, num := range s.order.value.Receipts {
			rank[num] = i - len(s.order.value.Receipts)
		}
	}
	err = unfinished(s, store.KindReceipt, func(r *held[receipt]) {
		if r.value.Steering {
			s.closeTask(s.openTask(r), Interrupted, "The server died as this message went to the agent, so it is not sent again.")
			return
		}
		s.numberInQueue(r)
		s.queue = append(s.queue, waitingOf(r))
	})
	// A message accepted just before the crash has no rank yet, and so comes last.
	slices.SortStableFunc(s.queue, func(a, b waiting) int { return cmp.Compare(rank[a.receipt], rank[b.receipt]) })
	if !slices.EqualFunc(s.queue, s.orderedReceipts(), func(w waiting, num int64) bool { return w.receipt == num }) {
		s.saveOrder()
	}
	return err
}

func (s *Session) orderedReceipts() []int64 {
	if s.order == nil {
		return nil
	}
	return s.order.value.Receipts
}
