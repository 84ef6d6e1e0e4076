package tail

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/gamefile"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/player"
)

const (
	folderPoll = 100 * time.Millisecond
	// maxFollowed is as many live plays as the host takes from a seat. More files wait.
	maxFollowed = lane.MaxLive
	// A game that seems over is not while it holds its file open, which is looked into every
	// writerPoll. After forgottenTime it is taken to have forgotten the file.
	writerPoll    = 2 * time.Second
	forgottenTime = 30 * time.Minute
	// maxNamed files that are skipped at one time are named, and the rest counted.
	maxNamed = 20
)

// A folderFollower makes a play of each new game in a folder. It opens them one by one,
// so that rounds are numbered as the files came.
type folderFollower struct {
	*tailer
	folder  *gamefile.Folder
	plays   *task.Group
	waiting []*folderPlay
	playing map[*gamefile.File]*folderPlay
	ended   chan *folderPlay
	// games counts those that have come. crowded is set while some wait for a place.
	games   atomic.Int64
	crowded atomic.Bool
	// sideBySide is set once a game has gone on for settleTime beside a later one.
	sideBySide atomic.Bool
	// interrupted is the error of a play that is left to be resumed.
	interrupted error
	// refusal is the last that was told, since a file that grows is judged again and again.
	refusal string
}

type folderPlay struct {
	file     *gamefile.File
	number   int64
	told     bool
	vetting  vetting
	follower *follower
	err      error
}

func (tl *tailer) followFolder(ctx context.Context, root string, include gamefile.Patterns, existed bool) error {
	if _, err := os.ReadDir(root); err != nil {
		return unreadableFile(root, err)
	}
	// Following our own journals would never end.
	state, _ := os.Stat(tl.node.Dir)
	if info, err := os.Stat(root); err == nil && os.SameFile(info, state) {
		return fault.Invalid("%s holds delaycast's own state: follow the game's replay folder", root)
	}
	w := &folderFollower{
		tailer: tl, plays: task.NewGroup(context.WithoutCancel(ctx)),
		playing: map[*gamefile.File]*folderPlay{}, ended: make(chan *folderPlay, maxFollowed),
	}
	defer w.plays.Stop()
	cfg := gamefile.Config{Root: root, Skip: state, Include: include, Start: tl.node.Machine.Now(), History: tl.history}
	if tl.cfg.Format != nil {
		cfg.Admits = tl.cfg.Format.Admits
	}
	w.folder = gamefile.NewFolder(cfg)
	var old []*gamefile.File
	if existed {
		old = w.folder.SkipPresent()
	}
	tl.remember(gamefile.Entry{Started: tl.node.Machine.Now()})
	tl.logger.Info("Each new game in the folder will be a play.", "folder", root, "skipped", len(old))
	w.resumeAll(ctx, old)
	w.takeRegrown(old[:min(len(old), 2*maxFollowed)])

	for task.Pause(ctx, folderPoll, tl.Done()) {
		if err := w.step(w.folder.Poll()); err != nil || task.IsClosed(tl.Done()) {
			return err
		}
	}
	return w.stop()
}

// stop records what has come until now, under its last name, and ends each play whose game is over.
func (w *folderFollower) stop() error {
	news := w.folder.Poll()
	task.Pause(context.Background(), folderPoll, w.Done()) // a file is judged at its second poll
	err := w.step(append(news, w.folder.LastPoll()...))
	for w.plays.Cancel(); err == nil && len(w.playing) > 0; {
		err = errors.Join(w.retire(<-w.ended), w.step(nil))
	}
	for _, play := range w.waiting {
		w.logger.Warn("A game is not recorded: record it with --replay.", "file", play.file.Path())
	}
	return player.Worse(w.interrupted, err)
}

func (w *folderFollower) step(news []gamefile.News) error {
	w.takeNews(news)
	w.rememberUpdates()
	for len(w.ended) > 0 {
		if err := w.retire(<-w.ended); err != nil {
			return err
		}
	}
	for tries := min(len(w.waiting), 2*maxFollowed); tries > 0 && len(w.playing) < maxFollowed && !task.IsClosed(w.Done()); tries-- {
		next := w.waiting[0]
		w.waiting[0], w.waiting = nil, w.waiting[1:] // or the array would keep every play and its buffers
		if err := w.start(next); err != nil {
			return err
		}
	}
	w.crowded.Store(len(w.waiting) > 0 && len(w.playing) == maxFollowed)
	return nil
}

func (w *folderFollower) takeNews(news []gamefile.News) {
	skipped := 0
	for _, n := range news {
		switch play := w.playing[n.File]; {
		case n.Kind == gamefile.Game:
			w.waiting = append(w.waiting, &folderPlay{file: n.File, number: w.games.Add(1)})
		case n.Kind == gamefile.Renamed && play != nil:
			play.follower.rename(n.Path())
		case n.Kind == gamefile.Skipped:
			if skipped++; skipped <= maxNamed && !w.isDamaged(n.Path()) {
				w.logger.Warn("A file stays private.", "file", n.Path(), "reason", n.Why)
			}
		}
	}
	if skipped > maxNamed {
		w.logger.Warn("More files stay private.", "files", skipped-maxNamed)
	}
}

