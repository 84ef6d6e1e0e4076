package simnet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/trial"
)

// MaxSpectators is the largest audience that can be simulated.
const MaxSpectators = 10_000

// Limits that keep a simulation within what a machine can hold.
const (
	maxSeats     = 256
	maxRelays    = 256
	maxSeeds     = 1000
	maxRate      = 1_000_000 // what a play may have in an interval
	maxTime      = 6 * time.Hour
	maxGameBytes = 1 << 30 // of all seats together
	leastUplink  = 1000
	maxUplink    = 125_000_000
)

// Config describes an event. A zero field has its default, so the zero Config is
// ready to use.
type Config struct {
	// Spectators is the size of the audience, by default 100. They arrive evenly
	// over Arrival, by default all at once.
	Spectators int
	Arrival    time.Duration
	// Seats record at once, and each spectator follows Follow of them with one node.
	// Both are 1 by default.
	Seats, Follow int
	// Relays are lent to delaycast, each with a link like the host's. By default there are none.
	Relays int
	// Replay is what each seat records; it is repeated if it is too short. Without
	// one, a seat writes Rate bytes a second that do not compress, by default 2,300.
	Replay *games.Replay
	Rate   int64
	// Duration is how much of the game is measured, from its first frame and in
	// whole seconds: by default a minute.
	Duration time.Duration
	// Delay and Lead are the match's, by default 20 s and half the delay, up to 30 s.
	Delay, Lead time.Duration

	// Loss is the share of packets that are lost.
	Loss float64
	// Churn is the share of spectators that vanish at once, in mid-play.
	Churn float64
	// Undialable is the share of spectators that are behind a firewall.
	Undialable float64
	// FreeRiders is the share of spectators that watch and pass no block on.
	FreeRiders float64
	// Uplinks, in bytes a second, are shared out evenly among the spectators. By
	// default all have 20 Mbit/s.
	Uplinks []int64
	// Seed fixes the network. Goroutines still race, so two runs differ a little.
	Seed uint64
	// Seeds is how many runs are made, with the seeds from Seed on: by default 1.
	Seeds int

	// Only names the systems to measure, of "delaycast", "gossipsub", "tuned",
	// "tuned-push" and "central". By default all are.
	Only []string
	// Progress, if set, is told what share of a system's turn is done.
	Progress func(system string, done float64)
}

func (c Config) withDefaults() Config {
	c.Spectators, c.Seats, c.Rate = cmp.Or(c.Spectators, 100), cmp.Or(c.Seats, 1), cmp.Or(c.Rate, 2300)
	c.Duration, c.Delay = cmp.Or(c.Duration, time.Minute), cmp.Or(c.Delay, 20*time.Second)
	c.Lead, c.Follow = cmp.Or(c.Lead, min(c.Delay/2, 30*time.Second)), cmp.Or(c.Follow, 1)
	c.Seeds = cmp.Or(c.Seeds, 1)
	return c
}

func (c Config) check() error {
	share := func(s float64) bool { return s >= 0 && s <= 1 }
	switch {
	case c.Spectators < 1 || c.Spectators > MaxSpectators:
		return fmt.Errorf("%d spectators cannot be simulated: choose from 1 to %d", c.Spectators, MaxSpectators)
	case c.Seats < 1 || c.Seats > maxSeats:
		return fmt.Errorf("a match cannot have %d seats: choose from 1 to %d", c.Seats, maxSeats)
	case c.Follow < 1 || c.Follow > c.Seats:
		return fmt.Errorf("a spectator cannot follow %d seats of %d: follow fewer, or give the match more", c.Follow, c.Seats)
	case c.Relays < 0 || c.Relays > maxRelays:
		return fmt.Errorf("a match cannot have %d relays: choose up to %d", c.Relays, maxRelays)
	case c.Seeds < 1 || c.Seeds > maxSeeds:
		return fmt.Errorf("%d seeds cannot be run: choose from 1 to %d", c.Seeds, maxSeeds)
	case c.Rate < 1 || c.Rate > maxRate:
		return fmt.Errorf("a game of %d bytes a second is out of range: choose from 1 to %d", c.Rate, maxRate)
	case c.Duration < time.Second || c.Duration > maxTime:
		return fmt.Errorf("the duration of %v is out of range: choose from 1s to 6h", c.Duration)
	case c.Arrival < 0 || c.Arrival > maxTime:
		return fmt.Errorf("an arrival over %v is out of range: choose from 0s to 6h", c.Arrival)
	case !share(c.Loss) || c.Loss == 1:
		return errors.New("the loss is out of range: choose from 0% to under 100%")
	case !share(c.Churn) || c.Churn == 1:
		return errors.New("the churn is out of range: choose from 0% to under 100%")
	case !share(c.Undialable):
		return errors.New("the share that cannot be dialled is out of range: choose from 0% to 100%")
	case !share(c.FreeRiders):
		return errors.New("the share of free riders is out of range: choose from 0% to 100%")
	case slices.ContainsFunc(c.Uplinks, func(up int64) bool { return up < leastUplink || up > maxUplink }):
		return errors.New("an uplink is out of range: choose from 8 kbit/s to 1 Gbit/s")
	}
	for _, name := range c.Only {
		if !slices.ContainsFunc(systems(&Result{}), func(s system) bool { return s.name == name }) {
			return fmt.Errorf("there is no system %q: choose from delaycast, gossipsub, tuned, tuned-push and central", name)
		}
	}
	return node.Settings{Delay: c.Delay, Lead: c.Lead}.Check(stage.MatchName)
}

func (c Config) plan() (*trial.Plan, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	p := &trial.Plan{Seed: c.Seed, Loss: c.Loss, Delay: c.Delay, Lead: c.Lead, Relays: c.Relays}
	p.Script = trial.NewScript(c.Duration, c.Delay, c.Lead)
	p.Cast(trial.Audience{
		Size: c.Spectators, Seats: c.Seats, Follow: c.Follow, Arrival: c.Arrival, Uplinks: c.Uplinks,
		Undialable: c.Undialable, Churn: c.Churn, FreeRiders: c.FreeRiders,
	})
	if c.Replay == nil {
		if err := c.checkSize(float64(c.Rate), p.Script.Length); err != nil {
			return nil, err
		}
		p.Script.FillWithNoise(c.Seed, int(c.Rate))
		return p, nil
	}
	var before, frames []stage.Write
	size := 0
	for i, r := range c.Replay.Records {
		if w := (stage.Write{At: r.Time, Data: r.Data}); i < c.Replay.FirstFrame {
			before = append(before, w)
		} else {
			frames, size = append(frames, w), size+len(r.Data)
		}
	}
	if size == 0 || frames[len(frames)-1].At-frames[0].At < time.Second {
		return nil, errors.New("the replay holds less than a second of play: choose another")
	}
	if err := c.checkSize(float64(size)/(frames[len(frames)-1].At-frames[0].At).Seconds(), p.Script.Length); err != nil {
		return nil, err
	}
	p.Script.FillWithReplay(before, frames)
	return p, nil
}

func (c Config) checkSize(rate float64, length time.Duration) error {
	if rate*length.Seconds()*float64(c.Seats) > maxGameBytes {
		return errors.New("the seats would record over 1 GiB: choose fewer, or a shorter duration or delay")
	}
	return nil
}
