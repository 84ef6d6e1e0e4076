package host

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/statefile"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

const stateFile = "state"

// A Match is one match on a [Host]. Its methods are safe for concurrent use.
type Match struct {
	host   *Host
	dir    string
	terms  ticket.Terms
	secret keys.Secret
	// seats holds the casters too, and those removed. It is replaced, under mu, and
	// never changed in place.
	seats  atomic.Pointer[[]*pb.Seat]
	events *eventList
	gauges gauges
	chat   hostChat
	net    *gossip.Match
	logger *slog.Logger
	tasks  *task.Group
	// stirred is raised when a round may be ready for its next step.
	stirred task.Signal
	// isClosed follows closedAt, and closing is raised when it is set.
	isClosed atomic.Bool
	closing  task.Signal
	// settledAt is the uptime by which peers have shown a restored host what it lacks.
	settledAt time.Duration
	writing   sync.Mutex // held while the tickets are written

	// mu guards what follows and the rounds' fields. It is held while the state is
	// saved, so nothing on a key's way out takes it.
	mu        sync.Mutex
	plays     []*hostPlay                    // in order of arrival
	games     []*game                        // by number, in a same-game match
	log       [][]byte                       // the match log, as last saved
	relays    map[string]relayPresence       // by key
	programme *programme.Programme           // what the log says
	aired     map[roundKey]status.RoundState // the public events' last word on each round
	closedAt  time.Time                      // zero while the match is open
	graceFrom time.Duration                  // the uptime of the closing or, if that is later, of the start
	recorders []*presence
	newcomers map[string][]*pb.Recorded // what must air before each is listed
	untold    bool                      // there is no event of its creation yet
	twinTold  bool
	restored  bool          // the host has found that it was
	rivalAt   time.Duration // the uptime from which a running copy's log is taken up again
	public    bool
	awaits    []*pb.Recorded // see [Match.Spoils]
	cast      casting
	problem   string
}

func newMatchState(name string, s ticket.Settings) (*pb.MatchState, error) {
	t, err := ticket.NewTerms(name, s)
	if err != nil {
		return nil, err
	}
	state := &pb.MatchState{Terms: t.Encode(), Secret: ticket.NewSecret(), Public: s.Public}
	for i, name := range slices.Concat(s.Players, s.Casters) {
		state.Seats = append(state.Seats, &pb.Seat{Name: name, Key: ticket.NewSecret(), Caster: i >= len(s.Players)})
	}
	return state, nil
}

