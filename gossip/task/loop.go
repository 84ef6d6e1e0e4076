package task

import (
	"context"
	"time"
)

// Loop calls step at once, and then whenever wake is ready or the time that step returned has
// passed, until ctx ends.
func Loop(ctx context.Context, wake <-chan struct{}, step func(now time.Time) time.Duration) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case <-wake:
		}
		timer.Reset(onBeat(step(time.Now())))
	}
}
