package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/billing"
	"github.com/delaycast/delaycast/node/internal/host/cast"
	"github.com/delaycast/delaycast/node/internal/host/chathost"
	"github.com/delaycast/delaycast/node/internal/host/events"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/host/roster"
	"github.com/delaycast/delaycast/node/internal/host/rounds"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/host/tournament"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// upkeepEvery is how often a match takes its samples, and looks for those who have vanished.
const upkeepEvery = 5 * time.Second

// A session is a match while it is awake. It wires the parts together.
type session struct {
	*base.Match
	handle *Match
	// event has the chat and the recorders: it is the tournament's session, which stays awake
	// until leaveEvent, or else this one.
	event      *session
	leaveEvent func()

	recorders *roster.Recorders
	table     *plays.Table
	rounds    *rounds.Rounds
	casters   *cast.Casters
	seats     *roster.Seats
	relays    *roster.Relays
	chat      *chathost.Chat

	// These belong to the rounds' goroutine. untold is set until there is an event of the match's creation.
	untold, twinTold bool
}

func startSession(m *Match, first bool) (*session, error) {
	h := m.host
	s := &session{handle: m, Match: &base.Match{
		Terms: m.terms, Secret: m.secret(), Key: h.identity.Key, Dir: m.dir, Machine: h.cfg.Machine,
		Logger: h.cfg.Logger.With(m.terms.Noun(), m.terms.Name), Store: m.store, Tasks: task.NewGroup(h.node.Beat().Context()),
		SettledAt: m.settledAt, Archiving: h.archiving, Walking: h.walking,
	}}
	if s.Airing, s.event, s.leaveEvent = (airing{s}), s, func() {}; m.tournament != nil {
		var err error
		if s.event, s.leaveEvent, err = m.tournament.wake(); err != nil {
			return nil, err
		}
	}
	stored, err := m.store.Load()
	if err == nil {
		err = s.start(stored, first)
	}
	if err != nil {
		_, _ = s.stop() // the first error is the one to report
		_ = m.store.Close(nil)
		return nil, err
	}
	return s, nil
}

func (s *session) start(stored store.Contents, first bool) (err error) {
	h := s.handle.host
	s.relays = roster.NewRelays(s.Match, s.rewriteTickets)
	// The parts that are made below need the network, which calls none of them before Start.
	lanes := map[string]func(context.Context, *gossip.Line){
		lane.Seat:   func(ctx context.Context, l *gossip.Line) { s.rounds.ServeSeat(ctx, l) },
		lane.Stripe: func(_ context.Context, l *gossip.Line) { s.rounds.ServeStripe(l) },
		lane.Cast:   func(ctx context.Context, l *gossip.Line) { s.casters.Serve(ctx, l) },
		lane.Relay:  s.relays.Serve, lane.Twin: h.serveTwin,
	}
	around := s.surround(lanes, stored)
	s.Net, err = h.node.Join(gossip.MatchConfig{
		ID: s.Terms.ID, Admission: s.handle.admission(), Role: gossip.Host, Host: gossip.Peer{Key: s.HostKey()}, Direct: s.Terms.Direct,
		InTournament: s.Terms.InTournament(), Lanes: lanes, Load: func(channel string, play [8]byte) { s.rounds.OpenNamed(channel, play) },
	})
	if err != nil {
		return err
	}
	if s.table, err = plays.NewTable(s.Match, stored.Plays); err == nil {
		err = s.Net.Log().Restore(stored.Log)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(s.Dir, store.File), err)
	}
	if s.Net.Log().OnBranch(s.Wake.Raise); len(stored.Log) > 0 {
		s.SettledAt = max(s.SettledAt, h.startedAt+base.ReturnTime)
	}
	cfg := h.cfg
	cfg.Logger, s.Programme, s.Events = s.Logger, programme.New(s.Net.Log()), events.New(stored.Events, s.Now, s.Wake.Raise)
	s.Writer = store.NewWriter(s.Store, s.Net.Log(), s.Key, s.Events, cfg)
	s.resumeEvents(stored, first)
	s.joinSwarms()
	s.seats = roster.NewSeats(s.Match, s.table, s.event.recorders, around)
	s.rounds = rounds.New(s.Match, s.table, s.seats, rounds.Hooks{
		Stepped: s.stepped, Restored: s.restored, MetTwin: func() { h.metTwin("") }, Foretell: func(f gossip.Fact) { s.casters.Foretell(f) },
	})
	s.casters = cast.New(s.Match, s.table, s.rounds, stored.CastGames, s.relays.Audience, s.seats.Early)
	s.rounds.TakeUpArchives()
	if err := s.list(); err != nil {
		return err
	}
	s.serveAssets()
	if s.chat = s.event.chat; s.chat == nil {
		if s.chat, err = chathost.Open(s.Match); err != nil {
			return err
		}
	}
	s.Tasks.Go(s.rounds.Run)
	s.Tasks.Go(s.casters.Run)
	s.Tasks.Go(s.keepUp)
	return s.Net.Start()
}

