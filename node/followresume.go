package node

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// resumeWait is how long a resumed play waits to hear whether the host knows more
// than its journal, and how long for another process to let go of that.
const resumeWait = 2 * time.Second

// resume goes on with the newest journal of file, if the file still holds that play. It
// returns nil if a new play is needed, and true if the play has ended with the file.
func (p *Player) resume(ctx context.Context, file *os.File) (f *follower, recorded bool) {
	want, journals := p.nextJournalName(file.Name()), p.journals()
	slices.Reverse(journals)
	i := slices.IndexFunc(journals, func(j journalFolder) bool { return j.seat == want.seat && j.source == want.source })
	if i < 0 {
		return nil, false
	}
	name := journals[i].journalName
	p.takeBack(name)
	j, err := p.openJournal(name)
	for waited := time.Duration(0); errors.Is(err, blocks.ErrLocked) && waited < resumeWait && pause(ctx, followPoll, nil); waited += followPoll {
		j, err = p.openJournal(name)
	}
	if err == nil {
		if f, recorded, err = p.resumeJournal(ctx, j, name, file); f != nil {
			p.logger.Info("The play that was interrupted is resumed.", "file", file.Name())
			return f, false
		}
		_ = j.store.Close() // it was only read
	}
	if !recorded && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, blocks.ErrEnded) {
		p.logger.Warn("The interrupted play cannot be resumed, so a new one starts.", "reason", err)
	}
	p.adoptJournal(name, nil)
	return nil, recorded
}

func (p *Player) resumeJournal(ctx context.Context, j *oldJournal, name journalName, file *os.File) (*follower, bool, error) {
	if j.store.Damaged() {
		return nil, false, errors.New("its journal is damaged")
	}
	if !j.ticket.seatKey.Equal(p.ticket.seatKey) {
		return nil, false, errors.New("it was recorded with another ticket")
	}
	t := p.newTrail(j.holder)
	reader, err := t.restore()
	if err != nil {
		return nil, false, err
	}
	fresh, err := t.next(file, make([]byte, trailWindow+1))
	if err == nil {
		err = t.compare(file)
	}
	if ended, reason := reader.Ended(); ended {
		return nil, reason == "" && err == nil && len(fresh) == 0 && len(t.found) == 0, blocks.ErrEnded
	}
	if err != nil {
		return nil, false, err
	}

	// Ask the host first, if it answers soon, so that no number is sealed again.
	probe := newDelivery(p, p.net, j.holder, j.state(name))
	if probe.state != pb.PlayState_PLAY_STATE_INTERRUPTED {
		return nil, false, blocks.ErrEnded
	}
	asking, cancel := context.WithTimeout(ctx, resumeWait)
	defer cancel()
	if err := probe.converse(asking); errors.Is(err, errBehind) {
		return nil, false, err
	}
	// The wall clock only keeps the pause in the play's pace; it releases nothing.
	at := min(p.cfg.Machine.Now().Sub(j.play.Started), reader.Time()+blocks.MaxPlayTime)
	r, err := p.startRecorder(j.holder, reader, max(at, reader.Time()+time.Millisecond), filepath.Base(file.Name()))
	if err != nil {
		return nil, false, err
	}
	return &follower{recorder: r, file: file, trail: t}, false, nil
}

// journalled returns those of some files of which a journal of this seat is in the folder.
func (p *Player) journalled(paths []string) []string {
	seat, sources := p.nextJournalName("").seat, map[string]bool{}
	for _, j := range p.journals() {
		sources[j.source] = sources[j.source] || j.seat == seat
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !sources[sourceDigest(path)] })
}