func loadMatch(h *Host, dir string) (*Match, error) {
	path, state := filepath.Join(dir, stateFile), &pb.MatchState{}
	if err := statefile.Load(path, state); err != nil {
		return nil, err
	}
	t, err := checkMatchState(state)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	m := &Match{
		host: h, dir: dir, terms: t, secret: keys.Secret(state.Secret), log: state.Log, public: state.Public, awaits: state.Awaits,
		logger: h.cfg.Logger.With("match", t.Name), tasks: task.NewGroup(context.Background()), relays: map[string]relayPresence{},
		newcomers: map[string][]*pb.Recorded{},
	}
	m.seats.Store(&state.Seats)
	if state.ClosedUnixMs != 0 {
		m.closedAt = time.UnixMilli(state.ClosedUnixMs)
		m.isClosed.Store(true)
	}
	if m.graceFrom = h.cfg.Machine.Uptime(); len(state.Log) > 0 {
		m.settledAt = m.graceFrom + returnTime
	}
	for _, who := range state.Recorders {
		m.recorders = append(m.recorders, &presence{Recorder: who})
	}
	if err := m.openEvents(); err != nil {
		return nil, err
	}
	m.net, err = h.node.Join(gossip.MatchConfig{
		Direct: m.terms.Direct,
		ID:     t.ID, Admission: m.secret.Admission(), Role: gossip.Host, Host: gossip.Peer{Key: h.Public()},
		Lanes: map[string]func(context.Context, *gossip.Line){
			lane.Seat: m.serveSeat, lane.Cast: m.serveCaster, lane.Relay: m.serveRelay, lane.Member: m.serveMember, lane.Talk: m.serveTalk,
			lane.Presence: m.servePresence, lane.Twin: m.serveTwin,
		},
		Load: m.loadForSpectator,
	})
	if err != nil {
		return nil, err
	}
	if err := m.start(state); err != nil {
		_ = m.stop() // the first error is the one to report
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func checkMatchState(state *pb.MatchState) (ticket.Terms, error) {
	ok := len(state.Secret) == len(keys.Secret{})
	for _, seat := range state.Seats {
		ok = ok && len(seat.Key) == ed25519.SeedSize && names.Check(seat.Name) == nil
	}
	for _, play := range state.Plays {
		ok = ok && len(play.Id) == 32 && len(play.SeedHash) == 32 && play.Round <= ticket.MaxPlays
	}
	if !ok {
		return ticket.Terms{}, errors.New("its contents make no sense: restore it from a backup")
	}
	return ticket.DecodeTerms(state.Terms)
}

func (m *Match) start(state *pb.MatchState) error {
	if err := m.net.Log().Restore(state.Log); err != nil {
		return err
	}
	m.programme = programme.New(m.net.Log())
	m.net.Log().OnBranch(m.stirred.Raise)
	for _, channel := range m.channels() {
		m.net.Swarm(channel)
	}
	if err := m.restoreRounds(state); err != nil {
		return err
	}
	if err := m.restoreAssets(); err != nil {
		return err
	}
	m.restoreEvents()
	if err := m.startChat(); err != nil {
		return err
	}
	if err := m.net.Start(); err != nil {
		return err
	}
	m.tasks.Go(m.tend)
	m.tasks.Go(m.sample)
	m.tasks.Go(m.followAddresses)
	m.tasks.Go(m.tendCasters)
	return nil
}

func (m *Match) stop() error {
	m.net.Close()
	m.tasks.Stop()
	m.mu.Lock()
	defer m.mu.Unlock()
	errs := []error{m.events.flush()}
	for _, g := range slices.Concat(m.games, m.cast.games) {
		errs = append(errs, g.rest())
	}
	for _, r := range m.plays {
		errs = append(errs, r.unload())
	}
	return errors.Join(errs...)
}

// save writes the state with the given log. The caller holds m.mu.
func (m *Match) save(log [][]byte) error {
	state := &pb.MatchState{Terms: m.terms.Encode(), Secret: m.secret[:], Seats: m.allSeats(), Log: log, Public: m.public, Awaits: m.awaits}
	if !m.closedAt.IsZero() {
		state.ClosedUnixMs = m.closedAt.UnixMilli()
	}
	for _, r := range m.plays {
		state.Plays = append(state.Plays, &pb.PlayEntry{
			Id: r.id[:], Seat: r.seat, Round: r.number, SeedHash: r.seedHash[:], GameId: r.gameID, MustJoin: r.mustJoin, TakenUp: r.takenUp,
		})
	}
	for _, p := range m.recorders {
		state.Recorders = append(state.Recorders, p.Recorder)
	}
	for _, g := range m.cast.games {
		if g.fact != nil {
			state.CastGames = append(state.CastGames, g.fact)
		}
	}
	if err := statefile.Save(filepath.Join(m.dir, stateFile), state); err != nil {
		return err
	}
	m.log = log
	return nil
}

// publish adds facts to the match log. The caller holds m.mu.
func (m *Match) publish(facts ...gossip.Fact) error {
	for i := range facts {
		facts[i].Received = m.host.cfg.Machine.Now()
	}
	return m.publishAbove(nil, facts)
}

// publishAbove is publish for facts that have their times, in an entry that also follows a
// branch of the log, unless that is nil.
func (m *Match) publishAbove(branch *gossip.Branch, facts []gossip.Fact) error {
	err := m.net.Log().Append(m.host.Key, branch, facts, func(e gossip.Entry) error {
		if e.Snapshot {
			return m.save([][]byte{e.Signed})
		}
		return m.save(append(m.log[:len(m.log):len(m.log)], e.Signed))
	})
	if err != nil {
		return err
	}
	m.readLog()
	return nil
}

func (m *Match) readLog() {
	m.cast.facts = nil
	m.stirred.Raise()
}

// report makes the outcome of writing to the disk known, once for each change, and
// returns whether it went well. The caller holds m.mu.
func (m *Match) report(err error) bool {
	problem := ""
	if err != nil {
		problem = m.host.cfg.DiskError(err).Error()
	}
	if problem != "" && problem != m.problem {
		m.logger.Error("The host cannot save, and will keep trying. Players keep what it lacks.", "error", problem)
		m.happened("disk", "", 0, "The host cannot save: %s", problem)
	}
	m.problem = problem
	return err == nil
}

// Name returns the match's name.
func (m *Match) Name() string { return m.terms.Name }

// Dir returns the folder that holds the match's tickets and archives.
func (m *Match) Dir() string { return m.dir }

// Settings returns the match's settings, with the defaults filled in and without Assets.
func (m *Match) Settings() ticket.Settings {
	return m.settingsWith(func(seat *pb.Seat) bool { return !seat.Removed })
}

func (m *Match) settingsWith(keep func(*pb.Seat) bool) ticket.Settings {
	s := m.terms.Settings()
	for _, seat := range m.allSeats() {
		if keep(seat) && seat.Caster {
			s.Casters = append(s.Casters, seat.Name)
		} else if keep(seat) {
			s.Players = append(s.Players, seat.Name)
		}
	}
	return s
}

// Is returns an error that lists the differences, unless the match is the one that s
// would create. Here a zero field means its default, but for Public, Assets and pauses,
// whose default has not always been the same.
func (m *Match) Is(s ticket.Settings) error {
	fresh, err := ticket.NewTerms(m.Name(), s)
	if err != nil {
		return err
	}
	asked, has := fresh.Settings(), m.Settings()
	asked.Players, asked.Casters, asked.HoldPauses, asked.CountPauses = s.Players, s.Casters, s.HoldPauses, s.CountPauses
	first := m.settingsWith(func(seat *pb.Seat) bool { return !seat.Added })
	// What follows from another setting is no difference of its own.
	if s.Lead == 0 && asked.Delay != has.Delay {
		asked.Lead = 0
	}
	if s.CasterDelay == 0 && asked.Delay != has.Delay {
		asked.CasterDelay = 0
	}
	found := has.Differences(asked, first)
	for _, extra := range []struct {
		words string
		has   bool
	}{
		{"casters " + strings.Join(has.Casters, ","), len(s.Casters) == 0 && len(has.Casters) > 0 && len(first.Casters) > 0},
		{"the same game for all seats", has.SameGame && !asked.SameGame && has.Game == asked.Game},
		{"a shield", has.Shield && !asked.Shield},
		{"direct connections", has.Direct && !asked.Direct},
	} {
		if extra.has {
			found = append(found, extra.words)
		}
	}
	if len(found) > 0 {
		return fault.Invalid("the match %q exists with %s: ask for it with its own settings, or give the new match another name",
			m.Name(), strings.Join(found, " and "))
	}
	return nil
}
