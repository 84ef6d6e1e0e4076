package recovery

import (
	"bytes"
	"errors"
	"fmt"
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

func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data)
	return data
}

// A table is the seats of a same-game match, who each follow a folder of their own.
type table struct {
	scene
	dirs  []string
	stops []func(error) error
}

func aTable(t *testing.T, test func(*table)) {
	seats := []string{"alice", "bob"}
	harness.Run(t, node.Settings{Delay: brief.Delay, SameGame: true, Players: seats}, world.Weather{}, func(s scene) {
		tb := &table{scene: s}
		for i, seat := range seats {
			tb.dirs = append(tb.dirs, t.TempDir())
			tb.stops = append(tb.stops, s.followingAs(seat, s.Site(seat), tb.dirs[i], node.FollowConfig{}))
		}
		test(tb)
	})
}

func (tb *table) save(name string, version []byte) {
	for _, dir := range tb.dirs {
		tb.Must(os.WriteFile(filepath.Join(dir, name), version, 0o600))
	}
	time.Sleep(time.Second)
}

func (tb *table) stop() {
	for _, stop := range tb.stops {
		tb.Must(stop(nil))
	}
}

func (tb *table) gives(games ...[]byte) {
	tb.T.Helper()
	for i, game := range games {
		if c := tb.copyOf(node.Pick{Round: i + 1}); !c.Wait(time.Minute) || c.Err != nil || !bytes.Equal(c.final, game) {
			tb.T.Errorf("round %d has %d bytes of %d, and %v", i+1, len(c.final), len(game), c.Err)
		}
	}
}

func TestSameGameRoundOfAResavedFileIsItsLastVersion(t *testing.T) {
	const saves = 30
	body := func(n int) []byte { return noise(200, 6000+1000*n) }
	for name, c := range map[string]struct {
		version func(n int) []byte
		live    bool
	}{
		"an ending of 300":  {func(n int) []byte { return slices.Concat(body(n), noise(n, 300)) }, true},
		"an ending of 5000": {func(n int) []byte { return slices.Concat(body(n), noise(n, 5000)) }, true},
		"an index that grows": {func(n int) []byte {
			return slices.Concat(body(n), noise(100, 200+40*n))
		}, true},
		"an ending that is padded": {func(n int) []byte {
			return slices.Concat(body(n), fmt.Appendf(nil, "%-2000d", n))
		}, true},
		"boards that shift": {func(n int) []byte { return pgn(nil, "*", n, 2*n, n/2) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			aTable(t, func(tb *table) {
				pipe := tb.Site("pipe").Watch(node.Pick{Round: 1})
				for n := range saves {
					tb.save("game.rep", c.version(n))
				}
				live := len(pipe.Bytes())
				tb.stop()
				if !pipe.Wait(time.Minute) || pipe.Err != nil || !bytes.Equal(pipe.Bytes(), c.version(saves-1)) || c.live && live == 0 {
					t.Errorf("a pipe had %d bytes in mid-game, and ends with %d and %v", live, len(pipe.Bytes()), pipe.Err)
				}
				tb.hasRounds(1)
			})
		})
	}
}

func TestSameGameRoundOfAResavedFileGetsItsHeader(t *testing.T) {
	aTable(t, func(tb *table) {
		var version []byte
		for n := range 30 {
			version = slices.Concat(fmt.Appendf(nil, "move %02d", n), noise(200, 2000+500*n), noise(n, 300))
			tb.save("game.rep", version)
		}
		tb.stop()
		tb.gives(version)
		tb.hasRounds(1)
	})
}

func TestSaveThatShiftsWhatWasSentEndsASameGameRoundOnce(t *testing.T) {
	aTable(t, func(tb *table) {
		pipe := tb.Site("pipe").Watch(node.Pick{Round: 1})
		for n := range 20 {
			tb.save("1.pgn", pgn(nil, "*", 5, n))
		}
		for n := range 30 {
			tb.save("1.pgn", pgn(nil, "*", 6+n, 19))
		}
		if !pipe.Wait(0) || !errors.Is(pipe.Err, node.ErrIncomplete) || !strings.Contains(pipe.Err.Error(), "without --same-game") {
			t.Errorf("while the game goes on, a pipe has %v", pipe.Err)
		}
		if got := pipe.Bytes(); len(got) == 0 || !bytes.HasPrefix(pgn(nil, "*", 5, 19), got) {
			t.Errorf("the file never held %s", got)
		}
		tb.hasRounds(1)

		next := noise(1, 5000)
		for n := range 5 {
			tb.save("1.pgn", next[:1000*(n+1)])
		}
		tb.stop()
		if c := tb.copyOf(node.Pick{Round: 2}); !c.Wait(time.Minute) || c.Err != nil || !bytes.Equal(c.final, next) {
			t.Errorf("the next game has %d bytes, and %v", len(c.final), c.Err)
		}
	})
}

func TestSameGameRoundsThatAreWrittenInOneGoStayApart(t *testing.T) {
	aTable(t, func(tb *table) {
		games := [][]byte{noise(1, 9000), noise(2, 9000), noise(3, 12_000)}
		for i, name := range []string{"1.rep", "2.rep", "2.rep"} {
			tb.save(name, games[i])
			time.Sleep(4 * time.Second)
		}
		tb.stop()
		tb.gives(games...)
		tb.hasRounds(len(games))
	})
}

func TestFileWithALongEndingIsOneRound(t *testing.T) {
	anEvening(t, "game.rep", func(e *evening) {
		var version []byte
		for n := range 10 {
			version = slices.Concat(noise(200, 4000+100*n), noise(n, 3000))
			e.Must(os.WriteFile(e.followed, version, 0o600))
			time.Sleep(5 * time.Second)
		}
		e.Must(e.stop())
		time.Sleep(time.Minute)
		if got, _, err := e.Exported("alice", 1); err != nil || !bytes.Equal(got, version) {
			t.Errorf("the archive differs from the last version: %v", err)
		}
		e.hasRounds(1)
	})
}

func TestSameGamePlayOfAResavedFileSurvivesACrash(t *testing.T) {
	harness.Run(t, node.Settings{Delay: brief.Delay, SameGame: true, Players: []string{"alice"}}, world.Weather{}, func(s scene) {
		site, path := s.Site("alice"), filepath.Join(t.TempDir(), "game.rep")
		stop := s.following(site, path, node.FollowConfig{})
		var version []byte
		for n := range 20 {
			version = slices.Concat(noise(200, 3000+500*n), noise(n, 700))
			s.Must(os.WriteFile(path, version, 0o600))
			if time.Sleep(time.Second); n == 0 || n == 10 {
				s.crash(site, seeded())
				_ = stop() // its word does not count
				stop = s.following(site, path, node.FollowConfig{})
			}
		}
		s.Must(stop())
		if pipe := s.Site("pipe").Watch(node.Pick{Round: 1}); !pipe.Wait(time.Minute) || pipe.Err != nil || !bytes.Equal(pipe.Bytes(), version) {
			t.Errorf("a pipe has %d bytes of %d, and %v", len(pipe.Bytes()), len(version), pipe.Err)
		}
		s.hasRounds(1)
	})
}
