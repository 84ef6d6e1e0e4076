package spectator

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/assets"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/units"
)

// A Spectator is a node that watches a match, and passes it on to others. With a
// caster's ticket it watches on the casters' delay, from the host alone, and passes
// nothing on. Its methods are safe for concurrent use.
type Spectator struct {
	cfg       config.Config
	ticket    ticket.Ticket
	node      *gossip.Node
	net       *gossip.Match
	assets    *assets.Cache
	caster    *caster // nil unless the ticket is a caster's
	tasks     *task.Group
	chat      spectatorChat
	programme *programme.Programme

	mu        sync.Mutex
	swarms    map[string]*gossip.Swarm
	following map[[32]byte]*following
	viewers   []*Viewer
	refused   error // why the host will feed this caster no more
	closed    bool
}

// New joins a ticket's match. If nobody answers within 30 seconds it
// fails with [ErrUnreachable]; after that a spectator never gives up.
// ctx bounds this call only.
func New(ctx context.Context, t ticket.Ticket, cfg config.Config) (*Spectator, error) {
	role := gossip.Spectator
	if t.Kind == ticket.Caster {
		role = gossip.Caster
	} else if err := t.Require(ticket.Watch, "watch"); err != nil {
		return nil, err
	}
	cfg, err := cfg.Complete()
	if err != nil {
		return nil, err
	}
	s := newSpectator(t, cfg)
	if s.node, s.net, err = cfg.JoinAs(t, role); err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		_ = s.Close() // the first error is the one to report
		return nil, err
	}
	return s, nil
}

func newSpectator(t ticket.Ticket, cfg config.Config) *Spectator {
	s := &Spectator{
		cfg: cfg, ticket: t, tasks: task.NewGroup(context.Background()),
		swarms: map[string]*gossip.Swarm{}, following: map[[32]byte]*following{},
	}
	if t.Kind == ticket.Caster {
		s.caster = &caster{spectator: s, feeds: map[uint64]*castSupply{}}
	}
	return s
}

// start fetches the match log, and follows it from then on.
func (s *Spectator) start(ctx context.Context) error {
	if s.programme = programme.New(nil); s.caster == nil {
		s.programme = programme.New(s.net.Log())
	}
	if err := s.firstContact(ctx); err != nil {
		return err
	}
	s.assets = assets.NewCache(s.cfg, s.net)
	if s.caster == nil {
		s.tasks.Go(s.programme.Follow)
	}
	s.tasks.Go(func(context.Context) { s.expireCache() })
	s.tasks.Go(s.awaitDeletion)
	s.tasks.Go(s.assets.Sweep)
	return s.startChat()
}

func (s *Spectator) firstContact(ctx context.Context) error {
	trying, cancel := context.WithTimeout(ctx, lane.FirstContact)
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
			return fault.Invalid("the host refuses the ticket: %w", err)
		case trying.Err() == nil:
			if cause = err; !told {
				s.cfg.Logger.Warn("The host does not answer yet; still trying.", "reason", err)
			}
		}
		if !task.Pause(trying, time.Second-time.Since(began), nil) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return fault.Unreachable(
				"the host of %q did not answer in %s (%w): check that it is running and that its port is open, then try again",
				s.ticket.Terms.Name, units.Exact(lane.FirstContact), cause)
		}
	}
}

// awaitDeletion is for a spectator that the log does not tell. A host that only lacks the
// match may be on the wrong folder, and is waited for as long as a player would be, or by a
// relay for ever.
func (s *Spectator) awaitDeletion(ctx context.Context) {
	patience := s.ticket.Terms.Grace + s.ticket.Terms.Delay
	for knownAt := time.Now(); task.Pause(ctx, time.Second, nil); {
		refusal, _ := errors.AsType[*gossip.Refusal](s.contact())
		if refusal == nil || !refusal.NoMatch {
			knownAt = time.Now()
		} else if refusal.Deleted || time.Since(knownAt) > patience && s.ticket.Kind != ticket.Relay {
			s.programme.Disown()
			return
		}
	}
}

// contact returns why the host is out of touch, or nil.
func (s *Spectator) contact() error {
	if s.caster != nil {
		return s.caster.trouble()
	}
	return s.net.Contact()
}

// Pick is node.Pick.
type Pick struct {
	Seat         string
	Round        int
	FromKeyframe bool
}

// Watch returns a viewer at once, even for a round that has not begun. The viewer
// stops when ctx ends.
func (s *Spectator) Watch(ctx context.Context, pick Pick) (*Viewer, error) {
	p := s.programme
	seat, ok := names.Find(strings.TrimSpace(pick.Seat), p.Seats())
	switch {
	case s.ticket.Terms.SameGame:
		seat, pick.FromKeyframe = "", false
	case pick.Seat == "" && len(p.Seats()) == 1:
		seat = p.Seats()[0]
	case pick.Seat == "":
		return nil, fault.Invalid("the match has %d seats: choose one of %s", len(p.Seats()), strings.Join(p.Seats(), ", "))
	case !ok:
		return nil, ticket.UnknownSeat(pick.Seat, p.Seats())
	}
	if pick.Round < 0 || pick.Round > ticket.MaxPlays {
		return nil, fault.Invalid("there can be no round %d: choose from 1 to %d", pick.Round, ticket.MaxPlays)
	}
	if pick.Seat = seat; pick.Round == 0 {
		pick.Round = p.Current(seat)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, fault.ErrClosed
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

// Status returns what the spectator is doing. Its rounds are those that it may know of, and
// that have changed since a cursor or are under way. It also returns the next cursor.
func (s *Spectator) Status(cursor uint64) (status.Node, uint64) {
	now := s.cfg.Machine.Now()
	match, next := s.programme.Status(s.ticket.Terms, cursor, now, s.net.HostTime().Sub(now))
	match.Assets, match.Chat = s.assetStatus(), s.chatStatus()
	if err := s.contact(); err != nil {
		match.Problem = status.HostProblem(err)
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
	return status.Node{Role: role, Addrs: s.node.Addrs(), Matches: []status.Match{match}, Traffic: traffic}, next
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
