package tail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/gamefile"
	"github.com/delaycast/delaycast/node/internal/player"
)

// filePoll is how often a followed file is looked at: about once a frame.
const filePoll = 20 * time.Millisecond

// ErrMayResume is node.ErrMayResume.
var ErrMayResume = fmt.Errorf("%w, perhaps for a restart", context.Canceled)

// Config is node.FollowConfig.
type Config struct {
	Idle    time.Duration
	Include []string
	Details map[string]string
	Format  Format
}

// A tailer is one call of [Follow].
type tailer struct {
	*player.Player
	cfg    Config
	node   config.Config
	logger *slog.Logger
	// mayResume reports whether the following has been stopped with [ErrMayResume].
	mayResume func() bool
	// history belongs to the goroutine of Follow.
	history *gamefile.History
	// updates is set once a game here has gone on after changing its header, which is then no sign of an end.
	updates atomic.Bool
}

// Follow is node.Player.Follow.
func Follow(ctx context.Context, p *player.Player, path string, cfg Config) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	include, err := gamefile.ParsePatterns(cfg.Include)
	if err = cmp.Or(err, blocks.CheckDetails(cfg.Details)); err != nil {
		return fault.Invalid("%w", err)
	}
	tl := &tailer{Player: p, cfg: cfg, node: p.Config(), logger: p.Config().Logger}
	tl.mayResume = func() bool { return errors.Is(context.Cause(ctx), ErrMayResume) }
	tl.history = gamefile.LoadHistory(filepath.Join(tl.node.Dir, "followed", p.SeatDigest()+"-"+player.SourceDigest(path)))
	tl.updates.Store(tl.history.Updates)
	defer tl.rememberUpdates()
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return tl.followFolder(ctx, path, include, true)
	}
	if err := tl.followFile(ctx, path); !errors.Is(err, errIsFolder) {
		return err
	}
	return tl.followFolder(ctx, path, include, false)
}

// remember adds to the history. Without that a restart may air a game again, so a failure
// is told, but it stops nothing.
func (tl *tailer) remember(entry gamefile.Entry) {
	if err := tl.history.Add(entry); err != nil {
		tl.logger.Warn("The list of games that have aired cannot be saved.", "error", tl.node.DiskError(err))
	}
}

// rememberGame notes a game whose play has ended.
func (tl *tailer) rememberGame(f *follower, game gamefile.Recorded) {
	if game.Path, game.Wrote = *f.path.Load(), tl.node.Machine.Now().Add(-f.idle); game.Size > 0 {
		tl.remember(gamefile.Entry{Game: &game})
	}
}

func (tl *tailer) rememberUpdates() {
	if tl.updates.Load() && !tl.history.Updates {
		tl.remember(gamefile.Entry{Updates: true})
	}
}

func (tl *tailer) followFile(ctx context.Context, path string) error {
	var recorded gamefile.Print
	for first := true; ; first = false {
		file, now, err := tl.awaitFile(ctx, path, recorded)
		if file == nil {
			return err
		}
		var f *follower
		if first {
			f, err = tl.resumeFile(ctx, path)
		}
		switch aired := errors.Is(err, errRecorded) || tl.history.Has(now); {
		case f != nil:
			_ = file.Close() // it was only read
		case aired:
			_ = file.Close() // it was only read
			if tl.logger.Info("The file has been recorded already, and has not changed since."); tl.cfg.Idle > 0 {
				return nil
			}
			recorded = now
			continue
		default:
			if f, err = tl.startFile(ctx, file); f == nil {
				return err
			}
		}
		err = f.run(ctx, func() bool { return f.idleFor(tl.cfg.Idle) })
		if err == nil || errors.Is(err, errReplaced) {
			tl.rememberGame(f, f.print.Recorded())
		}
		if recorded = (gamefile.Print{}); !errors.Is(err, errReplaced) && !errors.Is(err, player.ErrBehind) {
			return err
		}
		tl.logger.Warn("A new play starts from the beginning of the file.", "reason", err)
	}
}

// startFile is startFollower for a file that has yet to be vetted. It returns nil if ctx ends first.
func (tl *tailer) startFile(ctx context.Context, file *os.File) (*follower, error) {
	for v := new(vetting); ; {
		ready, err := tl.vet(v, file)
		if ready {
			return tl.startFollower(file, v)
		} else if err != nil {
			err = fault.Invalid("%s is not recorded: %w", file.Name(), disk.Cause(err))
		}
		if err != nil || !task.Pause(ctx, filePoll, tl.Done()) || task.IsClosed(tl.Done()) {
			_ = file.Close() // it was only read
			return nil, err
		}
	}
}

func (tl *tailer) resumeFile(ctx context.Context, path string) (*follower, error) {
	for _, name := range tl.Followed() {
		if name.Source() == player.SourceDigest(path) {
			return tl.resume(ctx, name, path)
		}
	}
	return nil, fs.ErrNotExist
}

var errIsFolder = errors.New("it is a folder")

// awaitFile opens path once it holds more than zeros, and not the game that has been
// recorded. It returns nil if ctx ends first.
func (tl *tailer) awaitFile(ctx context.Context, path string, recorded gamefile.Print) (file *os.File, now gamefile.Print, err error) {
	for told := false; ; told = true {
		info, err := os.Stat(path)
		switch {
		case err == nil && info.IsDir():
			return nil, now, errIsFolder
		case err == nil && !info.Mode().IsRegular():
			return nil, now, fault.Invalid("%s is not a plain file: name the replay file that the game writes, or its folder", path)
		case err == nil && info.Size() > 0:
			if file, err = gamefile.Open(path); err != nil {
				break
			}
			if now, err = gamefile.PrintOf(file, info.Size()); err == nil && now.Size > 0 && now.Sum != recorded.Sum {
				return file, now, nil
			}
			_ = file.Close() // it was only read
		}
		if err != nil && err != io.EOF && !errors.Is(err, fs.ErrNotExist) && !gamefile.Busy(err) {
			return nil, now, unreadableFile(path, err)
		}
		if !told {
			tl.logger.Info("Waiting for the game to write its file.", "file", path)
		}
		if !task.Pause(ctx, filePoll, tl.Done()) || task.IsClosed(tl.Done()) {
			return nil, now, nil
		}
	}
}

func unreadableFile(path string, err error) error {
	return fmt.Errorf("cannot read %s: %w; check its name and permissions", path, disk.Cause(err))
}
