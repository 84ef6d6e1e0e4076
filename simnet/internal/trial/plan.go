package trial

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

const (
	// Interval is the time between blocks.
	Interval = time.Second
	// settling is how long the last to arrive has to find its neighbours.
	settling = 3 * time.Second
	// patience is how long after the last key a slow spectator is waited for.
	patience = 30 * time.Second
)

// A Plan is everything that the systems have in common. Its times count from the
// start of the simulation, and those of its script from the start of the play.
type Plan struct {
	Seed        uint64
	Loss        float64
	Delay, Lead time.Duration
	Script      Script
	Players     []world.Link
	// Relays is how many a system may have, if it can use them.
	Relays     int
	Spectators []Spectator // in order of arrival
}

// A Spectator is one member of a plan's audience.
type Spectator struct {
	world.Link
	// Seats are those that it follows.
	Seats   []int
	Arrives time.Duration
	// FreeRides says that it passes no block on.
	FreeRides bool
	// Vanishes says that it goes silent in the middle of the measured play.
	Vanishes bool
}

// An Audience describes spectators in the large.
type Audience struct {
	Size, Seats, Follow int
	Arrival             time.Duration
	// Uplinks are in bytes a second, and are shared out evenly.
	Uplinks []int64
	// Undialable, Churn and FreeRiders are shares of Size.
	Undialable, Churn, FreeRiders float64
}

// Cast draws the plan's players and spectators. Shares are exact, and each is drawn
// apart from the others, so that changing one leaves the rest of the network alone.
func (p *Plan) Cast(a Audience) {
	random := rand.New(rand.NewPCG(p.Seed, 1))
	share := func(s float64) int { return int(math.Round(s * float64(a.Size))) }
	uplinks, walls, leavers := random.Perm(a.Size), random.Perm(a.Size), random.Perm(a.Size)
	riders := rand.New(rand.NewPCG(p.Seed, 3)).Perm(a.Size)
	for i := range a.Size {
		s := Spectator{
			Link:      world.Link{Latency: world.AnyLatency(random), Firewalled: walls[i] < share(a.Undialable)},
			FreeRides: riders[i] < share(a.FreeRiders), Arrives: a.Arrival / time.Duration(a.Size) * time.Duration(i),
			Vanishes: leavers[i] < min(share(a.Churn), a.Size-1),
		}
		for n := range a.Follow {
			s.Seats = append(s.Seats, (i+n)%a.Seats)
		}
		if len(a.Uplinks) > 0 {
			s.Up = int(8 * a.Uplinks[uplinks[i]%len(a.Uplinks)])
		}
		p.Spectators = append(p.Spectators, s)
	}
	for range a.Seats {
		p.Players = append(p.Players, world.Link{Latency: world.AnyLatency(random)})
	}
}

// Begins is when the play does: late enough that everybody is there for its first
// block, since the baselines have nothing for a late joiner.
func (p *Plan) Begins() time.Duration {
	return max(settling, (p.Spectators[len(p.Spectators)-1].Arrives + settling - (p.Delay - p.Lead)).Round(Interval))
}

// ends is when the last key is due.
func (p *Plan) ends() time.Duration { return p.Begins() + p.Script.Length + p.Delay }

// A Script is what each seat's game writes.
type Script struct {
	Writes []stage.Write // none is empty
	// From and To bound the measured play, and Length is the whole. They are whole
	// numbers of intervals.
	From, To, Length time.Duration
}
