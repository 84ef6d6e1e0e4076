package tail

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/gamefile"
	"github.com/delaycast/delaycast/node/internal/player"
)

const (
	// A file that has been still for compareAfter is compared with its play, but at no
	// more than compareRate bytes a second on average. One that shows no change, or never
	// stops changing, is compared compareAnyway later.
	compareAfter  = 250 * time.Millisecond
	compareRate   = 1 << 20
	compareAnyway = 5 * time.Second
	// searchRate is how many reserved zeros are read in a second, on average.
	searchRate = 32 << 20
	// A file that holds only the start of its game may be in the middle of a save: for
	// saveTime while it is still, and for slowSaveTime in all.
	saveTime     = 2 * time.Second
	slowSaveTime = 15 * time.Second
	// renameTime lets a folder find the new name of a file whose old one is another's.
	renameTime = 3 * folderPoll
)

var (
	errUnread      = errors.New("the game's file was truncated before all of it had been read")
	errResumable   = errors.New("the same command resumes it")
	errStillPlayed = fault.Incomplete("the game is still writing its file, so its play is not whole yet: %w", errResumable)
	errMaybePaused = fault.Incomplete("the game may only be paused, so its play is not whole yet: %w, and Ctrl-C then ends it", errResumable)
)

// A follower records one play from a file. Its times count only while it runs: a suspend
// is not time in which the game was idle.
type follower struct {
	*tailer
	recorder *player.Recorder
	// ended is closed when there is nothing more to follow.
	ended <-chan struct{}
	file  *os.File
	path  atomic.Pointer[string] // a game may rename its file
	trail *trail
	buf   []byte
	// info is the file before it was last read, and size its size when it last held the play.
	info fs.FileInfo
	size uint64
	// unread is set if the file had more than could be read before it changed.
	unread bool
	activity
	vigil
	// saving is how long the file has not held the play, and rival is the file that has had
	// its name for rivalled, and holds another game.
	saving, rivalled time.Duration
	rival            fs.FileInfo
	// compared says that the trail knows every rewrite. The others are uptimes.
	compared                bool
	nextCompare, nextSearch time.Duration
	// print is the game's. One that was taken after printed changes is unproven until the
	// next look has shown that the file still held the game.
	print, unproven gamefile.Print
	printed         int
	// readBefore is how many records the trail had read at the look before.
	readBefore int
}

// startFollower opens a play of a file, which it will close.
func (tl *tailer) startFollower(file *os.File, v *vetting) (*follower, error) {
	cfg := player.PlayConfig{Name: filepath.Base(file.Name()), Details: map[string]string{}, Source: file.Name(), Stream: true}
	if v.scanner != nil {
		cfg.GameID = v.GameID
		maps.Copy(cfg.Details, v.Details)
	}
	if maps.Copy(cfg.Details, tl.cfg.Details); blocks.CheckDetails(cfg.Details) != nil {
		cfg.Details = tl.cfg.Details // they leave no room for the game's own
	}
	r, err := tl.Record(cfg)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	f := tl.newFollower(r, file, newTrail(r.Journal, tl.cfg.Format))
	if earlier := tl.history.StartOf(file); earlier != nil {
		f.longestGap, f.regrown = tl.node.Machine.Now().Sub(earlier.Wrote), true
		tl.logger.Warn("A game has gone on after its play had ended, so that round lacks the rest. All of the game airs again, as a new round.",
			"file", file.Name(), "pause_allowed", max(tl.cfg.Idle, f.pauseTime()).Round(time.Second))
	}
	return f, nil
}

func (tl *tailer) newFollower(r *player.Recorder, file *os.File, t *trail) *follower {
	f := &follower{tailer: tl, recorder: r, ended: r.Ending(), file: file, trail: t, buf: make([]byte, trailWindow+readSize)}
	f.path.Store(new(file.Name()))
	f.hadOpen = t.scanner != nil && gamefile.HasWriter(file)
	return f
}

// rename may be called from any goroutine.
func (f *follower) rename(path string) {
	f.path.Store(&path)
	f.recorder.SetName(filepath.Base(path))
}

