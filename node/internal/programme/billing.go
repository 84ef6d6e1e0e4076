package programme

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// namedSeats is the most that a headline names.
const namedSeats = 4

// Billing returns the match's title, best-of and score, or nil. It must not be changed.
func (p *Programme) Billing() *pb.Billing {
	p.lock()
	defer p.mu.Unlock()
	return p.billing
}

// BillingFact returns the fact that tells them.
func BillingFact(b *pb.Billing) gossip.Fact {
	return gossip.Fact{Key: BillingKey, Value: pb.Marshal(b)}
}

// Players returns the seats that have not been removed.
func (p *Programme) Players() []string {
	return slices.DeleteFunc(p.Seats(), func(seat string) bool {
		who, _ := p.Member(status.SeatMember, seat)
		return who.GetLeft()
	})
}

// Bill gives a status, which has its rounds, the match's billing and its headline.
func Bill(m *status.Match, t ticket.Terms, b *pb.Billing, players []string, voids []Key) {
	m.Title, m.BestOf, m.Score = names.Line(b.GetTitle()), int(b.GetBestOf()), names.Line(b.GetScore())
	if m.Headline = cmp.Or(m.Title, m.Name); t.IsTournament() {
		return
	}
	if m.Tournament = t.Tournament; len(players) > 0 && len(players) <= namedSeats {
		m.Headline += ": " + strings.Join(players, " v ")
	}
	if game := cmp.Or(gameIn(m, status.OnAir, players, voids), gameIn(m, status.Countdown, players, voids)); game > 0 {
		m.Headline += fmt.Sprint(", game ", game)
	}
	if m.Score != "" {
		m.Headline += ", " + m.Score
	}
}

// gameIn returns which game of the match its rounds in some state are, or 0. A substitute's
// numbers tell nothing, since it has missed the rounds of the seat before it.
func gameIn(m *status.Match, state status.RoundState, players []string, voids []Key) (game int) {
	oldest := map[string]int{}
	for _, r := range m.Rounds {
		if r.Number > 0 && r.State == state {
			oldest[r.Seat] = min(cmp.Or(oldest[r.Seat], math.MaxInt), gameOf(r, voids))
		}
	}
	for seat, number := range oldest {
		if i := slices.Index(m.Seats, seat); i <= 0 || slices.Contains(players, m.Seats[i-1]) {
			game = max(game, number)
		}
	}
	return game
}
