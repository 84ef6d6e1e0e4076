package recovery

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/rogue"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// A restored host knows a round from the log alone, so only a walk of its chain shows that a seed is wrong.
func TestWrongSeedsCostARestoredHostOneWalkASecond(t *testing.T) {
	harness.Run(t, harness.ShortDelay(node.Settings{}), world.Weather{}, func(s scene) {
		time.Sleep(time.Second)
		backup, viewer := s.backUp(s.Server), s.Site("viewer").Watch(node.Pick{})
		site, p := s.Player("alice")
		game := s.Record(site, p, s.Noise(3*time.Second))
		<-game.Done
		s.Must(s.Within(time.Minute, p.WaitConfirmed))
		s.Must(site.Stop())
		s.Whole(game, viewer)
		journals, _ := filepath.Glob(filepath.Join(site.Config.Dir, "journals", "*"))
		journal, err := blocks.OpenStore(journals[0], func([]byte) {})
		s.Must(err)
		offer := rogue.Message{}.Bytes(1, rogue.Message(journal.Head()).Get(1)).Bytes(2, make([]byte, 32))
		s.Must(journal.Close())
		s.restore(s.Server, backup)
		s.Must(s.StartHost())
		time.Sleep(time.Minute)
		if !s.hasEvent("restored") {
			t.Fatal("the host has not taken up the log")
		}

		r, err := s.Site("stranger").NewRogue(rogue.Config{Channel: "alice"})
		s.Must(err)
		began, walks := time.Now(), 0
		for range 20 {
			if strings.Contains(string(r.Ask(r.Host.ID, "seat/1", offer, time.Second).Payload), "not the play's seed") {
				walks++
			}
		}
		if took := time.Since(began); walks == 0 || walks > 2+int(took/time.Second) {
			t.Errorf("%d walks in %v", walks, took)
		}
		_, err = site.NewPlayer("alice")
		s.Must(err)
		time.Sleep(time.Minute)
		s.Archived("alice", 1, game)
	})
}
