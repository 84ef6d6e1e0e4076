package session

import (
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/internal/view"
)

// rewindTime is how far behind its key a play is asked for with [view.FromRecent].
const rewindTime = 30 * time.Second

// swarms are those that a session has joined. It never leaves one.
type swarms struct {
	net    *gossip.Match
	ticket ticket.Ticket

	mu    sync.Mutex
	first *string // the lowest of their channels
}

func (s *swarms) join(channel string) *gossip.Swarm {
	s.mu.Lock()
	if s.first == nil || channel < *s.first {
		s.first = &channel
	}
	s.mu.Unlock()
	return s.net.Swarm(channel)
}

func (s *swarms) isEmpty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.first == nil
}

// joinAny returns a swarm that is joined already, or else that of the first of channels, or nil.
func (s *swarms) joinAny(channels []string) *gossip.Swarm {
	s.mu.Lock()
	first := s.first
	s.mu.Unlock()
	switch {
	case first != nil:
		return s.join(*first)
	case len(channels) > 0:
		return s.join(channels[0])
	}
	return nil
}

func (s *swarms) supply(l programme.Listing, play *blocks.Play, store blocks.Cache, start view.Start) view.Supply {
	t := s.ticket.Terms
	cfg := gossip.FeedConfig{
		Play: play, Store: store, Lead: t.Lead, LiveOnly: start != view.FromFirst,
		FirstKey: time.UnixMilli(l.AirsUnixMs).Sub(s.net.HostTime()),
	}
	if start == view.FromRecent {
		cfg.Rewind = t.Lead + rewindTime
	}
	return swarmSupply{s.join(t.Channel(l.Seat)).Add(cfg), s.ticket.Secret.ForPlay(play.ID)}
}

// A swarmSupply is a feed as a [view.Supply].
type swarmSupply struct {
	*gossip.Feed
	secret keys.Secret // the play's
}

func (s swarmSupply) State() view.SupplyState {
	f := s.Feed.State()
	return view.SupplyState{Have: f.Have, Link: f.Link.Number, LinkAt: f.LinkAt, Err: f.Err, Changed: f.Changed, Paused: f.Paused, Asked: f.Asked}
}

func (s swarmSupply) Key(n uint64) keys.Key {
	link, _ := s.Link(n)
	return link.Key(s.secret)
}
