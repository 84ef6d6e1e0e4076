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
	"github.com/delaycast/delaycast/node/internal/host/cast"
	"github.com/delaycast/delaycast/node/internal/host/chathost"
	"github.com/delaycast/delaycast/node/internal/host/events"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/host/roster"
	"github.com/delaycast/delaycast/node/internal/host/rounds"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// upkeepEvery is how often a match takes its samples, and looks for those who have vanished.
const upkeepEvery = 5 * time.Second

// A session is a match while it is awake. It wires the parts together.
type session struct {
	*base.Match
	handle  *Match
	table   *plays.Table
	rounds  *rounds.Rounds
	casters *cast.Casters
	seats   *roster.Seats
	relays  *roster.Relays
	chat    *chathost.Chat

	// These belong to the rounds' goroutine. untold is set until there is an event of the match's creation.
	untold, twinTold bool
}

func startSession(m *Match, first bool) (*session, error) {
	h := m.host
	s := &session{handle: m, Match: &base.Match{
		Terms: m.terms, Secret: m.secret(), Key: h.identity.Key, Dir: m.dir, Machine: h.cfg.Machine,
		Logger: h.cfg.Logger.With("match", m.terms.Name), Store: m.store, Tasks: task.NewGroup(context.Background()),
	}}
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
	recorders := roster.NewRecorders(s.Match, stored.Recorders, h.run)
	s.relays = roster.NewRelays(s.Match, s.rewriteTickets)
	s.Net, err = h.node.Join(gossip.MatchConfig{
		ID: s.Terms.ID, Admission: s.Secret.Admission(), Role: gossip.Host, Host: gossip.Peer{Key: s.HostKey()}, Direct: s.Terms.Direct,
		// The parts that are made below need the network, which calls none of them before Start.
		Lanes: map[string]func(context.Context, *gossip.Line){
			lane.Seat:     func(ctx context.Context, l *gossip.Line) { s.rounds.ServeSeat(ctx, l) },
			lane.Cast:     func(ctx context.Context, l *gossip.Line) { s.casters.Serve(ctx, l) },
			lane.Member:   func(ctx context.Context, l *gossip.Line) { s.chat.ServeMember(ctx, l) },
			lane.Talk:     func(ctx context.Context, l *gossip.Line) { s.chat.ServeTalk(ctx, l) },
			lane.Presence: recorders.Serve, lane.Relay: s.relays.Serve, lane.Twin: h.serveTwin,
		},
		Load: func(channel string, play [8]byte) { s.rounds.OpenNamed(channel, play) },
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
		s.SettledAt = h.startedAt + base.ReturnTime
	}
	cfg := h.cfg
	cfg.Logger, s.Programme, s.Events = s.Logger, programme.New(s.Net.Log()), events.New(stored.Events, s.Now, s.Wake.Raise)
	s.Writer = store.NewWriter(s.Store, s.Net.Log(), s.Key, s.Events, cfg)
	s.resumeEvents(stored, first)
	s.joinSwarms()
	s.seats = roster.NewSeats(s.Match, s.table, recorders)
	s.rounds = rounds.New(s.Match, s.table, s.seats, rounds.Hooks{Stepped: s.stepped, Restored: s.restored, MetTwin: func() { h.metTwin("") }})
	s.casters = cast.New(s.Match, s.table, s.rounds, stored.CastGames, s.relays.Audience)
	s.rounds.TakeUpArchives()
	if err := cmp.Or(s.reveal(), s.seats.List()); err != nil {
		return err
	}
	s.serveAssets()
	if s.chat, err = chathost.Open(s.Match); err != nil {
		return err
	}
	s.Tasks.Go(s.rounds.Run)
	s.Tasks.Go(s.casters.Run)
	s.Tasks.Go(s.keepUp)
	return s.Net.Start()
}

// stop reports whether the match was over when its last caller had gone.
func (s *session) stop() (over bool, _ error) {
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
	return s.Programme.Closed() && !s.Programme.Deleted() && s.Writer.Problem() == "" && len(s.table.Busy()) == 0 && !s.handle.Spoils()
}

// joinSwarms includes those of removed seats, whose rounds can still be watched.
func (s *session) joinSwarms() {
	for _, channel := range s.Terms.Channels(roster.Settings(s.Terms, s.Seats(), func(*pb.Seat) bool { return true }).Players) {
		s.Net.Swarm(channel)
	}
}

func (s *session) rewriteTickets() {
	if err := s.handle.writeTickets(s.handle.host.node.Addrs()); err != nil && !errors.Is(err, fault.ErrClosed) {
		s.Logger.Warn("The ticket files are out of date.", "error", err)
	}
}

func (s *session) restored(replaced []uint32) {
	s.joinSwarms()
	s.casters.Restored(replaced)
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
	return cmp.Or(s.reveal(), s.seats.List())
}

// keepUp runs until ctx ends.
func (s *session) keepUp(ctx context.Context) {
	for task.Pause(ctx, upkeepEvery, nil) {
		now, gaps := s.Now(), s.table.Gaps()
		for _, seat := range s.handle.Settings().Players {
			s.Gauges.Seat(seat).Sample(gaps[seat], s.Uptime(), now)
		}
		s.Gauges.Sample(now, s.relays.Audience(), s.Net.BytesSent())
		s.relays.DropAbsent()
		s.chat.DropAbsent()
	}
}
