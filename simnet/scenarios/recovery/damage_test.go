package recovery

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// damages are what can happen to a file.
var damages = map[string]func(s scene, path string){
	"a flipped bit": func(s scene, path string) {
		s.Edit(path, func(data []byte) []byte { data[len(data)/2] ^= 1; return data })
	},
	"a damaged head": func(s scene, path string) {
		s.Edit(path, func(data []byte) []byte { data[min(60, len(data)-1)] ^= 1; return data })
	},
	"a lost end": func(s scene, path string) { s.Edit(path, func(data []byte) []byte { return data[:len(data)/2] }) },
	"no file":    func(s scene, path string) { s.Must(os.Remove(path)) },
}

func TestDamagedCopyIsMendedOrTold(t *testing.T) {
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			bothKinds(t, func(s scene, channel string) {
				game := s.OneOff(s.Site("alice"), "alice")
				spoil := func() {
					s.Must(s.Server.Stop())
					for _, path := range s.stores(s.Server) {
						damage(s, path)
					}
					s.Must(s.StartHost())
				}
				spoil()
				s.isGame(channel, 1, game)

				archives, aside := filepath.Dir(s.Archive(channel, 1)), filepath.Join(s.T.TempDir(), "archive")
				s.Must(os.Rename(archives, aside))
				s.Must(s.Server.Stop())
				s.Must(os.RemoveAll(filepath.Join(s.Match.Dir(), "plays")))
				s.Must(s.StartHost())
				s.isGame(channel, 1, nil)
				if round := s.Round(channel, 1); round.State != node.Incomplete {
					s.T.Errorf("with nothing left of it, the round is %+v", round)
				}

				s.Must(os.Rename(aside, archives))
				s.isGame(channel, 1, game)
				if round := s.Round(channel, 1); round.State != node.Whole {
					s.T.Errorf("with its archive back, the round is %+v", round)
				}
			})
		})
	}
}

func TestDamageIsFoundWhileTheHostRuns(t *testing.T) {
	harness.Run(t, harness.ShortDelay(node.Settings{}), harness.Lossy, func(s scene) {
		game := s.OneOff(s.Site("alice"), "alice")
		path := s.stores(s.Server)[0]
		damages["a flipped bit"](s, path)
		s.isGame("alice", 1, game)

		s.Must(os.Remove(s.Archive("alice", 1)))
		s.Edit(path, func(data []byte) []byte { clear(data[len(data)/3:]); return data })
		got, err := s.Finished(node.Pick{Round: 1})
		if !errors.Is(err, node.ErrIncomplete) || !bytes.HasPrefix(game.Bytes(), got) || !s.hasEvent("lost") {
			t.Errorf("got %d bytes: %v", len(got), err)
		}
	})
}

func TestCopyLostBeforeItAiredIsTold(t *testing.T) {
	bothKinds(t, func(s scene, channel string) {
		viewer := s.Site("viewer").Watch(node.Pick{})
		site, p := s.Player("alice")
		game := s.Record(site, p, s.Noise(3*time.Second))
		<-game.Done
		s.Must(s.Within(time.Minute, p.WaitConfirmed))
		s.Must(errors.Join(site.Kill(), s.Server.Stop(), os.RemoveAll(filepath.Join(s.Match.Dir(), "plays")), s.StartHost()))
		s.Short(game, viewer)
		s.Must(s.Host.CloseMatch(stage.MatchName))
		time.Sleep(time.Minute)
		if !s.Match.PublicStatus().Closed {
			s.T.Error("the match never closes")
		}

		_, err := site.NewPlayer("alice") // it still has the journal
		s.Must(err)
		time.Sleep(time.Minute)
		s.isGame(channel, 1, game)
	})
}

func TestNewMatchSparesWhatIsLeftOfALostOne(t *testing.T) {
	harness.Run(t, harness.ShortDelay(node.Settings{}), harness.Lossy, func(s scene) {
		s.OneOff(s.Site("alice"), "alice")
		viewer := s.Site("viewer").Watch(node.Pick{})
		archive, err := os.ReadFile(s.Archive("alice", 1))
		s.Must(err)
		time.Sleep(5 * time.Second)
		s.Must(errors.Join(s.Server.Stop(), os.Remove(filepath.Join(s.Match.Dir(), "state")), s.StartHost()))
		s.Archived("alice", 1, s.OneOff(s.Site("alice"), "alice"))
		kept, err := os.ReadFile(filepath.Join(s.Server.Config.Dir, "lost", "match.old-1", "archive", "alice-1.dcast"))
		if err != nil || !bytes.Equal(kept, archive) || !strings.Contains(s.Server.Said(), "match.old-1") {
			t.Errorf("the old archive is not kept (%v), or the host does not say where: %s", err, s.Server.Said())
		}
		if !viewer.Wait(5*time.Minute) || !errors.Is(viewer.Err, node.ErrIncomplete) {
			t.Errorf("a spectator of the lost match is left waiting: %v", viewer.Err)
		}
	})
}

func TestPlayerOutlastsAHostOnTheWrongFolder(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		viewer := s.Site("viewer").Watch(node.Pick{})
		site, p := s.Player("alice")
		game := s.Record(site, p, s.Noise(time.Minute))
		time.Sleep(10 * time.Second)
		matches := filepath.Dir(s.Match.Dir())
		s.Must(errors.Join(s.Server.Stop(), os.Rename(matches, matches+".unmounted")))
		empty, err := node.NewHost(s.Server.Config)
		s.Must(err)
		time.Sleep(20 * time.Second)
		s.Must(errors.Join(empty.Close(), os.Rename(matches+".unmounted", matches), s.StartHost()))
		s.Whole(game, viewer)
		s.Archived("alice", 1, game)
	})
}

func TestEveryRoundOfALongMatchCanBeFetched(t *testing.T) {
	const count = 150 // more than the host keeps open
	harness.Run(t, node.Settings{Delay: time.Second, Interval: 10 * time.Second}, harness.Lossy, func(s scene) {
		_, p := s.Player("alice")
		for i := range count {
			r, err := p.Record(node.PlayConfig{})
			s.Must(err)
			_, err = r.Write([]byte{byte(i)})
			s.Must(errors.Join(err, r.Close(), s.Within(time.Minute, p.WaitConfirmed)))
		}
		time.Sleep(5 * time.Second)
		s.Must(errors.Join(s.Server.Stop(), s.StartHost()))
		first := s.Site("viewer").Watch(node.Pick{Round: 1})
		first.Wait(time.Minute)
		for i := range count {
			var got bytes.Buffer
			s.Must(s.Within(time.Minute, func(ctx context.Context) error {
				viewer, err := first.Spectator.Load().Watch(ctx, node.Pick{Round: i + 1})
				if err == nil {
					_, err = got.ReadFrom(viewer)
				}
				return err
			}))
			if !bytes.Equal(got.Bytes(), []byte{byte(i)}) {
				t.Fatalf("round %d is %q", i+1, got.Bytes())
			}
		}
	})
}
