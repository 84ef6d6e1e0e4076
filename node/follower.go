package node

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/delaycast/delaycast/node/internal/disk"
)

const (
	// A file that has been still for compareAfter is compared with its play, but at no
	// more than compareRate bytes a second on average.
	compareAfter = 250 * time.Millisecond
	compareRate  = 1 << 20
)

// A follower records one play from a file.
type follower struct {
	recorder *Recorder
	file     *os.File
	trail    *trail
	// info is the file before it was last read, and idle how long it has been so.
	info fs.FileInfo
	idle time.Duration
	// compared says that the trail knows every rewrite. nextCompare is an uptime.
	compared    bool
	nextCompare time.Duration
}

// startFollower opens or resumes the file's play. It returns nil if there is nothing to record.
func (p *Player) startFollower(ctx context.Context, file *os.File, resume bool) (*follower, error) {
	if resume {
		if f, recorded := p.resume(ctx, file); recorded {
			p.logger.Info("The file has been recorded already, and has not changed since.")
			return nil, nil
		} else if f != nil {
			return f, nil
		}
	}
	r, err := p.Record(PlayConfig{Name: filepath.Base(file.Name()), source: file.Name()})
	if err != nil {
		return nil, err
	}
	return &follower{recorder: r, file: file, trail: p.newTrail(r.holder)}, nil
}

func (p *Player) newTrail(journal *holder) *trail {
	return &trail{journal: journal, secret: p.ticket.secret.ForPlay(journal.play.ID)}
}

// run records until ctx ends or over says so, and ends the play.
func (f *follower) run(ctx context.Context, over func() bool) error {
	r, buf := f.recorder, make([]byte, trailWindow+readSize)
	for lookedAt := r.uptime(); ; pause(ctx, followPoll, r.ending) {
		// Both are looked at before reading, so that nothing written until then is lost.
		stopped, moved := ctx.Err() != nil, f.hasSuccessor()
		// Time in which we did not run, as in a suspend, is not time in which the game was idle.
		now := r.uptime()
		f.idle, lookedAt = f.idle+min(now-lookedAt, 10*followPoll), now
		err := f.read(buf)
		last := stopped || moved || over()
		if err == nil && !r.ended.Load() && (last || !f.compared && f.idle >= compareAfter && now >= f.nextCompare) {
			// A journal that cannot be read back is no reason to miss the rest of the game.
			if err = f.trail.compare(f.file); !last && !errors.Is(err, errReplaced) {
				err = nil
			}
			f.compared, f.nextCompare = true, now+time.Duration(f.trail.length/(compareRate/1000))*time.Millisecond
		}
		switch {
		case r.ended.Load():
			return r.Close()
		case errors.Is(err, errReplaced), err == nil && moved:
			return cmp.Or(f.finish(), errReplaced)
		case err != nil:
			return cmp.Or(r.CloseWithError(disk.Cause(err)), err)
		case last:
			return f.finish()
		}
	}
}

// hasSuccessor reports whether the file's name is now another file's.
func (f *follower) hasSuccessor() bool {
	named, err := os.Stat(f.file.Name())
	return err == nil && f.info != nil && !os.SameFile(f.info, named)
}

// read records what the file has gained.
func (f *follower) read(buf []byte) error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if f.info != nil && !info.ModTime().Equal(f.info.ModTime()) {
		f.idle, f.compared = 0, false
	}
	for f.info = info; ; f.idle, f.compared = 0, false {
		f.trail.trim(f.recorder.durable.Load())
		data, err := f.trail.next(f.file, buf)
		if len(data) == 0 {
			return err
		}
		if err := f.recorder.WriteRecordWaiting(context.Background(), Record{Data: data}); err != nil {
			return err
		}
		f.trail.add(data)
	}
}

func (f *follower) rewritten() bool { return len(f.trail.found) > 0 || f.trail.headNow != nil }

// finish records the rewrites, and ends the play.
func (f *follower) finish() error {
	r := f.recorder
	for _, rewrite := range f.trail.rewrites() {
		if r.WriteRecordWaiting(context.Background(), rewrite) != nil {
			break // that has ended the play, and Close says why
		}
	}
	return r.Close()
}
