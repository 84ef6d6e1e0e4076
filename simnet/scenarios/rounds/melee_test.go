package rounds

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/slippi"
	"github.com/delaycast/delaycast/node/games/slippi/slippitest"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

var (
	melee = node.Settings{Game: "slippi", Players: []string{"alice", "bob"}, Delay: 10 * time.Second}
	duel  = slippitest.Game{Seed: 1, Frames: 1200}
)

// A setup is a player's Dolphin, and a recorder that follows its folder.
type setup struct {
	scene
	site    *stage.Site
	dir     string
	file    *os.File
	playing sync.WaitGroup
	// stop is Ctrl-C.
	stop func() error
}

func (s scene) setup(seat string) *setup {
	u := &setup{scene: s, site: s.Site(seat), dir: s.T.TempDir()}
	u.record()
	return u
}

func (u *setup) record() {
	p, err := u.site.NewPlayer(u.site.Name)
	u.Must(err)
	ctx, cancel := context.WithCancel(context.Background())
	result, cfg := make(chan error, 1), games.CaptureConfig{Follow: u.dir, Logger: u.site.Config.Logger}
	go func() { result <- slippi.Game{}.Capture(ctx, cfg, games.SeatOf(p, map[string]string{"set": "final"})) }()
	u.stop = sync.OnceValue(func() error {
		cancel()
		return <-result
	})
	u.site.Own(func() error {
		_ = u.stop() // a test that cares has asked
		return nil
	})
	time.Sleep(300 * time.Millisecond)
}

// play appends to a file in the background, five frames at a time. After metadata it fills in the length.
func (u *setup) play(name string, writes [][]byte) {
	if u.playing.Wait(); name != "" {
		path := filepath.Join(u.dir, name)
		u.Must(os.MkdirAll(filepath.Dir(path), 0o700))
		file, err := os.Create(path)
		u.Must(err)
		u.file = file
		u.T.Cleanup(func() { _ = file.Close() })
	}
	u.playing.Go(func() {
		for batch := range slices.Chunk(writes, 5) {
			time.Sleep(5 * time.Second / 60)
			if _, err := u.file.Write(slices.Concat(batch...)); err != nil {
				u.T.Error(err)
			}
		}
		if file, _ := os.ReadFile(u.file.Name()); bytes.HasSuffix(file, []byte("}}")) {
			if _, err := u.file.WriteAt(slippitest.File([][]byte{file})[:15], 0); errors.Join(err, u.file.Close()) != nil {
				u.T.Error("the file cannot be finished")
			}
		}
	})
}

// A slp is a spectator's file.
type slp struct {
	bytes.Buffer
	viewer *node.Viewer
	ended  chan error
}

func (*slp) CanEdit() bool { return true }

func (f *slp) Rewrite(offset uint64, data []byte) error {
	copy(f.Bytes()[offset:], data)
	return nil
}

func (s scene) watchMelee(round int) *slp {
	s.Seeds++
	spectator, err := s.Site(fmt.Sprint("viewer", s.Seeds)).NewSpectator()
	s.Must(err)
	f := &slp{ended: make(chan error, 1)}
	f.viewer, err = spectator.Watch(context.Background(), node.Pick{Round: round})
	s.Must(err)
	go func() { f.ended <- slippi.Game{}.Export(f, f.viewer) }()
	return f
}

func (s scene) endOf(f *slp) error {
	s.T.Helper()
	select {
	case err := <-f.ended:
		return err
	case <-time.After(3 * time.Minute):
		s.T.Fatalf("the round has not ended: %+v", f.viewer.Progress())
		return nil
	}
}

// hasMelee checks that the match has so many rounds, and returns what the archive of one exports.
func (s scene) hasMelee(rounds, round int) []byte {
	s.T.Helper()
	_, _, _ = s.Exported("", round) // it waits for the archive
	if got := s.Host.Status().Matches[0].Rounds; len(got) != rounds {
		s.T.Fatalf("want %d rounds, got %+v", rounds, got)
	}
	archive, err := node.OpenArchive(s.Archive("", round))
	s.Must(err)
	defer func() { s.Must(archive.Close()) }()
	var file bytes.Buffer
	if err := (slippi.Game{}).Export(&file, archive); !errors.Is(err, node.ErrIncomplete) {
		s.Must(err)
	}
	return file.Bytes()
}

