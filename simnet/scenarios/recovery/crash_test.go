package recovery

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
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func TestSpectatorsStayOnTimeWhileTheHostIsDead(t *testing.T) {
	harness.Run(t, node.Settings{Direct: true}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		viewers, ticket := s.Audience(6, node.Pick{}), s.Match.WatchTicket().String()
		waiting := s.Site("waiting").Watch(node.Pick{Round: 2})
		game := s.Record(site, p, s.Noise(time.Minute))
		s.At(30 * time.Second)
		s.crash(s.Server, seeded())
		s.At(61 * time.Second)
		next := s.Record(site, p, s.Noise(20*time.Second))
		s.OnTime(game, harness.Slack, viewers...)

		s.Must(s.StartHost())
		if s.Match.WatchTicket().String() != ticket {
			t.Error("the ticket has changed")
		}
		s.OnTime(next, 20*time.Second, waiting) // it was due as the host came back, and all must find each other
		if report := s.Archived("alice", 1, game); len(harness.EventsOf(report, "restart")) != 1 {
			t.Errorf("the report does not tell of the restart: %+v", report)
		}
		s.Archived("alice", 2, next)
	})
}

func TestRestartedHostIsLateOnlyByTheTimeItWasDown(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		viewers := s.Audience(3, node.Pick{})
		game := s.Record(site, p, s.Noise(30*time.Second))
		<-game.Done
		s.Must(s.Within(5*time.Second, p.WaitConfirmed))
		s.Must(site.Kill())
		s.At(harness.Delay + 10*time.Second)
		s.crash(s.Server, seeded())
		s.Server.Step(time.Hour)
		time.Sleep(10 * time.Second)
		s.Must(s.StartHost())
		s.OnTime(game, 22*time.Second, viewers...)
	})
}

func TestFinishedMatchStaysWatchable(t *testing.T) {
	harness.Run(t, node.Settings{Delay: 10 * time.Second}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		game := s.Record(site, p, s.Noise(time.Minute))
		s.At(time.Minute)
		s.Archived("alice", 1, game)
		s.Must(site.Stop())
		for range 2 {
			time.Sleep(5 * time.Minute) // the host puts the play away
			viewer, began := s.Site("viewer"), time.Now()
			s.Whole(game, viewer.Watch(node.Pick{Round: 1}))
			if took := time.Since(began); took > 5*time.Second {
				t.Errorf("it took %v", took)
			}
			s.Must(viewer.Stop())
			s.crash(s.Server, seeded())
			s.Must(s.StartHost())
		}
		if journals := s.stores(site); len(journals) > 0 {
			t.Errorf("journals are left: %v", journals)
		}
	})
}

func TestFollowResumesTheSamePlay(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site, viewers, random := s.Site("alice"), s.Audience(2, node.Pick{}), seeded()
		path, game := s.playToFile(s.Noise(time.Minute))
		for _, moment := range []time.Duration{500 * time.Millisecond, 20300 * time.Millisecond, 41 * time.Second} {
			s.follow(site, path)
			s.At(moment)
			s.crash(site, random)
			time.Sleep(3 * time.Second)
		}
		s.follow(site, path)
		s.OnTime(game, harness.Slack+5*time.Second, viewers...)
		s.Archived("alice", 1, game)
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
			harness.Run(t, node.Settings{Grace: 10 * time.Second}, harness.Lossy, func(s scene) {
				site := s.Site("alice")
				first, second := s.Site("first").Watch(node.Pick{}), s.Site("second").Watch(node.Pick{Round: 2})
				path, game := s.playToFile(s.Noise(time.Minute))
				s.follow(site, path)
				s.At(10500 * time.Millisecond)
				backup, err := os.ReadFile(s.stores(site)[0])
				s.Must(err)
				s.At(20500 * time.Millisecond)
				s.Must(site.Kill())
				s.Edit(s.stores(site)[0], func(now []byte) []byte { return spoil(now, backup) })
				s.follow(site, path)
				s.Short(game, first)
				s.Whole(game, second)
			})
		})
	}
}

// With the host out of reach, a restored journal cannot know. What it then seals
// must never leave the machine.
func TestRestoredJournalIsCaughtWhenTheHostIsBack(t *testing.T) {
	harness.Run(t, node.Settings{Grace: 10 * time.Second}, harness.Lossy, func(s scene) {
		s.Keys.Disable()
		site := s.Site("alice")
		first, second := s.Site("first").Watch(node.Pick{}), s.Site("second").Watch(node.Pick{Round: 2})
		path, game := s.playToFile(s.Noise(90 * time.Second))
		s.follow(site, path)
		s.At(10500 * time.Millisecond)
		backup, err := os.ReadFile(s.stores(site)[0])
		s.Must(err)
		s.At(20500 * time.Millisecond)
		s.Must(site.Kill())
		s.Must(os.WriteFile(s.stores(site)[0], backup, 0o600))
		mend := site.Cut()
		s.follow(site, path)
		s.At(time.Minute)
		mend()
		s.Short(game, first)
		s.Whole(game, second)
		if _, report, _ := s.Exported("alice", 1); report.Plays[0].Blocks != "1-20" || len(harness.EventsOf(report, "conflict")) > 0 {
			t.Errorf("the first round: %+v", report)
		}
	})
}

