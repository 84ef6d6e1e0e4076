package uplinks

import (
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

const length = 30 * time.Second

var patient = node.Settings{Delay: 40 * time.Second}

// A spectator's bound is loose: it takes in the wait for the first block, and the search for neighbours.
// The host's is the target, and holds once the play has found its way.
func TestAnAudienceWithEnoughUplinkCarriesThePlay(t *testing.T) {
	for name, c := range map[string]struct {
		rate   int
		length time.Duration
		homes  []home
	}{
		"a mix":                   {20_000, length, []home{{up: 64_000}, {up: 256_000}, {up: 1_000_000}}},
		"no one parent is enough": {20_000, length, []home{{up: 150_000}, {up: 400_000}}},
		"free riders":             {20_000, length, []home{{up: 1_000_000}, {cap: 1}}},
		"too thin for a tree":     {5000, 2 * length, []home{{up: 128_000}}}, // giving the tree up takes 20 s
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, patient, harness.Lossy, func(s scene) {
				viewers := s.arrive(15, c.homes...)
				s.At(15 * time.Second)
				audience, size := meter(sitesOf(viewers)...), float64(c.rate)*c.length.Seconds()
				game := s.play("alice", c.rate, c.length)
				time.Sleep(patient.Delay/2 + c.length/2)
				host := meter(s.Server)
				time.Sleep(c.length / 2)
				_, up := host()
				s.OnTime(game, harness.Slack+time.Second, viewers...)
				down, _ := audience()
				s.atMost("the host's copies", up/(size/2), 3.5+3000/float64(c.rate))
				s.atMost("a spectator's copies", down/size, 1.15+350e3/size)
			})
		})
	}
}

// A shooter's broadcast comes in fragments, and a game's buffered file in flushes.
func TestAPlayIsCarriedHoweverItsBytesFallIntoBlocks(t *testing.T) {
	for name, c := range map[string]struct {
		rate, size   int
		step, length time.Duration
		settings     node.Settings
	}{
		"a lump every three seconds": {20_000, 15, 3 * time.Second, length, patient},
		"four blocks in each second": {500_000, 7, 50 * time.Millisecond, length / 2, node.Settings{Delay: 20 * time.Second}},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, c.settings, harness.Lossy, func(s scene) {
				viewers := s.arrive(c.size, home{up: 6 * c.rate}, home{up: 40 * c.rate})
				s.At(15 * time.Second)
				host := meter(s.Server)
				s.OnTime(s.playInSteps("alice", c.rate, c.step, c.length), harness.Slack+time.Second, viewers...)
				_, up := host()
				s.atMost("the host's copies", up/(float64(c.rate)*c.length.Seconds()), 4.5)
			})
		})
	}
}

// The others say that they have every block, and trickle. The latecomer has yet to learn that a second holds four.
func TestALatecomerAmongFreeRidersCatchesUpOnAHeavyPlay(t *testing.T) {
	harness.Run(t, node.Settings{Delay: 8 * time.Second, Shield: true}, world.Weather{}, func(s scene) {
		s.arrive(3, home{cap: 1})
		game := s.playInSteps("alice", 500_000, 50*time.Millisecond, 26*time.Second)
		s.At(20 * time.Second)
		w := s.Site("late").Watch(node.Pick{})
		if !w.Wait(35 * time.Second) {
			t.Errorf("it has put out only %d bytes", len(w.Bytes()))
		}
		s.Whole(game, w)
	})
}

func TestTheHostLooksPastNeighboursWhoGiveNothing(t *testing.T) {
	const rate = 20_000
	harness.Run(t, patient, harness.Lossy, func(s scene) {
		viewers := s.arrive(16, append(slices.Repeat([]home{{cap: 1}}, 9), slices.Repeat([]home{{up: 1_000_000}}, 7)...)...)
		s.At(20 * time.Second)
		host := meter(s.Server)
		s.OnTime(s.play("alice", rate, length), harness.Slack+time.Second, viewers...)
		_, up := host()
		s.atMost("the host's copies", up/(rate*length.Seconds()), 4.5)
	})
}

func TestAHeavyPlayOutlivesThoseWhoCarryIt(t *testing.T) {
	harness.Run(t, patient, harness.Lossy, func(s scene) {
		size := 16
		if testing.Short() {
			size = 7
		}
		viewers := s.arrive(size, home{up: 500_000})
		game := s.play("alice", 20_000, length)
		time.Sleep(35 * time.Second)
		for _, w := range viewers[:5] { // the host's own neighbours
			w.Site.Cut()
		}
		late := s.Site("late").Watch(node.Pick{})
		s.OnTime(game, harness.Slack+time.Second, viewers[5:]...)
		s.Whole(game, late)
	})
}

func TestTheHostMakesUpWhatTheAudienceLacksAndSaysSo(t *testing.T) {
	const size, rate = 10, 20_000
	for name, c := range map[string]struct {
		cap         int64
		least, most int
	}{"nobody gives": {1, (size - 5) * rate, size * rate}, "all give": {0, 0, rate / 4}} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, patient, harness.Lossy, func(s scene) {
				viewers := s.arrive(size, home{cap: c.cap})
				game := s.play("alice", rate, length)
				time.Sleep(patient.Delay + length - 5*time.Second)
				if missing := s.Host.Status().Matches[0].MissingUplink; missing < c.least || missing > c.most {
					s.T.Errorf("the host says that %d B/s are missing, want %d to %d", missing, c.least, c.most)
				}
				if s.Match.PublicStatus().MissingUplink+viewers[0].Spectator.Load().Status().Matches[0].MissingUplink != 0 {
					s.T.Error("spectators are told, and so learn the size of blocks early")
				}
				s.OnTime(game, harness.Slack+time.Second, viewers...)
			})
		})
	}
}