// surround adds the lanes of a match that stands alone or of a tournament, and returns what its seats depend on.
func (s *session) surround(lanes map[string]func(context.Context, *gossip.Line), stored store.Contents) (around roster.Surroundings) {
	if s.event != s {
		return roster.Surroundings{Tournament: s.event.Match}
	}
	var outlook roster.Outlook
	if d := s.handle.draw; d != nil {
		outlook, lanes[lane.Place] = d, tournament.Placer{Tournament: s.Match, Draw: d.now}.Serve
		around.Unfinished = func() bool { return !s.handle.host.hasAll() || !d.now().IsOver(s.Match) }
	}
	s.recorders = roster.NewRecorders(s.Match, stored.Recorders, s.handle.host.run, outlook)
	lanes[lane.Presence] = s.recorders.Serve
	lanes[lane.Member] = func(ctx context.Context, l *gossip.Line) { s.chat.ServeMember(ctx, l) }
	lanes[lane.Talk] = func(ctx context.Context, l *gossip.Line) { s.chat.ServeTalk(ctx, l) }
	return around
}

// stop reports whether the match was over when its last caller had gone.
func (s *session) stop() (over bool, _ error) {
	defer s.leaveEvent()
	if s.Net != nil {
		s.Net.Close()
	}
	if s.Tasks.Stop(); s.rounds == nil {
		return false, nil
	}
	over = s.isOver()
	return over, s.rounds.Close()
}

// isOver reports whether the match could sleep.
func (s *session) isOver() bool {
	return s.Programme.Closed() && !s.Programme.Deleted() && s.Writer.Problem() == "" && len(s.table.Busy()) == 0 &&
		len(s.Store.Head().Awaits) == 0 && len(s.Store.Head().Billings) <= 1 && len(s.Programme.Voids()) >= len(s.Store.Head().Voids) &&
		(s.event == s || s.isListedAsOver())
}

// joinSwarms includes those of removed seats, whose rounds can still be watched.
func (s *session) joinSwarms() {
	for _, channel := range s.Terms.Channels(roster.Settings(s.Terms, s.Seats(), func(*pb.Seat) bool { return true }).Players) {
		s.Net.Swarm(channel)
	}
}

func (s *session) rewriteTickets() {
	err := s.handle.writeTickets(s.handle.host.node.Addrs())
	if err == nil && s.handle.draw != nil {
		err = s.handle.passOnSeats()
	}
	if err != nil && !errors.Is(err, fault.ErrClosed) {
		s.Logger.Warn("The ticket files are out of date.", "error", err)
	}
}

func (s *session) restored(replaced []uint32) {
	s.joinSwarms()
	s.casters.Restored(replaced)
	_ = billing.TakeUp(s.Match) // the writer has said why not
	if h := s.handle.host; s.handle.draw != nil && h.hasAll() {
		h.tasks.TryGo(func(ctx context.Context) {
			if done, ok := h.admin.TakeUnless(ctx); ok {
				defer done()
				h.recoverMatches(s.handle)
			}
		})
	}
	s.handle.redraw()
	if s.handle.isAwake() { // a host that is starting has no addresses yet
		s.rewriteTickets()
	}
}

func (s *session) resumeEvents(stored store.Contents, first bool) {
	if stored.EventsLost {
		s.Logger.Warn("The match's earlier events are lost.")
		s.Events.SkipAhead()
	}
	isNew := len(stored.Events) == 0 && !stored.EventsLost
	told := slices.ContainsFunc(stored.Events, func(e *pb.MatchEvent) bool { return e.Kind == "created" })
	if s.untold = !told && (isNew || len(s.Store.Head().Awaits) > 0); first && !isNew {
		s.Events.Private("resumed", "", 0, "The host has started again.")
	}
}

func (s *session) stepped() error {
	twin := s.handle.host.twinProblem()
	if twin != "" && !s.twinTold {
		s.Events.Private("twin", "", 0, "A%s.", twin[1:])
	}
	s.twinTold = twin != ""
	return s.list()
}

// list tells each audience what it may know by now of the organiser's doings.
func (s *session) list() error {
	err := cmp.Or(s.reveal(), billing.Publish(s.Match), s.seats.List())
	if bill := billing.ForCasters(s.Match); bill != nil {
		s.casters.Foretell(programme.BillingFact(bill))
	}
	if s.event != s {
		err = cmp.Or(err, s.listInTournament())
	}
	return err
}

// keepUp runs until ctx ends.
func (s *session) keepUp(ctx context.Context) {
	for task.Pause(ctx, upkeepEvery, nil) {
		now, gaps := s.Now(), s.table.Gaps()
		for _, seat := range s.handle.sampledSeats() {
			s.Gauges.Seat(seat).Sample(gaps[seat], s.Uptime(), now)
		}
		s.Gauges.Sample(now, s.relays.Audience(), s.Net.BytesSent(), s.Net.Missing())
		if s.relays.DropAbsent(); s.event == s {
			s.chat.DropAbsent()
		}
	}
}
