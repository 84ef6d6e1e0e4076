package spectator

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// A caster is a [Spectator]'s end of the cast lane, which takes the place of its
// swarms and of the match log.
type caster struct {
	spectator *Spectator
	// wanted is raised when there is something else to ask for.
	wanted task.Signal
	known  map[string]bool // the keys of its facts; it belongs to converse

	// mu guards what follows, and the supplies.
	mu       sync.Mutex
	feeds    map[uint64]*castSupply
	copies   uint64
	lastErr  error // why there is no line
	audience int
}

// start returns once the host has given the programme, and keeps a line to it from
// then on. After an error it may be called again.
func (c *caster) start(ctx context.Context) error {
	s := c.spectator
	first, greeted := make(chan error, 1), false
	trying, cancel := context.WithCancel(s.tasks.Context())
	detach := context.AfterFunc(ctx, cancel)
	s.tasks.Go(func(context.Context) {
		defer cancel()
		for began := time.Now(); ; began = time.Now() {
			err := c.converse(trying, func() {
				if !greeted {
					greeted = true
					first <- nil
				}
			})
			if !greeted {
				first <- err
				return
			}
			if trying.Err() != nil || !c.lost(err) || !task.Pause(trying, lane.RedialEvery-time.Since(began), nil) {
				return
			}
		}
	})
	if err := <-first; detach() || err != nil {
		return err
	}
	return ctx.Err()
}

// lost takes note of a broken line, and reports whether to call again.
func (c *caster) lost(err error) bool {
	s := c.spectator
	c.mu.Lock()
	told := c.lastErr != nil
	c.lastErr = err
	c.mu.Unlock()
	if refusal, ok := errors.AsType[*gossip.Refusal](err); ok && refusal.Deleted {
		return false // [Spectator.awaitDeletion] finds it
	} else if ok && refusal.Final {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.refused = fault.Invalid("the host refuses the ticket: %w", err)
		for _, v := range s.viewers {
			v.cancel(s.refused)
		}
		return false
	}
	if !told {
		s.cfg.Logger.Warn("The host is out of touch, and a caster depends on it. Trying again.", "reason", err)
	}
	return true
}

// converse is one line to the host. It calls learned after each new programme.
func (c *caster) converse(ctx context.Context, learned func()) error {
	s := c.spectator
	l, senders, err := lane.Call(ctx, s.net, lane.Cast)
	if err != nil {
		return err
	}
	defer lane.HangUp(l, senders)
	if err := l.Send(&pb.CasterWants{Proof: &pb.CasterProof{Name: s.ticket.Seat, Signature: lane.Proof(l, s.ticket)}}); err != nil {
		return err
	}
	senders.Go(func(ctx context.Context) {
		for wanted := c.wanted.Next(); l.Send(c.wants()) == nil && task.Pause(ctx, lane.Heartbeat, wanted); {
			wanted = c.wanted.Next()
		}
	})
	var news []gossip.Fact
	for first := true; ; {
		var cast pb.HostCast
		if err := l.Receive(&cast, blocks.MaxBlock+lane.MaxMessage); err != nil {
			return err
		}
		for _, f := range cast.Facts {
			news = append(news, gossip.Fact{Key: f.Key, Value: f.Value, Received: time.UnixMilli(f.HostUnixMs)})
		}
		if cast.FactsDone {
			c.learn(news, first)
			news, first = nil, false
			learned()
		}
		if err := c.take(l, &cast); err != nil {
			return err
		}
	}
}

// learn amends the programme. A line's first facts replace all that was known.
func (c *caster) learn(facts []gossip.Fact, first bool) {
	var removed []gossip.Fact
	if first {
		for key := range c.known {
			removed = append(removed, gossip.Fact{Key: key})
		}
		c.known = map[string]bool{}
	}
	for _, f := range facts {
		c.known[f.Key] = true
	}
	c.spectator.programme.Apply(append(removed, facts...))
}