func (s scene) isFile(f *slp, rounds, round int, writes [][]byte) {
	s.T.Helper()
	s.Must(s.endOf(f))
	if want := slippitest.File(writes); !bytes.Equal(f.Bytes(), want) || !bytes.Equal(s.hasMelee(rounds, round), want) {
		s.T.Fatalf("round %d, of %d bytes, or its archive is not the player's file, of %d", round, f.Len(), len(want))
	}
}

func TestMeleeIsTheFirstPlayersFile(t *testing.T) {
	longer, cutOff := duel, duel
	longer.Frames, cutOff.Frames, cutOff.Inputs = duel.Frames+20, duel.Frames+60, 1
	otherwise := append(duel.Writes(2)[:1170], cutOff.Writes(2)[1170:]...)
	for name, c := range map[string]struct {
		second [][]byte
		late   bool
	}{
		"the second goes further":               {longer.Writes(2), false},
		"the second goes further, and is late":  {longer.Writes(2), true},
		"the second ends otherwise":             {otherwise, false},
		"the second ends otherwise and is late": {otherwise, true},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, melee, world.Weather{}, func(s scene) {
				alice, bob, f := s.setup("alice"), s.setup("bob"), s.watchMelee(1)
				var mend func()
				if c.late {
					mend = bob.site.Cut()
				}
				alice.play("Game.slp", duel.Writes(1))
				time.Sleep(300 * time.Millisecond)
				bob.play("2026-10/Game.slp", c.second)
				if bob.playing.Wait(); c.late {
					time.Sleep(12 * time.Second)
					mend()
					time.Sleep(15 * time.Second)
				}
				s.isFile(f, 1, 1, duel.Writes(1))
				if got := fmt.Sprint(f.viewer.Progress().Details); got != "map[characters:Fox vs Marth set:final stage:Battlefield]" {
					t.Errorf("the details are %s", got)
				}
				if plays := s.Round("", 1).Plays; len(plays) != 2 {
					t.Errorf("the round's plays are %+v", plays)
				}
			})
		})
	}
}

func TestMeleeGoesOnFromTheSecondCopy(t *testing.T) {
	all := duel.Writes(1)
	for name, fail := range map[string]func(scene, *setup){
		"Dolphin is closed": func(_ scene, u *setup) { u.play("", [][]byte{slippitest.Metadata(1)}) },
		"Dolphin hangs":     func(_ scene, u *setup) { u.play("", [][]byte{all[500][:20]}) },
		"cut off":           func(_ scene, u *setup) { u.site.Unplug(); u.play("", all[500:]) },
		"with the host":     func(s scene, u *setup) { u.site.Unplug(); s.Server.Unplug() },
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, harness.Direct(melee), world.Weather{}, func(s scene) {
				alice, bob, f := s.setup("alice"), s.setup("bob"), s.watchMelee(1)
				alice.play("Game.slp", all[:500])
				time.Sleep(300 * time.Millisecond)
				bob.play("Game.slp", duel.Writes(2))
				alice.playing.Wait()
				if name == "with the host" {
					alice.play("", all[500:1000])
					alice.playing.Wait()
				}
				fail(s, alice)
				s.Must(s.endOf(f))
				got, err := slippitest.Frames(f.Bytes())
				want, _ := slippitest.Frames(slippitest.File(all))
				if err != nil || len(want) != duel.Frames || !slices.Equal(got, want) {
					t.Fatalf("the file has %d frames, which are not the game's %d: %v", len(got), len(want), err)
				}
				if !bytes.HasPrefix(f.Bytes()[15:], slices.Concat(all[:300]...)[15:]) || !bytes.HasSuffix(f.Bytes(), slippitest.Metadata(2)) {
					t.Error("the file does not go from the first copy to the second")
				}
				if name != "with the host" && !bytes.Equal(s.hasMelee(1, 1), f.Bytes()) {
					t.Error("the archive has another file")
				}
			})
		})
	}
}