// run records until over says so or ctx ends. It then ends the play, unless the game is
// still writing: that play is left to be resumed.
func (f *follower) run(ctx context.Context, over func() bool) error {
	defer func() { _ = f.file.Close() }() // it was only read
	r, stopping := f.recorder, false
	for lookedAt := r.Uptime(); ; task.Pause(context.Background(), filePoll, f.ended) {
		// This is looked at before reading, so that nothing written until then is lost.
		stopped, now, changes := ctx.Err() != nil, r.Uptime(), f.changes
		step := min(now-lookedAt, 10*filePoll)
		f.idle, lookedAt = f.idle+step, now
		before, undecided := f.info, f.saving > 0
		err := f.look(step)
		// What was held back as half a save is no news when it is recorded.
		wrote := f.changes > changes && (!undecided || gamefile.StampOf(before) != gamefile.StampOf(f.info))
		if wait := f.restTime() - f.idle; stopped && !stopping && wait > mostRest {
			f.logger.Info("Waiting to see whether the game writes again.", "for", wait.Round(time.Second))
		}
		f.watchWriter(f.file)
		resting, isOver := stopped && f.idle >= f.restTime(), err == nil && (f.watchGame() || over())
		last := err == nil && resting || isOver
		switch {
		case task.IsClosed(f.ended):
			return r.Close()
		case stopped && f.trail.detached():
			return nil
		case stopping && wrote && !errors.Is(err, errReplaced), last && resting && gamefile.HasWriter(f.file):
			return cmp.Or(r.Interrupt(), errStillPlayed)
		case last && !isOver && f.mayResume() && !f.surelyOver(f.filledIn()):
			return cmp.Or(r.Interrupt(), errMaybePaused)
		case last:
			err = f.readLast()
		case err == nil && now >= f.nextCompare && (!f.compared && f.idle >= compareAfter || now >= f.nextCompare+compareAnyway):
			// A journal that cannot be read back is no reason to miss the rest of the game.
			if err = f.compare(); !errors.Is(err, errReplaced) {
				err = nil
			}
		}
		switch stopping = stopped; {
		case errors.Is(err, errSaving):
		case errors.Is(err, errReplaced) && f.unread:
			f.logger.Error("The play is incomplete.", "reason", errUnread)
			return cmp.Or(r.CloseWithError(errUnread), errReplaced)
		case errors.Is(err, errReplaced):
			return cmp.Or(f.finish(), errReplaced)
		case err != nil:
			return cmp.Or(r.CloseWithError(disk.Cause(err)), err)
		case last:
			return f.finish()
		}
	}
}

// filledIn reports whether the game has filled in room that it left, as games do last of all.
func (f *follower) filledIn() bool {
	if f.sinceRewrite >= lastWrites {
		f.updates.Store(true)
	}
	return len(f.trail.found) > 0 && !f.trail.updated && !f.updates.Load()
}

// look records what is new under the file's name. It returns errSaving while it cannot
// tell whether that is still the same game.
func (f *follower) look(step time.Duration) error {
	err := f.read()
	if err == nil {
		err = f.turnToSuccessor(step)
	}
	if f.reprint(err == nil); !errors.Is(err, errSaving) {
		f.saving = 0
	} else if f.saving += step; min(f.saving, f.idle) >= saveTime || f.saving >= slowSaveTime {
		return errReplaced
	}
	return err
}

// reprint keeps the game's print current, since the file may be gone at any moment.
// Another game of the same size shows only in a comparison.
func (f *follower) reprint(holds bool) {
	holds, f.readBefore = holds && (f.trail.read > f.readBefore || f.compared || f.printed == f.changes), f.trail.read
	if holds && f.unproven.Size > 0 {
		f.print = f.unproven
	}
	if f.unproven = (gamefile.Print{}); holds && f.printed != f.changes {
		if taken, err := gamefile.PrintOf(f.file, int64(f.size)); err == nil {
			f.unproven, f.printed = taken, f.changes
		}
	}
}

// turnToSuccessor goes on in another file that has taken the name, if it holds the same game.
func (f *follower) turnToSuccessor(step time.Duration) error {
	path := *f.path.Load()
	named, err := os.Stat(path)
	if err != nil || os.SameFile(f.info, named) {
		f.rival = nil
		return nil //nolint:nilerr // a file that has lost its name is still the game's
	}
	if os.SameFile(f.rival, named) {
		if f.rivalled += step; f.rivalled >= renameTime && f.idle >= compareAfter {
			return cmp.Or(f.compare(), errReplaced)
		}
		return errSaving
	}
	file, err := gamefile.Open(path)
	if err != nil {
		return errSaving
	}
	if _, err = f.trail.holds(file, uint64(named.Size())); err == nil {
		f.file, file = file, f.file
		err = f.read()
	} else if !errors.Is(err, errSaving) {
		f.rival, f.rivalled, err = named, 0, errSaving
	}
	_ = file.Close() // it was only read
	return err
}

