package node

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/pb"
)

func TestProgramme(t *testing.T) {
	now := time.UnixMilli(1_000_000)
	round := func(seat string, number uint32, airsIn time.Duration, end *pb.RoundEnd) gossip.Fact {
		return roundFact(&pb.RoundFact{Seat: seat, Number: number, AirsUnixMs: now.Add(airsIn).UnixMilli(), End: end}, now)
	}
	p := readProgramme([]gossip.Fact{
		{Key: matchKey, Value: marshal(&pb.MatchFact{Seats: []string{"ann", "\x1b[2J", "bob", "eve"}})},
		{Key: "roster/ann", Value: []byte("from the future")},
		{Key: "round/ann/9", Value: []byte{0xff}},
		round("bob", 2, time.Minute, nil),
		round("bob", 1, -time.Hour, &pb.RoundEnd{Problem: "it is cut short"}),
		round("ann", 3, time.Second, nil), // showing it would give away that round 2 ends
		round("ann", 2, -time.Minute, nil),
		round("ann", 1, -time.Hour, &pb.RoundEnd{}),
	})
	var shown []string
	for _, r := range p.public(now, 0) {
		shown = append(shown, fmt.Sprint(r.Seat, r.Number, r.State))
	}
	want := []string{fmt.Sprint("ann", 1, Whole), fmt.Sprint("ann", 2, OnAir), fmt.Sprint("bob", 1, Incomplete), fmt.Sprint("bob", 2, Countdown)}
	if fmt.Sprint(shown) != fmt.Sprint(want) || fmt.Sprint(p.seats) != "[ann bob eve]" {
		t.Errorf("got %q of %q; want %q", shown, p.seats, want)
	}
	for seat, want := range map[string]int{"ann": 2, "bob": 2, "eve": 1} {
		if got := p.current(seat); got != want {
			t.Errorf("the current round of %s is %d, want %d", seat, got, want)
		}
	}
}

func FuzzFacts(f *testing.F) {
	f.Add(marshal(&pb.MatchFact{Seats: []string{"ann"}, Closed: true}),
		marshal(&pb.RoundFact{Seat: "ann", Number: 2, AirsUnixMs: 1 << 60, Conflict: 3}),
		marshal(&pb.RoundFact{Seat: "ann", Number: 1, End: &pb.RoundEnd{Held: []uint64{0, 5}, Problem: "two\nlines"}}))
	f.Fuzz(func(t *testing.T, match, first, second []byte) {
		p := readProgramme([]gossip.Fact{{Key: matchKey, Value: match}, {Key: roundPrefix + "1", Value: first}, {Key: roundPrefix + "2", Value: second}})
		shown := strings.Join(p.seats, "")
		for _, r := range p.public(time.UnixMilli(0), 0) {
			l, ok := p.find(r.Seat, r.Number)
			if shown += r.Seat + r.Problem + held(l.GetEnd()).String(); !ok || p.current(r.Seat) < 1 {
				t.Fatalf("round %d of %q is shown and cannot be picked", r.Number, r.Seat)
			}
		}
		if strings.ContainsFunc(shown, unicode.IsControl) {
			t.Fatalf("%q would reach a terminal", shown)
		}
	})
}
