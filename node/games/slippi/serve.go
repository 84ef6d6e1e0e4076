package slippi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

const (
	// Dolphin is given bootTime to start, and loadTime to load a game and show its end.
	bootTime = 10 * time.Second
	loadTime = 4 * time.Second
	// It reads its orders anew only if their time has changed, which it counts in seconds.
	orderTime = 1100 * time.Millisecond
)

// Serve shows each round from its start in one playback Dolphin, until that is closed.
func (Game) Serve(ctx context.Context, cfg games.ServeConfig, rounds games.Rounds) error {
	if cfg.Listen != "" || cfg.Launch == "" {
		return games.Refuse("Dolphin connects to nothing: use --launch %s alone, or name playback Dolphin there", launchers)
	}
	dir, err := filepath.Abs(cfg.Dir)
	if err != nil {
		return err
	}
	orders := filepath.Join(dir, "mirror.json")
	program, args, err := command(cfg, orders)
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	cmd := exec.CommandContext(running, program, args...)
	// An interrupt lets it save its settings; where there is none, it is killed after the delay.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 3 * time.Second
	exited := make(chan error, 1)
	m := mirror{orders: orders, start: func() error {
		if err := cmd.Start(); err != nil {
			return fmt.Errorf("starting Dolphin: %w", err)
		}
		cfg.Logger.Info("Dolphin has been started. Close it to stop watching.")
		go func() {
			err := cmd.Wait()
			if running.Err() != nil {
				err = nil
			}
			exited <- err
			stop()
		}()
		return nil
	}}
	if err = m.showAll(running, rounds); running.Err() != nil {
		err = ctx.Err()
	}
	if stop(); cmd.Process != nil {
		if failed := <-exited; failed != nil {
			return fmt.Errorf("playback Dolphin ended with %w: check that it plays a replay from Slippi's launcher", failed)
		}
	}
	return err
}

// command returns how Dolphin is started. Unless the user names Melee's image, it is the launcher's.
func command(cfg games.ServeConfig, orders string) (program string, args []string, err error) {
	l := readLauncher()
	if program = cfg.Launch; program == launchers {
		if program = l.playback(); program == "" {
			return "", nil, games.Refuse("Slippi's launcher has no playback Dolphin in %s: start the launcher once, or name the program (--launch)", l.dir)
		}
	}
	if _, err := exec.LookPath(program); err != nil {
		return "", nil, games.Refuse("playback Dolphin cannot be started: %w; name its program (--launch)", err)
	}
	switch args = []string{"-i", orders}; {
	case slices.ContainsFunc(cfg.Args, func(arg string) bool { return strings.HasPrefix(arg, "-e") || strings.HasPrefix(arg, "--exec") }):
	case l.Settings.ISO != "":
		args = append(args, "-b", "-e", l.Settings.ISO)
	default:
		cfg.Logger.Warn("Slippi's launcher names no Melee ISO. Open yours in Dolphin, or end the command with: -- -b -e ISO")
	}
	return program, append(args, cfg.Args...), nil
}

// A mirror writes each round as a growing file, and tells Dolphin of it. Dolphin drops its game as
// soon as it hears of another, so the mirror keeps Dolphin's clock.
type mirror struct {
	// orders is the file that Dolphin watches, and start is called once that is there.
	orders string
	start  func() error

	games     int
	orderedAt time.Time
	// shownAt is when Dolphin will have shown all that it has.
	shownAt time.Time
}

func (m *mirror) showAll(ctx context.Context, rounds games.Rounds) error {
	for ctx.Err() == nil {
		round, err := rounds(ctx)
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		wanted := games.ContextOf(ctx, round)
		switch err := m.show(ctx, round); {
		case wanted.Err() != nil, errors.Is(err, node.ErrVoid):
		case err == nil, errors.Is(err, node.ErrIncomplete):
			task.Sleep(wanted, time.Until(m.shownAt))
		default:
			return err
		}
	}
	return nil
}

func (m *mirror) pathOf(game int) string {
	return filepath.Join(filepath.Dir(m.orders), fmt.Sprintf("game-%d.slp", game))
}

// show copies a round, and gives it to Dolphin at its first frame.
func (m *mirror) show(ctx context.Context, round games.Round) error {
	file, err := os.Create(m.pathOf(m.games + 1))
	if err != nil {
		return err
	}
	c := &showing{ctx: ctx, mirror: m, file: file}
	err = c.scanner.copyRound(c, round)
	return cmp.Or(file.Close(), err)
}

// order tells Dolphin of the next game.
func (m *mirror) order(ctx context.Context) error {
	task.Sleep(ctx, time.Until(m.orderedAt.Add(orderTime)))
	m.games++
	// In real-time mode it would skip whatever comes in a burst, such as all of a finished round.
	orders := map[string]any{"mode": "mirror", "replay": m.pathOf(m.games), "isRealTimeMode": false, "commandId": fmt.Sprint(m.games)}
	if err := disk.Write(m.orders, 0o600, func(w io.Writer) error { return json.NewEncoder(w).Encode(orders) }); err != nil {
		return err
	}
	_ = os.Remove(m.pathOf(m.games - 2)) // Dolphin still has the last one open, and the first games have none
	if m.orderedAt, m.shownAt = time.Now(), time.Now(); m.games > 1 || ctx.Err() != nil {
		return nil
	}
	m.shownAt = m.shownAt.Add(bootTime)
	return m.start()
}

// A showing is one round on its way to Dolphin.
type showing struct {
	ctx     context.Context
	mirror  *mirror
	file    *os.File
	scanner scanner
	frames  int64 // that Dolphin has
}

func (c *showing) Write(data []byte) (int, error) {
	n, err := c.file.Write(data)
	m, fresh := c.mirror, c.scanner.frames-c.frames
	if err != nil || fresh == 0 {
		return n, err
	}
	if c.frames == 0 {
		err = m.order(c.ctx)
	}
	if earliest := time.Now().Add(loadTime); m.shownAt.Before(earliest) {
		m.shownAt = earliest
	}
	m.shownAt, c.frames = m.shownAt.Add(time.Duration(fresh)*time.Second/60), c.scanner.frames
	return n, err
}
