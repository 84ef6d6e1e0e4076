package holder

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Holder is one of a play's two key holders: the player or the host. It opens
// the gate at delay minus lead and releases each link at the delay, by its own
// monotonic clock. Nothing else lets a block or a link out.
type Holder struct {
	Terms  ticket.Terms
	Uptime func() time.Duration
	Play   *blocks.Play
	Seed   [32]byte
	Chain  *keys.Chain
	Store  *blocks.Store
	// proved rings when there may be more to let out, and Moved is raised when there was.
	proved task.Chore
	Moved  task.Signal
	// Durable is how many blocks, from the first, were on the disk at the last sync.
	Durable atomic.Uint64
	// Void keeps all further blocks and links from the feed. Progress goes on as if they went out.
	Void atomic.Bool

	mu       sync.Mutex
	schedule keys.Schedule
	known    uint64 // the highest block known to be sealed
	spread   uint64
	released uint64
	// An age below harmless brings nothing due before [Holder.Release] looks again.
	harmless time.Duration
	// The schedule's clock leaves out pausedFor, and stands still from pausedAt.
	paused              bool
	pausedFor, pausedAt time.Duration
}

// now reads the schedule's clock. The caller holds h.mu.
func (h *Holder) now() time.Duration {
	if h.paused {
		return h.pausedAt - h.pausedFor
	}
	return h.Uptime() - h.pausedFor
}

// SetPaused stops or starts the schedule's clock, in a match that holds pauses.
func (h *Holder) SetPaused(paused bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.Terms.HoldPauses || paused == h.paused {
		return
	}
	if h.paused = paused; paused {
		h.pausedAt = h.Uptime()
	} else {
		h.pausedFor += h.Uptime() - h.pausedAt
		h.proved.Ring()
	}
}

// IsPaused reports whether the schedule's clock stands still.
func (h *Holder) IsPaused() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.paused
}

// Stored is what a key holder's store says of its play.
type Stored struct {
	Store *blocks.Store
	Head  *pb.StoreHead
	Play  *blocks.Play
	ages  []*pb.Age
	// Events and Last are the host's notes: what has befallen the play, and its last block if that is known.
	Events []*pb.Event
	Last   uint64
	// Placed is a player's note: the match of a tournament that the play belongs to.
	Placed *pb.Terms
}

// Open opens the store in dir, and reads its head and notes.
func Open(dir string) (*Stored, error) {
	s := &Stored{Head: &pb.StoreHead{}}
	var seed []byte
	var err error
	s.Store, err = blocks.OpenStore(dir, func(b []byte) {
		var note pb.Note
		if proto.Unmarshal(b, &note) != nil {
			return
		}
		if s.Last = max(s.Last, note.Last); len(note.Ages) > 0 {
			s.ages = note.Ages
		}
		if len(note.Seed) > 0 {
			seed = note.Seed
		}
		if s.Placed = cmp.Or(note.Placed, s.Placed); note.Event != nil {
			s.Events = append(s.Events, note.Event)
		}
	})
	if err != nil {
		return nil, err
	}
	if err = proto.Unmarshal(s.Store.Head(), s.Head); err == nil {
		s.Play, err = blocks.ParsePlay(s.Head.Opening)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", dir, err), s.Store.Close())
	}
	if seed != nil {
		s.Head.Seed = seed
	}
	return s, nil
}

// chain returns the play's whole chain or, without the seed, as much as an archive had.
func (s *Stored) chain() (*keys.Chain, error) {
	if len(s.Head.Seed) == 32 {
		return s.Play.HolderChain([32]byte(s.Head.Seed))
	}
	if len(s.Head.Link) != 32 || s.Head.LinkNumber > s.Play.MaxNumber() {
		return nil, keys.ErrForged
	}
	chain := s.Play.Chain()
	return chain, chain.Extend(keys.Link{Number: s.Head.LinkNumber, Value: [32]byte(s.Head.Link)}, s.Head.LinkNumber)
}

// New takes over a stored play. Whatever the store has no age for counts as
// sealed just now.
func New(t ticket.Terms, uptime func() time.Duration, s *Stored) (*Holder, error) {
	h := &Holder{Terms: t, Uptime: uptime, Play: s.Play, Store: s.Store}
	copy(h.Seed[:], s.Head.Seed)
	var err error
	if h.Chain, err = s.chain(); err != nil {
		return nil, err
	}
	h.Prove(append(DecodeAges(s.ages), keys.Age{Number: s.Store.Have().Max()})...)
	return h, nil
}

// Prove takes in ages that hold now. It must follow each block that is stored.
func (h *Holder) Prove(ages ...keys.Age) {
	h.mu.Lock()
	now, urgent := h.now(), false
	for _, a := range ages {
		if a.Number <= h.Play.MaxNumber() {
			h.schedule.Prove(a, now)
			h.known, urgent = max(h.known, a.Number), urgent || a.Age >= h.harmless
		}
	}
	h.mu.Unlock()
	if urgent {
		h.proved.Ring()
	}
}

// Aged returns the highest block that is at least age old, and how soon that grows.
func (h *Holder) Aged(age time.Duration) (n uint64, next time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.now()
	next, ok := h.schedule.Next(age, now)
	if !ok || h.paused {
		next = age
	}
	return h.schedule.Aged(age, now), next
}

// Ages returns at most limit ages, and that of the newest link released.
func (h *Holder) Ages(limit int) []keys.Age {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.now()
	ages := h.schedule.Ages(limit, now)
	if a, ok := h.schedule.Age(h.released, now); ok && h.released > 0 {
		ages = append(ages, a)
	}
	return ages
}

// Age returns what can be proved of block n, which is at worst that it exists.
func (h *Holder) Age(n uint64) keys.Age {
	h.mu.Lock()
	defer h.mu.Unlock()
	a, _ := h.schedule.Age(n, h.now())
	a.Number = n
	return a
}

// Progress returns the highest block that is known to be sealed, has passed the gate, and has its link out.
func (h *Holder) Progress() (known, spread, released uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.known, h.spread, h.released
}

// EncodeAges rounds down, which errs late.
func EncodeAges(ages ...keys.Age) []*pb.Age {
	encoded := make([]*pb.Age, len(ages))
	for i, a := range ages {
		encoded[i] = &pb.Age{Number: a.Number, AgeMs: uint64(a.Age.Milliseconds())}
	}
	return encoded
}

// DecodeAges caps each age at [config.KeepTime].
func DecodeAges(encoded []*pb.Age) []keys.Age {
	ages := make([]keys.Age, len(encoded))
	for i, a := range encoded {
		ages[i] = keys.Age{Number: a.Number, Age: time.Duration(min(a.AgeMs, uint64(config.KeepTime.Milliseconds()))) * time.Millisecond}
	}
	return ages
}
