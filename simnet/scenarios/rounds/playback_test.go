package rounds

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func TestBehindHoldsBackBytesAndStatus(t *testing.T) {
	const delay, behind, length = 30 * time.Second, 20 * time.Second, 40 * time.Second
	for name, same := range map[string]bool{"a seat's own game": false, "a same-game round": true} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, harness.WithCaster(node.Settings{Delay: delay, SameGame: same}), harness.Lossy, func(s scene) {
				watch := func(site *stage.Site) *stage.Watcher {
					site.Config.Behind = behind
					return site.Watch(node.Pick{})
				}
				site, p := s.Player("alice")
				fan, caster := watch(s.Site("fan")), watch(s.SiteOf("carol"))
				s.At(5 * time.Second)
				began, game := time.Now(), s.Record(site, p, s.Noise(length))
				expect := func(at time.Duration, w *stage.Watcher, state node.RoundState, phase node.Phase) {
					t.Helper()
					time.Sleep(time.Until(began.Add(at)))
					if m := listed(w); len(m.Rounds) != 1 || m.Rounds[0].State != state || m.Closed || m.Viewers[0].Phase != phase ||
						m.Viewers[0].ReleasedSeconds > max(at-delay-behind, 0).Seconds() {
						t.Errorf("after %v %s shows %+v", at, w.Site.Name, m)
					}
				}
				expect(delay+behind-time.Second, fan, node.Countdown, node.Counting)
				<-game.Done
				s.Must(s.Host.CloseMatch(stage.MatchName))
				expect(delay+behind+10*time.Second, fan, node.OnAir, node.Playing)
				time.Sleep(time.Until(began.Add(delay + length + 5*time.Second)))
				late := watch(s.Site("late")) // it is over for everybody else
				expect(delay+length+15*time.Second, fan, node.OnAir, node.Playing)
				expect(delay+length+15*time.Second, late, node.OnAir, node.Playing)

				s.Whole(game, fan, caster, late)
				for _, w := range []*stage.Watcher{fan, caster, late} {
					lags, want := w.Lags(&game.Timeline), w.Site.Delay(delay)+behind
					if slices.Min(lags) < want || lags[len(lags)-1] > want+3*time.Second || w != late && slices.Max(lags) > want+3*time.Second {
						t.Errorf("%s was from %v to %v behind", w.Site.Name, slices.Min(lags), slices.Max(lags))
					}
				}
				if time.Sleep(10 * time.Second); !listed(fan).Closed || listed(late).Rounds[0].State != node.Whole {
					t.Errorf("in the end: %+v, %+v", listed(fan), listed(late))
				}
			})
		})
	}
}

func TestStartAtAPositionWithDetails(t *testing.T) {
	const rate, step, length = 10_000, 200 * time.Millisecond, 100 * time.Second
	harness.Run(t, node.Settings{Delay: 20 * time.Second}, world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		r, err := p.Record(node.PlayConfig{Details: map[string]string{"map": "Dune"}})
		s.Must(err)
		writes := stage.Noise(1, rate, step, length)
		game := site.Play(&marker{Recorder: r, marked: map[int]bool{0: true, 302: true, 402: true}}, writes)
		s.At(30 * time.Second)
		s.Must(r.SetDetail("weather", "storm"))
		s.Whole(game, s.Audience(2, node.Pick{})...)

		late, began := s.Site("late"), time.Now()
		w := late.Watch(node.Pick{Round: 1, From: 70 * time.Second, Speed: 2})
		rest := game.Bytes()[302*len(writes[0].Data):]
		if !w.Wait(time.Minute) || w.Err != nil || !bytes.Equal(w.Bytes(), rest) {
			t.Fatalf("it put out %d bytes, want %d: %v", len(w.Bytes()), len(rest), w.Err)
		}
		if took := time.Since(began); took < 14*time.Second || took > 20*time.Second {
			t.Errorf("30 s of play at twice the pace took %v", took)
		}
		if down, _ := late.Traffic(); down > int64(len(rest))*5/4+150_000 {
			t.Errorf("it downloaded %d bytes to put out %d", down, len(rest))
		}
		want, progress := map[string]string{"map": "Dune", "weather": "storm"}, w.Viewer.Load().Progress()
		if report := s.Archived("alice", 1, game); !progress.Skipped || !maps.Equal(progress.Details, want) || !maps.Equal(report.Details, want) {
			t.Errorf("the viewer says %+v, and the archive %v", progress, report.Details)
		}
	})
}

func TestSameGameRoundIsRewoundAcrossItsLegs(t *testing.T) {
	harness.Run(t, node.Settings{Delay: 30 * time.Second, SameGame: true, Players: []string{"seat0", "seat1"}}, world.Weather{}, func(s scene) {
		writes, want := s.Noise(time.Minute), map[string]string{"map": "Dune"}
		var games []*stage.Game
		for i, seat := range s.Settings.Players {
			site, p := s.Player(seat)
			r, err := p.Record(node.PlayConfig{Details: want})
			if s.Must(err); i == 0 {
				time.Sleep(harness.HeadStart)
				games = append(games, site.Play(harness.Leaver{Recorder: r}, writes[:len(writes)/2]))
			} else {
				games = append(games, site.Play(r, writes))
			}
		}
		w := s.Site("fan").Watch(node.Pick{From: node.Live})
		s.Whole(games[1], w)
		viewer := w.Viewer.Load()
		if report := s.Archived("", 1, games[1]); !maps.Equal(viewer.Progress().Details, want) || !maps.Equal(report.Details, want) {
			t.Errorf("the viewer says %+v, and the archive %v", viewer.Progress(), report.Details)
		}

		s.Must(viewer.Seek(50*time.Second, 1))
		began := time.Now()
		var again []byte
		for {
			record, err := viewer.Next()
			if err == io.EOF {
				break
			}
			if s.Must(err); record.Jumped != (again == nil) {
				t.Fatalf("after %d bytes came %+v", len(again), record)
			}
			again = append(again, record.Data...)
		}
		if took := time.Since(began); !bytes.Equal(again, games[1].Bytes()) || took < 12*time.Second || took > 16*time.Second || viewer.Progress().Skipped {
			t.Errorf("it gave %d bytes of %d in %v: %+v", len(again), len(games[1].Bytes()), took, viewer.Progress())
		}
	})
}
