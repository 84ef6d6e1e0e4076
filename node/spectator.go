package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/units"
)

// A Spectator is a node that watches a match, and passes it on to others. With a
// caster's ticket it watches on the casters' delay, from the host alone, and passes
// nothing on. Its methods are safe for concurrent use.
type Spectator struct {
	cfg    Config
	ticket Ticket
	node   *gossip.Node
	net    *gossip.Match
	assets *assetCache
	caster *caster // nil unless the ticket is a caster's
	tasks  *task.Group
	chat   spectatorChat
	// changed is raised when the programme changes.
	changed task.Signal

	mu        sync.Mutex
	programme programme
	swarms    map[string]*gossip.Swarm
	following map[[32]byte]*following
	viewers   []*Viewer
	refused   error // why the host will feed this caster no more
	disowned  bool  // the host has said that it has no such match
	closed    bool
}

// NewSpectator joins a ticket's match. If nobody answers within 30 seconds it
// fails with [ErrUnreachable]; after that a spectator never gives up.
// ctx bounds this call only.
func NewSpectator(ctx context.Context, t Ticket, cfg Config) (*Spectator, error) {
	role := gossip.Spectator
	if t.kind == CasterTicket {
		role = gossip.Caster
	} else if err := t.require(WatchTicket, "watch"); err != nil {
		return nil, err
	}
	cfg, err := cfg.complete()
	if err != nil {
		return nil, err
	}
	s := newSpectator(t, cfg)
	if s.node, s.net, err = cfg.joinAs(t, role); err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		_ = s.Close() // the first error is the one to report
		return nil, err
	}
	return s, nil
}

func newSpectator(t Ticket, cfg Config) *Spectator {
	s := &Spectator{
		cfg: cfg, ticket: t, tasks: task.NewGroup(context.Background()),
		swarms: map[string]*gossip.Swarm{}, following: map[[32]byte]*following{},
	}
	if t.kind == CasterTicket {
		s.caster = &caster{spectator: s, feeds: map[uint64]*castSupply{}}
	}
	return s
}

// start fetches the match log, and follows it from then on.
func (s *Spectator) start(ctx context.Context) error {
	if err := s.firstContact(ctx); err != nil {
		return err
	}
	s.assets = newAssetCache(s.cfg, s.net)
	if s.caster == nil {
		changed := s.readLog()
		s.tasks.Go(func(ctx context.Context) {
			for task.Pause(ctx, time.Hour, changed) {
				changed = s.readLog()
			}
		})
	}
	s.tasks.Go(func(context.Context) { s.expireCache() })
	s.tasks.Go(s.awaitDeletion)
	s.tasks.Go(s.assets.sweep)
	return s.startChat()
}

func (s *Spectator) firstContact(ctx context.Context) error {
	trying, cancel := context.WithTimeout(ctx, firstContact)
	defer cancel()
	cause := gossip.ErrUnreachable
	for told := false; ; told = true {
		began := time.Now()
		err := s.net.Log().Sync(trying)
		if err == nil && s.caster != nil {
			err = s.caster.start(trying)
		}
		refusal, refused := errors.AsType[*gossip.Refusal](err)
		_, newer := errors.AsType[*blocks.VersionError](err)
		switch {
		case err == nil || newer:
			return err
		case refused && (refusal.Final || refusal.NoMatch):
			return invalid("the host refuses the ticket: %w", err)
		case trying.Err() == nil:
			if cause = err; !told {
				s.cfg.Logger.Warn("The host does not answer yet; still trying.", "reason", err)
			}
		}
		if !task.Pause(trying, time.Second-time.Since(began), nil) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return kindError{ErrUnreachable, fmt.Errorf(
				"the host of %q did not answer in %s (%w): check that it is running and that its port is open, then try again",
				s.ticket.Match(), units.Exact(firstContact), cause)}
		}
	}
}

func (s *Spectator) readLog() <-chan struct{} {
	facts, changed := s.net.Log().Facts()
	s.learn(facts)
	return changed
}

func (s *Spectator) learn(facts []gossip.Fact) {
	p := readProgramme(facts)
	for _, l := range p.rounds { // a caster hears of a new seat's round before the log has the seat
		if l.Seat != "" && !slices.Contains(p.seats, l.Seat) {
			p.seats = append(p.seats, l.Seat)
		}
	}
	s.mu.Lock()
	if s.disowned {
		p.closed, p.deleted = true, true
	}
	s.programme = p
	s.mu.Unlock()
	s.changed.Raise()
}

