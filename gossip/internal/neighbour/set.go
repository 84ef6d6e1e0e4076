package neighbour

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/task"
)

// A Set is a node's neighbours in one channel. It is safe for concurrent use, and calls
// nobody under its lock. Its exported fields never change.
type Set struct {
	Session *session.Session
	Channel string
	Since   time.Time
	// Review is rung when whoever chooses the neighbours should look at them again.
	Review task.Chore

	mu        sync.Mutex
	all       map[peer.ID]*Neighbour // replaced, never changed
	starvedAt time.Time
	leanAt    time.Time
	appetite  appetite
}

// NewSet returns a set without neighbours.
func NewSet(s *session.Session, channel string) *Set {
	return &Set{Session: s, Channel: channel, Since: time.Now(), all: map[peer.ID]*Neighbour{}}
}

// All returns the neighbours of this moment. The caller must not change the map.
func (s *Set) All() map[peer.ID]*Neighbour {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.all
}

// Spectators counts the neighbours that are neither introducer nor player.
func (s *Set) Spectators() (all, dialled int) {
	for _, n := range s.All() {
		if !n.Introducer && !n.Player {
			all++
			if n.Dialled {
				dialled++
			}
		}
	}
	return all, dialled
}

// WakeAll says that there may be something to tell everybody.
func (s *Set) WakeAll() {
	for _, n := range s.All() {
		n.Wake()
	}
}

// Add makes the other end of a mesh lane a neighbour, and returns how many others there are.
// It returns nil if those are limit or more.
//
// A second link to one peer replaces the first, which must be dead, unless the two crossed:
// then both ends keep the one from the lower id.
func (s *Set) Add(l *line.Line, traits Traits, limit int) (n *Neighbour, others int) {
	id, now := l.Peer(), time.Now()
	introducer := s.Session.IsIntroducer(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	old, others := s.all[id], len(s.all)
	if old != nil {
		others--
		crossed := old.Dialled != traits.Dialled && now.Sub(old.Since) < line.AnswerTimeout
		if crossed && old.Dialled == (s.Session.P2P.ID() < id) {
			return nil, others
		}
	}
	if others >= limit {
		return nil, others
	}
	if old != nil {
		old.cancel()
	}
	n = &Neighbour{
		Traits: traits, ID: id, Introducer: introducer, Since: now,
		set: s, line: l, budget: rate.NewLimiter(newsPerSecond, newsBurst),
	}
	n.ctx, n.cancel = context.WithCancel(s.Session.Tasks.Context())
	s.change(func(all map[peer.ID]*Neighbour) { all[id] = n })
	return n, others
}

// Drop ends a neighbour and every lane with it. It may be called twice.
func (s *Set) Drop(n *Neighbour) {
	n.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all[n.ID] == n {
		s.change(func(all map[peer.ID]*Neighbour) { delete(all, n.ID) })
	}
}

func (s *Set) change(edit func(map[peer.ID]*Neighbour)) {
	all := maps.Clone(s.all)
	edit(all)
	s.Session.Ledger.Count(func(stats *ledger.Stats) { stats.Neighbours += len(all) - len(s.all) })
	s.all = all
	s.Review.Ring()
}

// Caller returns the neighbour that has made a request on l, or turns it away and returns nil.
func (s *Set) Caller(l *line.Line) *Neighbour {
	n := s.All()[l.Peer()]
	if n == nil {
		l.Refuse(false, "it serves only its neighbours")
	} else if !n.Charge() {
		return nil
	}
	return n
}

// SeekHelp says that no neighbour can serve us. While it is being called, more peers are
// dialled, and an introducer is leant on.
func (s *Set) SeekHelp(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.starvedAt) >= Stuck {
		s.Review.Ring()
	}
	s.starvedAt = now
}

// Lean says that an introducer may soon be needed. While it is being called, one is leant on.
func (s *Set) Lean(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.leanAt) >= Stuck {
		s.Review.Ring()
	}
	s.leanAt = now
}

// Leaning reports whether an introducer is wanted as a neighbour.
func (s *Set) Leaning(now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return now.Sub(s.leanAt) < Stuck || now.Sub(s.starvedAt) < Stuck
}

// Starved reports whether help has been sought within some time before now.
func (s *Set) Starved(now time.Time, within time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return now.Sub(s.starvedAt) < within
}
