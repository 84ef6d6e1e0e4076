package recovery

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// The tournament's host has a closed same-game match with a muted caster, whose first
// seat was outvoted and then removed, and a match whose play has a name and a rewrite.

func tournamentSettings() node.Settings {
	settings := harness.SameGame(3)
	settings.Delay, settings.Casters, settings.CasterDelay, settings.Shield = 4*time.Second, []string{"carol"}, 2*time.Second, true
	return settings
}

// tournamentGame is long enough that a seat which forks halfway plays the same game. Version 1 did not ask that.
func tournamentGame(version string) []stage.Write {
	rate := 1000
	if version == "v1" {
		rate = 40
	}
	return stage.Noise(7, rate, 200*time.Millisecond, 4*time.Second)
}

func TestWriteFixtureOfATournament(t *testing.T) {
	version := harness.NewFixture(t)
	harness.Run(t, tournamentSettings(), world.Weather{}, func(s scene) {
		caster, game := s.SiteOf("carol").Watch(node.Pick{}), tournamentGame(version)
		seats := s.Seat(nil, s.Fork(game, 2*time.Second, 3*time.Second), game, game)
		s.Whole(seats[1].Game, caster)
		s.Archived("", 1, seats[1].Game)
		s.Must(s.Match.RemoveSeat("seat0"))
		s.Must(s.Match.Mute("carol", true))
		s.Must(s.Host.CloseMatch(stage.MatchName))

		file, err := s.Host.OpenMatch("file", node.Settings{Players: []string{"alice"}, Delay: time.Second})
		s.Must(err)
		site := s.Site("alice")
		site.Ticket = &file.Tickets()[0]
		p, err := site.NewPlayer("alice")
		s.Must(err)
		r, err := p.Record(node.PlayConfig{Name: "game.slp"})
		s.Must(err)
		_, err = io.WriteString(r, "length 0: moves")
		s.Must(err)
		s.Must(r.WriteRecord(node.Record{Section: node.Rewrite, Offset: 7, Data: []byte("5")}))
		s.Must(r.Close())
		time.Sleep(10 * time.Second)
		s.KeepFixture(s.Server, "tournament")
	})
}

func TestEveryStoredTournamentStillOpens(t *testing.T) {
	harness.EachFixture(t, func(t *testing.T, version string) {
		harness.Run(t, tournamentSettings(), world.Weather{}, func(s scene) {
			s.RestoreFixture(s.Server, version, "tournament")
			booth := s.Site("carol")
			booth.Ticket = new(s.storedTicket("casters/carol.ticket"))
			s.Settings = tournamentSettings() // without today's defaults
			s.Must(s.StartHost())
			s.Keys.Disable() // it did not see these blocks sealed

			var want []byte
			for _, w := range tournamentGame(version) {
				want = append(want, w.Data...)
			}
			for _, w := range []*stage.Watcher{s.Site("viewer").Watch(node.Pick{}), booth.Watch(node.Pick{})} {
				if !w.Wait(time.Minute) || w.Err != nil || !bytes.Equal(w.Bytes(), want) {
					t.Errorf("%s got %d of %d bytes: %v", w.Site.Name, len(w.Bytes()), len(want), w.Err)
				}
			}
			status := s.Match.PublicStatus()
			marked := slices.DeleteFunc(status.Roster, func(m node.Member) bool { return !m.Left && !m.Muted })
			if !status.Closed || len(marked) != 2 || !s.Settings.Shield || !slices.Contains(s.Events(false), "diverged") {
				t.Errorf("the match is %+v, with the events %q", status, s.Events(false))
			}
			for path, want := range map[string][]byte{"match/archive/round-1.dcast": want, "file/archive/alice-1.dcast": []byte("length 5: moves")} {
				a, err := node.OpenArchive(filepath.Join("testdata", version, "tournament", "matches", path))
				s.Must(err)
				var got bytes.Buffer
				if err := a.Export(&got); err != nil || !bytes.Equal(got.Bytes(), want) {
					t.Errorf("%s exports %d of %d bytes: %v", path, got.Len(), len(want), err)
				}
				s.Must(a.Close())
			}
		})
	})
}
