package rounds

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/autohost"
	"github.com/delaycast/delaycast/node/games/spring"
	"github.com/delaycast/delaycast/node/mirror"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// springDemo returns a game with an order in each second. All have one start script, as an autohost's may.
func (s scene) springDemo(id byte, seconds int) []byte {
	const (
		script                               = "[game]{mapname=Flat;}"
		newFrame, gameID, aiCommands, theEnd = 2, 9, 15, 30
	)
	body := append(binary.LittleEndian.AppendUint32(nil, uint32(len(script))), "\x00\x00"+script...)
	body = append(append(body, gameID), bytes.Repeat([]byte{id}, 16)...)
	for second := range seconds {
		body = append(append(body, aiCommands, 5, 0, id, byte(second)), bytes.Repeat([]byte{newFrame}, 30)...)
	}
	round := testkit.Queue[node.Record]{{Section: node.Head, Data: []byte("spring\x00\x01\x00\x002025.06.12\x00")}, {Data: append(body, theEnd, 4, 0, 1)}}
	var demo bytes.Buffer
	s.Must(spring.Game{}.Export(&demo, &round))
	return demo.Bytes()
}

// A battle is one server's game, and what its recorder has written.
type battle struct {
	stage.Game
	demo []byte
}

// battles stand in for an autohost's servers, by their addresses.
type battles struct {
	spring.Game
	at map[string]*battle
}

func (b battles) Capture(ctx context.Context, cfg games.CaptureConfig, seat games.Seat) error {
	game := b.at[cfg.Join]
	defer close(game.Done)
	game.Err = b.Replay(ctx, bytes.NewReader(game.demo), 1, tappedSeat{seat, game})
	return game.Err
}

type tappedSeat struct {
	games.Seat
	tap io.Writer
}

func (s tappedSeat) Record(cfg node.PlayConfig) (games.Play, error) {
	play, err := s.Seat.Record(cfg)
	return tappedPlay{play, s.tap}, err
}

type tappedPlay struct {
	games.Play
	tap io.Writer
}

func (p tappedPlay) WriteRecord(r node.Record) error {
	_, _ = p.tap.Write(r.Data) // a timeline never fails
	return p.Play.WriteRecord(r)
}

// watchRound reads one round on a spectator that reads others too.
func (s scene) watchRound(site *stage.Site, spectator *node.Spectator, number int) *stage.Watcher {
	viewer, err := spectator.Watch(s.T.Context(), node.Pick{Round: number})
	s.Must(err)
	w := &stage.Watcher{Site: site, Done: make(chan struct{})}
	go func() {
		defer close(w.Done)
		_, w.Err = io.Copy(w, viewer)
	}()
	return w
}

func TestTwelveGamesOfOneAutohostAreEachARoundOnTime(t *testing.T) {
	seconds := []int{12, 12, 12, 12, 12, 12, 12, 12, 3, 18, 6, 18}
	harness.Run(t, node.Settings{Players: []string{"bot"}, Game: "spring", Delay: 4 * time.Second}, harness.Lossy, func(s scene) {
		site, dir, servers := s.Site("fan"), t.TempDir(), battles{at: map[string]*battle{}}
		fan, err := site.NewSpectator()
		s.Must(err)
		_, player := s.Player("bot")
		recorder, err := autohost.Open(t.TempDir(), s.Match.WatchTicket(), servers, slog.New(slog.DiscardHandler))
		s.Must(err)
		defer recorder.Close()
		var watchers []*stage.Watcher
		for i, length := range seconds {
			server := fmt.Sprint("127.0.0.1:", 20001+i)
			servers.at[server] = &battle{stage.Game{Done: make(chan struct{})}, s.springDemo(byte(i+1), length)}
			watchers = append(watchers, s.watchRound(site, fan, i+1))
		}
		ctx, stop := context.WithTimeout(s.T.Context(), 10*time.Minute)
		defer stop()
		go recorder.Run(ctx, games.SeatOf(player, nil))
		for _, server := range slices.Sorted(maps.Keys(servers.at)) {
			s.Must(recorder.Add(autohost.Order{Server: server, Name: "delaycast"}))
			time.Sleep(100 * time.Millisecond)
		}
		time.Sleep(time.Second)
		s.Must(s.Host.CloseMatch(stage.MatchName))

		collector, err := s.Site("collector").NewSpectator()
		s.Must(err)
		folder, err := mirror.Open(dir, collector.Ticket())
		s.Must(err)
		tally, err := folder.Follow(ctx, collector, mirror.Config{Game: spring.Game{}})
		if s.Must(errors.Join(err, ctx.Err(), folder.Close())); tally.Whole != len(seconds) || tally.Incomplete > 0 {
			t.Errorf("the folder has %+v", tally)
		}
		for server, game := range servers.at {
			i := slices.IndexFunc(watchers, func(w *stage.Watcher) bool { return w.Wait(time.Minute) && bytes.Equal(w.Bytes(), game.Bytes()) })
			if i < 0 {
				t.Fatalf("no round is the game on %s, which ended with %v", server, game.Err)
			}
			s.OnTime(&game.Game, harness.Slack, watchers[i])
			if demo, err := os.ReadFile(filepath.Join(dir, fmt.Sprintf("round-%03d.sdfz", i+1))); !bytes.Equal(demo, game.demo) {
				t.Errorf("the demo of round %d is not that of %s: %v", i+1, server, err)
			}
		}
	})
}
