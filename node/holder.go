package node

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/pb"
)

const (
	// Every keepEvery, a holder syncs its store with up to keptAges ages. A restart
	// then makes keys late by about the time that the holder was down.
	keepEvery = 5 * time.Second
	keptAges  = 32
)

// A holder is one of a play's two key holders: the player or the host. It opens
// the gate at delay minus lead and releases each link at the delay, by its own
// monotonic clock. Nothing else lets a block or a link out.
type holder struct {
	terms  terms
	uptime func() time.Duration
	play   *blocks.Play
	seed   [32]byte
	chain  *keys.Chain
	store  *blocks.Store
	// proved is raised when there may be more to let out, and moved when there was.
	proved, moved task.Signal
	// stored is how many blocks, from the first, were on the disk at the last save.
	stored atomic.Uint64

	mu       sync.Mutex
	schedule keys.Schedule
	known    uint64 // the highest block known to be sealed
	spread   uint64
	released uint64
	// The schedule's clock leaves out held, and stands still from pausedAt.
	paused         bool
	held, pausedAt time.Duration
}

// now reads the schedule's clock. The caller holds h.mu.
func (h *holder) now() time.Duration {
	if h.paused {
		return h.pausedAt - h.held
	}
	return h.uptime() - h.held
}

// setPaused stops or starts the schedule's clock, in a match that holds pauses.
func (h *holder) setPaused(paused bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.terms.holdPauses || paused == h.paused {
		return
	}
	if h.paused = paused; paused {
		h.pausedAt = h.uptime()
	} else {
		h.held += h.uptime() - h.pausedAt
		h.proved.Raise()
	}
}

func (h *holder) isPaused() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.paused
}

// storedPlay is what a key holder's store says of its play.
type storedPlay struct {
	store  *blocks.Store
	head   *pb.StoreHead
	play   *blocks.Play
	ages   []*pb.Age
	events []*pb.Event
	last   uint64
}

func openStoredPlay(dir string) (*storedPlay, error) {
	s := &storedPlay{head: &pb.StoreHead{}}
	var seed []byte
	var err error
	s.store, err = blocks.OpenStore(dir, func(b []byte) {
		var note pb.Note
		if proto.Unmarshal(b, &note) != nil {
			return
		}
		if s.last = max(s.last, note.Last); len(note.Ages) > 0 {
			s.ages = note.Ages
		}
		if len(note.Seed) > 0 {
			seed = note.Seed
		}
		if note.Event != nil {
			s.events = append(s.events, note.Event)
		}
	})
	if err != nil {
		return nil, err
	}
	if err = proto.Unmarshal(s.store.Head(), s.head); err == nil {
		s.play, err = blocks.ParsePlay(s.head.Opening)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", dir, err), s.store.Close())
	}
	if seed != nil {
		s.head.Seed = seed
	}
	return s, nil
}

// chain returns the play's whole chain or, without the seed, as much as an archive had.
func (s *storedPlay) chain() (*keys.Chain, error) {
	if len(s.head.Seed) == 32 {
		return s.play.HolderChain([32]byte(s.head.Seed))
	}
	if len(s.head.Link) != 32 || s.head.LinkNumber > s.play.MaxNumber() {
		return nil, keys.ErrForged
	}
	chain := s.play.Chain()
	return chain, chain.Extend(keys.Link{Number: s.head.LinkNumber, Value: [32]byte(s.head.Link)}, s.head.LinkNumber)
}

// newHolder takes over a stored play. Whatever the store has no age for counts as
// sealed just now.
func newHolder(t terms, uptime func() time.Duration, s *storedPlay) (*holder, error) {
	h := &holder{terms: t, uptime: uptime, play: s.play, store: s.store}
	copy(h.seed[:], s.head.Seed)
	var err error
	if h.chain, err = s.chain(); err != nil {
		return nil, err
	}
	h.prove(append(decodeAges(s.ages), keys.Age{Number: s.store.Have().Max()})...)
	return h, nil
}

