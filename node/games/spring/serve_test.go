package spring

import (
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func wholeRound(body []byte) games.Round { return roundOf(springmsg.Head(version), body, 37, io.EOF) }

// watch serves a round to an engine, and returns what that got.
func watch(t *testing.T, round games.Round) (*task, [][]byte, error) {
	t.Helper()
	server := serve(t, games.ServeConfig{}, round)
	engine := newEngine(t, server.address(t), version)
	err := server.wait(t, patience)
	return server, engine.received(), err
}

func TestAnEngineWaitsThroughTheCountdownAndGetsTheGame(t *testing.T) {
	t.Parallel()
	// The stream ends with what no honest recorder passes on.
	round := wholeRound(append(bodyOf(broadcasts(1)), springmsg.StateDump, 0, 0, 0, 0))
	countdown, begin := context.WithCancel(t.Context())
	defer begin()
	server := serve(t, games.ServeConfig{}, roundFunc(func() (node.Record, error) {
		<-countdown.Done()
		return round.Next()
	}))
	engine := newEngine(t, server.address(t), version)
	server.await(t, "an engine has connected")
	begin()
	err := server.wait(t, patience)
	got := engine.received()
	if err != nil || count(got, springmsg.Keyframe, springmsg.NewFrame) != 400 || count(got, aiCommands) != 400 || count(got, springmsg.StateDump) != 0 {
		t.Fatalf("got %d messages: %v", len(got), err)
	}
	server.await(t, "frames=400 checksums=7 desync=false")
	text := string(must(io.ReadAll(must(zlib.NewReader(bytes.NewReader(got[0][5:]))))))
	if strings.Count(text, "isfromdemo=1;") != 1 || !strings.HasSuffix(text, "demofile=live.sdfz;\n}\n") || !bytes.Equal(got[2], []byte{5, 250}) {
		t.Errorf("got the slot %v and the script %q", got[2], text)
	}
}

func TestRoundsFollowEachOtherAndWaitForALateEngine(t *testing.T) {
	t.Parallel()
	var ended atomic.Int64
	counted := func(round games.Round) games.Round {
		return roundFunc(func() (node.Record, error) {
			record, err := round.Next()
			if err != nil {
				ended.Add(1)
			}
			return record, err
		})
	}
	server := serve(t, games.ServeConfig{}, counted(wholeRound(bodyOf(broadcasts(0)))), counted(wholeRound(bodyOf(broadcasts(1)))))
	for round := range 2 {
		testkit.Eventually(t, patience, "the server to read the whole round", func() bool { return ended.Load() > int64(round) })
		engine := newEngine(t, server.address(t), version)
		if engine.await(t, 1, springmsg.GameOver); engine.received()[3][1] != byte(round) {
			t.Errorf("round %d shows another game", round)
		}
		testkit.Eventually(t, patience, "the round's end", func() bool { return strings.Count(server.String(), "has finished") > round })
	}
	must(0, server.wait(t, patience))
}

func TestAVoidRoundWaitsForNoEngineAndIsNoFault(t *testing.T) {
	t.Parallel()
	struck := bodyOf(broadcasts(0))
	remake, asked := wholeRound(bodyOf(broadcasts(1))), atomic.Bool{}
	server := serve(t, games.ServeConfig{}, roundOf(springmsg.Head(version), struck[:len(struck)/2], 1000, node.ErrVoid),
		roundFunc(func() (node.Record, error) {
			asked.Store(true)
			return remake.Next()
		}))
	testkit.Eventually(t, patience, "the server to turn to the remake", asked.Load)
	engine := newEngine(t, server.address(t), version)
	if must(0, server.wait(t, patience)); engine.received()[3][1] != 1 {
		t.Error("the engine got the game that was struck out")
	}
}

func TestALateEngineIsToldHowFarTheReleasedGameHasCome(t *testing.T) {
	t.Parallel()
	body := bodyOf(broadcasts(1))
	released := roundOf(springmsg.Head(version), body[:bytes.Index(body, order(301))], 1<<20, io.EOF)
	server := serve(t, games.ServeConfig{}, roundFunc(func() (node.Record, error) {
		record, err := released.Next()
		if err != nil {
			<-t.Context().Done()
		}
		return record, err
	}))
	engine := newEngine(t, server.address(t), version)
	engine.await(t, 301, springmsg.Keyframe, springmsg.NewFrame)
	engine.await(t, 1, springmsg.Progress)
	for _, m := range engine.received() {
		if m[0] == springmsg.Progress && le.Uint32(m[1:]) != 300 {
			t.Errorf("it is told of frame %d, and 300 is the last released", le.Uint32(m[1:]))
		}
	}
}

func TestAWrongVersionIsRefusedInWords(t *testing.T) {
	t.Parallel()
	server := serve(t, games.ServeConfig{}, wholeRound(bodyOf(broadcasts(1))))
	engine := newEngine(t, server.address(t), springmsg.VersionOf("2025.04.08"))
	engine.await(t, 1, springmsg.Reject)
	if got := engine.received(); len(got) != 1 || !strings.Contains(springmsg.Reason(got[0]), `played with engine "2025.06.12"`) {
		t.Errorf("got %q", got)
	}
	server.await(t, "level=ERROR.*2025.06.12.*2025.04.08")
	newEngine(t, server.address(t), version)
	must(0, server.wait(t, patience))
}

func TestFaultsOfARoundAreReported(t *testing.T) {
	t.Parallel()
	body := bodyOf(broadcasts(1))
	for want, round := range map[string]games.Round{
		"desync by frame 120":              wholeRound(bytes.Replace(body, order(100), nil, 1)),
		"desync by frame 360":              wholeRound(bytes.Replace(body, order(350), nil, 1)),
		"winners are [1] and the players'": wholeRound(append(slices.Clone(body[:len(body)-1]), 0)),
		"message 200 is of no known kind":  wholeRound(append(slices.Clone(body), 200)),
		"the round ends inside a message":  wholeRound(body[:len(body)-1]),
		"frame 16 comes where frame 17":    wholeRound(bytes.Replace(body, order(3), []byte{springmsg.NewFrame}, 1)),
		"byte 0 of its head":               roundOf(node.Record{Data: []byte("e4 e5")}, nil, 1, io.EOF),
		node.ErrIncomplete.Error():         roundOf(springmsg.Head(version), body[:len(body)/2], 1000, node.ErrIncomplete),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			server, _, err := watch(t, round)
			if wantError(t, err, want); !strings.Contains(server.String(), "level=ERROR") {
				t.Error("no error was logged")
			}
		})
	}
}

func TestLaunch(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for the engine is a shell script")
	}
	dir := t.TempDir()
	program, done := filepath.Join(dir, "engine"), filepath.Join(dir, "done")
	must(0, os.WriteFile(program, []byte("#!/bin/sh\ncd \"${0%/*}\"\nuntil [ -e done ]; do sleep 0.05; done\ncp \"$1\" seen\n"), 0o700))
	cfg := games.ServeConfig{Launch: program, Dir: dir}
	server := serve(t, cfg, wholeRound(bodyOf(broadcasts(1))))
	newEngine(t, server.address(t), version)
	server.await(t, "has finished")
	must(0, os.WriteFile(done, nil, 0o600))
	must(0, server.wait(t, patience))
	if want := "hostport=" + server.await(t, `address=\S+:(\d+)`); !bytes.Contains(must(os.ReadFile(filepath.Join(dir, "seen"))), []byte(want)) {
		t.Errorf("the start script lacks %s", want)
	}
	wantError(t, serve(t, cfg, wholeRound(bodyOf(broadcasts(1)))).wait(t, patience), "exited without connecting")
	if err := serve(t, games.ServeConfig{Launch: filepath.Join(dir, "absent")}).wait(t, patience); !errors.Is(err, node.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
