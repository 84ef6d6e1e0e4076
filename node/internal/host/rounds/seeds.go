package rounds

import (
	"context"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
)

const (
	wrongSeed = "that is not the play's seed"
	// mostDoubted plays that came with a wrong seed are remembered.
	mostDoubted = 4096
)

// A seedChecker checks the seeds that a match's table does not know, each of which takes a hash for each
// block of a day. Many at once would starve the lines of the plays that go on, so they take turns.
//
// A seat has one place in the host's queue, so it can keep no other out. Anybody can offer an opening
// that has aired, so those that have come with a wrong seed get one try a second between them.
type seedChecker struct {
	host    task.Turn
	seats   sync.Map // of task.Turn, by the name of a seat that the match has
	doubted *lru.Cache[[32]byte, struct{}]
	retries *rate.Limiter
}

func newSeedChecker(host task.Turn) *seedChecker {
	doubted, _ := lru.New[[32]byte, struct{}](mostDoubted) // the size is positive
	return &seedChecker{host: host, doubted: doubted, retries: rate.NewLimiter(1, 1)}
}

// check waits for its turn only while the player surely does.
func (s *seedChecker) check(ctx context.Context, play *blocks.Play, seed []byte) *gossip.Refusal {
	busy := lane.Refuse(false, "many games are starting; this one waits in the journal")
	ctx, cancel := context.WithTimeout(ctx, lane.Patience/2)
	defer cancel()
	seat, _ := s.seats.LoadOrStore(play.Seat, task.NewTurn())
	leave, ok := seat.(task.Turn).TakeUnless(ctx)
	if !ok {
		return busy
	}
	defer leave()
	if s.doubted.Contains(play.ID) && !s.retries.Allow() {
		return busy
	}
	done, ok := s.host.TakeUnless(ctx)
	if !ok {
		return busy
	}
	defer done()
	if !isSeed(seed, play, nil) {
		s.doubted.Add(play.ID, struct{}{})
		return lane.Refuse(true, wrongSeed)
	}
	return nil
}
