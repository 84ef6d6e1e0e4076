package view_test

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/view"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// behind returns a round for a spectator that stays some intervals behind.
func behind(t *testing.T, letters string, intervals time.Duration) *memory {
	m, p := record(t, letters), programme.New(nil)
	m.match.Behind, m.match.Programme = intervals*interval, p
	ctx, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)
	go p.Lag(m.match.Behind, m.match.Terms.Lead, time.Now)(ctx)
	p.Apply([]gossip.Fact{matchFact(false)})
	return m
}

func TestBehindShowsNothingSooner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := behind(t, "mbc", 10)
		m.list(0, nil)
		m.air(1)
		v, done := m.watch(t, view.Pick{}), make(chan struct{})
		go func() {
			defer close(done)
			wantPlay(t, v, "m@10.525 b@11.525 c@12.525 .@12.525")
		}()
		time.Sleep(9 * interval)
		if p := v.Progress(); p.Phase != status.Counting || p.AirsInSeconds != interval.Seconds() || p.ReleasedSeconds != 0 || p.Details != nil {
			t.Errorf("before it airs: %+v", p)
		}
		time.Sleep(5 * interval / 2)
		if p := v.Progress(); p.Phase != status.Playing || p.ReleasedSeconds != 2*interval.Seconds() || p.Details["map"] != "1" {
			t.Errorf("after two keys: %+v", p)
		}
		<-done
	})
}

func TestBehindStopsWhereThePauseWas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := behind(t, "abcd", 10)
		m.match.Terms.HoldPauses = true
		m.list(0, nil)
		for i, at := range []time.Duration{0, 1, 7, 8} {
			time.AfterFunc(at*interval, func() { m.release(blocks.Span(1, uint64(i+1))) })
		}
		wantPlay(t, m.watch(t, view.Pick{}), "a@10.525 b@11.525 c@17.525 d@18.525")
	})
}

func TestBehindJoinsInTheMiddle(t *testing.T) {
	for _, c := range []struct {
		pick view.Pick
		want string
	}{
		{view.Pick{}, "A@0 b@0 C@0 d@0.525 e@1.525 F@2.525 g@3.525 h@4.525"},
		{view.Pick{From: view.Live}, "C@0 d@0.525"},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := behind(t, "AbCdeFgh", 3)
			m.list(-6*interval, nil)
			m.air(7)
			wantPlay(t, m.watch(t, c.pick), c.want)
		})
	}
}

func TestBehindIsToldOfALossAsLate(t *testing.T) {
	var took [2]time.Duration
	for i, intervals := range []time.Duration{0, 30} {
		synctest.Test(t, func(t *testing.T) {
			m, began := record(t, "abc"), time.Now()
			if intervals > 0 {
				m = behind(t, "abc", intervals)
			}
			m.list(0, nil)
			m.release(blocks.Span(1, 1))
			time.AfterFunc(time.Minute, func() {
				fact := programme.RoundFact(&pb.RoundFact{Seat: "ann", Number: 1, Opening: m.play.Bytes(), End: &pb.RoundEnd{Held: blocks.Span(1, 1).Pack()}})
				fact.Received = time.Now()
				m.match.Programme.Apply([]gossip.Fact{fact})
			})
			_, err := io.ReadAll(m.watch(t, view.Pick{}))
			testkit.WantError(t, err, fault.ErrIncomplete, "cut short")
			took[i] = time.Since(began)
		})
	}
	if took[1] < time.Minute+30*interval || took[1] > took[0]+30*interval {
		t.Errorf("it was told after %v, and others after %v", took[1], took[0])
	}
}
