package rounds

import (
	"bytes"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func TestPublicEventsSpoilNothing(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		game := s.Record(site, p, s.Noise(40*time.Second))
		s.At(10 * time.Second)
		mend := site.Cut()
		s.At(20 * time.Second)
		mend()
		<-game.Done
		ended := time.Now()
		next := s.Record(site, p, s.Noise(10*time.Second))
		s.At(70 * time.Second)
		s.Must(s.Host.CloseMatch(stage.MatchName))
		s.At(harness.Delay + 10*time.Second)
		s.Must(s.Server.Kill())
		s.Must(s.StartHost())
		s.Archived("alice", 2, next)
		time.Sleep(3 * time.Second)

		public := slices.DeleteFunc(s.Events(true), func(kind string) bool { return kind == "countdown" })
		if want := []string{"created", "on_air", "whole", "on_air", "whole", "closed"}; !slices.Equal(slices.Sorted(slices.Values(public)), slices.Sorted(slices.Values(want))) {
			t.Errorf("the public events are %q", public)
		}
		if want := []string{"recording", "away", "back"}; !slices.Equal(s.Events(false)[:3], want) || !slices.Contains(s.Events(false), "resumed") {
			t.Errorf("the private events are %q", s.Events(false))
		}
		events := s.Match.Events(0)
		for i, e := range events {
			spoils := e.Round == 2 || e.Kind == "whole" || e.Kind == "closed"
			if e.Number != uint64(i+1) || e.Public && spoils && e.Time.Sub(ended) < harness.Delay-time.Second {
				t.Errorf("event %d, %v after the first game ended, is %+v", i+1, e.Time.Sub(ended), e)
			}
		}
		if later, err := s.Match.WaitEvents(s.T.Context(), 3); err != nil || len(later) != len(events)-3 {
			t.Errorf("%d of %d events follow the third", len(later), len(events))
		}
	})
}

func TestEventNumbersOutlastDamage(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		seen, err := s.Match.WaitEvents(s.T.Context(), 0)
		s.Must(err)
		s.Must(s.Server.Stop())
		if _, err := s.Match.WaitEvents(s.T.Context(), seen[0].Number); err == nil {
			t.Error("a stopped match has more events")
		}
		s.Edit(filepath.Join(s.Match.Dir(), "state"), func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("is open"), []byte("is OPEN")) })
		s.Must(s.StartHost())
		if next, err := s.Match.WaitEvents(s.T.Context(), 0); err != nil || next[0].Kind != "resumed" || next[0].Number <= seen[0].Number {
			t.Errorf("after the damage come %+v, %v", next, err)
		}
	})
}

func TestDiagnosticsShowAnOutageAsMissing(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		site := s.NewSite("alice", world.Link{Latency: 40 * time.Millisecond})
		site.Step(90 * time.Second)
		p, err := site.NewPlayer("alice")
		s.Must(err)
		s.Record(site, p, s.Noise(15*time.Minute))
		s.At(21 * time.Second)
		mend := site.Cut()
		s.At(41 * time.Second)
		if left := s.Round("alice", 1).Recording.RepairSeconds; left == nil || math.Abs(*left-(harness.Delay-20*time.Second).Seconds()) > 2 {
			t.Errorf("20 s into an outage, the time left is %v", left)
		}
		mend()
		s.At(61 * time.Second)
		if left := s.Round("alice", 1).Recording.RepairSeconds; left != nil {
			t.Errorf("after the repair, the time left is %v", *left)
		}

		samples := s.Match.Diagnostics().Seats[0].Samples
		before, during, after := samples[3], samples[6], samples[11]
		if during.Gaps != nil || during.RoundTripSeconds != nil || during.ClockOffsetSeconds != nil || during.Path != "" {
			t.Errorf("during the outage, the sample is %+v", during)
		}
		for _, sample := range []node.SeatSample{before, after} {
			if *sample.Gaps != 0 || *sample.RoundTripSeconds < 0.04 || *sample.RoundTripSeconds > 0.2 ||
				math.Abs(*sample.ClockOffsetSeconds-90) > 0.05 || !strings.HasPrefix(sample.Path, strings.TrimSuffix(site.Addr(0), "0/quic-v1")) {
				t.Errorf("%d gaps, a round trip of %v s and an offset of %v s at %s", *sample.Gaps, *sample.RoundTripSeconds, *sample.ClockOffsetSeconds, sample.Path)
			}
		}
		if after.ResendsAnswered < 19 || after.ResendsAsked != after.ResendsAnswered+after.ResendsFailed {
			t.Errorf("after 20 s without the player, the counts are %+v", after.SeatCounts)
		}
		s.At(12 * time.Minute)
		if d := s.Match.Diagnostics(); len(d.Samples) != 120 || len(d.Seats[0].Samples) != 120 || d.Samples[119].BytesReceived < 700_000 {
			t.Errorf("%d samples are kept, and the last is %+v", len(d.Samples), d.Samples[len(d.Samples)-1])
		}
	})
}
