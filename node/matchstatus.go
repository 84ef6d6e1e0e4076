package node

import (
	"bytes"
	"cmp"
	"slices"
)

// Status returns the present of every play, which spectators must not see.
func (m *Match) Status() MatchStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	status := m.publicStatus()
	status.Problem, status.Closed, status.Rounds = m.problem, !m.closedAt.IsZero(), []Round{}
	status.Problem = cmp.Or(status.Problem, m.host.twinProblem())
	status.Chat = m.chat.status()
	// The log tells of a change of seats only once that spoils nothing.
	for i, listed := range status.Roster {
		for _, seat := range m.allSeats() {
			if seat.Removed && seat.Name == listed.Name && seatKind(seat) == listed.Kind {
				status.Roster[i].Left = true
			}
		}
	}
	for _, seat := range m.allSeats() {
		if _, unlisted := m.newcomers[seat.Name]; unlisted && !seat.Caster && !seat.Removed {
			status.Seats = append(slices.DeleteFunc(status.Seats, func(s string) bool { return s == seat.Name }), seat.Name)
			status.Roster = slices.DeleteFunc(status.Roster, func(who Member) bool { return who.Kind == SeatMember && who.Name == seat.Name })
			status.Roster = append(status.Roster, Member{Kind: SeatMember, Name: seat.Name})
		}
	}
	if len(m.Settings().Casters) > 0 {
		status.CasterDelaySeconds = m.terms.casterDelay().Seconds()
	}
	for _, g := range m.games {
		status.Rounds = append(status.Rounds, m.gameStatus(g))
	}
	for _, r := range m.plays {
		if !m.terms.sameGame {
			status.Rounds = append(status.Rounds, r.status())
		}
	}
	return status
}

// PublicStatus returns only what a spectator's status would hold.
func (m *Match) PublicStatus() MatchStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.publicStatus()
}

func (m *Match) publicStatus() MatchStatus {
	status := m.programme.status(m.terms, m.host.cfg.Machine.Now(), 0)
	status.Audience = m.audience()
	return status
}

func (r *hostPlay) status() Round {
	round := Round{Seat: r.seat, Number: int(r.number), State: Countdown}
	if r.fact != nil {
		round = describeRound(r.fact)
	}
	if r.copy != nil {
		round.Recording = r.copy.recording()
		if r.fact.GetEnd() != nil {
			round.Recording.RepairSeconds = nil
		}
		if r.fact == nil {
			round.Airs = r.copy.airs()
		}
		if round.State == OnAir && round.Recording.Released == 0 {
			round.State = Countdown
		}
	}
	return round
}

func (m *Match) gameStatus(g *game) Round {
	round := Round{Number: int(g.number), State: Countdown}
	if g.fact != nil {
		round = describeRound(g.fact)
	}
	for _, r := range m.plays {
		if r.number != g.number && (!r.joining.adds(g.number) || g.fact.GetEnd() != nil) {
			continue
		}
		own := r.status()
		play := RoundPlay{Seat: r.seat, Recording: own.Recording, Diverged: divergenceOf(g.fact, r.id)}
		if legs := g.fact.GetLegs(); len(legs) > 0 && bytes.Equal(legs[len(legs)-1].Play, r.id[:]) {
			play.Followed, round.Recording = true, own.Recording
			if own.State == Countdown && len(legs) == 1 {
				round.State = Countdown
			}
		}
		round.Plays = append(round.Plays, play)
	}
	// A gap reaches spectators only in the followed copy, and only if no other can take over.
	covered := slices.ContainsFunc(round.Plays, func(p RoundPlay) bool {
		return p.Diverged == "" && p.Recording != nil && !p.Recording.Ended && p.Recording.Connected && p.Recording.Missing == ""
	})
	for _, p := range round.Plays {
		if p.Recording != nil && (covered || !p.Followed) {
			p.Recording.RepairSeconds = nil
		}
	}
	return round
}