func (c *caster) take(l *gossip.Line, cast *pb.HostCast) error {
	c.mu.Lock()
	f := c.feeds[cast.Copy]
	if c.lastErr = nil; len(cast.Block) == 0 && len(cast.Facts) == 0 {
		c.audience = int(cast.Audience)
		for number, f := range c.feeds {
			f.state.Paused = slices.Contains(cast.Paused, number)
		}
	}
	c.mu.Unlock()
	if f == nil {
		return nil
	}
	b, err := f.play.Verify(cast.Block)
	if err != nil || len(cast.Key) != len(keys.Key{}) {
		return l.Blame(errors.New("a caster's block that is not of its play, or has no key"))
	}
	return f.put(b, keys.Key(cast.Key))
}

func (c *caster) wants() *pb.CasterWants {
	c.mu.Lock()
	defer c.mu.Unlock()
	var message pb.CasterWants
	for _, number := range slices.Sorted(maps.Keys(c.feeds)) {
		f := c.feeds[number]
		lacks := blocks.Span(f.floor, min(f.ceiling, f.play.MaxNumber())).Minus(f.store.Have())
		if live := f.state.Link.Number < f.ceiling; (live || !lacks.Empty()) && len(message.Wants) < lane.MaxWants {
			message.Wants = append(message.Wants, &pb.Want{Copy: number, Play: f.play.ID[:], Blocks: lacks.Abridged(8).Pack(), Live: live})
		}
	}
	return &message
}

func (c *caster) trouble() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastErr
}

func (c *caster) headCount() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.audience
}

// A castSupply is one play from the host. Its state's link is a number without a value.
type castSupply struct {
	caster  *caster
	number  uint64
	play    *blocks.Play
	store   *blocks.Store
	changed task.Signal

	state          gossip.FeedState
	keys           map[uint64]keys.Key
	floor, ceiling uint64
}

// add starts to receive a play's newest blocks into an empty store.
func (c *caster) add(play *blocks.Play, store *blocks.Store) *castSupply {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.copies++
	f := &castSupply{caster: c, number: c.copies, play: play, store: store, keys: map[uint64]keys.Key{}, floor: math.MaxUint64, ceiling: math.MaxUint64}
	c.feeds[f.number] = f
	c.wanted.Raise()
	return f
}

// put fails if the block is not stored. It is then asked for on the next line.
func (f *castSupply) put(b *blocks.Block, key keys.Key) error {
	c := f.caster
	c.mu.Lock()
	f.keys[b.Number] = key
	c.mu.Unlock()
	_, err := f.store.Put(b)
	defer f.changed.Raise()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.feeds[f.number] == nil {
		return nil
	}
	if f.state.Err = err; err == nil && b.Number > f.state.Link.Number {
		f.state.Link.Number, f.state.LinkAt, f.state.Paused = b.Number, time.Now(), false
	}
	return err
}

func (f *castSupply) State() gossip.FeedState {
	changed := f.changed.Next()
	f.caster.mu.Lock()
	defer f.caster.mu.Unlock()
	state := f.state
	state.Have, state.Changed = f.store.Have(), changed
	return state
}

func (f *castSupply) key(n uint64) keys.Key {
	f.caster.mu.Lock()
	defer f.caster.mu.Unlock()
	return f.keys[n]
}

func (f *castSupply) CatchUpFrom(first uint64) {
	f.caster.mu.Lock()
	defer f.caster.mu.Unlock()
	if first < f.floor {
		f.floor = first
		f.caster.wanted.Raise()
	}
}

func (f *castSupply) Expect(last uint64, stop bool) {
	if !stop {
		last = math.MaxUint64
	}
	f.caster.mu.Lock()
	defer f.caster.mu.Unlock()
	if last != f.ceiling {
		f.ceiling = last
		f.caster.wanted.Raise()
	}
}

func (f *castSupply) Close() {
	f.caster.mu.Lock()
	defer f.caster.mu.Unlock()
	delete(f.caster.feeds, f.number)
	f.caster.wanted.Raise()
}
