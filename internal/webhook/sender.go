package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math/bits"
	"time"
)

const (
	firstBackoff = time.Second
	maxBackoff   = 30 * time.Second
	// retryTime is how long an event is tried at one URL, unless attempts are counted.
	retryTime = 24 * time.Hour
)

// sender delivers the outbox's first letter until that is settled, then the next.
type sender struct {
	*Webhook
	// settled is the latest letter that is done with, even if the store could not remove it.
	settled int64
	// current is the letter that event and attempts are about, and url where those attempts went.
	current  int64
	event    event
	url      string
	attempts int
	// since is when this sender turned to url. An event's time runs from then at the earliest.
	since time.Time
	// overflowed is how many of the outbox's losses have been logged.
	overflowed int64
}

func (s *sender) run(ctx context.Context) {
	for ctx.Err() == nil {
		// Read first, so that the last step sees all that came before the stop.
		last := closed(s.stopping)
		config := s.settings.Load()
		pause, empty := s.step(ctx, config)
		var added <-chan struct{}
		var due <-chan time.Time
		switch {
		case !empty && pause == 0:
			continue
		case last:
			return
		case empty:
			added = s.outbox.Added()
		default:
			due = time.After(pause)
		}
		select {
		case <-added:
		case <-due:
		case <-config.replaced:
		case <-s.stopping:
		}
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// step makes at most one attempt, and says how long to wait before the next.
func (s *sender) step(ctx context.Context, config *settings) (pause time.Duration, empty bool) {
	if lost := s.outbox.Backlog().Overflowed; lost > s.overflowed {
		slog.Error("the webhook's outbox is full, so its oldest events were dropped", "events", lost-s.overflowed)
		s.overflowed = lost
	}
	if config.keepsBacklog {
		return 0, true
	}
	letter, err := s.outbox.Next(s.settled)
	switch {
	case err != nil:
		slog.Error("the webhook's outbox cannot be read", "error", err)
		return maxBackoff, false
	case letter.ID == 0:
		return 0, true
	case config != s.settings.Load():
		return 0, false // the letter may be one that only the newer settings want
	case !config.wanted[letter.Type]:
		s.unwanted(1)
		s.settle(letter.ID)
		return 0, false
	}
	if letter.ID != s.current {
		s.current, s.event, s.attempts = letter.ID, event{}, 0
		if err := json.Unmarshal(letter.Body, &s.event); err != nil {
			s.giveUp(errors.New("the stored event is corrupt"))
			return 0, false
		}
		s.event = s.withFullCost(ctx, s.event)
	}
	if s.url != config.URL {
		s.url, s.attempts, s.since = config.URL, 0, time.Now()
	}
	return s.try(ctx, config), false
}

func (s *sender) try(ctx context.Context, config *settings) (pause time.Duration) {
	// A receiver that hangs must not keep new settings waiting.
	ctx, cancel := context.WithCancel(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		s.awaitOtherURL(ctx, config)
		cancel()
	}()
	result := s.post(ctx, config, s.event)
	cutShort := ctx.Err() != nil
	cancel()
	<-watched

	switch {
	case result.ok():
		if s.delivered.Add(1); s.attempts > 0 {
			slog.Info("a webhook event was delivered after all", s.about("attempts", s.attempts+1)...)
		}
		s.settle(s.current)
		return 0
	case errors.Is(result.Err, errFiltered):
		s.discarded.Add(1) // with no log line, as it may be most events
		s.settle(s.current)
		return 0
	case cutShort:
		return 0
	}
	s.attempts++
	s.failedAttempts.Add(1)
	spent := s.attempts >= config.MaxAttempts
	if config.MaxAttempts == 0 {
		spent = min(time.Since(s.event.CreatedAt), time.Since(s.since)) >= retryTime
	}
	if !result.retry || spent {
		s.giveUp(result.Failure())
		return 0
	}
	// A day's outage is a dozen lines.
	if bits.OnesCount(uint(s.attempts)) == 1 {
		slog.Warn("a webhook delivery failed, and is tried again", s.about("attempts", s.attempts, "error", result.Failure())...)
	}
	return max(min(firstBackoff<<min(s.attempts-1, 10), maxBackoff), result.retryAfter)
}

func (s *sender) awaitOtherURL(ctx context.Context, config *settings) {
	for url := config.URL; config.URL == url; config = s.settings.Load() {
		select {
		case <-ctx.Done():
			return
		case <-config.replaced:
		}
	}
}

func (s *sender) giveUp(cause error) {
	s.givenUp.Add(1)
	slog.Error("a webhook event was given up", s.about("attempts", s.attempts, "error", cause)...)
	s.settle(s.current)
}

func (s *sender) about(more ...any) []any {
	return append([]any{"event", s.event.ID, "type", s.event.Type, "receiver", HostOf(s.url)}, more...)
}

func (s *sender) settle(id int64) {
	s.settled, s.event = id, event{}
	if err := s.outbox.RemoveThrough(id); err != nil {
		slog.Warn("a webhook event stays in the outbox, and may be sent again after a restart", "error", err)
	}
}
