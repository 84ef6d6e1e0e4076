package plays

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file is the plays that have been offered, and wait in their journals for a place. They are
// not saved, since their players keep calling.

// A waiter is such a play. Its times are uptimes.
type waiter struct {
	seat            string
	seedHash        [32]byte
	live            bool
	began, calledAt time.Duration
}

// Wait notes a call for a play that has no entry, and whose seed is right. It reports whether the play is news.
func (t *Table) Wait(id [32]byte, seat string, seed []byte, live bool, age time.Duration) bool {
	now, ofSeat := t.match.Uptime(), 0
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, w := range t.waiters() {
		if w.seat == seat {
			ofSeat++
		}
	}
	_, known := t.waiting[id]
	if !known && ofSeat >= lane.MaxLive {
		return false
	}
	t.waiting[id] = waiter{seat, sha256.Sum256(seed), live, now - age, now}
	return !known
}

// EndWait forgets that a play has waited.
func (t *Table) EndWait(id [32]byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.waiting, id)
}

// WaitsWith reports whether a play waits, and has that seed.
func (t *Table) WaitsWith(id [32]byte, seed []byte) bool {
	w, waits := t.waiter(id)
	return waits && w.seedHash == sha256.Sum256(seed)
}

func (t *Table) waiter(id [32]byte) (waiter, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w, waits := t.waiters()[id]
	return w, waits
}

// waiters gives up a player that is away as late as a round does. The caller holds t.mu.
func (t *Table) waiters() map[[32]byte]waiter {
	lapsed := t.match.Uptime() - t.match.Terms.Grace - t.match.Terms.Delay
	maps.DeleteFunc(t.waiting, func(_ [32]byte, w waiter) bool { return w.calledAt < lapsed })
	return t.waiting
}

// unairedWaiters returns how far each has come.
func (t *Table) unairedWaiters() (recorded []*pb.Recorded) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, w := range t.waiters() {
		at := t.match.Uptime() - w.began + t.match.Terms.Interval
		recorded = append(recorded, &pb.Recorded{Match: t.match.Terms.ID[:], Play: id[:], Block: 1, TimeMs: uint64(at.Milliseconds())})
	}
	return recorded
}

// WaitProblem tells the organiser of a seat whose games are being played and cannot air, or is empty.
func (t *Table) WaitProblem() string {
	bySeat := map[string]int{}
	t.mu.Lock()
	for _, w := range t.waiting {
		if w.live && t.match.Uptime()-w.calledAt < lane.Patience {
			bySeat[w.seat]++
		}
	}
	t.mu.Unlock()
	if len(bySeat) == 0 {
		return ""
	}
	seat, games := slices.Min(slices.Collect(maps.Keys(bySeat))), "1 game"
	if n := bySeat[seat]; n > 1 {
		games = fmt.Sprint(n, " games")
	}
	return fmt.Sprintf("%s has %s waiting, since the host takes %d of a seat at once; to air more, use another seat", seat, games, lane.MaxRepairs)
}
