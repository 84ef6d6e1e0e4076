package faf

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/simnet/testkit"
)

const ask = "G/7/viewer.SCFAreplay\x00"

// startServe tells asked of each request for a round.
func startServe(t *testing.T, launch string, rounds ...*fakeRound) (_ *bench, asked chan bool) {
	asked = make(chan bool, len(rounds)+1)
	return start(t, func(ctx context.Context, logger *slog.Logger) error {
		return Game{}.Serve(ctx, games.ServeConfig{Listen: anyPort, Launch: launch, Logger: logger}, func(ctx context.Context) (games.Round, error) {
			if asked <- true; len(rounds) == 0 {
				return nil, io.EOF
			}
			round := rounds[0]
			round.ctx, rounds = ctx, rounds[1:]
			return round, nil
		})
	}), asked
}

func TestServeEarlyAndLateRoundAfterRound(t *testing.T) {
	first := &fakeRound{records: make(chan string), err: io.EOF}
	b, asked := startServe(t, "", first, finishedRound(node.ErrIncomplete, head+step+order[:5]))
	receive(t, asked)
	expectClosed(t, b.dial(t, hello))
	early := b.dial(t, ask)
	b.logged(t, "is connected")
	first.records <- head[:9]
	first.records <- head[9:] + step + order[:2]
	expect(t, early, head+step)
	late := b.dial(t, ask)
	expect(t, late, head+step)
	first.records <- order[2:] + end
	close(first.records)
	expect(t, early, order+end)
	expect(t, late, order+end)
	expectClosed(t, early)

	receive(t, asked)
	next := b.dial(t, ask)
	expect(t, next, head+step)
	expectClosed(t, next)
	check(t, receive(t, b.done))
}

func TestAVoidRoundWaitsForNoGame(t *testing.T) {
	b, asked := startServe(t, "", finishedRound(node.ErrVoid, head+step), finishedRound(io.EOF, head+end))
	receive(t, asked)
	receive(t, asked)
	expect(t, b.dial(t, ask), head+end)
	check(t, receive(t, b.done))
}

func TestServeStopsInACountdown(t *testing.T) {
	b, _ := startServe(t, "", &fakeRound{})
	game := b.dial(t, ask)
	b.logged(t, "is connected")
	b.stop()
	expectClosed(t, game)
}

func TestLaunch(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs a shell")
	}
	t.Chdir(t.TempDir())
	check(t, os.CopyFS("bin", fstest.MapFS{"game.exe": {Data: []byte("#!/bin/sh\necho \"$@\" >args\n"), Mode: 0o700}}))
	const program = "bin/game.exe"
	if _, err := newLauncher(games.ServeConfig{Launch: program}); !errors.Is(err, node.ErrInvalid) {
		t.Errorf("without %s: got %v", initFile, err)
	}
	check(t, os.WriteFile("bin/"+initFile, nil, 0o600))
	if l, err := newLauncher(games.ServeConfig{Launch: "sh", Args: []string{program}}); err != nil || l.words[1] != filepath.Join(l.dir, "game.exe") {
		t.Errorf("through a runner: got %+v, %v", l, err)
	}
	b, _ := startServe(t, program, finishedRound(io.EOF, head+end))
	testkit.Eventually(t, patience, "the game to be given our address", func() bool {
		args, _ := os.ReadFile("bin/args")
		return strings.HasPrefix(string(args), "/init init.lua /nobugreport /replay gpgnet://"+b.addr+"/")
	})
	expect(t, b.dial(t, ask), head+end)
}
