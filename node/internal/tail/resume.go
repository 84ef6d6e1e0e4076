package tail

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/gamefile"
	"github.com/delaycast/delaycast/node/internal/player"
)

var errRecorded = errors.New("the file has been recorded already, and has not changed since")

// resume goes on with a journal's play, if the file at path still holds it. If not, the
// error is errReplaced; for a play that has ended it is errRecorded or [blocks.ErrEnded].
func (tl *tailer) resume(ctx context.Context, name player.JournalName, path string) (*follower, error) {
	file, err := gamefile.Open(path)
	if err != nil {
		return nil, errReplaced
	}
	var t *trail
	var pace pace
	r, err := tl.Resume(ctx, name, player.PlayConfig{Name: filepath.Base(path), Details: tl.cfg.Details}, func(j *player.Journal) (*blocks.Reader, error) {
		t = newTrail(j, tl.cfg.Format)
		return restoreFor(ctx, t, &pace, file, name.Source() == player.SourceDigest(path))
	})
	if err != nil {
		if _ = file.Close(); needsNewPlay(err) { // it was only read
			tl.logger.Warn("The interrupted play cannot be resumed.", "file", path, "reason", err)
		}
		return nil, err
	}
	tl.logger.Info("The play that was interrupted is resumed.", "file", path)
	f := tl.newFollower(r, file, t)
	f.pace = pace
	return f, nil
}

// needsNewPlay reports whether resume's error means that a game which had not ended has
// lost its play. A journal that is gone has been delivered to its end.
func needsNewPlay(err error) bool {
	return !slices.ContainsFunc([]error{errRecorded, errReplaced, blocks.ErrEnded, blocks.ErrLocked, fs.ErrNotExist}, func(other error) bool { return errors.Is(err, other) })
}

// restoreFor rebuilds a trail, and checks that a file holds its game. That need not be the
// file which the journal has named.
func restoreFor(ctx context.Context, t *trail, pace *pace, file *os.File, named bool) (*blocks.Reader, error) {
	switch info, err := file.Stat(); {
	case err != nil:
		return nil, err
	case !named && t.journal.Ended():
		return nil, blocks.ErrEnded
	case !named && info.ModTime().Before(t.journal.Play.Started.Add(-saveTime)): // an old replay may start alike
		return nil, errReplaced
	}
	reader, err := t.restore(pace)
	if err != nil {
		return nil, err
	}
	ended, reason := reader.Ended()
	same, err := holdsTrail(ctx, t, file, named && !ended)
	switch {
	case ended && same && reason == "":
		return nil, errRecorded
	case ended:
		return nil, blocks.ErrEnded
	case err != nil:
		return nil, err
	case !named && t.length() < trailWindow/8: // too little to know a game by
		return nil, errReplaced
	case t.scanner != nil:
		return reader, t.scanner.readTo(file, t.length())
	}
	return reader, nil
}

// holdsTrail is [trail.holds] for a file that may be given the time to finish a save.
func holdsTrail(ctx context.Context, t *trail, file *os.File, patient bool) (same bool, err error) {
	for waited := time.Duration(0); ; waited += filePoll {
		info, err := file.Stat()
		if err != nil {
			return false, err
		}
		if same, err = t.holds(file, uint64(info.Size())); !errors.Is(err, errSaving) {
			return same, err
		}
		if !patient || waited >= saveTime || !task.Pause(ctx, filePoll, nil) {
			return false, errReplaced
		}
	}
}
