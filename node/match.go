package node

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/disk"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

const stateFile = "state"

// A Match is one match on a [Host]. Its methods are safe for concurrent use.
type Match struct {
	host   *Host
	dir    string
	terms  terms
	secret keys.Secret
	seats  []*pb.Seat
	net    *gossip.Match
	logger *slog.Logger
	crew   *crew
	// stirred is raised when a round may be ready for its next step.
	stirred signal
	writing sync.Mutex // held while the tickets are written

	// mu guards what follows and the rounds' fields. It is held while the state is
	// saved, so nothing on a key's way out takes it.
	mu      sync.Mutex
	rounds  []*hostRound             // in order of arrival
	games   []*game                  // by number, in a same-game match
	log     [][]byte                 // the match log, as last saved
	relays  map[string]relayPresence // by key
	problem string
}

func newMatchState(name string, s Settings) (*pb.MatchState, error) {
	t, err := newTerms(name, s)
	if err != nil {
		return nil, err
	}
	random := func() []byte {
		b := make([]byte, 32)
		rand.Read(b)
		return b
	}
	state := &pb.MatchState{Terms: t.encode(), Secret: random()}
	for _, seat := range s.Players {
		state.Seats = append(state.Seats, &pb.Seat{Name: seat, Key: random()})
	}
	return state, nil
}

