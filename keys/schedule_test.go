package keys

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// sealTimes is the naive schedule: for each block, the earliest time by which it
// is known to have been sealed.
type sealTimes map[uint64]time.Duration

func (m sealTimes) prove(a Age, now time.Duration) {
	for n := uint64(1); n <= a.Number; n++ {
		if by, ok := m[n]; !ok || now-max(a.Age, 0) < by {
			m[n] = now - max(a.Age, 0)
		}
	}
}

func (m sealTimes) aged(wait, now time.Duration) (highest uint64) {
	for n, by := range m {
		if now-by >= wait+wait/5000 {
			highest = max(highest, n)
		}
	}
	return highest
}

func seconds(low, high int) *rapid.Generator[time.Duration] {
	return rapid.Map(rapid.IntRange(2*low, 2*high), func(halves int) time.Duration { return time.Duration(halves) * time.Second / 2 })
}

func TestScheduleAgainstModel(t *testing.T) {
	const delay = 20 * time.Second
	rapid.Check(t, func(t *rapid.T) {
		var s Schedule
		var now time.Duration
		model := sealTimes{}
		t.Repeat(map[string]func(*rapid.T){
			"prove": func(t *rapid.T) {
				a := Age{rapid.Uint64Range(0, 40).Draw(t, "block"), seconds(-2, 25).Draw(t, "age")}
				s.Prove(a, now)
				model.prove(a, now)
			},
			"wait":   func(t *rapid.T) { now += seconds(0, 8).Draw(t, "time") },
			"forget": func(*rapid.T) { s.Forget(delay, now) },
			"hand over": func(t *rapid.T) {
				limit := rapid.IntRange(1, 5).Draw(t, "limit")
				ages := s.Ages(limit, now)
				if len(ages) > limit || len(model) > 0 && ages[len(ages)-1].Number != uint64(len(model)) {
					t.Fatalf("%v: want at most %d ages, ending with block %d", ages, limit, len(model))
				}
				for _, a := range ages {
					if a.Age > now-model[a.Number] {
						t.Fatalf("%v is older than can be proved", a)
					}
				}
			},
			"": func(t *rapid.T) {
				for _, wait := range []time.Duration{delay / 2, delay} {
					aged := model.aged(wait, now)
					if got := s.Aged(wait, now); got != aged {
						t.Fatalf("block %d is %v old; want %d", got, wait, aged)
					}
					next, ok := s.Next(wait, now)
					if ok != (aged < uint64(len(model))) || ok && (model.aged(wait, now+next-1) != aged || model.aged(wait, now+next) == aged) {
						t.Fatalf("the block after %d is due in %v, %v", aged, next, ok)
					}
				}
				released := model.aged(delay, now)
				for n := uint64(1); n <= 41; n++ {
					by, sealed := model[n]
					// Forget may make a released block look younger, but never unreleased.
					got, ok := s.Age(n, now)
					if ok != sealed || ok && (got.Age > now-by || got.Age < now-model[max(n, released)]) {
						t.Fatalf("block %d has the age %v, %v; want %v, %v", n, got.Age, ok, now-by, sealed)
					}
				}
			},
		})
	})
}

func TestFastClockReleasesNothingEarly(t *testing.T) {
	fast := func(d time.Duration) time.Duration { return d + d/1_000_000*200 }
	for _, delay := range []time.Duration{time.Second, 3 * time.Minute, 6 * time.Hour} {
		var s Schedule
		s.Prove(Age{Number: 1}, 0)
		if s.Aged(delay, fast(delay)-1) != 0 || s.Aged(delay, fast(delay)) != 1 {
			t.Errorf("a clock that gains 200 ppm does not release at exactly %v", delay)
		}
	}
}

func TestSecondHolderIsNeverEarly(t *testing.T) {
	const delay, blocks = time.Minute, 50
	rapid.Check(t, func(t *rapid.T) {
		var player, host Schedule
		for n := range uint64(blocks) {
			player.Prove(Age{Number: n + 1}, time.Duration(n+1)*time.Second)
		}
		offset, arrival := seconds(-5000, 5000).Draw(t, "offset"), blocks*time.Second+seconds(0, 30).Draw(t, "transit")
		for _, a := range rapid.Permutation(player.Ages(rapid.IntRange(1, 60).Draw(t, "limit"), blocks*time.Second)).Draw(t, "order") {
			host.Prove(a, arrival+offset)
		}
		for now := arrival; now < arrival+2*delay; now += 250 * time.Millisecond {
			if n := host.Aged(delay, now+offset); n > 0 && now < time.Duration(n)*time.Second+delay {
				t.Fatalf("block %d is released at %v", n, now)
			}
		}
		if n := host.Aged(delay, arrival+offset+delay+time.Second); n != blocks {
			t.Fatalf("a delay after the hand-over, only %d blocks are released", n)
		}
	})
}

func TestForgetBoundsTheScheduleByTheDelay(t *testing.T) {
	var s Schedule
	for n := range uint64(20_000) {
		now := time.Duration(n) * time.Second
		s.Prove(Age{Number: n + 1}, now)
		if s.Forget(time.Minute, now); len(s.marks) > 62 || cap(s.marks) > 512 {
			t.Fatalf("after %v there are %d marks in room for %d", now, len(s.marks), cap(s.marks))
		}
	}
	if got, want := s.Ages(2, 20_000*time.Second), []Age{{19_969, 32 * time.Second}, {20_000, time.Second}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAgesAreSpreadByTime(t *testing.T) {
	const delay, limit = 3 * time.Minute, 33
	var s, restarted Schedule
	sealed := []time.Duration{-time.Hour} // the recorder was away after its first block
	for at := time.Duration(0); at < delay; at += time.Second / 16 {
		if at >= 2*time.Minute || at%time.Second == 0 {
			sealed = append(sealed, at)
		}
	}
	for i, at := range sealed {
		s.Prove(Age{Number: uint64(i + 1)}, at)
	}
	ages := s.Ages(limit, delay)
	for _, a := range ages {
		restarted.Prove(a, delay)
	}
	for i, at := range sealed {
		a, ok := restarted.Age(uint64(i+1), delay)
		if late := delay - at - a.Age; !ok || len(ages) > limit || late < 0 || late > delay/32 {
			t.Fatalf("with %d ages, block %d is late by %v", len(ages), i+1, late)
		}
	}
}
