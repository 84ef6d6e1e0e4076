package chess

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/delaycast/delaycast/node/games/internal/versions"
	"github.com/delaycast/delaycast/node/internal/gamefile"
)

const (
	// busyTime is how long a file may change at every look before it is read all the same.
	busyTime = time.Second
	// patience is how long a save that may be unfinished must stand before it is believed.
	patience = 10 * time.Second
	// coarseTime is over the step of the coarsest file system's clock, within which a save leaves no sign.
	coarseTime = 2500 * time.Millisecond
)

// A file is one that is followed. It decides which of its contents are whole saves.
type file struct {
	path string
	// good is the last whole save.
	good  *save
	saves int
	// problem is why what the file holds now is none, if that is so.
	problem error
	gone    bool
	// kept says that it only stands for good in a round, since the file has gone on to another.
	kept bool

	stamp               gamefile.Stamp
	changedAt, lookedAt time.Time
	// unreadSince is when it first changed after it was read, or zero. reread says that it was read again after coarseTime.
	unreadSince time.Time
	reread      bool
	// doubted is what it holds, while that may be unfinished, and earlier the one that was doubted before.
	doubted, earlier *save
	// openSince is since when a program has had it open for writing at every whole save, or zero.
	openSince time.Time
}

// settled reports whether the file has been judged as it is now.
func (f *file) settled() bool { return f.unreadSince.IsZero() && f.doubted == nil }

// poll reports whether there is a new whole save.
func (f *file) poll(now time.Time) bool {
	info, err := os.Stat(f.path)
	if f.gone = errors.Is(err, fs.ErrNotExist); f.gone {
		f.stamp, f.unreadSince, f.doubted = gamefile.Stamp{}, time.Time{}, nil
		return false
	}
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a plain file")
	}
	if err != nil {
		f.stamp, f.problem = gamefile.Stamp{}, err
		return false
	}
	if stamp := gamefile.StampOf(info); stamp != f.stamp {
		if f.stamp, f.changedAt, f.reread = stamp, now, false; f.unreadSince.IsZero() {
			f.unreadSince = now
		}
		if now.Sub(f.unreadSince) < busyTime {
			return false
		}
	} else if !f.reread && now.Sub(f.changedAt) >= coarseTime {
		f.unreadSince, f.reread = now, true
	}
	// To look for a writer is dear, so the longer a doubt has lasted, the less often it is done.
	if f.settled() || f.unreadSince.IsZero() && now.Sub(f.lookedAt) < min(now.Sub(f.changedAt)/2, busyTime) {
		return false
	}
	f.lookedAt = now
	return f.look(now)
}

// look reads the file if it has changed, and judges what it holds.
func (f *file) look(now time.Time) bool {
	opened, err := gamefile.Open(f.path)
	var data []byte
	if err == nil {
		defer func() { _ = opened.Close() }() // it is only read
		if !f.unreadSince.IsZero() {
			data, err = io.ReadAll(io.LimitReader(opened, versions.MaxSize+1))
		}
	}
	if err != nil {
		f.problem = err
		return false
	}
	if f.good != nil && bytes.Equal(data, f.good.data) {
		f.unreadSince, f.problem, f.doubted, f.earlier = time.Time{}, nil, nil, nil
		return false
	}
	// A save that ends meanwhile shows in the stamp.
	writing := gamefile.HasWriter(opened)
	if info, err := opened.Stat(); err != nil || gamefile.StampOf(info) != f.stamp {
		return false
	}
	if !f.unreadSince.IsZero() {
		f.take(data)
	}
	return f.doubted != nil && f.judge(writing, now)
}

// take notes a content that has been read.
func (f *file) take(data []byte) {
	f.unreadSince = time.Time{}
	s, err := parse(data)
	if err == nil {
		before := f.good
		if before == nil && f.earlier != nil && !bytes.Equal(f.earlier.data, data) {
			before = f.earlier
		}
		if err = s.checkEnd(before); err != nil && s.endsWithLine() {
			f.earlier = s
		}
	}
	if f.doubted != nil && !bytes.Equal(f.doubted.data, data) {
		f.earlier = f.doubted
	}
	if f.problem, f.doubted = err, nil; err == nil {
		f.doubted = s
	}
}

// judge accepts the doubted save unless it is still being written, as far as can be told.
func (f *file) judge(writing bool, now time.Time) bool {
	s := f.doubted
	short := f.good != nil && s.mayBePartOf(f.good)
	if !writing {
		f.openSince = time.Time{}
	} else if f.openSince.IsZero() && !short {
		f.openSince = now
	}
	// Some software never closes the file.
	if writing && (f.openSince.IsZero() || now.Sub(f.openSince) < patience) {
		return false
	}
	// Two saves in a row that end alike were both meant to.
	e := f.earlier
	meant := e != nil && len(e.games) == len(s.games) && bytes.Equal(e.tail, s.tail) && !s.mayBePartOf(e)
	if short && !meant && (writing || now.Sub(f.changedAt) < patience) {
		return false
	}
	f.good, f.saves, f.doubted, f.earlier = s, f.saves+1, nil, nil
	return true
}

// unfinished returns why the file's last save is not known to be whole, or nil.
func (f *file) unfinished() error {
	if f.problem == nil && !f.settled() {
		return errors.New("it was still being written")
	}
	return f.problem
}
