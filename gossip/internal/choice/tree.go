package choice

import "time"

const (
	// A tree has failed once its blocks have been late for treeTrial, or every parent has been
	// full twice within crowdMemory. It is tried again after treeRest.
	treeTrial   = 3 * time.Second
	crowdMemory = 20 * time.Second
	treeRest    = 5 * time.Minute
)

// A Tree judges whether parents can carry a light play. The zero value believes that they can.
type Tree struct {
	// For late, up to top, each block has come late and no sooner than the one before.
	late      time.Duration
	top       uint64
	slack     time.Duration
	crowdedAt time.Time
	failed    Bar
}

// Arrived records that block n has come some time before its key.
func (t *Tree) Arrived(c Cadence, n uint64, slack time.Duration, now time.Time) {
	if n <= t.top {
		return
	}
	if t.late += c.between(int64(n-1), int64(n)); slack > c.Lead/2 || slack > t.slack+c.Interval/2 {
		t.late = 0
	}
	if t.top, t.slack = n, slack; t.late.Round(c.Interval) >= treeTrial {
		t.failed.Rest(now, treeRest)
	}
}

// Crowded records that no neighbour has had room for another child.
func (t *Tree) Crowded(now time.Time) {
	if since := now.Sub(t.crowdedAt); since >= crowdMemory {
		t.crowdedAt = now
	} else if since >= treeTrial/2 {
		t.failed.Rest(now, treeRest)
	}
}

// Failed reports whether the blocks should be pulled instead.
func (t *Tree) Failed(now time.Time) bool { return t.failed.Holds(now) }
