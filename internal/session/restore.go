package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/store"
)

// promptPatience is short because a parent may hold our input open and never write.
const promptPatience = time.Second

// open loads or creates a session, and starts its owner and its agent.
func open(db *store.Store, id string, config Config) (*Session, error) {
	w, saved, err := db.Writer(id)
	if err != nil {
		return nil, err
	}
	s := &Session{
		id: id, config: config, log: w.Log(), uploads: db.Uploads, w: w,
		inbox: make(chan func(), 256), done: make(chan struct{}),
		state:        state{Spec: config.Spec, Next: map[store.Kind]int64{store.KindItem: 1, store.KindTimeline: 1}},
		transcript:   newTranscript(0),
		capabilities: config.Driver.Capabilities(),
	}
	s.downAs = Starting
	if saved != nil {
		if err := s.restore(saved); err != nil {
			return nil, fmt.Errorf("cannot restore the session: %w", err)
		}
	} else if config.History != nil {
		history, err := config.History()
		if err != nil {
			return nil, err
		}
		s.adopt(history)
	}
	if s.state.StartMode != config.Mode {
		// A changed --permission-mode is the newer decision.
		s.state.StartMode, s.state.Chosen.Mode = config.Mode, ""
	}
	s.recordStatus()
	if err := w.Commit(encode(s.state)); err != nil {
		return nil, fmt.Errorf("cannot write the store: %w", err)
	}
	s.apply(func() {
		if config.PromptFollows && !s.restored {
			s.restartTimer.set(s, promptPatience, s.start)
		} else {
			s.start()
		}
		s.setLimit(s.state.Limit)
		s.promptInitially()
	})
	s.settle()
	go s.own()
	return s, nil
}

// restore tells the truth about whatever the last server left unfinished.
func (s *Session) restore(saved json.RawMessage) error {
	if err := json.Unmarshal(saved, &s.state); err != nil {
		return err
	}
	s.restored = s.state.Prompted
	return errors.Join(
		unfinished(s, store.KindItem, s.finishItem),
		unfinished(s, store.KindMessage, func(m *held[Message]) { m.finish(s.w) }),
		unfinished(s, store.KindRequest, func(r *held[Request]) { s.closeRequest(&openRequest{held: r}, Expired, false) }),
		unfinished(s, store.KindTask, func(t *held[Task]) { s.closeTask(t, Interrupted, "The server died during this task.") }),
		s.restoreQueue(),
	)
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
