package recovery

import (
	"archive/zip"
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

// unpacked returns the folder of a backup of the running host.
func (s scene) unpacked() string {
	var backup bytes.Buffer
	s.Must(s.Host.Backup(&backup))
	files, err := zip.NewReader(bytes.NewReader(backup.Bytes()), int64(backup.Len()))
	s.Must(err)
	dir := filepath.Join(s.T.TempDir(), "backup")
	s.Must(os.CopyFS(dir, files))
	return dir
}

func TestBackupOfARunningHostGoesOn(t *testing.T) {
	bothKinds(t, func(s scene, channel string) {
		site, p := s.Player("alice")
		first := s.Record(site, p, s.Noise(5*time.Second))
		s.At(40 * time.Second)
		second := s.Record(site, p, s.Noise(30*time.Second))
		s.At(55 * time.Second)
		s.restore(s.Server, s.unpacked())
		s.Must(s.StartHost())
		s.At(3 * time.Minute)
		for number, game := range []*stage.Game{first, second} {
			s.isGame(channel, number+1, game)
			s.Archived(channel, number+1, game)
		}
	})
}

func TestBackupFollowsLinksAndPassesLitter(t *testing.T) {
	harness.Run(t, harness.ShortDelay(node.Settings{}), harness.Lossy, func(s scene) {
		larger := t.TempDir()
		for _, name := range []string{"archive", "plays"} {
			s.Must(errors.Join(os.Mkdir(filepath.Join(larger, name), 0o700), os.Symlink(filepath.Join(larger, name), filepath.Join(s.Match.Dir(), name))))
		}
		s.Must(os.WriteFile(filepath.Join(s.Match.Dir(), "..", "Thumbs.db"), []byte("x"), 0o600))
		game := s.OneOff(s.Site("alice"), "alice")
		backup := s.unpacked()
		s.Must(s.Server.Stop())
		s.Server.Config.Dir = backup
		s.Must(s.StartHost())
		s.Archived("alice", 1, game)
	})
}

func TestRestoredHostTakesNoWithdrawnTicket(t *testing.T) {
	harness.Run(t, harness.ShortDelay(node.Settings{Casters: []string{"carol"}}), harness.Lossy, func(s scene) {
		backup, caster := s.unpacked(), "carol"
		s.Site("viewer").Watch(node.Pick{Seat: "alice"})
		tickets := map[string][2]node.Ticket{}
		for _, name := range []string{"alice", caster} {
			old, err := s.Match.SeatTicket(name)
			s.Must(err)
			fresh, err := s.Match.ReissueSeat(name)
			s.Must(err)
			tickets[name] = [2]node.Ticket{old, fresh}
		}
		added, err := s.Match.AddSeat("bob")
		s.Must(err)
		time.Sleep(5 * time.Second)
		s.restore(s.Server, backup)
		s.Must(s.StartHost())

		// The new ticket's holder calls before any witness has.
		site := s.Site("alice")
		site.Ticket = new(tickets["alice"][1])
		p, err := site.NewPlayer("alice")
		s.Must(err)
		game := s.Record(site, p, s.Noise(5*time.Second))
		time.Sleep(time.Minute)
		s.Archived("alice", 1, game)
		for name, want := range map[string]node.Ticket{"alice": tickets["alice"][1], caster: tickets[caster][1], "bob": added} {
			got, err := s.Match.SeatTicket(name)
			s.Must(err)
			if file, _ := os.ReadFile(s.Match.TicketFile(got)); got.String() != want.String() || string(file) != want.String()+"\n" {
				t.Errorf("%s does not have the ticket that was issued last", name)
			}
		}
		if _, err := node.NewSpectator(context.Background(), tickets[caster][0], s.Site("leak").Config); !errors.Is(err, node.ErrInvalid) {
			t.Errorf("the caster's old ticket gives %v", err)
		}
	})
}
