package simnet

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func TestSpectatorsStayOnTimeWhileTheHostIsDead(t *testing.T) {
	act(t, node.Settings{Direct: true}, lossy, func(s *scene) {
		site, p := s.player("alice")
		viewers, ticket := s.audience(6, node.Pick{}), s.Match.WatchTicket().String()
		waiting := s.site("waiting").Watch(node.Pick{Round: 2})
		game := s.record(site, p, s.noise(time.Minute))
		s.at(30 * time.Second)
		s.crash(s.Server, seeded())
		s.at(61 * time.Second)
		next := s.record(site, p, s.noise(20*time.Second))
		s.onTime(game, slack, viewers...)

		s.must(s.StartHost())
		if s.Match.WatchTicket().String() != ticket {
			t.Error("the ticket has changed")
		}
		s.onTime(next, 20*time.Second, waiting) // it was due as the host came back, and all must find each other
		if report := s.archived("alice", 1, game); len(eventsOf(report, "restart")) != 1 {
			t.Errorf("the report does not tell of the restart: %+v", report)
		}
		s.archived("alice", 2, next)
	})
}

func TestRestartedHostIsLateOnlyByTheTimeItWasDown(t *testing.T) {
	act(t, node.Settings{}, lossy, func(s *scene) {
		site, p := s.player("alice")
		viewers := s.audience(3, node.Pick{})
		game := s.record(site, p, s.noise(30*time.Second))
		<-game.Done
		s.must(s.within(5*time.Second, p.WaitConfirmed))
		s.must(site.Kill())
		s.at(delay + 10*time.Second)
		s.crash(s.Server, seeded())
		s.Server.Step(time.Hour)
		time.Sleep(10 * time.Second)
		s.must(s.StartHost())
		s.onTime(game, 22*time.Second, viewers...)
	})
}

func TestFinishedMatchStaysWatchable(t *testing.T) {
	act(t, node.Settings{Delay: 10 * time.Second}, lossy, func(s *scene) {
		site, p := s.player("alice")
		game := s.record(site, p, s.noise(time.Minute))
		s.at(time.Minute)
		s.archived("alice", 1, game)
		s.must(site.Stop())
		for range 2 {
			time.Sleep(5 * time.Minute) // the host puts the play away
			viewer, began := s.site("viewer"), time.Now()
			s.whole(game, viewer.Watch(node.Pick{Round: 1}))
			if took := time.Since(began); took > 5*time.Second {
				t.Errorf("it took %v", took)
			}
			s.must(viewer.Stop())
			s.crash(s.Server, seeded())
			s.must(s.StartHost())
		}
		if journals := s.stores(site); len(journals) > 0 {
			t.Errorf("journals are left: %v", journals)
		}
	})
}

func TestFollowResumesTheSamePlay(t *testing.T) {
	act(t, node.Settings{}, lossy, func(s *scene) {
		site, viewers, random := s.site("alice"), s.audience(2, node.Pick{}), seeded()
		path, game := s.playToFile(s.noise(time.Minute))
		for _, moment := range []time.Duration{500 * time.Millisecond, 20300 * time.Millisecond, 41 * time.Second} {
			s.follow(site, path)
			s.at(moment)
			s.crash(site, random)
			time.Sleep(3 * time.Second)
		}
		s.follow(site, path)
		s.onTime(game, slack+5*time.Second, viewers...)
		s.archived("alice", 1, game)
		if rounds := s.Host.Status().Matches[0].Rounds; len(rounds) != 1 {
			t.Errorf("rounds: %+v", rounds)
		}
	})
}

func TestJournalThatCannotBeTrustedNeverSealsAgain(t *testing.T) {
	for name, spoil := range map[string]func(now, backup []byte) []byte{
		"damaged":   func(now, _ []byte) []byte { now[len(now)/2] ^= 1; return now },
		"truncated": func(now, _ []byte) []byte { return now[:len(now)-2000] },
		"restored":  func(_, backup []byte) []byte { return backup },
	} {
		t.Run(name, func(t *testing.T) {
			act(t, node.Settings{Grace: 10 * time.Second}, lossy, func(s *scene) {
				site := s.site("alice")
				first, second := s.site("first").Watch(node.Pick{}), s.site("second").Watch(node.Pick{Round: 2})
				path, game := s.playToFile(s.noise(time.Minute))
				s.follow(site, path)
				s.at(10500 * time.Millisecond)
				backup, err := os.ReadFile(s.stores(site)[0])
				s.must(err)
				s.at(20500 * time.Millisecond)
				s.must(site.Kill())
				s.edit(s.stores(site)[0], func(now []byte) []byte { return spoil(now, backup) })
				s.follow(site, path)
				s.short(game, first)
				s.whole(game, second)
			})
		})
	}
}

