package slippi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/slippi/slippitest"
	"github.com/delaycast/delaycast/simnet/testkit"
)

var quiet = slog.New(slog.DiscardHandler)

// A paced round comes at so many times its game's pace.
type paced struct {
	*recording
	speed float64
	began time.Time
}

func (p *paced) Next() (node.Record, error) {
	if p.began.IsZero() {
		p.began = time.Now()
	}
	record, err := p.recording.Next()
	time.Sleep(time.Until(p.began.Add(time.Duration(float64(record.Time) / p.speed))))
	return record, err
}

func inTurn(rounds ...games.Round) games.Rounds {
	return func(context.Context) (round games.Round, _ error) {
		if len(rounds) == 0 {
			return nil, io.EOF
		}
		round, rounds = rounds[0], rounds[1:]
		return round, nil
	}
}

// standIn is playback Dolphin as Slippi specifies it. It takes time to start and to load, shows a
// frame in each 60th of a second if it has one, and drops its game when its orders change. It
// returns how many frames it has shown of each.
func standIn(ctx context.Context, t *testing.T, path string) (shown []int64) {
	var orders, last struct{ Mode, Replay, CommandID string }
	var file *os.File
	var s *scanner
	defer func() { _ = file.Close() }()
	for time.Sleep(8 * time.Second); task.Sleep(ctx, time.Second/60); {
		text, _ := os.ReadFile(path)
		if err := json.Unmarshal(text, &orders); err != nil || orders.Mode != "mirror" {
			t.Errorf("the orders are %q: %v", text, err)
		}
		if orders != last {
			_ = file.Close()
			file, _ = os.Open(orders.Replay)
			last, s, shown = orders, new(scanner), append(shown, 0)
			time.Sleep(2 * time.Second)
		}
		data, err := io.ReadAll(file)
		if _, damage := s.scan(data); err != nil || damage != nil || s.declared != 0 {
			t.Errorf("%s, of the length %d: %v, %v", orders.Replay, s.declared, err, damage)
		}
		shown[len(shown)-1] = min(shown[len(shown)-1]+1, s.frames)
	}
	return shown
}

func TestDolphinShowsAllOfEachGame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		game := func(frames int) *recording {
			return recorded(t, slippitest.File(slippitest.Game{Frames: frames}.Writes(1)))
		}
		crashed, _ := replay(t, slippitest.File(duel.Writes(1)[:101]), 1e9)
		ctx, cancel := context.WithCancel(t.Context())
		var dolphin sync.WaitGroup
		var shown []int64
		m := mirror{orders: filepath.Join(t.TempDir(), "orders")}
		m.start = func() error {
			dolphin.Go(func() { shown = append(shown, standIn(ctx, t, m.orders)...) })
			return nil
		}
		check(t, m.showAll(ctx, inTurn(&paced{recording: game(600), speed: 1}, game(900), &recording{ended: io.EOF}, crashed, &paced{recording: game(200), speed: 0.5})))
		cancel()
		if dolphin.Wait(); !slices.Equal(shown, []int64{600, 900, 100, 200}) {
			t.Errorf("Dolphin has shown %v frames", shown)
		}
		if left, _ := filepath.Glob(m.pathOf(0)[:len(m.pathOf(0))-5] + "*"); len(left) != 2 {
			t.Errorf("the games left are %v", left)
		}
	})
}

// install makes a home with Slippi's launcher in it, and returns the launcher's folder.
func install(t *testing.T, settings map[string]string) string {
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, home)
	}
	dir := readLauncher().dir
	check(t, os.MkdirAll(filepath.Join(dir, "playback"), 0o700))
	text, _ := json.Marshal(map[string]any{"settings": settings})
	check(t, os.WriteFile(filepath.Join(dir, "Settings"), text, 0o600))
	return dir
}

