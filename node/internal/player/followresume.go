package player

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
	"github.com/delaycast/delaycast/node/internal/pb"
)

// resumeWait is how long a resumed play waits to hear whether the host knows more
// than its journal, for another process to let go of that, and for the game to finish a save.
const resumeWait = 2 * time.Second

var errRecorded = errors.New("the file has been recorded already, and has not changed since")

// followedJournals returns the newest journal of each file that this seat has followed, oldest first.
func (p *Player) followedJournals() (names []journalName) {
	seat := p.nextJournalName("").seat
	for _, j := range p.journals() {
		if j.seat == seat && j.source != noSource {
			names = append(slices.DeleteFunc(names, func(n journalName) bool { return n.source == j.source }), j.journalName)
		}
	}
	return names
}

// resume goes on with a journal's play, if the file at path still holds it. If not, the
// error is errReplaced; for a play that has ended it is errRecorded or [blocks.ErrEnded].
func (p *Player) resume(ctx context.Context, name journalName, path string) (*follower, error) {
	file, err := gamefile.Open(path)
	if err != nil {
		return nil, errReplaced
	}
	p.takeBack(name)
	j, err := p.openJournal(name)
	for waited := time.Duration(0); errors.Is(err, blocks.ErrLocked) && waited < resumeWait && task.Pause(ctx, followPoll, nil); waited += followPoll {
		j, err = p.openJournal(name)
	}
	if err == nil {
		var f *follower
		if f, err = p.resumeJournal(ctx, j, name, file); err == nil {
			p.logger.Info("The play that was interrupted is resumed.", "file", path)
			return f, nil
		}
		_ = j.Store.Close() // it was only read
	}
	_ = file.Close() // it was only read
	if needsNewPlay(err) {
		p.logger.Warn("The interrupted play cannot be resumed.", "file", path, "reason", err)
	}
	p.adoptJournal(name, nil)
	return nil, err
}

// needsNewPlay reports whether resume's error means that a game which had not ended has
// lost its play. A journal that is gone has been delivered to its end.
func needsNewPlay(err error) bool {
	return !slices.ContainsFunc([]error{errRecorded, errReplaced, blocks.ErrEnded, blocks.ErrLocked, fs.ErrNotExist}, func(other error) bool { return errors.Is(err, other) })
}

func (p *Player) resumeJournal(ctx context.Context, j *oldJournal, name journalName, file *os.File) (*follower, error) {
	named, state := name.source == sourceDigest(file.Name()), j.state(name)
	switch info, err := file.Stat(); {
	case err != nil:
		return nil, err
	case !named && state != pb.PlayState_PLAY_STATE_INTERRUPTED:
		return nil, blocks.ErrEnded
	case !named && info.ModTime().Before(j.Play.Started.Add(-resumeWait)): // an old replay may start alike
		return nil, errReplaced
	case state == pb.PlayState_PLAY_STATE_ENDED && (j.Store.Damaged() || !j.ticket.SeatKey.Equal(p.ticket.SeatKey)):
		return nil, blocks.ErrEnded
	case j.Store.Damaged():
		return nil, errors.New("its journal is damaged")
	case !j.ticket.SeatKey.Equal(p.ticket.SeatKey):
		return nil, errors.New("it was recorded with another ticket")
	}
	t := p.newTrail(j.Holder)
	var pace pace
	reader, err := t.restore(&pace)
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
	}

	// Ask the host first, if it answers soon, so that no number is sealed again.
	asking, cancel := context.WithTimeout(ctx, resumeWait)
	defer cancel()
	if err := newDelivery(p, p.net, j.Holder, state).converse(asking); errors.Is(err, errBehind) {
		return nil, err
	}
	// The wall clock only keeps the pause in the play's pace; it releases nothing.
	at := min(p.cfg.Machine.Now().Sub(j.Play.Started), reader.Time()+blocks.MaxPlayTime)
	r, err := p.startRecorder(j.Holder, reader, max(at, reader.Time()+time.Millisecond), filepath.Base(file.Name()))
	if err != nil {
		return nil, err
	}
	f := newFollower(r, file, t)
	f.pace = pace
	return f, nil
}

// holdsTrail is [trail.holds] for a file that may be given the time to finish a save.
func holdsTrail(ctx context.Context, t *trail, file *os.File, patient bool) (same bool, err error) {
	for waited := time.Duration(0); ; waited += followPoll {
		info, err := file.Stat()
		if err != nil {
			return false, err
		}
		if same, err = t.holds(file, uint64(info.Size())); !errors.Is(err, errSaving) {
			return same, err
		}
		if !patient || waited >= resumeWait || !task.Pause(ctx, followPoll, nil) {
			return false, errReplaced
		}
	}
}

// A followHistory is kept on the disk. Without it a restart may air a game again, so a
// failure to write it is told, but stops nothing.
type followHistory struct {
	gamefile.History
	player *Player
	path   string
}

func (p *Player) historyOf(source string) *followHistory {
	name := p.nextJournalName(source)
	path := filepath.Join(p.cfg.Dir, "followed", name.seat+"-"+name.source)
	return &followHistory{gamefile.LoadHistory(path), p, path}
}

func (h *followHistory) begin() {
	h.Started = h.player.cfg.Machine.Now()
	h.save()
}

func (h *followHistory) add(game gamefile.Print) {
	if game.Size > 0 {
		h.Aired = append(h.Aired, game.Sum)
		h.save()
	}
}

func (h *followHistory) save() {
	if err := h.Save(h.path); err != nil {
		h.player.logger.Warn("The list of games that have aired cannot be saved.", "error", h.player.cfg.DiskError(err))
	}
}