// awaitDeletion is for a spectator that the log does not tell. A host that only lacks the
// match may be on the wrong folder, and is waited for as long as a player would be, or by a
// relay for ever.
func (s *Spectator) awaitDeletion(ctx context.Context) {
	patience := s.ticket.terms.grace + s.ticket.terms.delay
	for knownAt := time.Now(); task.Pause(ctx, time.Second, nil); {
		refusal, _ := errors.AsType[*gossip.Refusal](s.contact())
		if refusal == nil || !refusal.NoMatch {
			knownAt = time.Now()
		} else if refusal.Deleted || time.Since(knownAt) > patience && s.ticket.kind != RelayTicket {
			s.disown()
			return
		}
	}
}

func (s *Spectator) disown() {
	s.mu.Lock()
	s.disowned, s.programme.closed, s.programme.deleted = true, true, true
	s.mu.Unlock()
	s.changed.Raise()
}

// contact returns why the host is out of touch, or nil.
func (s *Spectator) contact() error {
	if s.caster != nil {
		return s.caster.trouble()
	}
	return s.net.Contact()
}

func (s *Spectator) listings() programme {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.programme
}

// A Pick is what to watch. The zero value is the only seat's current round.
type Pick struct {
	// Seat may be left out if the match has one, and is ignored in a same-game match.
	Seat string
	// Round counts from 1. With 0 it is the round that is on the air, else the next
	// to come; in a match that is closed and off the air, it is round 1.
	Round int
	// FromKeyframe starts at the newest released keyframe, if the game marks any.
	// A same-game round is always watched from its start.
	FromKeyframe bool
}

// Watch returns a viewer at once, even for a round that has not begun. The viewer
// stops when ctx ends.
func (s *Spectator) Watch(ctx context.Context, pick Pick) (*Viewer, error) {
	p := s.listings()
	seat, ok := findSeat(p.seats, strings.TrimSpace(pick.Seat))
	switch {
	case s.ticket.terms.sameGame:
		seat, pick.FromKeyframe = "", false
	case pick.Seat == "" && len(p.seats) == 1:
		seat = p.seats[0]
	case pick.Seat == "":
		return nil, invalid("the match has %d seats: choose one of %s", len(p.seats), strings.Join(p.seats, ", "))
	case !ok:
		return nil, unknownSeat(pick.Seat, p.seats)
	}
	if pick.Round < 0 || pick.Round > maxPlays {
		return nil, invalid("there can be no round %d: choose from 1 to %d", pick.Round, maxPlays)
	}
	if pick.Seat = seat; pick.Round == 0 {
		pick.Round = p.current(seat)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	if s.refused != nil {
		return nil, s.refused
	}
	if s.caster == nil {
		s.swarms[seat] = s.net.Swarm(seat)
	}
	v := s.newViewer(ctx, pick)
	s.viewers = append(s.viewers, v)
	return v, nil
}

func (s *Spectator) forget(v *Viewer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.viewers = slices.DeleteFunc(s.viewers, func(other *Viewer) bool { return other == v })
}

// Status returns what the spectator is doing, and the rounds that it may know of.
func (s *Spectator) Status() Status {
	now := s.cfg.Machine.Now()
	match := s.listings().status(s.ticket.terms, now, s.net.HostTime().Sub(now))
	match.Assets, match.Chat = s.assetStatus(), s.chatStatus()
	if err := s.contact(); err != nil {
		match.Problem = hostProblem(err)
	}
	match.Audience = s.net.Audience()
	s.mu.Lock()
	viewers := slices.Clone(s.viewers)
	s.mu.Unlock()
	for _, v := range viewers {
		match.Viewers = append(match.Viewers, v.Progress())
	}
	// Blocks come a lead before their keys, so their count and size would be a preview.
	traffic := s.node.Stats()
	traffic.BlocksReceived, traffic.BlocksSent, traffic.BytesReceived, traffic.BytesSent = 0, 0, 0, 0
	traffic.DuplicateBlocks, traffic.ParentChanges = 0, 0
	role := "spectator"
	if s.caster != nil {
		role, match.CasterDelaySeconds, match.Audience = "caster", s.ticket.Delay().Seconds(), s.caster.headCount()
	}
	return Status{Role: role, Addrs: s.node.Addrs(), Matches: []MatchStatus{match}, Traffic: traffic}
}

// Close stops the spectator and its viewers. What it has received stays in its
// folder for the next one.
func (s *Spectator) Close() error {
	s.mu.Lock()
	again := s.closed
	s.closed = true
	s.mu.Unlock()
	if again {
		return nil
	}
	s.tasks.Stop()
	return s.node.Close()
}
