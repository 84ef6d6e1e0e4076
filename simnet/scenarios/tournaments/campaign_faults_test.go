package tournaments

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/campaign"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// A person is a site, and the one command that is run there.
type person struct {
	*stage.Site
	start func()
	// stop ends what the test does with a spectator.
	stop   func()
	player *node.Player
	down   bool
	faults []span
}

type span struct{ from, to time.Time }

// gather starts everybody.
func (k *knockout) gather() {
	k.people = []*person{{Site: k.Server, start: func() { k.Must(k.StartHost()) }}}
	if k.Random.IntN(2) == 0 {
		relay, ticket := &person{Site: k.Site("relay")}, k.cup().RelayTicket()
		relay.start = func() {
			if _, err := relay.NewRelay(ticket); !errors.Is(err, node.ErrUnreachable) {
				k.Must(err)
			}
		}
		k.people = append(k.people, relay)
	}
	for _, name := range []string{"ann", "bob", "cy", "di"} {
		p := &person{Site: k.siteOf(name)}
		p.start = func() { p.player = k.startAt(p.Site).Player }
		k.people, k.players[name] = append(k.people, p), p
	}
	for _, name := range []string{"", "", "dan"} {
		p := &person{Site: k.siteOf(name)}
		p.start = func() { k.startSpectator(p) }
		k.people = append(k.people, p)
	}
	for _, p := range k.people[1:] {
		p.start()
	}
}

func (k *knockout) startSpectator(p *person) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	p.stop = func() {
		cancel()
		<-done
	}
	k.T.Cleanup(cancel)
	k.following.Go(func() {
		defer close(done)
		for ctx.Err() == nil {
			if s, err := node.NewSpectator(ctx, *p.Ticket, p.Config); err == nil {
				p.Own(s.Close)
				k.follow(ctx, p.Site, s)
				return
			}
		}
	})
}

func (k *knockout) awaitUp(p *person) {
	for p.down {
		k.Wait(time.Second)
	}
}

// troubled reports whether a fault may have come between a player and the host in some stretch.
func (k *knockout) troubled(player *person, from, to time.Time) bool {
	const redial = 15 * time.Second
	return slices.ContainsFunc(slices.Concat(player.faults, k.people[0].faults), func(s span) bool { return s.from.Before(to) && s.to.Add(redial).After(from) })
}

func (k *knockout) planFaults(restores bool) {
	const evening = 2 * time.Minute
	for range 3 + k.Random.IntN(8) {
		k.Later(k.Between(time.Second, evening), k.strike)
	}
	if !restores {
		return
	}
	at := k.Between(time.Second, evening)
	k.Later(at, func() {
		backup, acts := filepath.Join(k.T.TempDir(), "backup"), len(k.acts)
		k.Must(k.Server.Snapshot(backup))
		k.Note(at, "backups", k.Server, 0)
		k.Later(at+k.Between(time.Second, 40*time.Second), func() { k.goBack(backup, acts) })
	})
}

func (k *knockout) strike() {
	p := campaign.Pick(k.Random, k.people[0], campaign.Pick(k.Random, k.people...), campaign.Pick(k.Random, k.people...))
	lasts := campaign.Pick(k.Random, k.Between(time.Millisecond, 3*time.Second), k.Between(3*time.Second, 20*time.Second))
	fault := campaign.Pick(k.Random, "kills", "kills", "restarts", "cuts", "cuts", "storms")
	var undo func()
	switch {
	case p.down:
		return
	case fault == "cuts":
		undo = p.Cut()
	case fault == "storms":
		k.SetWeather(world.Weather{Loss: k.Random.Float64() * 0.3, Jitter: k.Between(0, 300*time.Millisecond)})
		p, undo = k.people[0], func() { k.SetWeather(harness.Lossy) }
	default:
		undo = k.bringDown(p, fault == "kills")
	}
	k.Note(time.Since(k.Began), fault, p.Site, lasts)
	p.faults = append(p.faults, span{time.Now(), time.Now().Add(lasts)})
	k.Later(time.Since(k.Began)+lasts, undo)
}

func (k *knockout) bringDown(p *person, kill bool) (restart func()) {
	if p.stop != nil {
		p.stop()
	}
	if p.down = true; kill || p.player != nil { // a player that is closed would end its game
		k.Must(p.Kill())
	} else {
		k.Must(p.Stop())
	}
	return func() {
		p.start()
		p.down = false
	}
}

// goBack puts a backup in place of the host's folder. The organiser then repeats what it lacks.
func (k *knockout) goBack(backup string, acts int) {
	host := k.people[0]
	if host.down {
		k.Later(time.Since(k.Began)+5*time.Second, func() { k.goBack(backup, acts) })
		return
	}
	k.Note(time.Since(k.Began), "restores", host.Site, 0)
	k.mu.Lock()
	k.restored = true
	k.mu.Unlock()
	k.restore(backup)
	host.down = true
	lost, away := k.acts[acts:], 30*time.Second
	k.forgot, host.faults = len(lost) > 0, append(host.faults, span{time.Now(), time.Now().Add(away)})
	k.Later(time.Since(k.Began)+away, func() {
		for _, a := range lost {
			_ = a.do() // peers may have brought it back
		}
		host.down = false
	})
}
