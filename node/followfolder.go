package node

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/node/internal/gamefile"
)

const (
	folderPoll = 100 * time.Millisecond
	// settleTime is how long a file that looks finished must be still.
	settleTime = 5 * time.Second
	// maxFollowed is as many live plays as the host takes from a seat. More files wait.
	maxFollowed = 8
)

// A folderFollower makes a play of each new file in a folder. It opens them one by one,
// so that rounds are numbered as the files came.
type folderFollower struct {
	player  *Player
	cfg     FollowConfig
	root    string
	include gamefile.Patterns
	folder  *gamefile.Folder
	waiting []waitingFile
	playing []*folderPlay
	ended   chan *folderPlay
	// files counts those that have come.
	files atomic.Int64
}

type waitingFile struct {
	path   string
	number int64
	resume bool
	told   bool
}

type folderPlay struct {
	paths    []string    // a game may rename a file while it is being recorded
	identity fs.FileInfo // of the open file
	recorded fs.FileInfo
	err      error
}

func (p *Player) followFolder(ctx context.Context, root string, cfg FollowConfig, existed bool) error {
	include, err := gamefile.ParsePatterns(cfg.Include)
	if err != nil {
		return invalid("%w", err)
	}
	if _, err := os.ReadDir(root); err != nil {
		return unreadableFile(root, err)
	}
	// Following our own journals would never end.
	state, _ := os.Stat(p.cfg.Dir)
	if info, err := os.Stat(root); err == nil && os.SameFile(info, state) {
		return invalid("%s holds delaycast's own state: follow the game's replay folder", root)
	}
	w := &folderFollower{player: p, cfg: cfg, root: root, include: include, folder: gamefile.NewFolder(root, state), ended: make(chan *folderPlay, maxFollowed)}
	var old []string
	if existed {
		old = w.folder.SkipPresent()
	}
	p.logger.Info("Each new file in the folder will be a play.", "folder", root, "skipped", len(old))
	for _, path := range p.journalled(old) {
		w.folder.Take(path)
		w.waiting = append(w.waiting, waitingFile{path: path, resume: true})
	}

	plays := newCrew(ctx)
	defer plays.stop()
	for {
		// The last turn records what has come since the one before, as it is now.
		stopped := ctx.Err() != nil
		if err := w.turn(plays); err != nil || p.crew.ctx.Err() != nil {
			return err
		}
		if stopped {
			for _, file := range w.waiting {
				p.logger.Warn("A file was still waiting its turn, and is not recorded.", "file", file.path)
			}
			return nil
		}
		pause(ctx, folderPoll, p.crew.ctx.Done())
	}
}

func (w *folderFollower) turn(plays *crew) error {
	for len(w.ended) > 0 {
		if err := w.retire(<-w.ended); err != nil {
			return err
		}
	}
	for _, path := range w.folder.Poll() {
		if inside, _ := filepath.Rel(w.root, path); !w.isRenamed(path) && (w.include == nil || w.include.Match(inside)) {
			w.waiting = append(w.waiting, waitingFile{path: path, number: w.files.Add(1)})
		}
	}
	for tries := min(len(w.waiting), 2*maxFollowed); tries > 0 && len(w.playing) < maxFollowed && w.player.crew.ctx.Err() == nil; tries-- {
		next := w.waiting[0]
		w.waiting = w.waiting[1:]
		if err := w.start(plays, next); err != nil {
			return err
		}
	}
	return nil
}

// isRenamed notes a new name of a file that is being recorded.
func (w *folderFollower) isRenamed(path string) bool {
	info, err := os.Stat(path)
	for _, play := range w.playing {
		if err == nil && os.SameFile(info, play.identity) {
			play.paths = append(play.paths, path)
			return true
		}
	}
	return false
}

func (w *folderFollower) start(plays *crew, next waitingFile) error {
	p := w.player
	file, err := gamefile.Open(next.path)
	if errors.Is(err, fs.ErrNotExist) {
		w.folder.Done(next.path, nil)
		return nil
	} else if err != nil {
		if !next.told {
			p.logger.Warn("A new file cannot be read yet: " + unreadableFile(next.path, err).Error())
		}
		next.told = true
		w.waiting = append(w.waiting, next)
		return nil
	}
	var f *follower
	info, err := file.Stat()
	if err == nil {
		f, err = p.startFollower(plays.ctx, file, next.resume)
	}
	if f == nil {
		w.folder.Done(next.path, info)
		return errors.Join(err, file.Close())
	}
	p.logger.Info("A file is being recorded.", "file", next.path)
	play := &folderPlay{paths: []string{next.path}, identity: info}
	w.playing = append(w.playing, play)
	plays.run(func(ctx context.Context) {
		play.err = f.run(ctx, func() bool {
			if w.cfg.Idle > 0 {
				return f.idle >= w.cfg.Idle
			}
			return f.idle >= settleTime && (f.rewritten() || w.files.Load() > next.number)
		})
		play.recorded = cmp.Or(f.info, info)
		_ = file.Close() // it was only read
		w.ended <- play
	})
	return nil
}

// retire lets one bad play cost no other, unless the host will take none.
func (w *folderFollower) retire(play *folderPlay) error {
	w.playing = slices.DeleteFunc(w.playing, func(other *folderPlay) bool { return other == play })
	for _, path := range play.paths {
		if now, err := os.Stat(path); err == nil && os.SameFile(now, play.identity) && startsAnew(play.err) {
			w.folder.Done(path, nil)
		} else {
			w.folder.Done(path, play.recorded)
		}
	}
	switch {
	case play.err == nil || startsAnew(play.err):
	case errors.Is(play.err, ErrInvalid):
		return play.err
	default:
		w.player.logger.Warn("A file's play has failed.", "file", play.paths[0], "error", play.err)
	}
	return nil
}
