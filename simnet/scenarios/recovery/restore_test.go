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

// backUp copies a site's folder as it is now.
func (s scene) backUp(site *stage.Site) (backup string) {
	backup = filepath.Join(s.T.TempDir(), "backup")
	s.Must(site.Snapshot(backup))
	return backup
}

// restore kills a site, and puts a backup in the place of its folder.
func (s scene) restore(site *stage.Site, backup string) {
	s.Must(site.Kill())
	s.Must(os.RemoveAll(site.Config.Dir))
	s.Must(os.CopyFS(site.Config.Dir, os.DirFS(backup)))
}

func (s scene) hasEvent(kind string) bool {
	for _, e := range s.Match.Events(0) {
		if e.Kind == kind {
			return true
		}
	}
	return false
}

// isGame checks what a new spectator gets of a round. With nil it must be told of a loss.
func (s scene) isGame(seat string, number int, game *stage.Game) {
	s.T.Helper()
	got, err := s.Finished(node.Pick{Seat: seat, Round: number})
	if game == nil && (!errors.Is(err, node.ErrIncomplete) || !strings.Contains(err.Error(), "lost its copy")) ||
		game != nil && (err != nil || !bytes.Equal(got, game.Bytes())) {
		s.T.Errorf("round %d gives %d bytes: %v", number, len(got), err)
	}
}

// bothKinds runs a test on a match of alice's own rounds, and on a same-game match.
func bothKinds(t *testing.T, test func(s scene, channel string)) {
	for name, channel := range map[string]string{"seats": "alice", "same game": ""} {
		t.Run(name, func(t *testing.T) {
			settings := node.Settings{SameGame: channel == "", Delay: 20 * time.Second, Lead: 5 * time.Second, Grace: 20 * time.Second}
			harness.Run(t, settings, harness.Lossy, func(s scene) { test(s, channel) })
		})
	}
}

func TestRestoredHostGivesNoNumberTwice(t *testing.T) {
	for _, witness := range []string{"spectator", "relay", "player", "archives"} {
		t.Run(witness, func(t *testing.T) {
			bothKinds(t, func(s scene, channel string) {
				time.Sleep(time.Second)
				backup, site := s.backUp(s.Server), s.Site("alice")
				switch witness {
				case "spectator":
					s.Site("viewer").Watch(node.Pick{Round: 9})
				case "relay":
					_, err := s.Site("relay").NewRelay(s.Match.RelayTicket())
					s.Must(err)
				}
				before := []*stage.Game{s.OneOff(site, "alice"), s.OneOff(site, "alice")}
				if witness == "archives" {
					s.Must(os.CopyFS(filepath.Join(backup, "matches", stage.MatchName, "archive"), os.DirFS(filepath.Dir(s.Archive(channel, 1)))))
				} else if witness != "relay" { // which still has them
					before = []*stage.Game{nil, nil}
				}
				s.restore(s.Server, backup)
				s.Must(s.StartHost())
				if witness != "player" {
					site = s.Site("another PC")
				}
				game := s.OneOff(site, "alice")
				s.Archived(channel, 3, game)
				for i, game := range append(before, game) {
					s.isGame(channel, i+1, game)
				}
				if !s.hasEvent("restored") || s.hasEvent("renumbered") || s.hasEvent("twin") {
					s.T.Errorf("the organiser is told %+v", s.Match.Events(0))
				}
			})
		})
	}
}

func TestRoundMovesWhenItsNumberProvesToBeUsed(t *testing.T) {
	bothKinds(t, func(s scene, channel string) {
		time.Sleep(time.Second)
		backup, viewer := s.backUp(s.Server), s.Site("viewer").Watch(node.Pick{})
		first := s.OneOff(s.Site("alice"), "alice")
		s.Whole(first, viewer)
		mend := viewer.Site.Cut()
		s.restore(s.Server, backup)
		s.Must(s.StartHost())
		game := s.OneOff(s.Site("another PC"), "alice")
		s.Archived(channel, 1, game)
		mend()
		time.Sleep(2 * time.Minute)

		ctx, cancel := context.WithTimeout(s.T.Context(), time.Minute)
		defer cancel()
		second, err := viewer.Spectator.Load().Watch(ctx, node.Pick{Round: 2})
		s.Must(err)
		var got bytes.Buffer
		if _, err := got.ReadFrom(second); err != nil || !bytes.Equal(got.Bytes(), game.Bytes()) || !s.hasEvent("renumbered") {
			s.T.Errorf("who has the first game gets %d bytes of the second: %v", got.Len(), err)
		}
		s.Archived(channel, 2, game)
		if _, err := os.Stat(s.Archive(channel, 1)); err == nil {
			s.T.Error("the second game is still in the first one's archive")
		}
		if _, err := os.Stat(s.Archive(channel, 1) + ".old-1"); err != nil {
			s.T.Errorf("the archive is not kept under a name that no round can have: %v", err)
		}
		s.isGame(channel, 1, first) // the spectator still serves it
		s.Must(viewer.Site.Stop())
		s.isGame(channel, 1, nil)
	})
}