// isDamaged refuses a file that its format cannot read, since no other way would air that either.
func (w *folderFollower) isDamaged(path string) bool {
	if w.cfg.Format == nil {
		return false
	}
	file, err := gamefile.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // it was only read
	v := new(vetting)
	if _, err = w.vet(v, file); err == nil && v.Unfinished != nil && !gamefile.HasWriter(file) {
		err = v.Unfinished
	}
	if err != nil {
		w.refuse(path, err)
	}
	return err != nil
}

func (w *folderFollower) refuse(path string, reason error) {
	if refusal := path + reason.Error(); refusal != w.refusal {
		w.refusal = refusal
		w.logger.Warn("A file is refused.", "file", path, "reason", reason)
	}
}

func (w *folderFollower) start(play *folderPlay) error {
	path := play.file.Path()
	file, err := gamefile.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		w.logger.Warn("A game's file was gone before it could be recorded.", "file", path)
		w.folder.Drop(play.file)
		return nil
	} else if err != nil {
		if !play.told {
			w.logger.Warn("A new file cannot be read yet: " + unreadableFile(path, err).Error())
		}
		play.told = true
		w.waiting = append(w.waiting, play)
		return nil
	}
	if ready, err := w.vet(&play.vetting, file); !ready {
		if _ = file.Close(); err == nil { // it was only read
			w.waiting = append(w.waiting, play)
		} else {
			w.refuse(path, err)
			w.folder.Refuse(play.file)
		}
		return nil
	}
	if play.follower, err = w.startFollower(file, &play.vetting); err != nil {
		return err
	}
	w.logger.Info("A file is being recorded.", "file", path)
	w.run(play)
	return nil
}

func (w *folderFollower) run(play *folderPlay) {
	w.playing[play.file] = play
	w.plays.Go(func(ctx context.Context) {
		play.err = play.follower.run(ctx, w.isOver(play.follower, play.number))
		w.ended <- play
	})
}

// isOver returns the test for the end of a play, which was the folder's game of that number.
func (w *folderFollower) isOver(f *follower, number int64) func() bool {
	changes, games := 1, number // the first change is the reading of what was there
	var askAt, aloneAt time.Duration
	return func() bool {
		if w.cfg.Idle > 0 {
			return f.idleFor(w.cfg.Idle)
		}
		now, crowded := f.recorder.Uptime(), w.crowded.Load()
		if aloneAt == 0 || w.games.Load() == number {
			aloneAt = now
		}
		// A game that began before this one last wrote is played beside it.
		if f.changes > changes {
			if changes, games, askAt = f.changes, w.games.Load(), 0; now-aloneAt >= settleTime {
				w.sideBySide.Store(true)
			}
		}
		seemsOver := f.filledIn() && f.idle >= settleTime ||
			w.games.Load() > games && f.idle >= f.lull(w.sideBySide.Load()) ||
			crowded && f.idle >= f.stillFor(leastLull, mostLull)
		if !seemsOver || f.idle < askAt {
			return false
		}
		askAt = f.idle + writerPoll
		return f.idle >= forgottenTime || crowded && f.idle >= mostLull || !gamefile.HasWriter(f.file)
	}
}

// retire lets one bad play cost no other, unless the host will take none.
func (w *folderFollower) retire(play *folderPlay) error {
	delete(w.playing, play.file)
	switch {
	case errors.Is(play.err, player.ErrBehind):
		w.waiting = append(w.waiting, play)
		return nil
	case play.err == nil || errors.Is(play.err, errReplaced):
		w.rememberGame(play.follower, w.folder.Done(play.file, play.follower.print))
		return nil
	case errors.Is(play.err, errResumable):
		w.interrupted = play.err
	case errors.Is(play.err, fault.ErrInvalid):
		return play.err
	default:
		w.logger.Warn("A file's play has failed.", "file", play.file.Path(), "error", play.err)
	}
	w.folder.Done(play.file, play.file.Print())
	return nil
}

// takeRegrown finds the games that have gone on, after their plays had ended, while no recorder ran.
func (w *folderFollower) takeRegrown(old []*gamefile.File) {
	for _, candidate := range old {
		file, err := gamefile.Open(candidate.Path())
		if err != nil {
			continue
		}
		if !w.folder.Taken(candidate) && !w.history.Has(candidate.Print()) && w.history.StartOf(file) != nil {
			w.folder.Take(candidate)
			w.waiting = append(w.waiting, &folderPlay{file: candidate})
		}
		_ = file.Close() // it was only read
	}
}

// resumeAll goes on with the interrupted plays of old files, which come newest first.
func (w *folderFollower) resumeAll(ctx context.Context, old []*gamefile.File) {
	bySource := map[string]*gamefile.File{}
	for _, file := range old {
		bySource[player.SourceDigest(file.Path())] = file
	}
	for _, name := range w.Followed() {
		// The file may have another name by now, and is then among the newest.
		named := bySource[name.Source()]
		for i, file := range append([]*gamefile.File{named}, old[:min(len(old), 2*maxFollowed)]...) {
			if file == nil || i > 0 && file == named || w.playing[file] != nil || len(w.playing) == maxFollowed {
				continue
			}
			f, err := w.resume(ctx, name, file.Path())
			if f != nil {
				w.folder.Take(file)
				w.run(&folderPlay{file: file, follower: f})
			} else if file == named && needsNewPlay(err) {
				w.folder.Take(file)
				w.waiting = append(w.waiting, &folderPlay{file: file})
			}
			if !errors.Is(err, errReplaced) {
				break
			}
		}
	}
}
