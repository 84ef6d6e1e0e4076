package simnet

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

func smallEvent() Config {
	cfg := Config{Spectators: 24, Arrival: 2 * time.Second, Duration: 15 * time.Second, Delay: 6 * time.Second, Loss: 0.02, Seed: 1}
	if testing.Short() {
		cfg.Spectators, cfg.Duration = 8, 6*time.Second
	}
	return cfg
}

func mustRun(t *testing.T, cfg Config) Result {
	t.Helper()
	r, err := Run(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func between(t *testing.T, what string, got, low, high int) {
	t.Helper()
	if got < low || got > high {
		t.Errorf("%s is %d, want %d to %d", what, got, low, high)
	}
}

// The bounds are loose, since no two runs are the same. The lower ones catch a
// simulator that has stopped counting.
func TestASmallEventCostsLessThanTheBaselines(t *testing.T) {
	t.Parallel()
	r := mustRun(t, smallEvent())
	p, ours := r.Payload, r.Delaycast
	between(t, "the payload", p, 2290, 2310)
	for name, c := range map[string]*Cost{"delaycast": ours, "gossipsub": r.GossipSub, "tuned": r.Tuned, "tuned-push": r.TunedPush, "central": r.Central} {
		t.Logf("%s: %+v", name, *c)
		between(t, name+"'s whole spectators", c.Whole, r.Spectators, r.Spectators)
		between(t, name+"'s median key lateness", c.KeyLateP50Ms, 10, 400)
		between(t, name+"'s p99 key lateness", c.KeyLateP99Ms, 10, 1200)
	}
	between(t, "a spectator's download", ours.Download, p, 3*p/2+2000)
	between(t, "the player's upload", ours.PlayerUpload, 2*p, 5*p+4000)
	between(t, "the host's upload", ours.HostUpload, 0, 5*p+4000)
	between(t, "GossipSub's download", r.GossipSub.Download, 2*ours.Download, 20*p)
	between(t, "tuned GossipSub's download", r.Tuned.Download, p, r.TunedPush.Download)
	between(t, "its download when it pushes", r.TunedPush.Download, p, r.GossipSub.Download/2)
	// Two links of 5 to 35 ms lie between a key holder and a spectator.
	between(t, "the network's latency", ours.NetworkP50Ms, 10, min(70, ours.KeyLateP50Ms))
	between(t, "the copies, in hundredths", round(100*ours.Copies), 100*ours.Download/p, 100*ours.Download/p+1)
	between(t, "the central relay's upload", r.Central.HostUpload, r.Spectators*p, r.Spectators*p*3/2)
}

func TestAHardEventIsWholeForThoseWhoStay(t *testing.T) {
	t.Parallel()
	cfg := smallEvent()
	cfg.Seats, cfg.Churn, cfg.Undialable, cfg.Uplinks = 2, 0.25, 0.5, []int64{125_000, 2_500_000}
	cfg.Only = []string{"delaycast", "central"}
	r := mustRun(t, cfg)
	stayed := cfg.Spectators * 3 / 4
	if r.Stayed != stayed || r.Delaycast.Whole != stayed || r.Central.Whole != stayed || r.GossipSub != nil {
		t.Errorf("got %+v with %+v and %+v", r, r.Delaycast, r.Central)
	}
	between(t, "the longest stall", r.Delaycast.StallMaxMs, 0, 5000)
}

func TestFiguresCoverEverySeatThatIsFollowed(t *testing.T) {
	t.Parallel()
	r := mustRun(t, Config{Spectators: 3, Seats: 3, Follow: 2, Rate: 10_000, Duration: 3 * time.Second, Delay: 2 * time.Second})
	for name, c := range map[string]*Cost{"delaycast": r.Delaycast, "gossipsub": r.GossipSub, "tuned": r.Tuned, "tuned-push": r.TunedPush, "central": r.Central} {
		between(t, name+"'s whole spectators", c.Whole, 3, 3)
		between(t, name+"'s latest key", c.KeyLateMaxMs, 10, 400)
	}
	between(t, "the download", r.Delaycast.Download, 2*r.Payload, 3*r.Payload)
}

func TestRelaysCarryThoseWhoCannotBeDialled(t *testing.T) {
	t.Parallel()
	r := mustRun(t, Config{Spectators: 6, Relays: 2, Undialable: 1, Duration: 3 * time.Second, Delay: 2 * time.Second, Only: []string{"delaycast"}})
	between(t, "whole spectators", r.Delaycast.Whole, 6, 6)
	between(t, "the latest key", r.Delaycast.KeyLateMaxMs, 10, 400)
	between(t, "the relays' upload", r.Delaycast.RelayUpload, max(r.Payload, r.Delaycast.RelayUploadMax+1), 20*r.Payload)
}

func TestSeveralSeedsGiveEachFiguresMedianAndRange(t *testing.T) {
	t.Parallel()
	cfg := Config{Spectators: 1, Duration: time.Second, Delay: time.Second, Only: []string{"central"}}
	var latencies []int
	for cfg.Seed = 5; cfg.Seed < 8; cfg.Seed++ {
		latencies = append(latencies, mustRun(t, cfg).Central.NetworkP50Ms)
	}
	slices.Sort(latencies)
	cfg.Seed, cfg.Seeds = 5, 3
	c := mustRun(t, cfg).Central
	got := []int{c.Least.NetworkP50Ms, c.NetworkP50Ms, c.Most.NetworkP50Ms}
	if !slices.Equal(got, latencies) || got[0] == got[2] || c.Least.Copies < 1 || c.Copies < c.Least.Copies || c.Most.Copies < c.Copies {
		t.Errorf("got %+v, from %+v to %+v, for latencies of %v", c, c.Least, c.Most, latencies)
	}
}

func TestFreeRidersPassNoBlockOn(t *testing.T) {
	t.Parallel()
	r := mustRun(t, Config{Spectators: 4, FreeRiders: 1, Rate: 20_000, Duration: 3 * time.Second, Delay: 2 * time.Second, Only: []string{"delaycast", "gossipsub"}})
	between(t, "the most that one uploads", r.Delaycast.UploadMax, 1, r.Payload/2)
	between(t, "the most that one uploads with GossipSub", r.GossipSub.UploadMax, 1, r.Payload/2)
}

func TestWhatComesBeforeTheFirstFrameIsSentButNotMeasured(t *testing.T) {
	t.Parallel()
	noise := func(size int) []byte { return stage.Noise(uint64(size), size, time.Second, time.Second)[0].Data }
	replay := &games.Replay{FirstFrame: 1, Records: []node.Record{{Data: noise(300_000)}}}
	for i := range 30 { // under the duration, so it is played again
		replay.Records = append(replay.Records, node.Record{Time: time.Hour + time.Duration(i)*100*time.Millisecond, Data: noise(100 + i)})
	}
	r := mustRun(t, Config{Spectators: 2, Replay: replay, Duration: 6 * time.Second, Delay: 2 * time.Second, Only: []string{"central"}})
	between(t, "the payload", r.Payload, 1100, 1250)
	between(t, "the download", r.Central.Download, r.Payload, 2*r.Payload)
	between(t, "whole spectators", r.Central.Whole, 2, 2)
}

func TestAGameThatDoesNotGetThroughIsNotWhole(t *testing.T) {
	t.Parallel()
	c := mustRun(t, Config{Spectators: 1, Loss: 0.999, Duration: time.Second, Delay: time.Second, Only: []string{"central"}}).Central
	if c.Whole != 0 || c.KeyLateP50Ms < 30_000 || c.StallMaxMs < 30_000 {
		t.Errorf("got %+v", *c)
	}
}

func TestAnInterruptedRunLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	for _, system := range []string{"delaycast", "gossipsub", "central"} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := Run(ctx, Config{Spectators: 3, Duration: time.Hour, Rate: 30, Only: []string{system}, Progress: func(string, float64) { cancel() }})
		cancel()
		if left, _ := os.ReadDir(dir); !errors.Is(err, context.Canceled) || len(left) > 0 {
			t.Errorf("%s: got %v, and %v is left", system, err, left)
		}
	}
}

func TestASenselessConfigIsRefused(t *testing.T) {
	for _, cfg := range []Config{
		{Spectators: -1}, {Spectators: MaxSpectators + 1}, {Seats: 257}, {Rate: -1}, {Rate: 1e6, Duration: time.Hour},
		{Duration: time.Millisecond}, {Arrival: -1}, {Loss: 1}, {Loss: math.NaN()}, {Churn: 1}, {Undialable: 2}, {FreeRiders: 2}, {Follow: 2},
		{Relays: -1}, {Seeds: -1},
		{Uplinks: []int64{0}}, {Only: []string{"cdn"}}, {Delay: time.Millisecond}, {Lead: time.Minute}, {Replay: &games.Replay{}},
	} {
		if _, err := Run(t.Context(), cfg); !errors.Is(err, node.ErrInvalid) {
			t.Errorf("%+v: got %v", cfg, err)
		}
	}
}