func loadMatch(h *Host, dir string) (*Match, error) {
	path, state := filepath.Join(dir, stateFile), &pb.MatchState{}
	if err := disk.Load(path, state); err != nil {
		return nil, err
	}
	t, err := checkMatchState(state)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	m := &Match{
		host: h, dir: dir, terms: t, secret: keys.Secret(state.Secret), seats: state.Seats, log: state.Log,
		logger: h.cfg.Logger.With("match", t.name), crew: newCrew(context.Background()), relays: map[string]relayPresence{},
	}
	m.net, err = h.node.Join(gossip.MatchConfig{
		ID: t.id, Admission: m.secret.Admission(), Role: gossip.Host, Host: gossip.Peer{Key: h.public()},
		Lanes: map[string]func(context.Context, *gossip.Line){laneSeat: m.serveSeat, laneRelay: m.serveRelay},
		Load:  m.loadForSpectator,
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

func checkMatchState(state *pb.MatchState) (terms, error) {
	ok := len(state.Secret) == len(keys.Secret{})
	for _, seat := range state.Seats {
		ok = ok && len(seat.Key) == ed25519.SeedSize && names.Check(seat.Name) == nil
	}
	for _, play := range state.Plays {
		ok = ok && len(play.Id) == 32 && len(play.SeedHash) == 32 && play.Round <= maxPlays
	}
	if !ok {
		return terms{}, errors.New("its contents make no sense: restore it from a backup")
	}
	return decodeTerms(state.Terms)
}

func (m *Match) start(state *pb.MatchState) error {
	if err := m.net.Log().Restore(state.Log); err != nil {
		return err
	}
	for _, channel := range m.terms.channels(m.seatNames()) {
		m.net.Swarm(channel)
	}
	if err := m.restoreRounds(state.Plays); err != nil {
		return err
	}
	if err := m.restoreAssets(); err != nil {
		return err
	}
	m.crew.run(m.tend)
	return m.net.Start()
}

func (m *Match) stop() error {
	m.net.Close()
	m.crew.stop()
	m.mu.Lock()
	defer m.mu.Unlock()
	var errs []error
	for _, g := range m.games {
		errs = append(errs, g.rest())
	}
	for _, r := range m.rounds {
		errs = append(errs, r.unload())
	}
	return errors.Join(errs...)
}

// save writes the state with the given log. The caller holds m.mu.
func (m *Match) save(log [][]byte) error {
	state := &pb.MatchState{Terms: m.terms.encode(), Secret: m.secret[:], Seats: m.seats, Log: log}
	for _, r := range m.rounds {
		state.Plays = append(state.Plays, &pb.PlayEntry{Id: r.id[:], Seat: r.seat, Round: r.number, SeedHash: r.seedHash[:], GameId: r.gameID})
	}
	if err := disk.Save(filepath.Join(m.dir, stateFile), state); err != nil {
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
	return m.net.Log().Append(m.host.key, facts, m.save)
}

// report makes the outcome of writing to the disk known, once for each change, and
// returns whether it went well. The caller holds m.mu.
func (m *Match) report(err error) bool {
	problem := ""
	if err != nil {
		problem = m.host.cfg.diskError(err).Error()
	}
	if problem != "" && problem != m.problem {
		m.logger.Error("The host cannot save, and will keep trying. Players keep what it lacks.", "error", problem)
	}
	m.problem = problem
	return err == nil
}

// Name returns the match's name.
func (m *Match) Name() string { return m.terms.name }

// Dir returns the folder that holds the match's tickets and archives.
func (m *Match) Dir() string { return m.dir }

// Settings returns the match's settings, with every field set.
func (m *Match) Settings() Settings { return m.terms.settings(m.seatNames()) }

func (m *Match) seatNames() []string {
	seats := make([]string, len(m.seats))
	for i, seat := range m.seats {
		seats[i] = seat.Name
	}
	return seats
}

// WatchTicket returns the ticket for spectators.
func (m *Match) WatchTicket() Ticket {
	relays := m.net.Relays()
	return Ticket{
		kind: WatchTicket, terms: m.terms, secret: m.secret, admission: m.secret.Admission(), relays: relays[:min(len(relays), ticketRelays)],
		host: gossip.Peer{Key: m.host.public(), Addrs: m.host.node.Addrs()},
	}
}

// PlayerTicket returns a seat's ticket.
func (m *Match) PlayerTicket(seat string) (Ticket, error) {
	for _, s := range m.seats {
		if names.Same(s.Name, seat) {
			t := m.WatchTicket()
			t.kind, t.seat, t.seatKey = PlayerTicket, s.Name, ed25519.NewKeyFromSeed(s.Key)
			return t, nil
		}
	}
	return Ticket{}, unknownSeat(seat, m.seatNames())
}

func unknownSeat(seat string, seats []string) error {
	return invalid("the match has no seat %q: choose one of %s", seat, strings.Join(seats, ", "))
}

// TicketFile returns the file in which the host keeps one of the match's tickets.
func (m *Match) TicketFile(t Ticket) string {
	if t.kind == PlayerTicket {
		return filepath.Join(m.dir, "players", names.File(t.seat)+".ticket")
	}
	return filepath.Join(m.dir, string(t.kind)+".ticket")
}

// writeTickets writes the watch ticket last, so that a script can wait for that one.
func (m *Match) writeTickets() error {
	m.writing.Lock()
	defer m.writing.Unlock()
	var tickets []Ticket
	for _, seat := range m.seats {
		t, err := m.PlayerTicket(seat.Name)
		if err != nil {
			return err
		}
		tickets = append(tickets, t)
	}
	for _, t := range append(tickets, m.RelayTicket(), m.WatchTicket()) {
		path, text := m.TicketFile(t), []byte(t.String()+"\n")
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, text) {
			continue
		}
		if err := disk.WriteSecret(path, text); err != nil {
			return m.host.cfg.diskError(err)
		}
	}
	return nil
}

func (m *Match) status() MatchStatus {
	status := MatchStatus{Name: m.terms.name, DelaySeconds: m.terms.delay.Seconds(), Seats: m.seatNames(), Rounds: []Round{}}
	for _, channel := range m.terms.channels(status.Seats) {
		status.Audience += m.net.Swarm(channel).Audience()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	status.Problem = m.problem
	status.Audience += m.relayAudience()
	for _, g := range m.games {
		status.Rounds = append(status.Rounds, m.gameStatus(g))
	}
	for _, r := range m.rounds {
		if !m.terms.sameGame {
			status.Rounds = append(status.Rounds, r.status())
		}
	}
	return status
}
