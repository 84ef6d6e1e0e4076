package trial

import (
	"slices"
	"testing"
	"time"
)

// threeSeconds measures blocks 2 to 4 of a game that writes a byte a second.
func threeSeconds() (*Plan, time.Time) {
	p := &Plan{Delay: 10 * time.Second, Spectators: []Spectator{{}}, Script: Script{From: time.Second, To: 4 * time.Second, Length: 5 * time.Second}}
	for i := range 5 {
		p.Script.add(time.Duration(i)*time.Second, []byte{byte(i)})
	}
	return p, time.Unix(0, 0)
}

func TestAStallIsAPauseBeyondTheGamesOwn(t *testing.T) {
	p, start := threeSeconds()
	tally := newTally(p, start)
	for i, ms := range []time.Duration{11_000, 12_000, 13_700, 14_000, 15_200} {
		tally.Played([]byte{byte(i)}, start.Add(p.Begins()+ms*time.Millisecond))
		tally.Key(start.Add(p.Begins()+time.Duration(i+1)*Interval+p.Delay), p.Delay+time.Duration(i))
	}
	whole, stall, late := tally.sum(start.Add(time.Hour))
	if !whole || stall != 700*time.Millisecond || !slices.Equal(late, []time.Duration{1, 2, 3}) {
		t.Errorf("got %v, %v, %v", whole, stall, late)
	}
}

func TestWhatNeverComesIsLateUntilTheEnd(t *testing.T) {
	p, start := threeSeconds()
	tally := newTally(p, start)
	tally.Played([]byte{0}, start.Add(p.Begins()+11*time.Second))
	whole, stall, late := tally.sum(start.Add(p.Begins() + 20*time.Second))
	if whole || stall != 8*time.Second || !slices.Equal(late, []time.Duration{8 * time.Second, 7 * time.Second, 6 * time.Second}) {
		t.Errorf("got %v, %v, %v", whole, stall, late)
	}
}

func TestOneWrongByteIsNotWhole(t *testing.T) {
	p, start := threeSeconds()
	tally := newTally(p, start)
	for _, b := range []byte{0, 1, 9, 3, 4} {
		tally.Played([]byte{b}, start)
	}
	if whole, _, _ := tally.sum(start); whole {
		t.Error("it is called whole")
	}
}
