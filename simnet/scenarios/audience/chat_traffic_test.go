package audience

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// downloads returns the bytes that the sites get on average while f runs.
func downloads(sites []*stage.Site, f func()) float64 {
	total := func() (sum int64) {
		for _, site := range sites {
			down, _ := site.Traffic()
			sum += down
		}
		return sum
	}
	before := total()
	f()
	return float64(total()-before) / float64(len(sites))
}

func TestChatCostsLittleInSilence(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		fans := s.fans(10)
		var sites []*stage.Site
		for _, f := range fans {
			sites = append(sites, f.site)
		}
		const spell = 4 * time.Minute
		idle := func() float64 {
			time.Sleep(time.Minute)
			return downloads(sites, func() { time.Sleep(spell) }) / spell.Seconds()
		}
		without := idle()
		for i, f := range fans {
			s.Must(f.join(fmt.Sprint("fan", i+20)))
		}
		with := idle()
		perLine := downloads(sites, func() {
			for i := range 40 {
				s.Must(fans[i%len(fans)].say(strings.Repeat("x", 40)))
				time.Sleep(time.Second)
			}
		})/40 - with
		t.Logf("a spectator downloads %.0f B/s between rounds, %.0f B/s as a silent member, and %.0f B for a line of 40 bytes", without, with, perLine)
		if with > without+100 || perLine > 3000 {
			t.Error("that is too much")
		}
	})
}

func TestChatNeverReachesAPlayer(t *testing.T) {
	harness.Run(t, harness.Direct(node.Settings{Delay: 10 * time.Second}), world.Weather{}, func(s scene) {
		ann, fans := s.member("ann"), s.fans(3)
		site, p := s.Player("alice")
		s.Record(site, p, s.Noise(3*time.Minute))
		time.Sleep(30 * time.Second)
		quiet := downloads([]*stage.Site{site}, func() { time.Sleep(time.Minute) })
		loud := downloads([]*stage.Site{site}, func() {
			for range 60 {
				s.Must(ann.say(strings.Repeat("😀", 400)))
				time.Sleep(time.Second)
			}
		})
		// One copy of each line would be 96 kB.
		if status := p.Status(); loud > quiet+10_000 || status.Traffic.Neighbours < 3 || status.Matches[0].Chat != nil || len(fans[0].lines()) != 60 {
			t.Errorf("the player got %.0f bytes in a quiet minute and %.0f while a spectator heard %d lines: %+v", quiet, loud, len(fans[0].lines()), status)
		}
	})
}
