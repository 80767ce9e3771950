package model

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
)

// hold is the state of one [[hold NAME]].
type hold struct {
	waiting  atomic.Int32
	released chan struct{}
	release  func()
}

func (m *Model) hold(name string) *hold {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := m.holds[name]
	if h == nil {
		h = &hold{released: make(chan struct{})}
		h.release = sync.OnceFunc(func() { close(h.released) })
		m.holds[name] = h
	}
	return h
}

// Holding reports whether a reply is waiting at [[hold name]] now.
func (m *Model) Holding(name string) bool { return m.hold(name).waiting.Load() > 0 }

// Release lets replies pass [[hold name]], now and from now on, so that a retry is not held again.
func (m *Model) Release(name string) { m.hold(name).release() }

// play yields the blocks that have content, waiting at each hold, until the agent leaves.
func (m *Model) play(ctx context.Context, blocks []block) iter.Seq[block] {
	return func(yield func(block) bool) {
		for _, b := range blocks {
			if b.kind == kindHold {
				m.hold(b.name).wait(ctx)
			} else if ctx.Err() != nil || !yield(b) {
				return
			}
		}
	}
}

func (h *hold) wait(ctx context.Context) {
	h.waiting.Add(1)
	defer h.waiting.Add(-1)
	select {
	case <-h.released:
	case <-ctx.Done():
	}
}