func TestRestoreInMidRoundLosesNothing(t *testing.T) {
	for name, at := range map[string]time.Duration{"as it is played": 15 * time.Second, "as it airs": 32 * time.Second} {
		t.Run(name, func(t *testing.T) {
			bothKinds(t, func(s scene, channel string) {
				time.Sleep(time.Second)
				backup, viewer := s.backUp(s.Server), s.Site("viewer").Watch(node.Pick{})
				site, p := s.Player("alice")
				game := s.Record(site, p, s.Noise(30*time.Second))
				time.Sleep(at)
				s.restore(s.Server, backup)
				s.Must(s.StartHost())
				s.Whole(game, viewer)
				s.Archived(channel, 1, game)
				if rounds := s.Match.Status().Rounds; len(rounds) != 1 {
					s.T.Errorf("the game became %+v", rounds)
				}
			})
		})
	}
}

func TestRestoredHostTakesUpSeatsAndTheClosing(t *testing.T) {
	harness.Run(t, harness.ShortDelay(node.Settings{Players: []string{"alice", "bob"}}), harness.Lossy, func(s scene) {
		time.Sleep(time.Second)
		backup := s.backUp(s.Server)
		s.Site("viewer").Watch(node.Pick{Seat: "alice"})
		time.Sleep(time.Second)
		_, err := s.Match.AddSeat("carol")
		s.Must(errors.Join(err, s.Match.RemoveSeat("bob"), s.Host.CloseMatch(stage.MatchName)))
		time.Sleep(5 * time.Second)
		s.restore(s.Server, backup)
		s.Must(s.StartHost())
		time.Sleep(time.Minute)
		if got := s.Match.PublicStatus(); !got.Closed || strings.Join(s.Match.Settings().Players, ",") != "alice,carol" {
			t.Errorf("the match has %v, and is %+v", s.Match.Settings().Players, got)
		}
	})
}

func TestTwoCopiesOfAHostAreNoticed(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		s.Must(s.Server.Stop())
		s.Must(s.StartHost())
		time.Sleep(time.Minute)
		if problem := s.Match.Status().Problem; problem != "" {
			t.Fatalf("a host that has only restarted says %q", problem)
		}
		other := s.Site("copy")
		s.Must(s.Server.Snapshot(other.Config.Dir))
		twin, err := node.NewHost(other.Config)
		s.Must(err)
		time.Sleep(20 * time.Second)
		for site, host := range map[*stage.Site]*node.Host{s.Server: s.Host, other: twin} {
			const words = "nother copy of this host's folder is running"
			if problem := host.Status().Matches[0].Problem; !strings.Contains(problem, words) || strings.Count(site.Said(), words) != 1 {
				t.Errorf("%s has the problem %q, and said %q", site.Name, problem, site.Said())
			}
		}
		s.Must(twin.Close())
		time.Sleep(5 * time.Minute)
		if problem := s.Match.Status().Problem; problem != "" || !s.hasEvent("twin") {
			t.Errorf("once the copy has stopped, the host says %q", problem)
		}
	})
}

