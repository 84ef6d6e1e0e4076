package programme

import (
	"testing"

	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

func TestHeadlineCountsTheMatchsGames(t *testing.T) {
	on := func(seat string, number int) status.Round {
		return status.Round{Seat: seat, Number: number, State: status.OnAir}
	}
	for name, c := range map[string]struct {
		rounds []status.Round
		want   string
	}{
		"a substitute and its opponent": {[]status.Round{on("eve", 1), on("di", 2)}, ", game 2"},
		"a substitute alone":            {[]status.Round{on("eve", 1)}, ""},
		"after a void":                  {[]status.Round{on("di", 4)}, ", game 3"},
		"with the next about to air":    {[]status.Round{on("di", 1), {Seat: "di", Number: 2, State: status.Countdown}}, ", game 1"},
		"the same game":                 {[]status.Round{on("", 2)}, ", game 2"},
	} {
		m := status.Match{Name: "semi", Seats: []string{"cy", "eve", "di"}, Rounds: c.rounds}
		if Bill(&m, ticket.Terms{}, nil, m.Seats[1:], []Key{{"di", 3}}); m.Headline != "semi: eve v di"+c.want {
			t.Errorf("%s: %q", name, m.Headline)
		}
	}
}
