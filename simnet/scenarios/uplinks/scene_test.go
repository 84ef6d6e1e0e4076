package uplinks

import (
	"fmt"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// A scene has the steps that only this package's tests take.
type scene struct{ *harness.Scene }

// A home is a spectator's uplink in bits a second, and its own cap in bytes.
type home struct {
	up  int
	cap int64
}

// arrive starts spectators, who have the homes in turn.
func (s scene) arrive(size int, homes ...home) (viewers []*stage.Watcher) {
	for i := range size {
		h := homes[i%len(homes)]
		site := s.NewSite(fmt.Sprint("viewer", i), world.Link{Up: h.up})
		site.Config.MaxUpload = h.cap
		viewers = append(viewers, site.Watch(node.Pick{}))
		time.Sleep(300 * time.Millisecond)
	}
	return viewers
}

func (s scene) play(seat string, rate int, length time.Duration) *stage.Game {
	return s.playInSteps(seat, rate, 200*time.Millisecond, length)
}

func (s scene) playInSteps(seat string, rate int, step, length time.Duration) *stage.Game {
	site, p := s.Player(seat)
	s.Seeds++
	return s.Record(site, p, stage.Noise(s.Seeds, rate, step, length))
}

// meter returns a function that gives the mean bytes that some sites have since received and sent.
func meter(sites ...*stage.Site) func() (down, up float64) {
	read := func() (down, up float64) {
		for _, site := range sites {
			d, u := site.Traffic()
			down, up = down+float64(d), up+float64(u)
		}
		return down / float64(len(sites)), up / float64(len(sites))
	}
	firstDown, firstUp := read()
	return func() (down, up float64) {
		down, up = read()
		return down - firstDown, up - firstUp
	}
}

func sitesOf(viewers []*stage.Watcher) (sites []*stage.Site) {
	for _, w := range viewers {
		sites = append(sites, w.Site)
	}
	return sites
}

func (s scene) atMost(what string, got, most float64) {
	s.T.Helper()
	if s.T.Logf("%s: %.2f", what, got); got > most {
		s.T.Errorf("that is over %.2f", most)
	}
}
