package baseline

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/delaycast/delaycast/simnet/internal/bare"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/trial"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// A fleet is what the baselines share: a plain libp2p host on each of a trial's
// machines, the sealed plays, and the goroutines that move them.
type fleet struct {
	*trial.Trial
	host                *bare.Host
	players, spectators []*bare.Host
	plays               []*sealedPlay
	began               time.Time // when the plays do

	ctx   context.Context
	stop  context.CancelCauseFunc // a cause is the trial's failure
	tasks sync.WaitGroup
	hosts []*bare.Host
}

func (f *fleet) start(t *trial.Trial) (m trial.Machines, err error) {
	f.Trial, f.began = t, time.Now().Add(t.Begins())
	f.ctx, f.stop = context.WithCancelCause(context.Background())
	add := func(link world.Link) (*world.Machine, *bare.Host) {
		machine := t.World.NewMachine(link)
		h, hostErr := bare.New(machine)
		if err = errors.Join(err, hostErr); h != nil {
			f.hosts = append(f.hosts, h)
		}
		return machine, h
	}
	m.Host, f.host = add(stage.HostLink())
	for _, link := range t.Players {
		machine, h := add(link)
		play, sealErr := seal(&t.Script)
		m.Players, f.players, f.plays = append(m.Players, machine), append(f.players, h), append(f.plays, play)
		err = errors.Join(err, sealErr)
	}
	for _, s := range t.Spectators {
		machine, h := add(s.Link)
		m.Spectators, f.spectators = append(m.Spectators, machine), append(f.spectators, h)
	}
	return m, err
}

// run starts a task. An error that it returns fails the trial, so it must return
// none for what the network does to it.
func (f *fleet) run(task func() error) {
	f.tasks.Go(func() {
		if err := task(); err != nil {
			f.stop(err)
		}
	})
}

// sleep waits until a time of the play, and reports whether the trial goes on.
func (f *fleet) sleep(until time.Duration) bool {
	select {
	case <-time.After(time.Until(f.began.Add(until))):
		return f.ctx.Err() == nil
	case <-f.ctx.Done():
		return false
	}
}

// connect dials until it succeeds, without libp2p's back-off, and reports whether
// the trial goes on.
func (f *fleet) connect(from, to *bare.Host) bool {
	for from.Connect(network.WithForceDirectDial(f.ctx, "baseline"), to.Info()) != nil {
		if !f.sleep(time.Since(f.began) + time.Second) {
			return false
		}
	}
	return true
}

// watch gives a spectator's viewer of a seat what next returns, until that fails.
func (f *fleet) watch(spectator, seat int, next func() ([]byte, error)) error {
	v, err := newViewer(f.plays[seat], f.Tallies[spectator][seat], f.began)
	for err == nil {
		message, gone := next()
		if gone != nil {
			break // the tally shows what is missing
		}
		err = v.take(message)
	}
	return err
}

// Forget implements [trial.System]. A host that is cut off costs little.
func (*fleet) Forget(int) {}

// Close implements [trial.System].
func (f *fleet) Close() error {
	errs := []error{context.Cause(f.ctx)}
	f.stop(nil)
	for _, h := range f.hosts {
		errs = append(errs, h.Close())
	}
	f.tasks.Wait()
	return errors.Join(errs...)
}
