package trial

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/delaycast/delaycast/simnet/internal/world"
)

// step is how often a trial looks up from its sleep, to report and to be interrupted.
const step = 100 * time.Millisecond

// grain is short beside any latency, and lets a large audience use several cores.
const grain = 500 * time.Microsecond

// A Trial is a plan being carried out by one system.
type Trial struct {
	*Plan
	World   *world.World
	Tallies []map[int]*Tally // for each spectator, by seat
}

// A System carries a match to an audience. Its methods are called from one goroutine.
type System interface {
	// Start makes the machines, the host's first, and starts all but the spectators.
	// The plan's times count from its return.
	Start(*Trial) (Machines, error)
	// Join starts a spectator, without waiting for the network.
	Join(spectator int) error
	// Forget may stop a spectator that has been cut off for good, without waiting.
	Forget(spectator int)
	// Play starts every seat's game.
	Play() error
	// Hold is how long after its sealing a block is sent to spectators.
	Hold(*Plan) time.Duration
	// Close stops every node, even if Start has failed, and completes the tallies.
	Close() error
}

// Machines are where a system runs, in the plan's order.
type Machines struct {
	Host                        *world.Machine
	Players, Relays, Spectators []*world.Machine
}

// Run carries out the plan in virtual time. It calls progress, on the caller's
// goroutine, with the share that is done.
func (p *Plan) Run(ctx context.Context, system System, progress func(done float64)) (Figures, error) {
	var f Figures
	own := *p
	own.Script = p.Script.until(system.Hold(p))
	reports, result := make(chan float64, 1), make(chan error)
	go func() {
		result <- inBubble(func() (err error) {
			f, err = own.run(ctx, system, reports)
			return err
		})
	}()
	for {
		select {
		case done := <-reports:
			progress(done)
		case err := <-result:
			return f, err
		}
	}
}

type cue struct {
	at time.Duration
	do func() error
}

func (p *Plan) run(ctx context.Context, system System, reports chan<- float64) (Figures, error) {
	t := &Trial{Plan: p, World: world.New(p.Seed, world.Weather{Loss: p.Loss})}
	t.World.SetGrain(grain)
	machines, err := system.Start(t)
	for i, s := range p.Spectators {
		t.Tallies = append(t.Tallies, map[int]*Tally{})
		for _, seat := range s.Seats {
			t.Tallies[i][seat] = newTally(p, time.Now())
		}
	}
	var before, after reading
	window := p.window(system.Hold(p))
	cues := []cue{
		{p.Begins(), system.Play},
		{window + p.Script.From, func() error { before = machines.read(); return nil }},
		{window + p.Script.To, func() error { after = machines.read(); return nil }},
	}
	for i, s := range p.Spectators {
		cues = append(cues, cue{s.Arrives, func() error { return system.Join(i) }})
		if s.Vanishes {
			cues = append(cues, cue{p.vanishing(), func() error { machines.Spectators[i].Cut(); system.Forget(i); return nil }})
		}
	}
	if err == nil {
		err = t.follow(ctx, cues, reports)
	}
	end := time.Now()
	err = errors.Join(err, system.Close())
	t.World.Close()
	time.Sleep(time.Minute) // libp2p's timers run out
	if err != nil {
		return Figures{}, err
	}
	return t.figures(machines, before, after, end), nil
}

// window is when traffic is counted, less the script's From and To: while the measured blocks spread or, if
// spectators vanish, while they are played out, since the repair is then in it. It is half an interval
// late, so that a light game has no block on the wire at its edges.
func (p *Plan) window(hold time.Duration) time.Duration {
	if slices.ContainsFunc(p.Spectators, func(s Spectator) bool { return s.Vanishes }) {
		hold = p.Delay
	}
	return p.Begins() + hold + Interval/2
}

// vanishing is when spectators do: while measured blocks are being played out.
func (p *Plan) vanishing() time.Duration {
	return p.window(p.Delay) + (p.Script.From+p.Script.To)/2
}

// follow gives the cues at their times, and waits for the audience to finish.
func (t *Trial) follow(ctx context.Context, cues []cue, reports chan<- float64) error {
	slices.SortStableFunc(cues, func(a, b cue) int { return cmp.Compare(a.at, b.at) })
	start := time.Now()
	// The context is polled: time stands still while a goroutine waits on a channel
	// from outside the bubble.
	for ctx.Err() == nil {
		now := time.Since(start)
		select {
		case reports <- min(1, float64(now)/float64(t.ends())):
		default:
		}
		switch {
		case len(cues) > 0 && cues[0].at <= now:
			if err := cues[0].do(); err != nil {
				return err
			}
			cues = cues[1:]
		case len(cues) > 0:
			time.Sleep(min(step, cues[0].at-now))
		case now >= t.ends()+patience || now >= t.ends() && t.finished():
			return nil
		default:
			time.Sleep(step)
		}
	}
	return ctx.Err()
}

func (t *Trial) finished() bool {
	for i, s := range t.Spectators {
		for _, tally := range t.Tallies[i] {
			if !s.Vanishes && !tally.finished() {
				return false
			}
		}
	}
	return true
}
