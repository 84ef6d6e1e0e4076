package host

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
)

// Status returns the present of every play, which spectators must not see.
func (m *Match) Status() status.Match {
	m.mu.Lock()
	defer m.mu.Unlock()
	match := m.publicStatus()
	match.Problem, match.Closed, match.Rounds = m.problem, !m.closedAt.IsZero(), []status.Round{}
	match.Problem = cmp.Or(match.Problem, m.host.twinProblem())
	match.Chat = m.chat.status()
	// The log tells of a change of seats only once that spoils nothing.
	for i, listed := range match.Roster {
		for _, seat := range m.allSeats() {
			if seat.Removed && seat.Name == listed.Name && seatKind(seat) == listed.Kind {
				match.Roster[i].Left = true
			}
		}
	}
	for _, seat := range m.allSeats() {
		if _, unlisted := m.newcomers[seat.Name]; unlisted && !seat.Caster && !seat.Removed {
			match.Seats = append(slices.DeleteFunc(match.Seats, func(s string) bool { return s == seat.Name }), seat.Name)
			match.Roster = slices.DeleteFunc(match.Roster, func(who status.Member) bool { return who.Kind == status.SeatMember && who.Name == seat.Name })
			match.Roster = append(match.Roster, status.Member{Kind: status.SeatMember, Name: seat.Name})
		}
	}
	if len(m.Settings().Casters) > 0 {
		match.CasterDelaySeconds = m.terms.CasterDelay().Seconds()
	}
	for _, g := range m.games {
		match.Rounds = append(match.Rounds, m.gameStatus(g))
	}
	for _, r := range m.plays {
		if !m.terms.SameGame {
			match.Rounds = append(match.Rounds, r.status())
		}
	}
	return match
}

// PublicStatus returns only what a spectator's status would hold.
func (m *Match) PublicStatus() status.Match {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.publicStatus()
}

func (m *Match) publicStatus() status.Match {
	match, _ := m.programme.Status(m.terms, 0, m.host.cfg.Machine.Now(), 0)
	match.Audience = m.audience()
	return match
}

func (r *hostPlay) status() status.Round {
	round := status.Round{Seat: r.seat, Number: int(r.number), State: status.Countdown}
	if r.fact != nil {
		round = programme.DescribeRound(r.fact)
	}
	if r.copy != nil {
		round.Recording = r.copy.recording()
		if r.fact.GetEnd() != nil {
			round.Recording.RepairSeconds = nil
		}
		if r.fact == nil {
			round.Airs = r.copy.airs()
		}
		if round.State == status.OnAir && round.Recording.Released == 0 {
			round.State = status.Countdown
		}
	}
	return round
}

func (m *Match) gameStatus(g *game) status.Round {
	round := status.Round{Number: int(g.number), State: status.Countdown}
	if g.fact != nil {
		round = programme.DescribeRound(g.fact)
	}
	for _, r := range m.plays {
		if r.number != g.number && (!r.joining.adds(g.number) || g.fact.GetEnd() != nil) {
			continue
		}
		own := r.status()
		play := status.RoundPlay{Seat: r.seat, Recording: own.Recording, Diverged: programme.DivergenceOf(g.fact, r.id)}
		if legs := g.fact.GetLegs(); len(legs) > 0 && bytes.Equal(legs[len(legs)-1].Play, r.id[:]) {
			play.Followed, round.Recording = true, own.Recording
			if own.State == status.Countdown && len(legs) == 1 {
				round.State = status.Countdown
			}
		}
		round.Plays = append(round.Plays, play)
	}
	// A gap reaches spectators only in the followed copy, and only if no other can take over.
	covered := slices.ContainsFunc(round.Plays, func(p status.RoundPlay) bool {
		return p.Diverged == "" && p.Recording != nil && !p.Recording.Ended && p.Recording.Connected && p.Recording.Missing == ""
	})
	for _, p := range round.Plays {
		if p.Recording != nil && (covered || !p.Followed) {
			p.Recording.RepairSeconds = nil
		}
	}
	return round
}