func TestServeStartsTheLaunchersDolphin(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("its Dolphin is a shell script")
	}
	program := filepath.Join(install(t, map[string]string{"isoPath": "/my melee.iso"}), "playback", "Slippi_Playback-x86_64.AppImage")
	serve := func(args ...string) (string, error) {
		cfg := games.ServeConfig{Launch: "slippi", Args: args, Dir: t.TempDir(), Logger: quiet}
		err := Game{}.Serve(t.Context(), cfg, inTurn(recorded(t, slippitest.File(duel.Writes(1)))))
		said, _ := os.ReadFile(program + ".args")
		return strings.ReplaceAll(string(said), cfg.Dir, ""), err
	}
	if _, err := serve(); !errors.Is(err, node.ErrInvalid) {
		t.Errorf("without a Dolphin: %v", err)
	}
	check(t, os.WriteFile(program, []byte("#!/bin/sh\nprintf '%s,' \"$@\" >\"$0.args\"; test -s \"$2\" -a \"$3\" = -b\n"), 0o700))
	if args, err := serve("--cout"); err != nil || args != "-i,/mirror.json,-b,-e,/my melee.iso,--cout," {
		t.Errorf("Dolphin got %s: %v", args, err)
	}
	if args, err := serve("-e", "own.iso"); err == nil || args != "-i,/mirror.json,-e,own.iso," {
		t.Errorf("a Dolphin that fails got %s: %v", args, err)
	}
}

// A following is a seat that notes what it is to follow.
type following struct {
	games.Seat
	path   string
	format node.FileFormat
}

func (f *following) Follow(_ context.Context, path string, cfg node.FollowConfig) error {
	f.path, f.format = path, cfg.Format
	return nil
}

func TestCaptureFindsTheFolder(t *testing.T) {
	var seat following
	capture := func(path string) error {
		return Game{}.Capture(t.Context(), games.CaptureConfig{Follow: path, Logger: quiet}, &seat)
	}
	install(t, nil)
	parent, _ := replaysParent()
	if check(t, capture("")); seat.path != filepath.Join(parent, "Slippi") {
		t.Errorf("by default it follows %s", seat.path)
	}
	moved := t.TempDir()
	watched := filepath.Join(moved, "streams")
	check(t, os.Mkdir(watched, 0o700))
	install(t, map[string]string{"rootSlpPath": moved, "spectateSlpPath": watched})
	if check(t, capture("")); seat.path != moved || seat.format.Admits(watched, true) || !seat.format.Admits(filepath.Join(moved, "2026-10"), true) {
		t.Errorf("once the folders are moved it follows %s, or the wrong ones in it", seat.path)
	}
	if err := capture(watched); !errors.Is(err, node.ErrInvalid) {
		t.Errorf("following what is only watched: %v", err)
	}
}

// Each round goes from a real replay to another copy of it, and slippi-js reads it as it grows.
func TestSlippiJS(t *testing.T) {
	modules := os.Getenv("DELAYCAST_SLIPPI_JS")
	if modules == "" {
		t.Skip("needs slippi-js: run npm install @slippi/slippi-js in a folder, and set DELAYCAST_SLIPPI_JS to that")
	}
	script, err := filepath.Abs("testdata/reader.cjs")
	check(t, err)
	t.Setenv("NODE_PATH", filepath.Join(modules, "node_modules"))
	for _, path := range testkit.Replays(t, "slippi/*.slp") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file, err := os.ReadFile(path)
			check(t, err)
			a, err := replay(t, file, 1e9)
			if err != nil {
				t.Skip(err)
			}
			b, dir := recorded(t, withoutRollbacks(file)), t.TempDir()
			finished, report := filepath.Join(dir, "finished.slp"), filepath.Join(dir, "report")
			check(t, os.WriteFile(finished, exported(t, a.joined(b, len(a.records)/4)), 0o600))
			round := &paced{recording: a.joined(b, len(a.records)/4), speed: a.records[len(a.records)-1].Time.Seconds() / 2}
			check(t, Game{}.Serve(t.Context(), games.ServeConfig{Launch: script, Args: []string{"-e", report}, Dir: dir, Logger: quiet}, inTurn(round)))
			growing, err := os.ReadFile(report)
			check(t, err)
			want, err := exec.Command(script, path).Output()
			check(t, err)
			got, err := exec.Command(script, finished).Output()
			if err != nil || !bytes.Equal(got, want) || !bytes.HasPrefix(want, growing) || len(growing) == 0 {
				t.Errorf("the player's file has %s\nthe finished copy %s\nthe growing one %s: %v", want, got, growing, err)
			}
		})
	}
}
