package upload

import (
	"time"

	"github.com/delaycast/delaycast/gossip/internal/meter"
)

const (
	// Receiving a play takes ackShare of its rate from the uplink, and talk bytes a second.
	ackShare = 0.08
	talk     = 1500
	// thinGuess is what a node says of its uplink until it has sent something, if that seems thin.
	thinGuess = 8000
)

// Uplink returns the bytes a second that the node has found it can send, or 0.
func (b *Budget) Uplink() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.uplink.rate(time.Now())
}

// Guess is [Budget.Uplink], but low if nothing has been sent yet and the uplink seems thin.
func (b *Budget) Guess() float64 {
	if rate := b.Uplink(); rate > 0 || !b.seemsThin() {
		return rate
	}
	return thinGuess
}

// Queue returns how long a small message may wait behind a burst or a handshake, or 0 if nothing is known.
func (b *Budget) Queue() time.Duration {
	if rate := b.Guess(); rate > 0 {
		return meter.Takes(firstWindow, rate)
	}
	return 0
}

// Used returns the bytes a second that transfers have lately delivered.
func (b *Budget) Used() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.uplink.used.At(time.Now())
}

// Spare returns the part of the uplink that is left for blocks while a play of some rate comes in,
// or 0 if nothing has been sent yet.
func (b *Budget) Spare(incoming float64) float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if spare := b.uplink.spare(time.Now()); spare > 0 {
		return max(spare-ackShare*incoming-talk, spare/4)
	}
	return 0
}

// Keep keeps room for some bytes until release is called or its life is over. If there is
// none, it returns when to try again.
func (b *Budget) Keep(size int, life time.Duration) (release func(), retry time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if retry := b.uplink.full(now); retry > 0 {
		return nil, retry
	}
	kept := &load{float64(size), now.Add(life)}
	b.uplink.loads[kept] = kept
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.uplink.loads, kept)
	}, 0
}

// Full returns for how long the uplink has no room for another grant.
func (b *Budget) Full() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.uplink.full(time.Now())
}

// Carries reports whether what has been promised fits the uplink, as far as that is known.
func (b *Budget) Carries() bool {
	rate := b.Guess()
	b.mu.Lock()
	defer b.mu.Unlock()
	return rate == 0 || b.uplink.fits(rate)
}

// Live has the flow go before catch-up. It should then carry only what it has been granted.
func (f *Flow) Live() { f.live.Store(true) }

// Grant takes on some bytes of live blocks, if they can be through within some time.
// Otherwise it returns when to ask again. The last resort of a peer always tries, if it is idle.
func (f *Flow) Grant(size int, within time.Duration, lastResort bool) (retry time.Duration) {
	b := f.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.uplink.take(f, size, within, lastResort, time.Now())
}

func (b *Budget) firstWindow() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.uplink.firstWindow(time.Now())
}

func (b *Budget) sent(f *Flow, n int, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.uplink.send(f, n, now)
}

func (b *Budget) delivered(f *Flow, n uint64, now time.Time) allowance {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.uplink.deliver(f, n, now); f.live.Load() {
		return b.uplink.allowance(now)
	}
	return allowance{queue: queueTarget}
}
