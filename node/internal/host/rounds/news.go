package rounds

import (
	"strings"

	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
)

// news announces what spectators' screens come to show. Public events come from that view
// alone, so none can spoil.
type news struct {
	cursor uint64
	said   map[programme.Key]status.RoundState
}

// restore finds what has been announced of each round.
func (n *news) restore(m *base.Match, p *programme.Programme) {
	n.said = map[programme.Key]status.RoundState{}
	rounds, _ := p.Public(0, m.Now(), 0)
	for _, r := range rounds {
		if r.State == status.Whole || r.State == status.Incomplete { // its events may be forgotten by now
			n.said[programme.Key{Seat: r.Seat, Number: r.Number}] = r.State
		}
	}
	events, _ := m.Events.After(0)
	for _, e := range events {
		if e.Public && e.Round > 0 {
			n.said[programme.Key{Seat: e.Name, Number: e.Round}] = status.RoundState(strings.ReplaceAll(e.Kind, "_", " "))
		}
	}
}

func (n *news) announce(m *base.Match, p *programme.Programme, b *store.Batch) {
	var rounds []status.Round
	rounds, n.cursor = p.Public(n.cursor, m.Now(), 0)
	for _, r := range rounds {
		key := programme.Key{Seat: r.Seat, Number: r.Number}
		if old := n.said[key]; old != r.State && (old == "" || r.State != status.Countdown) {
			n.said[key] = r.State
			b.Events.Public(strings.ReplaceAll(string(r.State), " ", "_"), r.Seat, uint32(r.Number), "R%s %s.", programme.NameRound(r.Seat, r.Number)[1:], stateWords(r))
		}
	}
}

func stateWords(r status.Round) string {
	switch r.State {
	case status.Countdown:
		return "goes on the air at " + r.Airs.UTC().Format("15:04:05 UTC")
	case status.OnAir:
		return "is on the air"
	case status.Whole:
		return "is over"
	default:
		return "is over, and incomplete: " + r.Problem
	}
}
