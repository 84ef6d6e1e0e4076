package programme

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

func TestProgramme(t *testing.T) {
	now := time.UnixMilli(1_000_000)
	round := func(seat string, number uint32, airsIn time.Duration, end *pb.RoundEnd) gossip.Fact {
		return RoundFact(&pb.RoundFact{Seat: seat, Number: number, AirsUnixMs: now.Add(airsIn).UnixMilli(), End: end})
	}
	p := Read([]gossip.Fact{
		{Key: MatchKey, Value: pb.Marshal(&pb.MatchFact{Seats: []string{"ann", "\x1b[2J", "bob", "eve"}})},
		{Key: "roster/ann", Value: []byte("from the future")},
		{Key: "round/ann/9", Value: []byte{0xff}},
		round("bob", 2, time.Minute, nil),
		round("bob", 1, -time.Hour, &pb.RoundEnd{Problem: "it is cut short"}),
		round("ann", 3, time.Second, nil), // showing it would give away that round 2 ends
		round("ann", 2, -time.Minute, nil),
		round("ann", 1, -time.Hour, &pb.RoundEnd{}),
	})
	var shown []string
	rounds, _ := p.Public(0, now, 0)
	for _, r := range rounds {
		shown = append(shown, fmt.Sprint(r.Seat, r.Number, r.State))
	}
	want := []string{fmt.Sprint("ann", 1, status.Whole), fmt.Sprint("ann", 2, status.OnAir), fmt.Sprint("bob", 1, status.Incomplete), fmt.Sprint("bob", 2, status.Countdown)}
	if fmt.Sprint(shown) != fmt.Sprint(want) || fmt.Sprint(p.Seats()) != "[ann bob eve]" {
		t.Errorf("got %q of %q; want %q", shown, p.Seats(), want)
	}
	for seat, want := range map[string]int{"ann": 2, "bob": 2, "eve": 1} {
		if got := p.Current(seat); got != want {
			t.Errorf("the current round of %s is %d, want %d", seat, got, want)
		}
	}
}

func FuzzFacts(f *testing.F) {
	f.Add(pb.Marshal(&pb.MatchFact{Seats: []string{"ann"}, Closed: true}),
		pb.Marshal(&pb.RoundFact{Seat: "ann", Number: 2, AirsUnixMs: 1 << 60, Conflict: 3}),
		pb.Marshal(&pb.RoundFact{Seat: "ann", Number: 1, End: &pb.RoundEnd{Held: []uint64{0, 5}, Problem: "two\nlines"}}))
	f.Fuzz(func(t *testing.T, match, first, second []byte) {
		p := Read([]gossip.Fact{{Key: MatchKey, Value: match}, {Key: roundPrefix + "1", Value: first}, {Key: roundPrefix + "2", Value: second}})
		shown := strings.Join(p.Seats(), "")
		rounds, _ := p.Public(0, time.UnixMilli(0), 0)
		for _, r := range rounds {
			l, ok := p.Find(r.Seat, r.Number)
			if shown += r.Seat + r.Problem + Stored(l.GetEnd()).String(); !ok || p.Current(r.Seat) < 1 {
				t.Fatalf("round %d of %q is shown and cannot be picked", r.Number, r.Seat)
			}
		}
		if strings.ContainsFunc(shown, unicode.IsControl) {
			t.Fatalf("%q would reach a terminal", shown)
		}
	})
}

func TestOnlyChangesAndRoundsOnTheAirAreListedAgain(t *testing.T) {
	p, now := New(nil), time.UnixMilli(0)
	for number := range uint32(100) {
		p.Apply([]gossip.Fact{RoundFact(&pb.RoundFact{Seat: "ann", Number: number + 1, Opening: fmt.Append(nil, number), End: &pb.RoundEnd{}})})
	}
	p.Apply([]gossip.Fact{RoundFact(&pb.RoundFact{Seat: "bob", Number: 1})})
	all, cursor := p.Public(0, now, 0)
	seventh, _ := p.Find("ann", 7)
	p.Apply([]gossip.Fact{{Key: RoundKey(seventh.RoundFact)}, RoundFact(&pb.RoundFact{Seat: "ann", Number: 101, Opening: seventh.Opening, End: &pb.RoundEnd{}})})
	if news, _ := p.Public(cursor, now, 0); len(all) != 101 || len(news) != 2 || news[0].Number != 101 || news[1].Seat != "bob" {
		t.Errorf("got %d rounds, and then %+v", len(all), news)
	}
	_, stays := p.Find("ann", 7)
	if moved, _ := p.Refresh(seventh); stays || moved.GetNumber() != 101 {
		t.Errorf("round 7 stays: %v; its play is now round %d", stays, moved.GetNumber())
	}
}
