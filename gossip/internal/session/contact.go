package session

import (
	"errors"
	"sync"
	"time"
)

// ErrNotYet reports that no introducer has been heard from.
var ErrNotYet = errors.New("no answer yet")

// Contact is how the last call to an introducer went. It is safe for concurrent use.
type Contact struct {
	mu    sync.Mutex
	tried bool
	err   error
	skew  time.Duration // the host's wall clock minus ours
}

// Record takes the outcome of a call, and the callee's clock at our now, unless that is 0.
func (c *Contact) Record(err error, unixMs int64, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tried, c.err = true, err; unixMs != 0 {
		c.skew = time.UnixMilli(unixMs).Sub(now)
	}
}

// Err returns nil if the last call succeeded.
func (c *Contact) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.tried {
		return ErrNotYet
	}
	return c.err
}

func (c *Contact) clockSkew() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.skew
}
