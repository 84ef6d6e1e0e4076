package feed

import (
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/blocks"
)

const (
	// A spectator can wait for patience until a neighbour has a block that it lacks.
	patience = 3 * time.Second
	// The host sends such spectators two copies in rerunMemory, and remembers mostReruns answers.
	rerunMemory = patience + time.Second
	mostReruns  = 256
)

// Reruns are the answers that the host has lately given on the bulk lane. When many fetch an old
// round at once, the first get it from the host and the others from them.
type reruns struct {
	mu     sync.Mutex
	recent []rerun
}

type rerun struct {
	to     peer.ID
	blocks blocks.Set
	at     time.Time
}

// take returns the blocks to send, which for a patient caller end before the first that others are getting.
func (r *reruns) take(to peer.ID, wanted blocks.Set, patient bool, now time.Time) blocks.Set {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recent = slices.DeleteFunc(r.recent, func(old rerun) bool { return now.Sub(old.at) > rerunMemory })
	each := map[peer.ID]blocks.Set{}
	for _, old := range r.recent {
		each[old.to] = each[old.to].Union(old.blocks)
	}
	var once, twice blocks.Set
	for _, sent := range each {
		once, twice = once.Union(sent), twice.Union(once.Intersect(sent))
	}
	if first := wanted.Intersect(twice).Min(); patient && first != 0 {
		wanted = wanted.Intersect(blocks.Span(1, first-1))
	}
	if !wanted.Empty() {
		r.recent = append(r.recent[max(len(r.recent)+1-mostReruns, 0):], rerun{to, wanted, now})
	}
	return wanted
}