// The backup has the round's start, and its player has long gone.
func TestRestoreOfABackupFromMidRoundLeavesTheRoundWhole(t *testing.T) {
	for _, witness := range []string{"relay", "archives"} {
		t.Run(witness, func(t *testing.T) {
			bothKinds(t, func(s scene, channel string) {
				if witness == "relay" {
					_, err := s.Site("relay").NewRelay(s.Match.RelayTicket())
					s.Must(err)
				}
				site, p := s.Player("alice")
				game := s.Record(site, p, s.Noise(20*time.Second))
				time.Sleep(8 * time.Second)
				backup := s.backUp(s.Server)
				<-game.Done
				s.Must(errors.Join(s.Within(time.Minute, p.WaitReleased), site.Stop()))
				s.Archived(channel, 1, game)
				time.Sleep(5 * time.Second)
				if witness == "archives" {
					s.Must(os.CopyFS(filepath.Join(backup, "matches", stage.MatchName, "archive"), os.DirFS(filepath.Dir(s.Archive(channel, 1)))))
				}
				s.restore(s.Server, backup)
				s.Must(s.StartHost())
				time.Sleep(90 * time.Second)
				s.isGame(channel, 1, game)
				if witness == "archives" {
					s.Archived(channel, 1, game)
				}
			})
		})
	}
}

func TestForgottenRoundThatIsSentAgainGetsItsArchive(t *testing.T) {
	bothKinds(t, func(s scene, channel string) {
		time.Sleep(time.Second)
		backup, viewer := s.backUp(s.Server), s.Site("viewer").Watch(node.Pick{})
		site, p := s.Player("alice")
		game := s.Record(site, p, s.Noise(8*time.Second))
		<-game.Done
		s.Must(errors.Join(s.Within(time.Minute, p.WaitConfirmed), site.Stop()))
		s.Whole(game, viewer)
		time.Sleep(5 * time.Second)
		s.restore(s.Server, backup)
		s.Must(s.StartHost())
		time.Sleep(time.Minute)
		_, err := site.NewPlayer("alice") // it still has the journal
		s.Must(errors.Join(err, viewer.Site.Stop()))
		time.Sleep(time.Minute)
		s.Archived(channel, 1, game)
		s.isGame(channel, 1, game)
	})
}

func TestSeatsOfAForgottenGameStayInOneRoundOverARestart(t *testing.T) {
	harness.Run(t, harness.ShortDelay(harness.SameGame(2)), harness.Lossy, func(s scene) {
		time.Sleep(time.Second)
		backup, game := s.backUp(s.Server), harness.Take{ID: "1", Writes: s.Noise(4 * time.Second)}
		first, p := s.Player("seat0")
		second, q := s.Player("seat1")
		s.Take(first, p, game)
		<-s.Take(second, q, game).Done
		s.Must(errors.Join(s.Within(time.Minute, q.WaitConfirmed), second.Stop(), s.Within(time.Minute, p.WaitReleased), first.Stop()))
		s.restore(s.Server, backup)
		s.Must(s.StartHost())
		p, err := first.NewPlayer("seat0") // it has a grant for the first game, and no journal
		s.Must(err)
		next := harness.Take{ID: "2", Writes: s.Noise(4 * time.Second)}
		<-s.Take(first, p, next).Done
		time.Sleep(time.Minute)
		s.Must(errors.Join(s.Server.Stop(), s.StartHost()))
		_, err = second.NewPlayer("seat1")
		s.Must(err)
		time.Sleep(time.Minute)
		s.Rounds(game, next)
	})
}

func TestSecondRestoreGivesNoNumberTwice(t *testing.T) {
	bothKinds(t, func(s scene, channel string) {
		time.Sleep(time.Second)
		backup := s.backUp(s.Server)
		_, err := s.Site("relay").NewRelay(s.Match.RelayTicket())
		s.Must(err)
		var games []*stage.Game
		for range 3 {
			games = append(games, s.OneOff(s.Site("another PC"), "alice"))
			s.restore(s.Server, backup)
			s.Must(s.StartHost())
		}
		for i, game := range games {
			s.isGame(channel, i+1, game)
		}
	})
}

