package player

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
)

const (
	// resumeWait is how long a resumed play waits for another process to let go of its
	// journal, and to hear whether the host knows more than that.
	resumeWait = 2 * time.Second
	lockPoll   = 20 * time.Millisecond
)

// Followed returns the newest journal of each [PlayConfig.Source] of this seat, oldest first.
func (p *Player) Followed() (names []JournalName) {
	seen := map[string]bool{noSource: true}
	for _, j := range slices.Backward(p.journals.list()) {
		if j.seat == p.journals.seat && !seen[j.source] {
			names, seen[j.source] = append(names, j.JournalName), true
		}
	}
	slices.Reverse(names)
	return names
}

// HasSource reports whether the play can be found by a [PlayConfig.Source].
func (j *Journal) HasSource() bool { return j.name.source != noSource }

// ResumeSource is node.Player.Resume.
func (p *Player) ResumeSource(ctx context.Context, cfg PlayConfig, read func(blocks.Record) error) (*Recorder, error) {
	followed := p.Followed()
	i := slices.IndexFunc(followed, func(name JournalName) bool { return name.source == SourceDigest(cfg.Source) })
	if i < 0 {
		return nil, fs.ErrNotExist
	}
	r, err := p.Resume(ctx, followed[i], cfg, func(j *Journal) (*blocks.Reader, error) {
		if j.Ended() {
			return nil, blocks.ErrEnded
		}
		return j.ReadBack(func(records []blocks.Record) (err error) {
			for i := 0; i < len(records) && err == nil; i++ {
				err = read(records[i])
			}
			return err
		})
	})
	if errors.Is(err, blocks.ErrEnded) {
		err = fs.ErrNotExist
	}
	return r, err
}

// Resume goes on with the play of an earlier player's journal. It first calls check, which
// must read the journal back and return its reader. After any error, check's included, the
// journal is delivered as it is. One that has its last block gives [blocks.ErrEnded].
func (p *Player) Resume(ctx context.Context, name JournalName, cfg PlayConfig, check func(*Journal) (*blocks.Reader, error)) (r *Recorder, err error) {
	p.pending.cancel(name)
	j, err := p.openJournal(name)
	for waited := time.Duration(0); errors.Is(err, blocks.ErrLocked) && waited < resumeWait && task.Sleep(ctx, lockPoll); waited += lockPoll {
		j, err = p.openJournal(name)
	}
	if err == nil {
		if r, err = p.resume(ctx, j, cfg, check); err == nil {
			return r, nil
		}
		_ = j.Store.Close() // it was only read
	}
	p.pending.add(name)
	return nil, err
}

func (p *Player) resume(ctx context.Context, j *Journal, cfg PlayConfig, check func(*Journal) (*blocks.Reader, error)) (*Recorder, error) {
	if j.Ended() && (j.Store.Damaged() || !j.ticket.SeatKey.Equal(p.ticket.SeatKey)) {
		return nil, blocks.ErrEnded
	} else if j.Store.Damaged() {
		return nil, errors.New("its journal is damaged")
	} else if !j.ticket.SeatKey.Equal(p.ticket.SeatKey) {
		return nil, errors.New("it was recorded with another ticket")
	}
	reader, err := check(j)
	if err != nil {
		return nil, err
	} else if j.Ended() {
		return nil, blocks.ErrEnded
	}
	// Ask the host first, if it answers soon, so that no number is sealed again.
	asking, cancel := context.WithTimeout(ctx, resumeWait)
	defer cancel()
	d := newDelivery(p, j, j.state(), func() time.Duration { return j.age(p.cfg.Machine.Now()) })
	defer d.close()
	if err := d.call(asking); errors.Is(err, ErrBehind) {
		return nil, err
	}
	// The wall clock only keeps the pause in the play's pace; it releases nothing.
	at := min(p.cfg.Machine.Now().Sub(j.Play.Started), reader.Time()+blocks.MaxPlayTime)
	return p.startRecorder(j, reader, max(at, reader.Time()+time.Millisecond), cfg)
}