// read records what the file has gained.
func (f *follower) read() error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	t, size, changed := f.trail, uint64(info.Size()), f.info == nil
	if f.info != nil && gamefile.StampOf(info) != gamefile.StampOf(f.info) {
		f.compared, changed = false, !info.ModTime().Equal(f.info.ModTime()) || info.Size() != f.info.Size()
	}
	f.info, t.caughtUp, t.brisk = info, true, f.idle < mostLull
	defer func() {
		if changed {
			f.compared = false
			f.note(len(t.found) > 0 || t.headNow != nil)
		}
	}()
	for gained := false; ; gained = true {
		t.trim(f.recorder.Durable())
		r, err := t.next(f.file, size, f.buf)
		if r.Section == blocks.Revision && r.Offset+uint64(len(r.Data)) < t.length() && f.saving < f.shrinkTime() {
			err = errSaving // the rest may yet come
		}
		if err != nil {
			f.unread = f.unread || gained
			return err
		}
		if len(r.Data) == 0 && r.Section != blocks.Revision {
			f.size, f.unread = size, false
			return f.search()
		}
		if err := f.write(r); err != nil {
			return err
		}
		if changed = true; t.length() >= size {
			f.size, f.unread = size, false
			return nil
		}
	}
}

// shrinkTime is how long a file must stay shorter for that to be recorded. It may end a same-game play.
func (f *follower) shrinkTime() time.Duration {
	if f.trail.sameGame() {
		return saveTime - compareAfter
	}
	return compareAfter
}

// write records the file's next record.
func (f *follower) write(r blocks.Record) error {
	if r.Section == blocks.Revision && f.trail.sameGame() && !f.trail.revised && f.trail.scanner == nil {
		f.logger.Warn("The game saves its file anew. In a same-game match, the part that changes airs only once it is final.", "file", *f.path.Load())
	}
	records, err := f.trail.take(r)
	if err != nil && f.trail.scanner != nil {
		return err
	} else if err != nil {
		f.logger.Error("The play is incomplete.", "reason", err)
		f.ended = f.Done()
		return f.recorder.CloseWithError(err)
	}
	return f.record(records)
}

func (f *follower) record(records []blocks.Record) error {
	for _, r := range records {
		f.recorder.Throttle()
		if err := f.recorder.WriteRecordWaiting(context.Background(), r); err != nil {
			return err
		}
	}
	return nil
}

// search looks now and then at the reserved room that is too far ahead for read.
func (f *follower) search() error {
	t, now := f.trail, f.recorder.Uptime()
	if f.size <= t.length()+readSize || now < f.nextSearch {
		return nil
	}
	f.nextSearch = now + timeFor(f.size-t.length(), searchRate)
	return t.search(f.file, t.length(), f.size, f.buf)
}

func timeFor(size, rate uint64) time.Duration {
	return time.Duration(size/(rate/1000)) * time.Millisecond
}

func (f *follower) compare() error {
	t := f.trail
	before, unannounced := t.found, f.compared // the change has left the size and the time as they were
	err := t.compare(f.file)
	if info, statErr := f.file.Stat(); t.revised && statErr == nil && gamefile.StampOf(info) != gamefile.StampOf(f.info) {
		return errSaving // a save since the last look may have moved every byte
	}
	f.compared, f.nextCompare = true, f.recorder.Uptime()+timeFor(t.length(), compareRate)
	if err == nil && unannounced && !slices.EqualFunc(before, t.found, func(a, b blocks.Record) bool { return bytes.Equal(a.Data, b.Data) }) {
		f.note(true)
	}
	return err
}

// readLast brings the trail up to the file's last byte, since nothing is reserved any more.
func (f *follower) readLast() error {
	f.trail.filled = f.size
	err := f.read()
	if err == nil {
		err = f.trail.compare(f.file)
	}
	if err == nil {
		if last, err := gamefile.PrintOf(f.file, int64(f.size)); err == nil {
			f.print = last
		}
	}
	return err
}

// finish records the rewrites, and ends the play.
func (f *follower) finish() error {
	r, t := f.recorder, f.trail
	if t.detached() {
		return nil
	} else if t.scanner != nil {
		return f.finishGame()
	}
	// A file that is gone leaves what was in reserve.
	clear(f.buf)
	for t.reserving && t.length() < f.size && f.write(blocks.Record{Data: f.buf[:min(f.size-t.length(), readSize)]}) == nil {
		t.trim(r.Durable())
	}
	_ = f.record(slices.Concat(t.release(0, blocks.Body), t.rewrites())) // a failed write ends the play, and Close says why
	return r.Close()
}
