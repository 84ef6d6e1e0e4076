package caster

import (
	"math"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/view"
)

// A supply is one play from the host. It is a [view.Supply].
type supply struct {
	client  *Client
	number  uint64 // names it on the line
	play    *blocks.Play
	store   blocks.Cache
	changed task.Signal

	// mu may be taken with the client's held.
	mu             sync.Mutex
	state          view.SupplyState
	keys           map[uint64]keys.Key
	floor, ceiling uint64 // of the blocks that are wanted
	closed         bool
}

// want returns what to ask the host for, or nil.
func (s *supply) want() *pb.Want {
	s.mu.Lock()
	defer s.mu.Unlock()
	lacks, live := blocks.Span(s.floor, min(s.ceiling, s.play.MaxNumber())).Minus(s.store.Have()), s.state.Link < s.ceiling
	if !live && lacks.Empty() {
		return nil
	}
	return &pb.Want{Copy: s.number, Play: s.play.ID[:], Blocks: lacks.Abridged(8).Pack(), Live: live}
}

// put fails if the block is not stored. It is then asked for on the next line.
func (s *supply) put(b *blocks.Block, key keys.Key) error {
	s.mu.Lock()
	s.keys[b.Number] = key // before a viewer can find the block
	s.mu.Unlock()
	_, err := s.store.Put(b)
	defer s.changed.Raise()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	if s.state.Err = err; err == nil && b.Number > s.state.Link {
		s.state.Link, s.state.LinkAt, s.state.Paused = b.Number, time.Now(), false
	}
	return err
}

func (s *supply) setPaused(paused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Paused = paused
}

func (s *supply) State() view.SupplyState {
	changed := s.changed.Next()
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.state
	state.Have, state.Changed = s.store.Have(), changed
	return state
}

func (s *supply) Key(n uint64) keys.Key {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keys[n]
}

func (s *supply) CatchUpFrom(first uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first < s.floor {
		s.floor = first
		s.client.wanted.Raise()
	}
}

func (s *supply) Expect(last uint64, stop bool) {
	if !stop {
		last = math.MaxUint64
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if last != s.ceiling {
		s.ceiling = last
		s.client.wanted.Raise()
	}
}

func (s *supply) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.client.remove(s)
}