// With the host out of reach, a restored journal cannot know. What it then seals
// must never leave the machine.
func TestRestoredJournalIsCaughtWhenTheHostIsBack(t *testing.T) {
	act(t, node.Settings{Grace: 10 * time.Second}, lossy, func(s *scene) {
		s.Keys.Disable()
		site := s.site("alice")
		first, second := s.site("first").Watch(node.Pick{}), s.site("second").Watch(node.Pick{Round: 2})
		path, game := s.playToFile(s.noise(90 * time.Second))
		s.follow(site, path)
		s.at(10500 * time.Millisecond)
		backup, err := os.ReadFile(s.stores(site)[0])
		s.must(err)
		s.at(20500 * time.Millisecond)
		s.must(site.Kill())
		s.must(os.WriteFile(s.stores(site)[0], backup, 0o600))
		mend := site.Cut()
		s.follow(site, path)
		s.at(time.Minute)
		mend()
		s.short(game, first)
		s.whole(game, second)
		if _, report, _ := s.exported("alice", 1); report.Plays[0].Blocks != "1-20" || len(eventsOf(report, "conflict")) > 0 {
			t.Errorf("the first round: %+v", report)
		}
	})
}

func TestCutShortIsToldAndThenCompleted(t *testing.T) {
	act(t, node.Settings{}, lossy, func(s *scene) {
		site, p := s.player("alice")
		viewer := s.site("viewer").Watch(node.Pick{})
		game := s.record(site, p, s.noise(40*time.Second))
		s.at(20500 * time.Millisecond)
		mend := site.Cut()
		<-game.Done
		s.crash(site, seeded())

		s.short(game, viewer)
		if took, least := time.Since(s.began), 20*time.Second+s.Settings.Grace+delay; took < least || took > least+10*time.Second {
			t.Errorf("the viewer was told after %v, want a grace and a delay after the player vanished", took)
		}
		got, report, err := s.exported("alice", 1)
		const want = "cut short after block 20"
		for _, told := range []string{viewer.Err.Error(), err.Error(), report.Problem, s.round("alice", 1).Problem,
			viewer.Spectator.Load().Status().Matches[0].Rounds[0].Problem} {
			if !strings.Contains(told, want) || !strings.Contains(told, "block 21 to the end") {
				t.Errorf("%q does not name what is missing", told)
			}
		}
		if !bytes.Equal(got, viewer.Bytes()) || len(got) < 20_000 {
			t.Errorf("the archive has %d bytes and the viewer %d", len(got), len(viewer.Bytes()))
		}

		mend()
		p, err = site.NewPlayer("alice")
		s.must(err)
		s.must(s.within(10*time.Second, p.WaitConfirmed))
		time.Sleep(delay + 5*time.Second)
		s.archived("alice", 1, game)
		s.whole(game, s.site("later").Watch(node.Pick{Round: 1}))
	})
}

func TestHoleIsNeverSkipped(t *testing.T) {
	act(t, node.Settings{}, lossy, func(s *scene) {
		site, p := s.player("alice")
		viewer := s.site("viewer").Watch(node.Pick{})
		game := s.record(site, p, s.noise(40*time.Second))
		s.at(5500 * time.Millisecond)
		mend := site.Cut()
		<-game.Done
		s.must(site.Kill())
		s.edit(s.stores(site)[0], func(data []byte) []byte {
			clear(data[len(data)/2:][:1500])
			return data
		})
		mend()
		_, err := site.NewPlayer("alice")
		s.must(err)
		s.short(game, viewer)
		got, report, _ := s.exported("alice", 1)
		if !strings.Contains(report.Problem, "hole") || !strings.Contains(report.Problem, "missing: blocks") || !strings.Contains(viewer.Err.Error(), report.Problem) {
			t.Errorf("the archive says %q and the viewer %q", report.Problem, viewer.Err)
		}
		if !bytes.Equal(got, viewer.Bytes()) || len(got) < 15_000 {
			t.Errorf("the archive has %d bytes and the viewer %d", len(got), len(viewer.Bytes()))
		}
	})
}

