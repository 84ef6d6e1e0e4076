package faf

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/fafstream"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func bodyOf(t *testing.T, file []byte) []byte {
	t.Helper()
	head, err := fafstream.NewScanner(bytes.NewReader(file)).Head()
	check(t, err)
	return file[len(head):]
}

// Six players uploaded one match. They left one by one, and none saw its end.
func TestRealUploadsMergeIntoOneGame(t *testing.T) {
	uploads := testkit.Replays(t, "faf")[0]
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	cfg := func() node.Config {
		return node.Config{Dir: t.TempDir(), Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}}
	}
	settings := node.Settings{Game: "faf", Delay: 5 * time.Second, Lead: time.Second, Interval: 200 * time.Millisecond}
	for i := range 6 {
		settings.Players = append(settings.Players, fmt.Sprint("writer", i))
	}
	host, err := node.NewHost(cfg())
	check(t, err)
	defer func() { check(t, host.Close()) }()
	match, err := host.OpenMatch("uploads", settings)
	check(t, err)

	var replays []func()
	var longest []byte
	for _, name := range settings.Players {
		file, err := os.ReadFile(filepath.Join(uploads, name+".scfareplay"))
		check(t, err)
		ticket, err := match.SeatTicket(name)
		check(t, err)
		player, err := node.NewPlayer(ticket, cfg())
		check(t, err)
		defer func() { check(t, player.Close()) }()
		seat := games.SeatOf(player, nil)
		replays, longest = append(replays, func() {
			if err := (Game{}).Replay(ctx, bytes.NewReader(file), 10, seat); !errors.Is(err, node.ErrIncomplete) {
				t.Errorf("%s: got %v, want an incomplete play", name, err)
			}
		}), bodyOf(t, file)
	}
	spectator, err := node.NewSpectator(ctx, match.WatchTicket(), cfg())
	check(t, err)
	defer func() { check(t, spectator.Close()) }()
	viewer, err := spectator.Watch(ctx, node.Pick{Round: 1})
	check(t, err)
	var playing sync.WaitGroup
	defer playing.Wait()
	for _, replay := range replays {
		playing.Go(replay)
	}

	want := func(what string, round games.Round) {
		var file bytes.Buffer
		if err := (Game{}).Export(&file, round); !errors.Is(err, node.ErrIncomplete) {
			t.Fatalf("%s: got %v after %d bytes, want an incomplete round", what, err, file.Len())
		} else if body := bodyOf(t, file.Bytes()); !bytes.Equal(body, longest) {
			t.Errorf("%s: the body of %d bytes is not writer5's, of %d: %v", what, len(body), len(longest), err)
		}
	}
	want("the viewer", viewer)
	path := filepath.Join(match.Dir(), "archive", "round-1.dcast")
	archive, err := node.OpenArchive(path)
	for err != nil && task.Sleep(ctx, 100*time.Millisecond) {
		archive, err = node.OpenArchive(path)
	}
	check(t, err)
	defer func() { check(t, archive.Close()) }()
	want("the archive", archive)
}