// The backup is taken at every stage of the first of two games, which two seats record.
func TestRestoreAtEachStageKeepsTwoGamesApart(t *testing.T) {
	for _, at := range []time.Duration{300, 1500, 5000, 7000, 12000, 17000} {
		t.Run("", func(t *testing.T) {
			settings := harness.ShortDelay(harness.WithCaster(harness.SameGame(2)))
			settings.CasterDelay = 4 * time.Second
			harness.Run(t, settings, harness.Lossy, func(s scene) {
				_, err := s.Site("relay").NewRelay(s.Match.RelayTicket())
				s.Must(err)
				games := []harness.Take{{ID: "1", Writes: s.Noise(6 * time.Second)}, {ID: "1", Writes: s.Noise(6 * time.Second)}}
				alice, p := s.Player("seat0")
				bob, q := s.Player("seat1")
				caster := s.SiteOf("carol").Watch(node.Pick{Round: 2})
				s.Take(alice, p, games[0])
				s.Take(bob, q, games[0])
				time.Sleep(at * time.Millisecond)
				backup := s.backUp(s.Server)
				time.Sleep(30*time.Second - at*time.Millisecond)
				s.restore(s.Server, backup)
				s.Must(s.StartHost())
				s.Take(alice, p, games[1])
				s.Take(bob, q, games[1])
				time.Sleep(time.Minute)
				for i, game := range games {
					if got, err := s.Finished(node.Pick{Round: i + 1}); err != nil || !bytes.Equal(got, game.Bytes()) {
						t.Errorf("round %d gives %d bytes: %v", i+1, len(got), err)
					}
				}
				if !caster.Wait(time.Second) || caster.Err != nil || !bytes.Equal(caster.Bytes(), games[1].Bytes()) {
					t.Errorf("the caster gets %d bytes: %v", len(caster.Bytes()), caster.Err)
				}
				if took := s.Closes(); took > 5*time.Second || len(s.Match.Status().Rounds) != 2 {
					t.Errorf("closing took %v, with %+v", took, s.Match.Status().Rounds)
				}
			})
		})
	}
}

func TestCasterGetsALostRoundThatIsSentAgain(t *testing.T) {
	for _, channel := range []string{"alice", ""} {
		t.Run(channel, func(t *testing.T) {
			settings := harness.ShortDelay(harness.WithCaster(node.Settings{SameGame: channel == ""}))
			settings.CasterDelay = 4 * time.Second
			harness.Run(t, settings, harness.Lossy, func(s scene) {
				time.Sleep(time.Second)
				backup, site := s.backUp(s.Server), s.Site("alice")
				p, err := site.NewPlayer("alice")
				s.Must(err)
				game := s.Record(site, p, s.Noise(3*time.Second))
				<-game.Done
				s.Must(errors.Join(s.Within(time.Minute, p.WaitConfirmed), site.Stop()))
				journals, aside := filepath.Join(site.Config.Dir, "journals"), filepath.Join(t.TempDir(), "journals")
				s.Must(os.Rename(journals, aside))
				s.restore(s.Server, backup)
				s.Must(s.StartHost())
				s.SiteOf("carol").Watch(node.Pick{Round: 9})
				s.OneOff(site, "alice")
				s.isGame(channel, 1, nil)

				s.Must(errors.Join(os.RemoveAll(journals), os.Rename(aside, journals)))
				_, err = site.NewPlayer("alice")
				s.Must(err)
				time.Sleep(time.Minute)
				s.isGame(channel, 1, game)
				if w := s.SiteOf("carol").Watch(node.Pick{Round: 1}); !w.Wait(time.Minute) || w.Err != nil || !bytes.Equal(w.Bytes(), game.Bytes()) {
					t.Errorf("the caster gets %d bytes: %v", len(w.Bytes()), w.Err)
				}
			})
		})
	}
}

func TestLostRoundsThatAreSentAgainSurviveARestart(t *testing.T) {
	harness.Run(t, node.Settings{Delay: time.Minute}, harness.Lossy, func(s scene) {
		time.Sleep(time.Second)
		backup, site := s.backUp(s.Server), s.Site("alice")
		p, err := site.NewPlayer("alice")
		s.Must(err)
		var games []*stage.Game
		for i := range 2 {
			games = append(games, s.Record(site, p, s.Noise(3*time.Second)))
			<-games[i].Done
		}
		s.Must(errors.Join(s.Within(time.Minute, p.WaitConfirmed), site.Stop()))
		journals, aside := filepath.Join(site.Config.Dir, "journals"), filepath.Join(t.TempDir(), "journals")
		s.Must(os.Rename(journals, aside))
		s.restore(s.Server, backup)
		s.Must(s.StartHost())
		s.OneOff(site, "alice")

		s.Must(errors.Join(os.RemoveAll(journals), os.Rename(aside, journals)))
		p, err = site.NewPlayer("alice")
		s.Must(err)
		s.Must(errors.Join(s.Within(time.Minute, p.WaitConfirmed), site.Stop(), s.Server.Stop(), s.StartHost()))
		time.Sleep(2 * time.Minute)
		for i, game := range games {
			s.isGame("alice", i+1, game)
		}
	})
}
