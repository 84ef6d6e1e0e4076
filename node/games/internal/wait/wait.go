// Package wait lets a bridge sleep without outlasting its context.
package wait

import (
	"context"
	"time"
)

// For waits for d, or until ctx ends. It reports whether ctx is still alive.
func For(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
