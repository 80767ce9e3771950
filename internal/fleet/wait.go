package fleet

import (
	"context"
	"time"
)

// Await returns once changed is told or closed, patience has passed, or ctx has ended.
func Await(ctx context.Context, changed <-chan struct{}, patience time.Duration) {
	select {
	case <-changed:
	case <-time.After(patience):
	case <-ctx.Done():
	}
}

// Pause sleeps unless ctx ends.
func Pause(ctx context.Context, d time.Duration) { Await(ctx, nil, d) }

// Nudge tells a channel that has a buffer, unless it has been told already.
func Nudge(changed chan<- struct{}) {
	select {
	case changed <- struct{}{}:
	default:
	}
}