// There is no loss, which could keep one copy from asking until the other has gone on.
func TestSeatThatSignsTwiceIsFlagged(t *testing.T) {
	act(t, node.Settings{}, world.Weather{}, func(s *scene) {
		s.Keys.Disable()
		site, twin := s.site("alice"), s.site("twin")
		viewer := s.site("viewer").Watch(node.Pick{})
		path, game := s.playToFile(s.noise(40 * time.Second))
		s.follow(site, path)
		s.at(10500 * time.Millisecond)
		s.must(site.Kill())
		s.must(os.CopyFS(twin.Config.Dir, os.DirFS(site.Config.Dir)))
		// Both copies are up to date when the host is asked, and both go on.
		s.follow(site, path)
		s.follow(twin, path)
		s.short(game, viewer)
		_, report, _ := s.exported("alice", 1)
		if len(eventsOf(report, "conflict")) == 0 || !strings.Contains(viewer.Err.Error(), "two different blocks") {
			t.Errorf("the viewer says %q and the archive %+v", viewer.Err, report)
		}
	})
}

func TestRestartedSpectatorReusesWhatItHas(t *testing.T) {
	act(t, node.Settings{}, lossy, func(s *scene) {
		site, p := s.player("alice")
		viewer := s.site("viewer")
		viewer.Watch(node.Pick{})
		game := s.record(site, p, s.noise(3*time.Minute))
		s.at(delay + 2*time.Minute)
		s.must(viewer.Kill())
		before, _ := viewer.Traffic()
		w := viewer.Watch(node.Pick{})
		time.Sleep(5 * time.Second)
		if after, _ := viewer.Traffic(); len(w.Bytes()) < 120_000 || after-before > 50_000 {
			t.Errorf("it put out %d bytes and downloaded %d", len(w.Bytes()), after-before)
		}
		// A second spectator on the same folder keeps a copy of its own.
		s.whole(game, w, viewer.Watch(node.Pick{}))
	})
}

func TestManyOwedPlaysArriveInOrderAndEightAtATime(t *testing.T) {
	act(t, node.Settings{Delay: 10 * time.Second}, lossy, func(s *scene) {
		site, p := s.player("alice")
		mend := site.Cut()
		var games [][]byte
		for range 12 {
			game := s.record(site, p, s.noise(3*time.Second))
			<-game.Done
			games = append(games, game.Bytes())
		}
		s.crash(site, seeded())
		mend()
		p, err := site.NewPlayer("alice")
		s.must(err)
		if owed := p.Status().Matches[0].Owed; owed != 12 {
			t.Errorf("%d journals are owed", owed)
		}
		for most := 0; s.within(5*time.Millisecond, p.WaitConfirmed) != nil; {
			rounds := s.Host.Status().Matches[0].Rounds
			most = max(most, len(slices.DeleteFunc(rounds, func(r node.Round) bool { return !r.Recording.Connected })))
			if most > 8 || time.Since(s.began) > 2*time.Minute {
				t.Fatalf("%d plays were under repair at once, after %v", most, time.Since(s.began))
			}
		}
		for i, want := range games {
			if got, _, err := s.exported("alice", i+1); err != nil || !bytes.Equal(got, want) {
				t.Errorf("round %d is not the play that started in that place: %v", i+1, err)
			}
		}
	})
}

func TestJournalsExpireAfterAWarning(t *testing.T) {
	for name, age := range map[string]func(s *scene, path string){
		"old": func(s *scene, path string) {
			s.must(os.Chtimes(path, time.Time{}, time.Now().Add(-8*24*time.Hour)))
		},
		"large": func(s *scene, path string) { // a sparse file that nothing will open
			other := filepath.Join(filepath.Dir(filepath.Dir(path)), "99999999-00000000-0-"+strings.Repeat("0", 64))
			s.must(os.MkdirAll(filepath.Join(other, "index"), 0o700))
			s.must(os.WriteFile(filepath.Join(other, "blocks"), nil, 0o600))
			s.must(os.Truncate(filepath.Join(other, "blocks"), 1<<30))
		},
	} {
		t.Run(name, func(t *testing.T) {
			act(t, node.Settings{}, lossy, func(s *scene) {
				site, p := s.player("alice")
				site.Cut()
				<-s.record(site, p, s.noise(3*time.Second)).Done
				s.must(site.Stop())
				journal := s.stores(site)[0]
				for run, kept := range []bool{true, false} {
					age(s, journal)
					_, err := site.NewPlayer("alice")
					s.must(err)
					s.must(site.Stop())
					if _, err := os.Stat(journal); kept != (err == nil) || !strings.Contains(site.Said(), "7 days or 1 GiB") {
						t.Fatalf("after run %d: %v; the player said %s", run+1, err, site.Said())
					}
				}
			})
		})
	}
}
