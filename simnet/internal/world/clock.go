package world

import (
	"sync"
	"time"
)

// A Clock is a machine's monotonic and wall clocks. The bubble's own time is the
// truth that they stray from.
type Clock struct {
	mu sync.Mutex
	// The monotonic clock read base at the true time at.
	at     time.Time
	base   time.Duration
	drift  float64
	frozen int
	wall   time.Duration // the wall clock's error
}

func newClock() *Clock { return &Clock{at: time.Now(), base: time.Hour} }

// Uptime reads the monotonic clock.
func (c *Clock) Uptime() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.uptime()
}

func (c *Clock) uptime() time.Duration {
	if c.frozen > 0 {
		return c.base
	}
	elapsed := time.Since(c.at)
	return c.base + elapsed + time.Duration(float64(elapsed)*c.drift)
}

// Now reads the wall clock.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Add(c.wall).Round(0)
}

// Step moves the wall clock.
func (c *Clock) Step(by time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wall += by
}

// SetDrift makes the monotonic clock fast, or slow, by a fraction: 1e-4 is 100 ppm.
func (c *Clock) SetDrift(drift float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.base, c.at, c.drift = c.uptime(), time.Now(), drift
}

func (c *Clock) freeze(counted bool) (thaw func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.base, c.at = c.uptime(), time.Now()
	c.frozen++
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.frozen--; c.frozen == 0 && !counted {
			c.at = time.Now()
		}
	})
}
