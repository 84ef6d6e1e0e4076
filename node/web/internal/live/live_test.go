package live

import (
	"slices"
	"testing"

	"github.com/delaycast/delaycast/node"
)

func TestRoundsKeepsWhatASeatsRowShows(t *testing.T) {
	both, ann := []node.RoundPlay{{Seat: "ann"}, {Seat: "bob"}}, []node.RoundPlay{{Seat: "ann"}}
	for name, c := range map[string]struct {
		all  []node.Round
		want []int
	}{
		"own games": {[]node.Round{
			{Seat: "ann", Number: 1, State: node.Whole}, {Seat: "bob", Number: 2, State: node.Incomplete},
			{Seat: "ann", Number: 3, State: node.OnAir}, {Seat: "ann", Number: 4, State: node.Countdown},
		}, []int{2, 3, 4}},
		"one game, which bob has left": {[]node.Round{
			{Number: 1, State: node.Whole, Plays: both}, {Number: 2, State: node.Whole, Plays: both},
			{Number: 3, State: node.Whole, Plays: ann}, {Number: 4, State: node.Whole, Plays: ann},
		}, []int{2, 4}},
	} {
		var got []int
		for _, r := range Rounds(c.all) {
			got = append(got, r.Number)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got rounds %v, want %v", name, got, c.want)
		}
	}
}

func TestIdle(t *testing.T) {
	over := []node.Round{{State: node.Whole}, {State: node.Incomplete}}
	if !Idle(node.MatchStatus{Closed: true, Rounds: over}) {
		t.Error("a match that is over is not idle")
	}
	for name, m := range map[string]node.MatchStatus{
		"open":       {Rounds: over},
		"watched":    {Closed: true, Audience: 1},
		"on the air": {Closed: true, Rounds: []node.Round{{State: node.OnAir}}},
	} {
		if Idle(m) {
			t.Errorf("a match that is %s is idle", name)
		}
	}
}