func TestMeleeGamesSideBySideHaveTheirOwnRounds(t *testing.T) {
	harness.Run(t, melee, world.Weather{}, func(s scene) {
		alice, bob, first, second := s.setup("alice"), s.setup("bob"), s.watchMelee(1), s.watchMelee(2)
		other := slippitest.Game{Seed: duel.Seed, Inputs: 1, Frames: 600} // even its start is the same
		alice.play("Game.slp", duel.Writes(1))
		time.Sleep(300 * time.Millisecond)
		bob.play("Game.slp", other.Writes(1))
		s.isFile(first, 2, 1, duel.Writes(1))
		s.isFile(second, 2, 2, other.Writes(1))
	})
}

func TestMeleeHoldsAPauseAndResumesAfterARestart(t *testing.T) {
	harness.Run(t, melee, world.Weather{}, func(s scene) {
		alice, f, all := s.setup("alice"), s.watchMelee(1), duel.Writes(1)
		alice.play("Game.slp", all[:900])
		alice.playing.Wait()
		time.Sleep(30 * time.Second)
		if p := f.viewer.Progress(); p.Phase != node.Paused || p.PositionSeconds > 6.5 {
			t.Errorf("the game is paused after 15 s, and a spectator who is 10 s behind is at %+v", p)
		}
		alice.play("", all[900:])
		time.Sleep(time.Second)
		if err := alice.stop(); !errors.Is(err, node.ErrIncomplete) {
			t.Errorf("Ctrl-C in the game gives %v", err)
		}
		s.Must(alice.site.Stop())
		alice.record()
		s.isFile(f, 1, 1, all)
		s.Must(alice.site.Stop())
		alice.record()
		time.Sleep(5 * time.Second)
		if s.hasMelee(1, 1); strings.Contains(alice.site.Said(), "private") {
			t.Errorf("a game that has aired is taken for another file:\n%s", alice.site.Said())
		}
	})
}

func TestMeleeWithoutItsEndIsIncomplete(t *testing.T) {
	all := duel.Writes(1)
	for name, end := range map[string]func(*setup){
		"Dolphin is closed": func(u *setup) { u.play("", [][]byte{slippitest.Metadata(1)}) },
		"it is damaged":     func(u *setup) { u.play("", append([][]byte{{0x99}}, all[300:400]...)) },
		"Dolphin crashes": func(u *setup) {
			if u.Must(u.file.Close()); runtime.GOOS == "darwin" { // where that does not show
				u.play("Next.slp", slippitest.Game{Frames: 200}.Writes(1))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, melee, world.Weather{}, func(s scene) {
				alice, f := s.setup("alice"), s.watchMelee(1)
				alice.play("Game.slp", all[:300])
				alice.playing.Wait()
				end(alice)
				err := s.endOf(f)
				if place := fmt.Sprint("at byte ", len(slices.Concat(all[:300]...))); !errors.Is(err, node.ErrIncomplete) || !strings.Contains(err.Error(), place) {
					t.Errorf("the round ends with %v, want an incomplete one %s", err, place)
				}
				if file, _ := os.ReadFile(filepath.Join(alice.dir, "Game.slp")); name != "it is damaged" && !bytes.Equal(f.Bytes(), file) {
					t.Errorf("the spectator has %d bytes, which are not the file's %d", f.Len(), len(file))
				}
			})
		})
	}
}

func TestMeleeAirsNothingElse(t *testing.T) {
	harness.Run(t, melee, world.Weather{}, func(s scene) {
		alice, f, short := s.setup("alice"), s.watchMelee(1), slippitest.Game{Seed: 2, Frames: 200}.Writes(1)
		damaged := slippitest.File(short)
		damaged[len(short[0])] = 0x99
		for name, file := range map[string][]byte{"foreign.slp": []byte("{Usual text}"), "damaged.slp": damaged, "cut.slp": slippitest.File(duel.Writes(3))[:9000]} {
			s.Must(os.WriteFile(filepath.Join(alice.dir, name), file, 0o600))
		}
		alice.play("Spectate/Game.slp", short)
		alice.play("Game.rep", short)
		alice.play("Game.slp", duel.Writes(1))
		s.isFile(f, 1, 1, duel.Writes(1))
		for _, want := range []string{"at byte 2, it does not start", fmt.Sprintf("at byte %d, event 0x99", len(short[0])), "at byte 9000, it is cut short"} {
			if strings.Count(alice.site.Said(), want) != 1 {
				t.Errorf("want one refusal %q:\n%s", want, alice.site.Said())
			}
		}
	})
}