func TestCutShortIsToldAndThenCompleted(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		viewer := s.Site("viewer").Watch(node.Pick{})
		game := s.Record(site, p, s.Noise(40*time.Second))
		s.At(20500 * time.Millisecond)
		mend := site.Cut()
		<-game.Done
		s.crash(site, seeded())

		s.Short(game, viewer)
		if took, least := time.Since(s.Began), 20*time.Second+s.Settings.Grace+harness.Delay; took < least || took > least+10*time.Second {
			t.Errorf("the viewer was told after %v, want a grace and a delay after the player vanished", took)
		}
		got, report, err := s.Exported("alice", 1)
		const want = "cut short after block 20"
		for _, told := range []string{viewer.Err.Error(), err.Error(), report.Problem, s.Round("alice", 1).Problem,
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
		s.Must(err)
		s.Must(s.Within(10*time.Second, p.WaitConfirmed))
		time.Sleep(harness.Delay + 5*time.Second)
		s.Archived("alice", 1, game)
		s.Whole(game, s.Site("later").Watch(node.Pick{Round: 1}))
	})
}

func TestHoleIsNeverSkipped(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		viewer := s.Site("viewer").Watch(node.Pick{})
		game := s.Record(site, p, s.Noise(40*time.Second))
		s.At(5500 * time.Millisecond)
		mend := site.Cut()
		<-game.Done
		s.Must(site.Kill())
		s.Edit(s.stores(site)[0], func(data []byte) []byte {
			clear(data[len(data)/2:][:1500])
			return data
		})
		mend()
		_, err := site.NewPlayer("alice")
		s.Must(err)
		s.Short(game, viewer)
		got, report, _ := s.Exported("alice", 1)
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
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		s.Keys.Disable()
		site, twin := s.Site("alice"), s.Site("twin")
		viewer := s.Site("viewer").Watch(node.Pick{})
		path, game := s.playToFile(s.Noise(40 * time.Second))
		s.follow(site, path)
		s.At(10500 * time.Millisecond)
		s.Must(site.Kill())
		s.Must(os.CopyFS(twin.Config.Dir, os.DirFS(site.Config.Dir)))
		// Both copies are up to date when the host is asked, and both go on.
		s.follow(site, path)
		s.follow(twin, path)
		s.Short(game, viewer)
		_, report, _ := s.Exported("alice", 1)
		if len(harness.EventsOf(report, "conflict")) == 0 || !strings.Contains(viewer.Err.Error(), "two different blocks") {
			t.Errorf("the viewer says %q and the archive %+v", viewer.Err, report)
		}
	})
}

func TestRestartedSpectatorReusesWhatItHas(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		viewer := s.Site("viewer")
		viewer.Watch(node.Pick{})
		game := s.Record(site, p, s.Noise(3*time.Minute))
		s.At(harness.Delay + 2*time.Minute)
		s.Must(viewer.Kill())
		before, _ := viewer.Traffic()
		w := viewer.Watch(node.Pick{})
		time.Sleep(5 * time.Second)
		if after, _ := viewer.Traffic(); len(w.Bytes()) < 120_000 || after-before > 50_000 {
			t.Errorf("it put out %d bytes and downloaded %d", len(w.Bytes()), after-before)
		}
		// A second spectator on the same folder keeps a copy of its own.
		s.Whole(game, w, viewer.Watch(node.Pick{}))
	})
}

func TestManyOwedPlaysArriveInOrderAndEightAtATime(t *testing.T) {
	harness.Run(t, node.Settings{Delay: 10 * time.Second}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		mend := site.Cut()
		var games [][]byte
		for range 12 {
			game := s.Record(site, p, s.Noise(3*time.Second))
			<-game.Done
			games = append(games, game.Bytes())
		}
		s.crash(site, seeded())
		mend()
		p, err := site.NewPlayer("alice")
		s.Must(err)
		if owed := p.Status().Matches[0].Owed; owed != 12 {
			t.Errorf("%d journals are owed", owed)
		}
		for most := 0; s.Within(5*time.Millisecond, p.WaitConfirmed) != nil; {
			rounds := s.Host.Status().Matches[0].Rounds
			most = max(most, len(slices.DeleteFunc(rounds, func(r node.Round) bool { return !r.Recording.Connected })))
			if most > 8 || time.Since(s.Began) > 2*time.Minute {
				t.Fatalf("%d plays were under repair at once, after %v", most, time.Since(s.Began))
			}
		}
		for i, want := range games {
			if got, _, err := s.Exported("alice", i+1); err != nil || !bytes.Equal(got, want) {
				t.Errorf("round %d is not the play that started in that place: %v", i+1, err)
			}
		}
	})
}

func TestJournalsExpireAfterAWarning(t *testing.T) {
	for name, age := range map[string]func(s scene, path string){
		"old": func(s scene, path string) {
			s.Must(os.Chtimes(path, time.Time{}, time.Now().Add(-8*24*time.Hour)))
		},
		"large": func(s scene, path string) { // a sparse file that nothing will open
			other := filepath.Join(filepath.Dir(filepath.Dir(path)), "99999999-00000000-0-"+strings.Repeat("0", 64))
			s.Must(os.MkdirAll(filepath.Join(other, "index"), 0o700))
			s.Must(os.WriteFile(filepath.Join(other, "blocks"), nil, 0o600))
			s.Must(os.Truncate(filepath.Join(other, "blocks"), 1<<30))
		},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
				site, p := s.Player("alice")
				site.Cut()
				<-s.Record(site, p, s.Noise(3*time.Second)).Done
				s.Must(site.Stop())
				journal := s.stores(site)[0]
				for run, kept := range []bool{true, false} {
					age(s, journal)
					_, err := site.NewPlayer("alice")
					s.Must(err)
					s.Must(site.Stop())
					if _, err := os.Stat(journal); kept != (err == nil) || !strings.Contains(site.Said(), "7 days or 1 GiB") {
						t.Fatalf("after run %d: %v; the player said %s", run+1, err, site.Said())
					}
				}
			})
		})
	}
}
