package view_test

import (
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/view"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// finished returns a round that went off the air an hour ago.
func finished(t *testing.T, letters string) *memory {
	m, all := record(t, letters), blocks.Span(1, uint64(len(letters)))
	m.list(-time.Hour, &pb.RoundEnd{Held: all.Pack()})
	m.release(all)
	return m
}

// air releases a key each interval, from block first on, which comes now.
func (m *memory) air(first int) {
	m.release(blocks.Span(1, uint64(first)))
	for n := first + 1; n <= len(m.blocks); n++ {
		time.AfterFunc(time.Duration(n-first)*interval, func() { m.release(blocks.Span(1, uint64(n))) })
	}
}

// wantPlay reads as many records as want has words, such as "b@1.5": b, after that many
// intervals. A jump is marked with ^, and the round's end is a full stop.
func wantPlay(t *testing.T, v *view.Viewer, want string) {
	t.Helper()
	var got []string
	for began := time.Now(); len(got) < len(strings.Fields(want)); {
		record, err := v.Next()
		word := string(record.Data)
		if err == io.EOF {
			word = "."
		} else if testkit.Check(t, err); record.Jumped {
			word = "^" + word
		}
		got = append(got, fmt.Sprintf("%s@%v", word, float64(time.Since(began))/float64(interval)))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("got  %s\nwant %s", strings.Join(got, " "), want)
	}
}

func TestWhereAndHowFastThePastPlays(t *testing.T) {
	for _, c := range []struct {
		letters string
		pick    view.Pick
		want    string
	}{
		{"abc", view.Pick{}, "a@0 b@0 c@0 .@0"},
		{"abc", view.Pick{Speed: 1}, "a@0.5 b@1.5 c@2.5 .@2.5"},
		{"abc", view.Pick{Speed: 2}, "a@0.25 b@0.75 c@1.25"},
		{"abcd", view.Pick{From: 2 * interval, Speed: 1}, "a@0 b@0 c@0.5 d@1.5"},
		{"aBcDeF", view.Pick{From: 3 * interval, Speed: 1}, "B@0 c@0 D@0.5 e@1.5"},
		{"aBcDeF", view.Pick{From: 7 * interval / 2, Speed: 1}, "D@0 e@1"},
		{"aBcDeF", view.Pick{From: interval, Speed: 1}, "a@0 B@0.5"},
		{"aBcDe", view.Pick{From: time.Hour, Speed: 1}, "D@0 e@0 .@0"},
		{"aBcDe", view.Pick{From: view.Live}, "D@0 e@0 .@0"},
		{"abc", view.Pick{From: view.Live}, "a@0 b@0 c@0 .@0"},
		{"aBcDe", view.Pick{FromKeyframe: true, Speed: 1}, "D@0 e@1"},
	} {
		synctest.Test(t, func(t *testing.T) {
			c.pick.Round = 1
			v := finished(t, c.letters).watch(t, c.pick)
			if wantPlay(t, v, c.want); v.Progress().Skipped != (c.want[0] != 'a') {
				t.Errorf("%s: %+v", c.want, v.Progress())
			}
		})
	}
}

func TestNoSpeedGetsAheadOfTheKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := record(t, "abcde")
		m.list(-2*interval, nil)
		m.air(3)
		wantPlay(t, m.watch(t, view.Pick{Speed: 10}), "a@0.05 b@0.15 c@0.525 d@1.525 e@2.525")
	})
}

func TestSeekAndReturnToLive(t *testing.T) {
	for letters, want := range map[string][3]string{
		"AbCdEfGhi": {"G@0.525", "^C@0 d@0.5", "^G@0 h@0.5"},
		"abcdefghi": {"a@0 b@0 c@0 d@0 e@0 f@0 g@0.525", "^a@0 b@0 c@0 d@0.5", "e@0 f@0 g@0 h@0.5"},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := record(t, letters)
			m.list(-6*interval, nil)
			m.air(7)
			v := m.watch(t, view.Pick{From: view.Live})
			wantPlay(t, v, want[0])
			testkit.Check(t, v.Seek(3*interval, 1))
			wantPlay(t, v, want[1])
			wantPhase(t, v, status.Playing)
			testkit.Check(t, v.Seek(view.Live, 0))
			wantPlay(t, v, want[2])
			wantPlay(t, v, "i@1 .@1")
			testkit.Check(t, v.Seek(0, 0))
			wantPlay(t, v, "^"+letters[:1]+"@0")
		})
	}
}

func TestAChangeOfSpeedJumpsNowhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := finished(t, "ABCD").watch(t, view.Pick{Round: 1, Speed: 1})
		wantPlay(t, v, "A@0.5 B@1.5")
		testkit.Check(t, v.Seek(time.Duration(v.Progress().PositionSeconds*float64(time.Second)), 4))
		wantPlay(t, v, "C@0.25 D@0.5")
	})
}

func TestAStreamIsNeverSpliced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := finished(t, "abcDe").watch(t, view.Pick{Round: 1})
		wantPlay(t, v, "a@0")
		for _, speed := range []float64{-1, math.NaN(), math.Inf(1), 1e-9} {
			testkit.WantError(t, v.Seek(0, speed), fault.ErrInvalid, "speed")
		}
		testkit.Check(t, v.Seek(view.Live, 0))
		got, err := io.ReadAll(v)
		if testkit.WantError(t, err, fault.ErrInvalid, "cannot jump"); len(got) > 0 {
			t.Errorf("got %q", got)
		}
	})
}

func TestSeekDoesNotPassAHole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, have := record(t, "aBcdef"), blocks.Span(1, 6).Minus(blocks.Span(4, 4))
		m.list(-time.Hour, &pb.RoundEnd{Held: have.Pack()})
		m.release(have)
		got, err := io.ReadAll(m.watch(t, view.Pick{Round: 1, From: 7 * interval / 2}))
		if testkit.WantError(t, err, fault.ErrIncomplete, "missing: block 4"); string(got) != "Bc" {
			t.Errorf("got %q", got)
		}
	})
}

func TestDetailsAreThoseOfThePosition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := finished(t, "ambCdm").watch(t, view.Pick{Round: 1, From: view.Live})
		for _, step := range []struct{ want, detail string }{{"C@0 d@0", "2"}, {"m@0", "6"}, {"^a@0", ""}, {"m@0", "2"}} {
			if step.want[0] == '^' {
				testkit.Check(t, v.Seek(0, 0))
			}
			if wantPlay(t, v, step.want); v.Progress().Details["map"] != step.detail {
				t.Fatalf("after %s: %+v", step.want, v.Progress())
			}
		}
	})
}

func TestTryNextNeverWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, began, got := record(t, "abcd"), time.Now(), ""
		m.list(-2*interval, nil)
		m.air(3)
		v := m.watch(t, view.Pick{})
		for frame, err := 0, error(nil); err != io.EOF; frame++ {
			var record blocks.Record
			for ok := true; ok; got += string(record.Data) {
				record, ok, err = v.TryNext()
			}
			if got += "|"; time.Since(began) != time.Duration(frame)*interval/2 {
				t.Fatal("it has waited")
			}
			time.Sleep(interval / 2)
		}
		if got != "|ab|c||d|" && got != "ab||c||d|" {
			t.Errorf("the frames had %s", got)
		}
	})
}