// prove takes in ages that hold now.
func (h *holder) prove(ages ...keys.Age) {
	h.mu.Lock()
	now := h.now()
	for _, a := range ages {
		if a.Number <= h.play.MaxNumber() {
			h.schedule.Prove(a, now)
			h.known = max(h.known, a.Number)
		}
	}
	h.mu.Unlock()
	h.proved.Raise()
}

// aged returns the highest block that is at least age old, and how soon that grows.
func (h *holder) aged(age time.Duration) (n uint64, next time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.now()
	next, ok := h.schedule.Next(age, now)
	if !ok || h.paused {
		next = age
	}
	return h.schedule.Aged(age, now), next
}

// ages returns at most limit ages, and that of the newest link released.
func (h *holder) ages(limit int) []keys.Age {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.now()
	ages := h.schedule.Ages(limit, now)
	if a, ok := h.schedule.Age(h.released, now); ok && h.released > 0 {
		ages = append(ages, a)
	}
	return ages
}

// age returns what can be proved of block n, which is at worst that it exists.
func (h *holder) age(n uint64) keys.Age {
	h.mu.Lock()
	defer h.mu.Unlock()
	a, _ := h.schedule.Age(n, h.now())
	a.Number = n
	return a
}

func (h *holder) progress() (known, spread, released uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.known, h.spread, h.released
}

// release lets out blocks and links as they come due, until ctx ends. It calls
// onLink, if that is not nil, after each new link.
func (h *holder) release(ctx context.Context, feed *gossip.Feed, onLink func(uint64)) {
	var shown, link uint64
	for {
		wake := h.proved.Next()
		have := h.store.Have()
		spread, released, wait := h.due(have.Max())
		if visible := have.Intersect(blocks.Span(1, spread)).Len(); visible != shown || released != link {
			next, _ := h.chain.Link(released)
			feed.Release(spread, next)
			if released != link && onLink != nil {
				onLink(released)
			}
			shown, link = visible, released
			h.mu.Lock()
			h.spread, h.released = spread, released
			h.mu.Unlock()
			h.moved.Raise()
		}
		if !task.Pause(ctx, wait, wake) {
			return
		}
	}
}

// due returns what may be out now, and how soon to ask again. No link goes above
// the highest block held, since spectators could not check it.
func (h *holder) due(held uint64) (spread, released uint64, wait time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now, delay, gate := h.now(), h.terms.delay, h.terms.delay-h.terms.lead
	spread, released = h.schedule.Aged(gate, now), min(h.schedule.Aged(delay, now), held)
	wait = time.Second
	for _, age := range []time.Duration{gate, delay} {
		if next, ok := h.schedule.Next(age, now); ok && !h.paused {
			wait = min(wait, next)
		}
	}
	h.schedule.Forget(delay, now)
	return spread, released, wait
}

// keep saves the holder's ages from time to time, until ctx ends.
func (h *holder) keep(ctx context.Context) {
	var saved [2]uint64
	for task.Pause(ctx, keepEvery, nil) {
		known, _, released := h.progress()
		// A failure only makes keys later after a restart. It is reported where
		// blocks are stored.
		if state := [2]uint64{known, released}; state != saved && h.save() == nil {
			saved = state
		}
	}
}

// save puts every block and the present ages on the disk.
func (h *holder) save() error {
	if err := h.store.Note(marshal(&pb.Note{Ages: encodeAges(h.ages(keptAges)...)})); err != nil {
		return err
	}
	stored := h.store.Have().Prefix()
	if err := h.store.Sync(); err != nil {
		return err
	}
	h.stored.Store(stored)
	return nil
}

// encodeAges rounds down, which errs late.
func encodeAges(ages ...keys.Age) []*pb.Age {
	encoded := make([]*pb.Age, len(ages))
	for i, a := range ages {
		encoded[i] = &pb.Age{Number: a.Number, AgeMs: uint64(a.Age.Milliseconds())}
	}
	return encoded
}

func decodeAges(encoded []*pb.Age) []keys.Age {
	ages := make([]keys.Age, len(encoded))
	for i, a := range encoded {
		ages[i] = keys.Age{Number: a.Number, Age: time.Duration(min(a.AgeMs, uint64(keepTime.Milliseconds()))) * time.Millisecond}
	}
	return ages
}
