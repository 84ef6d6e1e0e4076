package node

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/disk"
	"github.com/delaycast/delaycast/node/internal/pb"
)

const (
	// followPoll is how often a followed file is looked at: about once a frame.
	followPoll = 20 * time.Millisecond
	// resumeWait is how long a resumed play waits to hear whether the host knows
	// more than its journal, and how long for another process to let go of that.
	resumeWait = 2 * time.Second
)

// FollowConfig describes how a file is followed. The zero value is ready to use.
type FollowConfig struct {
	// Idle ends the play once the file has not grown for this long; 0 is never.
	Idle time.Duration
}

var errReplaced = errors.New("the game's file was truncated or replaced")

// Follow records a file as the game writes it, until ctx ends or the file is idle.
// It waits for a file that does not exist yet. A file that is truncated or replaced
// starts a new play. If an earlier player on the same folder died while following
// the file, Follow resumes that play.
func (p *Player) Follow(ctx context.Context, path string, cfg FollowConfig) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	for resume := true; ; resume = false {
		file, err := p.awaitFile(ctx, path)
		if file == nil {
			return err
		}
		err = p.followFile(ctx, file, cfg, resume)
		_ = file.Close() // it was only read
		if !errors.Is(err, errReplaced) && !errors.Is(err, errBehind) {
			return err
		}
		p.logger.Warn("A new play starts from the beginning of the file.", "reason", err)
	}
}

// awaitFile opens path once it holds a byte. It returns nil if ctx ends first.
func (p *Player) awaitFile(ctx context.Context, path string) (*os.File, error) {
	for told := false; ; told = true {
		info, err := os.Stat(path)
		switch {
		case err == nil && !info.Mode().IsRegular():
			return nil, invalid("%s is not a plain file: name the replay file that the game writes", path)
		case err == nil && info.Size() > 0:
			var file *os.File
			if file, err = os.Open(path); err == nil {
				return file, nil
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot read %s: %w; check its name and permissions", path, disk.Cause(err))
		}
		if !told {
			p.logger.Info("Waiting for the game to write its file.", "file", path)
		}
		if !pause(ctx, followPoll, p.crew.ctx.Done()) || p.crew.ctx.Err() != nil {
			return nil, nil
		}
	}
}

// followFile records one play from file.
func (p *Player) followFile(ctx context.Context, file *os.File, cfg FollowConfig, resume bool) (err error) {
	var r *Recorder
	if resume {
		var recorded bool
		if r, recorded = p.resume(ctx, file); recorded {
			p.logger.Info("The file has been recorded already, and has not changed since.")
			return nil
		}
	}
	if r == nil {
		if _, err = file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if r, err = p.Record(PlayConfig{Name: filepath.Base(file.Name()), source: file.Name()}); err != nil {
			return err
		}
	}
	buf := make([]byte, readSize)
	var idle time.Duration
	for lookedAt := r.uptime(); ; pause(ctx, followPoll, r.ending) {
		// Both are looked at before reading, so that nothing written until then is lost.
		stopped, replaced := ctx.Err() != nil, isReplaced(file)
		n, err := r.readFrom(file, buf)
		// Time in which we did not run, as in a suspend, is not time in which the game was idle.
		now := r.uptime()
		if idle, lookedAt = idle+min(now-lookedAt, 10*followPoll), now; n > 0 {
			idle = 0
		}
		switch {
		case err != nil:
			return cmp.Or(r.CloseWithError(err), err)
		case replaced:
			if err := r.Close(); err != nil {
				return err
			}
			return errReplaced
		case stopped || r.ended.Load() || cfg.Idle > 0 && idle >= cfg.Idle:
			return r.Close()
		}
	}
}

func isReplaced(file *os.File) bool {
	open, err := file.Stat()
	named, nameErr := os.Stat(file.Name())
	offset, seekErr := file.Seek(0, io.SeekCurrent)
	return errors.Join(err, nameErr, seekErr) == nil && (!os.SameFile(open, named) || open.Size() < offset)
}

// resume goes on with the newest journal of file, if the file still starts with
// what that journal holds, and leaves file at the first byte after that. It returns
// nil if a new play is needed, and true if the play has ended with the file.
func (p *Player) resume(ctx context.Context, file *os.File) (r *Recorder, recorded bool) {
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
		if r, recorded, err = p.resumeJournal(ctx, j, name, file); r != nil {
			p.logger.Info("The play that was interrupted is resumed.")
			return r, false
		}
		_ = j.store.Close() // it was only read
	}
	if !recorded && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, blocks.ErrEnded) {
		p.logger.Warn("The interrupted play cannot be resumed, so a new one starts.", "reason", err)
	}
	p.adoptJournal(name, nil)
	return nil, recorded
}

func (p *Player) resumeJournal(ctx context.Context, j *oldJournal, name journalName, file *os.File) (*Recorder, bool, error) {
	if j.store.Damaged() {
		return nil, false, errors.New("its journal is damaged")
	}
	if !j.ticket.seatKey.Equal(p.ticket.seatKey) {
		return nil, false, errors.New("it was recorded with another ticket")
	}
	reader, err := blocks.NewReader(j.play)
	for err == nil && reader.Next() <= j.store.Have().Max() {
		b, key, blockErr := j.block(reader.Next())
		if err = blockErr; err == nil {
			_, err = reader.Open(b, key)
		}
	}
	if err != nil {
		return nil, false, err
	}
	length, digest := reader.Sum()
	start := sha256.New()
	_, err = io.CopyN(start, file, int64(length))
	same := err == nil && [32]byte(start.Sum(nil)) == digest
	if ended, reason := reader.Ended(); ended {
		info, err := file.Stat()
		return nil, same && reason == "" && err == nil && info.Size() == int64(length), blocks.ErrEnded
	}
	if !same {
		return nil, false, errReplaced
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
	return r, false, err
}
