package ticket_test

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestSettingsAtEachLimit(t *testing.T) {
	for _, c := range []struct {
		with      func(time.Duration) ticket.Settings
		low, high time.Duration
		words     []string
	}{
		{func(d time.Duration) ticket.Settings { return ticket.Settings{Delay: d} }, time.Second, 6 * time.Hour, []string{"the delay", "from 1s to 6h"}},
		{func(d time.Duration) ticket.Settings { return ticket.Settings{Delay: time.Minute, Lead: d} }, time.Millisecond, 30 * time.Second, []string{"the lead", "to 30s, which is half the delay"}},
		{func(d time.Duration) ticket.Settings { return ticket.Settings{Interval: d} }, 100 * time.Millisecond, 10 * time.Second, []string{"the interval", "from 100ms to 10s"}},
		{func(d time.Duration) ticket.Settings { return ticket.Settings{Grace: d} }, time.Second, 24 * time.Hour, []string{"the grace", "from 1s to 24h"}},
	} {
		for _, d := range []time.Duration{0, c.low, c.high} {
			testkit.Check(t, c.with(d).Check("final"))
		}
		for _, d := range []time.Duration{-c.low, c.low - 1, c.high + 1} {
			testkit.WantError(t, c.with(d).Check("final"), fault.ErrInvalid, c.words...)
		}
	}
}

func TestSettingsCheckNames(t *testing.T) {
	var seats []string
	for i := range 257 {
		seats = append(seats, fmt.Sprint("seat ", i))
	}
	testkit.Check(t, ticket.Settings{Players: seats[:256]}.Check("final"))
	testkit.WantError(t, ticket.Settings{Players: seats}.Check("final"), fault.ErrInvalid, "257 seats", "at most 256")
	testkit.WantError(t, ticket.Settings{}.Check(""), fault.ErrInvalid, "the name", "is empty")
	testkit.WantError(t, ticket.Settings{Players: []string{"ann", "a\nb"}}.Check("final"), fault.ErrInvalid, `"a\nb"`, "control character")
	testkit.WantError(t, ticket.Settings{Players: []string{"ann", "bob", "ANN"}}.Check("final"), fault.ErrInvalid, `"ann" and "ANN"`)
}

func TestNewMatchDefaults(t *testing.T) {
	ann := []string{"ann"}
	for _, c := range []struct{ asked, want ticket.Settings }{
		{ticket.Settings{Players: ann}, ticket.Settings{Players: ann, Delay: 3 * time.Minute, Lead: 30 * time.Second, Interval: time.Second, Grace: 2 * time.Minute, Game: "raw", HoldPauses: true, CasterDelay: 30 * time.Second}},
		{ticket.Settings{Players: ann, Delay: time.Second + 1}, ticket.Settings{Players: ann, Delay: 1001 * time.Millisecond, Lead: 500 * time.Millisecond, Interval: time.Second, Grace: 2 * time.Minute, Game: "raw", HoldPauses: true, CasterDelay: 501 * time.Millisecond}},
	} {
		made, err := ticket.NewTerms("final", c.asked)
		testkit.Check(t, err)
		stored, err := ticket.DecodeTerms(made.Encode())
		got := stored.Settings()
		if got.Players = ann; err != nil || !reflect.DeepEqual(got, c.want) || got.Differences(c.asked, got) != nil {
			t.Errorf("%+v gives %+v, %v", c.asked, got, err)
		}
	}
	_, err := ticket.NewTerms("final", ticket.Settings{Players: ann, Lead: 2 * time.Minute})
	testkit.WantError(t, err, fault.ErrInvalid, "to 1m30s, which is half the delay")
	_, err = ticket.NewTerms("final", ticket.Settings{})
	testkit.WantError(t, err, fault.ErrInvalid, "name its players")
}
