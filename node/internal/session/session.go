package session

import (
	"context"
	"errors"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/assets"
	"github.com/delaycast/delaycast/node/internal/caster"
	"github.com/delaycast/delaycast/node/internal/chatroom"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/playcache"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/internal/view"
	"github.com/delaycast/delaycast/node/units"
)

// A Session is safe for concurrent use. Its fields do not change.
type Session struct {
	// Match is what viewers need.
	Match *view.Match
	Plays *playcache.Cache
	// Chat is the tournament's, if there is one.
	Chat   *chatroom.Client
	Ticket ticket.Ticket

	cfg config.Config
	// tournament is the session of the one that the match is of, or nil.
	tournament *Session
	folder     *playcache.Folder
	changed    task.Signal
	net        *gossip.Match
	caster     *caster.Client // nil unless the ticket is a caster's
	swarms     *swarms
	assets     *assets.Cache
	tasks      *task.Group
}

// Start returns once it has the programme of a match that the node has joined. If nobody answers
// in time, it fails. ctx bounds this call only. If a caster's ticket is withdrawn later,
// refused is called.
func Start(ctx context.Context, cfg config.Config, t ticket.Ticket, net *gossip.Match, refused func(error)) (*Session, error) {
	return start(ctx, cfg, t, net, nil, refused)
}

// StartMatch is [Start] for one of a tournament's matches, which is tried until ctx ends.
func (s *Session) StartMatch(ctx context.Context, t ticket.Ticket, net *gossip.Match, refused func(error)) (*Session, error) {
	return start(ctx, s.cfg, t, net, s, refused)
}

// TicketFor returns what a tournament's ticket gives in one of its matches.
func (s *Session) TicketFor(match ticket.Terms) ticket.Ticket {
	t := s.Ticket.For(match)
	t.Relays = s.net.Relays()
	return t
}

func start(ctx context.Context, cfg config.Config, t ticket.Ticket, net *gossip.Match, tournament *Session, refused func(error)) (*Session, error) {
	s := &Session{
		cfg: cfg, Ticket: t, tournament: tournament, net: net, tasks: task.NewGroup(context.Background()),
		swarms: &swarms{net: net, ticket: t}, assets: assets.NewCache(cfg, net),
		Match: &view.Match{Terms: t.Terms, Logger: cfg.Logger, Uptime: cfg.Machine.Uptime, HostTime: net.HostTime, StoreError: cfg.DiskError, Behind: cfg.Behind},
	}
	begin := s.startInSwarms
	if t.Kind == ticket.Caster {
		begin = func(ctx context.Context) error { return s.startAsCaster(ctx, refused) }
	}
	if tournament != nil {
		s.Chat, s.folder = tournament.Chat, tournament.folder
	}
	if err := begin(ctx); err != nil {
		s.Close()
		return nil, err
	}
	if tournament == nil {
		s.folder = playcache.NewFolder(cfg, s.caster != nil)
		s.tasks.Go(s.folder.Sweep)
	} else if s.caster == nil {
		s.tasks.Go(s.followPairing)
	}
	if s.Plays = playcache.New(s.Match, s.folder, s.supply); t.Terms.IsTournament() {
		s.JoinSeat("")
	}
	s.tasks.Go(s.assets.Sweep)
	s.tasks.Go(s.awaitDeletion)
	s.tasks.Go(s.tellOfChanges)
	return s, nil
}

func (s *Session) startInSwarms(ctx context.Context) (err error) {
	p := s.newProgramme(s.net.Log())
	s.Match.Programme, s.Match.Contact, s.Match.HearsPlayers = p, s.net.Contact, !s.Ticket.Terms.Shield
	if err := s.firstContact(ctx, s.net.Log().Sync); err != nil {
		return err
	}
	s.tasks.Go(p.Follow)
	if s.Chat == nil {
		s.Chat, err = chatroom.NewClient(s.chatConfig(), s.joinForChat)
	}
	return err
}

func (s *Session) startAsCaster(ctx context.Context, refused func(error)) error {
	p := s.newProgramme(nil)
	s.caster = caster.New(s.net, s.Ticket, p, s.cfg.Logger)
	s.Match.Programme, s.Match.Contact = p, s.caster.Contact
	if s.Chat == nil {
		s.Chat = chatroom.NewCasterClient(s.chatConfig())
	}
	return s.firstContact(ctx, func(ctx context.Context) error {
		if err := s.net.Log().Sync(ctx); err != nil {
			return err
		}
		return s.caster.Start(ctx, s.tasks, refused)
	})
}

func (s *Session) newProgramme(log *gossip.Log) *programme.Programme {
	p := programme.New(log)
	if s.cfg.Behind > 0 {
		s.tasks.Go(p.Lag(s.cfg.Behind, s.Ticket.Terms.Lead, s.net.HostTime))
	}
	return p
}

func (s *Session) chatConfig() chatroom.Config {
	return chatroom.Config{Node: s.cfg, Ticket: s.Ticket, Net: s.net, Programme: s.Match.Programme, Tasks: s.tasks}
}

