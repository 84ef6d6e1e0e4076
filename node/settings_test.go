package node

import (
	"fmt"
	"reflect"
	"testing"
	"time"
)

func TestSettingsAtEachLimit(t *testing.T) {
	for _, c := range []struct {
		with      func(time.Duration) Settings
		low, high time.Duration
		words     []string
	}{
		{func(d time.Duration) Settings { return Settings{Delay: d} }, time.Second, 6 * time.Hour, []string{"the delay", "from 1s to 6h"}},
		{func(d time.Duration) Settings { return Settings{Delay: time.Minute, Lead: d} }, time.Millisecond, 30 * time.Second, []string{"the lead", "to 30s, which is half the delay"}},
		{func(d time.Duration) Settings { return Settings{Interval: d} }, 100 * time.Millisecond, 10 * time.Second, []string{"the interval", "from 100ms to 10s"}},
		{func(d time.Duration) Settings { return Settings{Grace: d} }, time.Second, 24 * time.Hour, []string{"the grace", "from 1s to 24h"}},
	} {
		for _, d := range []time.Duration{0, c.low, c.high} {
			check(t, c.with(d).Check("final"))
		}
		for _, d := range []time.Duration{-c.low, c.low - 1, c.high + 1} {
			wantError(t, c.with(d).Check("final"), ErrInvalid, c.words...)
		}
	}
}

func TestSettingsCheckNames(t *testing.T) {
	var seats []string
	for i := range 257 {
		seats = append(seats, fmt.Sprint("seat ", i))
	}
	check(t, Settings{Players: seats[:256]}.Check("final"))
	wantError(t, Settings{Players: seats}.Check("final"), ErrInvalid, "257 seats", "at most 256")
	wantError(t, Settings{}.Check(""), ErrInvalid, "the match's name", "is empty")
	wantError(t, Settings{Players: []string{"ann", "a\nb"}}.Check("final"), ErrInvalid, `"a\nb"`, "control character")
	wantError(t, Settings{Players: []string{"ann", "bob", "ANN"}}.Check("final"), ErrInvalid, `"ann" and "ANN"`)
}

func TestNewMatchDefaults(t *testing.T) {
	ann := []string{"ann"}
	for _, c := range []struct{ asked, want Settings }{
		{Settings{Players: ann}, Settings{Players: ann, Delay: 3 * time.Minute, Lead: 30 * time.Second, Interval: time.Second, Grace: 2 * time.Minute, Game: "raw", HoldPauses: true, CasterDelay: 30 * time.Second}},
		{Settings{Players: ann, Delay: time.Second + 1}, Settings{Players: ann, Delay: 1001 * time.Millisecond, Lead: 500 * time.Millisecond, Interval: time.Second, Grace: 2 * time.Minute, Game: "raw", HoldPauses: true, CasterDelay: 501 * time.Millisecond}},
	} {
		made, err := newTerms("final", c.asked)
		check(t, err)
		stored, err := decodeTerms(made.encode())
		got := stored.settings()
		if got.Players = ann; err != nil || !reflect.DeepEqual(got, c.want) || got.differences(c.asked, got) != nil {
			t.Errorf("%+v gives %+v, %v", c.asked, got, err)
		}
	}
	_, err := newTerms("final", Settings{Players: ann, Lead: 2 * time.Minute})
	wantError(t, err, ErrInvalid, "to 1m30s, which is half the delay")
	_, err = newTerms("final", Settings{})
	wantError(t, err, ErrInvalid, "name its players")
}
