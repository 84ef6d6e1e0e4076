package host

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/delaycast/delaycast/node/internal/host/billing"
	"github.com/delaycast/delaycast/node/internal/host/gauges"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
)

// Status returns the present of every play, which spectators must not see. It wakes no match.
func (m *Match) Status() status.Match {
	match := m.lastStatus((*session).status)
	if s := m.event().running(); s != nil { // a tournament's chat goes on while its match sleeps
		match.Chat = s.chat.Status()
	}
	m.mu.Lock()
	if m.failure != nil {
		match.Problem = m.failure.Error()
	}
	m.mu.Unlock()
	match.Problem = cmp.Or(match.Problem, m.host.twinProblem(), m.host.node.FrontProblem())
	return match
}

// PublicStatus returns only what a spectator's status would hold.
func (m *Match) PublicStatus() status.Match {
	if s := m.running(); s != nil {
		return s.publicStatus()
	}
	// Once a match is over, the organiser's status only adds to that.
	match := m.lastStatus((*session).publicStatus)
	match.CasterDelaySeconds, match.Chat, match.Presence, match.Rounds = 0, nil, nil, slices.Clone(match.Rounds)
	match.Rounds = slices.DeleteFunc(match.Rounds, func(r status.Round) bool { return r.State == status.Void })
	for i := range match.Rounds {
		match.Rounds[i].Plays = nil
	}
	slices.SortStableFunc(match.Rounds, func(a, b status.Round) int { return cmp.Or(cmp.Compare(a.Seat, b.Seat), a.Number-b.Number) })
	return match
}

// lastStatus returns what ask gives of the session, or the status with which the match fell asleep.
func (m *Match) lastStatus(ask func(*session) status.Match) status.Match {
	m.mu.Lock()
	s, kept := m.session, m.status
	m.mu.Unlock()
	if s != nil {
		return ask(s)
	}
	if kept == nil {
		kept = &status.Match{Name: m.Name(), DelaySeconds: m.terms.Delay.Seconds(), Closed: m.Closed(), Seats: m.Settings().Players, Rounds: []status.Round{}}
		if summary, err := m.store.Summary(); err != nil {
			kept.Problem = err.Error()
			return *kept
		} else if json.Unmarshal(summary.GetStatus(), kept) != nil {
			_ = m.use(func(s *session) error { *kept = ask(s); return nil }) // or else its name must do
			return *kept
		}
		m.mu.Lock()
		m.status = cmp.Or(m.status, kept)
		m.mu.Unlock()
	}
	match := *kept
	match.MissingUplink = 0                 // it sends nothing now
	match.Seats = slices.Clone(match.Seats) // the face copies the rest
	return match
}

// Diagnostics returns the samples of the match and of each of its seats. One that sleeps has none.
func (m *Match) Diagnostics() status.Diagnostics {
	if s := m.running(); s != nil {
		return s.Gauges.Diagnostics(m.sampledSeats())
	}
	return new(gauges.Match).Diagnostics(m.sampledSeats())
}

// sampledSeats has none of a tournament, whose plays are in its matches.
func (m *Match) sampledSeats() []string {
	if m.draw != nil {
		return nil
	}
	return m.Settings().Players
}

func (s *session) publicStatus() status.Match {
	match, _ := s.Programme.Status(s.Terms, 0, s.Now(), 0)
	match.Audience = s.relays.Audience()
	return match
}

// Live returns the matches that are awake, each with only its rounds that are under way.
func (h *Host) Live() []status.Match {
	var matches []status.Match
	for _, s := range h.sessions() {
		if !s.Terms.IsTournament() {
			matches = append(matches, s.statusWith(s.table.UnderWay()))
		}
	}
	slices.SortFunc(matches, func(a, b status.Match) int { return cmp.Compare(a.Name, b.Name) })
	return matches
}

func (s *session) status() status.Match { return s.statusWith(s.table.Status()) }

func (s *session) statusWith(rounds []status.Round) status.Match {
	match, _ := s.Programme.Status(s.Terms, math.MaxInt64, s.Now(), 0)
	match.Audience, match.Problem, match.Closed = s.relays.Audience(), s.Writer.Problem(), s.handle.Closed()
	match.Rounds, match.Chat, match.MissingUplink = rounds, s.chat.Status(), s.Gauges.MissingUplink()
	settings := s.handle.Settings()
	if s.seats.Describe(&match); len(settings.Casters) > 0 {
		match.CasterDelaySeconds = s.Terms.CasterDelay().Seconds()
	}
	programme.Bill(&match, s.Terms, billing.Latest(s.Store.Head()), settings.Players, programme.VoidKeys(s.Store.Head().Voids))
	for _, name := range settings.Players {
		connected, ready := s.event.recorders.Presence(name)
		match.Presence = append(match.Presence, status.Presence{Kind: status.SeatMember, Name: name, Connected: connected, Ready: ready})
	}
	for _, name := range settings.Casters {
		connected := s.event.casters.Connected(name)
		match.Presence = append(match.Presence, status.Presence{Kind: status.CasterMember, Name: name, Connected: connected, Ready: connected})
	}
	return match
}
