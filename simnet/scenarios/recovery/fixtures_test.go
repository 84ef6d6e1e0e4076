package recovery

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// Each folder in testdata is what one version of the formats left on three
// machines: a host with its tickets and the archive of round 1, a spectator's cache
// of that round, and a player whose journal still owes the end of round 2. Beside
// them is the host of a tournament: see fixtures_tournament_test.go.

var fixtureSettings = node.Settings{Delay: 4 * time.Second, Grace: time.Hour}

func fixtureGame(round uint64) []stage.Write {
	return stage.Noise(round, 40, 500*time.Millisecond, 5*time.Second)
}

func TestWriteFixture(t *testing.T) {
	harness.NewFixture(t)
	harness.Run(t, fixtureSettings, world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		viewer := s.Site("viewer")
		w := viewer.Watch(node.Pick{})
		game := s.Record(site, p, fixtureGame(1))
		s.Whole(game, w)
		s.Must(viewer.Stop())
		s.Archived("alice", 1, game)
		game = s.Record(site, p, fixtureGame(2))
		time.Sleep(2500 * time.Millisecond)
		site.Cut()
		<-game.Done
		for _, site := range []*stage.Site{s.Server, site, viewer} {
			s.KeepFixture(site, site.Name)
		}
	})
}

func (s scene) storedTicket(name string) node.Ticket {
	text, err := os.ReadFile(filepath.Join(s.Match.Dir(), name))
	s.Must(err)
	ticket, err := node.ParseTicket(string(text))
	s.Must(err)
	return ticket
}

func TestEveryStoredFormatStillOpens(t *testing.T) {
	harness.EachFixture(t, func(t *testing.T, version string) {
		harness.Run(t, fixtureSettings, world.Weather{}, func(s scene) {
			player, viewer := s.Site("alice"), s.Site("viewer")
			for _, site := range []*stage.Site{s.Server, player, viewer} {
				s.RestoreFixture(site, version, site.Name)
			}
			watch, seat := s.storedTicket("watch.ticket"), s.storedTicket("players/alice.ticket")
			s.Settings = fixtureSettings // without today's defaults
			s.Settings.Players = []string{"alice"}
			s.Must(s.StartHost())
			s.Keys.Disable() // it did not see these blocks sealed
			s.Ticket = watch
			p, err := node.NewPlayer(seat, player.Config)
			s.Must(err)
			defer func() { s.Must(p.Close()) }()

			for round := 1; round <= 2; round++ {
				var want []byte
				for _, w := range fixtureGame(uint64(round)) {
					want = append(want, w.Data...)
				}
				w := viewer.Watch(node.Pick{Round: round})
				if !w.Wait(time.Minute) || w.Err != nil || !bytes.Equal(w.Bytes(), want) {
					t.Errorf("round %d: %d of %d bytes were watched: %v", round, len(w.Bytes()), len(want), w.Err)
				}
				if got, _, err := s.Exported("alice", round); err != nil || !bytes.Equal(got, want) {
					t.Errorf("round %d: %d of %d bytes were exported: %v", round, len(got), len(want), err)
				}
				if sent := s.Host.Status().Traffic.BlocksSent; round == 1 && sent > 0 {
					t.Errorf("the spectator fetched %d blocks that its cache holds", sent)
				}
			}
		})
	})
}
