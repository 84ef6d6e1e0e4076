package tournaments

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// Each folder in testdata is what one version of the formats left of a tournament: its host, with
// a titled match that has a void round, a whole one and a score, and a player with an unsent play.

func fixtureGame(number uint64) []stage.Write {
	return stage.Noise(number, 40, 500*time.Millisecond, 3*time.Second)
}

func TestWriteFixture(t *testing.T) {
	harness.NewFixture(t)
	run(t, func(s scene) {
		ann := s.entrant("ann")
		play := func(number uint64) {
			<-s.Record(ann.Site, ann.Player, fixtureGame(number)).Done
			time.Sleep(2 * time.Second)
		}
		play(3)
		semi := s.pair("semi", "ann", "bob")
		play(1)
		s.Must(semi.Void("", 1))
		play(2)
		s.Must(errors.Join(semi.SetTitle("Semi-final", 3), semi.SetScore("1-0")))
		time.Sleep(2 * delay)
		s.KeepFixture(s.Server, "host")
		s.KeepFixture(ann.Site, "ann")
	})
}

func TestEveryStoredTournamentStillOpens(t *testing.T) {
	harness.EachFixture(t, func(t *testing.T, version string) {
		harness.Run(t, node.Settings{Delay: delay, Grace: time.Minute}, harness.Lossy, func(s scene) {
			stored := func(name, file string) *stage.Site {
				text, err := os.ReadFile(filepath.Join("testdata", version, "host/tournaments/cup", file))
				s.Must(err)
				ticket, err := node.ParseTicket(string(text))
				s.Must(err)
				site := s.Site(name)
				site.Ticket = &ticket
				return site
			}
			site, fan := stored("ann", "players/ann.ticket"), stored("fan", "watch.ticket")
			s.RestoreFixture(s.Server, version, "host")
			s.RestoreFixture(site, version, "ann")
			s.Must(s.StartHost())
			s.Keys.Disable() // it did not see these blocks sealed
			if got := s.match("semi").PublicStatus(); got.Headline != "Semi-final: ann v bob, 1-0" || got.BestOf != 3 {
				t.Errorf("the match is %+v", got)
			}
			s.Must(s.startAt(site).SendUnsent(context.Background(), s.unsent(site)[0].ID, "semi"))
			for round := range 3 {
				var want []byte
				for _, w := range fixtureGame(uint64(round + 1)) {
					want = append(want, w.Data...)
				}
				w := fan.Watch(node.Pick{Match: "semi", Seat: "ann", Round: round + 1})
				if w.Wait(2 * time.Minute); round == 0 && !errors.Is(w.Err, node.ErrVoid) || round > 0 && (w.Err != nil || !bytes.Equal(w.Bytes(), want)) {
					t.Errorf("round %d: %d of %d bytes were watched: %v", round+1, len(w.Bytes()), len(want), w.Err)
				}
			}
		})
	})
}
