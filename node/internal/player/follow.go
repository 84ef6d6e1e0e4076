package player

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/gamefile"
)

// followPoll is how often a followed file is looked at: about once a frame.
const followPoll = 20 * time.Millisecond

// FollowConfig is node.FollowConfig.
type FollowConfig struct {
	Idle    time.Duration
	Include []string
}

// Follow records a file as the game writes it, until ctx ends or the file is idle.
// It waits for a path that does not exist yet, and never locks the file. Bytes that
// the game rewrites in place are recorded when the play ends, and a new ending at once,
// as a [Revision]. Another game in the file starts a new play.
//
// If the game is still writing when ctx ends, the play does not end, and the error is
// [ErrIncomplete]. The next Follow on the same [Config.Dir] resumes it, as it does after
// a crash, and records no game twice.
//
// If path is a folder, Follow goes on until ctx ends, and makes a play of each game that
// is written there from now on, in subfolders too.
func (p *Player) Follow(ctx context.Context, path string, cfg FollowConfig) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	include, err := gamefile.ParsePatterns(cfg.Include)
	if err != nil {
		return fault.Invalid("%w", err)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return p.followFolder(ctx, path, cfg, include, true)
	}
	if err := p.followFile(ctx, path, cfg); !errors.Is(err, errIsFolder) {
		return err
	}
	return p.followFolder(ctx, path, cfg, include, false)
}

func (p *Player) followFile(ctx context.Context, path string, cfg FollowConfig) error {
	history := p.historyOf(path)
	var recorded gamefile.Print
	for first := true; ; first = false {
		file, now, err := p.awaitFile(ctx, path, recorded)
		if file == nil {
			return err
		}
		var f *follower
		if first {
			f, err = p.resumeFile(ctx, path)
		}
		switch aired := errors.Is(err, errRecorded) || slices.Contains(history.Aired, now.Sum); {
		case f != nil:
			_ = file.Close() // it was only read
		case aired:
			_ = file.Close() // it was only read
			if p.logger.Info("The file has been recorded already, and has not changed since."); cfg.Idle > 0 {
				return nil
			}
			recorded = now
			continue
		default:
			if f, err = p.startFollower(file); err != nil {
				return err
			}
		}
		err = f.run(ctx, func() bool { return cfg.Idle > 0 && f.idle >= cfg.Idle })
		if err == nil || errors.Is(err, errReplaced) {
			history.add(f.print)
		}
		if recorded = (gamefile.Print{}); !errors.Is(err, errReplaced) && !errors.Is(err, errBehind) {
			return err
		}
		p.logger.Warn("A new play starts from the beginning of the file.", "reason", err)
	}
}

func (p *Player) resumeFile(ctx context.Context, path string) (*follower, error) {
	for _, name := range p.followedJournals() {
		if name.source == sourceDigest(path) {
			return p.resume(ctx, name, path)
		}
	}
	return nil, fs.ErrNotExist
}

var errIsFolder = errors.New("it is a folder")

// awaitFile opens path once it holds more than zeros, and not the game that has been
// recorded. It returns nil if ctx ends first.
func (p *Player) awaitFile(ctx context.Context, path string, recorded gamefile.Print) (file *os.File, now gamefile.Print, err error) {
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
			p.logger.Info("Waiting for the game to write its file.", "file", path)
		}
		if !task.Pause(ctx, followPoll, p.tasks.Context().Done()) || p.tasks.Context().Err() != nil {
			return nil, now, nil
		}
	}
}

func unreadableFile(path string, err error) error {
	return fmt.Errorf("cannot read %s: %w; check its name and permissions", path, disk.Cause(err))
}