// firstContact tries a call until it succeeds, is refused for good, or has had its time.
func (s *Session) firstContact(ctx context.Context, call func(context.Context) error) error {
	trying := ctx
	if s.tournament == nil {
		var cancel context.CancelFunc
		trying, cancel = context.WithTimeout(ctx, lane.FirstContact)
		defer cancel()
	}
	cause := gossip.ErrUnreachable
	for warned := false; ; warned = true {
		began := time.Now()
		err := call(trying)
		refusal, refused := errors.AsType[*gossip.Refusal](err)
		_, newer := errors.AsType[*blocks.VersionError](err)
		switch {
		case err == nil || newer:
			return err
		case refused && (refusal.Final || refusal.NoMatch && s.tournament == nil):
			return lane.TicketRefused(err)
		case trying.Err() == nil:
			if cause = err; !warned {
				s.cfg.Logger.Warn("The host does not answer yet; still trying.", "reason", err)
			}
		}
		if !task.Pause(trying, time.Second-time.Since(began), nil) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return fault.Unreachable(
				"the host of %q did not answer in %s (%w): check that it is running and that its port is open, then try again",
				s.Ticket.Terms.Name, units.Exact(lane.FirstContact), cause)
		}
	}
}

// awaitDeletion is for a node that the log does not tell. A host that only lacks the
// match may be on the wrong folder, and is waited for as long as a player would be, or by a
// relay for ever.
func (s *Session) awaitDeletion(ctx context.Context) {
	patience := s.Ticket.Terms.Grace + s.Ticket.Terms.Delay
	for knownAt := time.Now(); task.Pause(ctx, time.Second, nil); {
		refusal, _ := errors.AsType[*gossip.Refusal](s.Match.Contact())
		if refusal == nil || !refusal.NoMatch {
			knownAt = time.Now()
		} else if refusal.Deleted || time.Since(knownAt) > patience && s.Ticket.Kind != ticket.Relay {
			s.Match.Programme.Disown()
			return
		}
	}
}

// JoinSeat finds neighbours for a seat's plays, before any is listed. A caster needs none.
func (s *Session) JoinSeat(seat string) {
	if s.caster == nil {
		s.swarms.join(s.Ticket.Terms.Channel(seat))
	}
}

// joinForChat finds neighbours for a spectator that chats without watching anything.
func (s *Session) joinForChat(ctx context.Context) {
	channels := s.channels()
	if len(channels) <= 1 || task.Pause(ctx, time.Second, nil) { // it may be about to pick a seat
		s.swarms.joinAny(channels)
	}
}

func (s *Session) channels() []string { return s.Ticket.Terms.Channels(s.Match.Programme.Seats()) }

func (s *Session) supply(l programme.Listing, play *blocks.Play, store blocks.Cache, start view.Start) view.Supply {
	if s.caster != nil {
		return s.caster.Supply(play, store)
	}
	return s.swarms.supply(l, play, store, start)
}

// Assets returns the match's assets, and how far [Session.FetchAssets] has come with each.
func (s *Session) Assets() []status.Asset { return s.assets.Assets() }

// FetchAssets brings the match's assets into the cache and, unless dir is empty, copies them there.
func (s *Session) FetchAssets(ctx context.Context, dir string) error {
	if !s.assets.Listed() {
		return nil
	}
	if !s.tasks.Enter() {
		return fault.ErrClosed
	}
	defer s.tasks.Leave()
	swarm := s.swarms.joinAny(s.channels())
	if swarm == nil {
		return errors.New("the match has no seats, and so no peers to fetch its assets from")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.tasks.Context(), func() { cancel(fault.ErrClosed) })()
	err := s.assets.Fetch(ctx, swarm, dir)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Audience returns how many are watching, as far as the node knows.
func (s *Session) Audience() int {
	if s.caster != nil {
		return s.caster.Audience()
	}
	return s.net.Audience()
}

// Status returns the match with the rounds that have changed since a cursor or are under way,
// and the next cursor.
func (s *Session) Status(cursor uint64) (status.Match, uint64) {
	now, skew := s.Clock()
	match, next := s.Match.Programme.Shown().Status(s.Ticket.Terms, cursor, now, skew)
	match.Assets, match.Chat, match.Audience = s.assets.Status(), s.Chat.Status(), s.Audience()
	if err := s.Match.Contact(); err != nil {
		match.Problem = status.HostProblem(err)
	}
	if s.caster != nil {
		match.CasterDelaySeconds = s.Ticket.Delay().Seconds()
	}
	return match, next
}

// Clock returns the time, and how far the host's is ahead of that for the user, who may be behind.
func (s *Session) Clock() (now time.Time, skew time.Duration) {
	now = s.cfg.Machine.Now()
	return now, s.net.HostTime().Sub(now) - s.cfg.Behind
}

// NodeStatus returns the status of a node, and gives nothing away. Unless matches is nil, own is their tournament.
func NodeStatus(role string, node *gossip.Node, own status.Match, matches []status.Match) status.Node {
	// Blocks come a lead before their keys, so their count and size would be a preview.
	traffic := node.Stats()
	traffic.BlocksReceived, traffic.BlocksSent, traffic.BytesReceived, traffic.BytesSent = 0, 0, 0, 0
	traffic.DuplicateBlocks, traffic.ParentChanges = 0, 0
	all := status.Node{Role: role, Addrs: node.Addrs(), Matches: []status.Match{own}, Traffic: traffic}
	if matches != nil {
		all.Tournaments, all.Matches = all.Matches, matches
	}
	return all
}

// Close ends the session, and leaves the node in the match. Release the plays first.
func (s *Session) Close() { s.tasks.Stop() }
