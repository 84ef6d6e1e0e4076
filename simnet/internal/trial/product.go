package trial

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// Product is the [System] of delaycast's own nodes.
type Product struct {
	// Dir is an empty folder for the nodes' state.
	Dir string

	trial      *Trial
	stage      *stage.Stage
	library    stage.Library
	seats      []seat
	spectators []*stage.Site
	forgetting sync.WaitGroup
}

type seat struct {
	site   *stage.Site
	player *node.Player
}

func seatName(i int) string { return fmt.Sprint("seat", i+1) }

// Start implements [System].
func (p *Product) Start(t *Trial) (m Machines, err error) {
	p.trial = t
	settings := node.Settings{Delay: t.Delay, Lead: t.Lead, Interval: Interval}
	for i := range t.Players {
		settings.Players = append(settings.Players, seatName(i))
	}
	if p.stage, err = stage.New(p.Dir, t.World, settings, nil); err != nil {
		return m, err
	}
	m.Host = p.stage.Server.Machine
	for i := range t.Relays {
		site := p.stage.NewSite(fmt.Sprint("relay", i+1), stage.HostLink())
		site.Config.Machine.Cache = p.library.Cache
		if _, err := site.NewRelay(p.stage.Match.RelayTicket()); err != nil {
			return m, err
		}
		m.Relays = append(m.Relays, site.Machine)
	}
	if t.Relays > 0 {
		time.Sleep(settling) // they enlist, so that the tickets name them
		p.stage.TakeTickets()
	}
	for i, link := range t.Players {
		s := seat{site: p.stage.NewSite(seatName(i), link)}
		if s.player, err = s.site.NewPlayer(seatName(i)); err != nil {
			return m, err
		}
		p.seats, m.Players = append(p.seats, s), append(m.Players, s.site.Machine)
	}
	for i, s := range t.Spectators {
		site := p.stage.NewSite(fmt.Sprint("spectator", i+1), s.Link)
		site.Config.Machine.Cache = p.library.Cache
		if s.FreeRides {
			site.Config.MaxUpload = 1
		}
		p.spectators, m.Spectators = append(p.spectators, site), append(m.Spectators, site.Machine)
	}
	return m, nil
}

// Join implements [System].
func (p *Product) Join(i int) error {
	var screens []stage.Screen
	for _, seat := range p.trial.Spectators[i].Seats {
		tally := p.trial.Tallies[i][seat]
		screens = append(screens, stage.Screen{
			Pick: node.Pick{Seat: seatName(seat), Round: 1},
			Play: func(r node.Record) { tally.Played(r.Data, time.Now()) }, Fail: tally.Fail,
		})
	}
	p.spectators[i].Show(screens)
	return nil
}

// Forget implements [System]. Left running, the node would dial in vain to the end.
func (p *Product) Forget(i int) {
	p.forgetting.Go(func() { _ = p.spectators[i].Stop() }) // it is in no figure
}

// Play implements [System].
func (p *Product) Play() error {
	for _, s := range p.seats {
		recorder, err := s.player.Record(node.PlayConfig{})
		if err != nil {
			return err
		}
		s.site.Play(recorder, p.trial.Script.Writes)
	}
	return nil
}

// Hold implements [System].
func (*Product) Hold(p *Plan) time.Duration { return p.Delay - p.Lead }

// Close implements [System]. It also fails if a key came early.
func (p *Product) Close() error {
	tallies := map[[2]*stage.Site]*Tally{}
	for i, site := range p.spectators {
		for seat, tally := range p.trial.Tallies[i] {
			tallies[[2]*stage.Site{site, p.seats[seat].site}] = tally
		}
	}
	for _, a := range p.stage.Keys.Arrivals() {
		if tally := tallies[[2]*stage.Site{a.Site, a.Sealer}]; tally != nil {
			tally.Key(a.At, a.Age)
		}
	}
	p.forgetting.Wait()
	return errors.Join(p.stage.Keys.Audit(p.trial.Delay), p.stage.Close())
}
