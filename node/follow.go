package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/delaycast/delaycast/node/internal/disk"
	"github.com/delaycast/delaycast/node/internal/gamefile"
)

// followPoll is how often a followed file is looked at: about once a frame.
const followPoll = 20 * time.Millisecond

// FollowConfig describes how a file or a folder is followed. The zero value is ready to use.
type FollowConfig struct {
	// Idle ends a play once its file has not changed for this long. With 0, a file's
	// play goes on. In a folder it then ends after 5 seconds without a change, if the
	// game has rewritten part of the file or has begun a newer one.
	Idle time.Duration
	// Include says which files of a folder are games, by patterns such as "*.slp" or
	// "demos/*.mvd", in any case. Without any, they are told by their names and growth.
	Include []string
}

// Follow records a file as the game writes it, until ctx ends or the file is idle.
// It waits for a path that does not exist yet, and never locks the file. Bytes that
// the game rewrites in place are recorded when the play ends. A file that is truncated
// or replaced starts a new play. If an earlier player on the same [Config.Dir] died
// while following the file, Follow resumes that play.
//
// If path is a folder, Follow goes on until ctx ends. It skips the files that are
// there already, and makes a play of each new one, in subfolders too.
func (p *Player) Follow(ctx context.Context, path string, cfg FollowConfig) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return p.followFolder(ctx, path, cfg, true)
	}
	for resume := true; ; resume = false {
		file, err := p.awaitFile(ctx, path)
		if errors.Is(err, errIsFolder) {
			return p.followFolder(ctx, path, cfg, false)
		} else if file == nil {
			return err
		}
		f, err := p.startFollower(ctx, file, resume)
		if f != nil {
			err = f.run(ctx, func() bool { return cfg.Idle > 0 && f.idle >= cfg.Idle })
		}
		_ = file.Close() // it was only read
		if !startsAnew(err) {
			return err
		}
		p.logger.Warn("A new play starts from the beginning of the file.", "reason", err)
	}
}

func startsAnew(err error) bool { return errors.Is(err, errReplaced) || errors.Is(err, errBehind) }

var errIsFolder = errors.New("it is a folder")

// awaitFile opens path once it holds a byte. It returns nil if ctx ends first.
func (p *Player) awaitFile(ctx context.Context, path string) (*os.File, error) {
	for told := false; ; told = true {
		info, err := os.Stat(path)
		switch {
		case err == nil && info.IsDir():
			return nil, errIsFolder
		case err == nil && !info.Mode().IsRegular():
			return nil, invalid("%s is not a plain file: name the replay file that the game writes, or its folder", path)
		case err == nil && info.Size() > 0:
			var file *os.File
			if file, err = gamefile.Open(path); err == nil {
				return file, nil
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !gamefile.Busy(err) {
			return nil, unreadableFile(path, err)
		}
		if !told {
			p.logger.Info("Waiting for the game to write its file.", "file", path)
		}
		if !pause(ctx, followPoll, p.crew.ctx.Done()) || p.crew.ctx.Err() != nil {
			return nil, nil
		}
	}
}

func unreadableFile(path string, err error) error {
	return fmt.Errorf("cannot read %s: %w; check its name and permissions", path, disk.Cause(err))
}
