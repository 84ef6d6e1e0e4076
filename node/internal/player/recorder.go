package player

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

const (
	// readSize is the largest record that is made from a stream.
	readSize = 256 << 10
	// keptPlays finished plays stay in a player's status.
	keptPlays = 64
)

// PlayConfig describes a play. The zero value is ready to use.
type PlayConfig struct {
	// GameID, of at most 256 bytes, names the game in a same-game match: plays with
	// one id are one round, and so are those without one that overlap in time, unless
	// their bodies show them to be different games.
	GameID []byte
	// Name is that of the game's replay file, without a folder. It is encrypted like
	// the records, and spectators find it in their viewer's progress.
	Name string
	// Details are what the play starts with.
	Details map[string]string
	// Source names the file that the play follows, and makes it resumable.
	Source string
	// Stream says that the records are cuts of one stream of bytes.
	Stream bool
}

// A Recorder records one play. Its writes copy their bytes and return: they wait
// for neither the disk nor the network. Its methods are safe for concurrent use.
type Recorder struct {
	*Journal
	player   *Player
	writer   *blocks.Writer
	delivery *delivery
	origin   time.Duration // the uptime at which the play's time is 0
	// ending is closed when the play is told to end, sealed when its last block is
	// on the disk or never will be, and done when nothing is left to do.
	ending, sealed, done chan struct{}
	ended                atomic.Bool
	hasLast              atomic.Bool
	// interrupted is a play that has stopped without its last block, to be resumed.
	interrupted atomic.Bool
	// diskErr is why blocks are being kept in memory. It belongs to the sealer.
	diskErr error
	// filled is raised when a whole block's worth of records is waiting, and committed when one is in the journal.
	filled, committed task.Signal
	durable           atomic.Uint64 // how many of the play's bytes are known to be in the journal

	mu  sync.Mutex
	err error // why the play is not whole
	// unsafe is set while the end of the play is on no disk.
	unsafe error
}

// Record opens a new play, whether or not earlier ones have reached the host.
func (p *Player) Record(cfg PlayConfig) (*Recorder, error) {
	if len(cfg.GameID) > ticket.MaxGameID {
		return nil, fault.Invalid("a game id of %d bytes is too long: use at most %d", len(cfg.GameID), ticket.MaxGameID)
	}
	if err := blocks.CheckDetails(cfg.Details); err != nil {
		return nil, fault.Invalid("%w", err)
	}
	opening := blocks.Opening{Started: p.cfg.Machine.Now(), After: p.journals.previous(), GameID: cfg.GameID, Stream: cfg.Stream}
	if p.ticket.Terms.IsTournament() && p.allKnown() { // the match would wait for a play of another
		opening.After = [32]byte{}
	}
	j, err := p.newJournal(opening, p.attendance.expected(), cfg.Source, nil)
	if err != nil {
		return nil, err
	}
	reader, err := blocks.NewReader(j.Play)
	var r *Recorder
	if err == nil {
		r, err = p.startRecorder(j, reader, 0, cfg)
	}
	if err != nil {
		return nil, errors.Join(err, j.Store.Remove())
	}
	return r, nil
}

// startRecorder goes on with a play from where reader is, at the given play time.
func (p *Player) startRecorder(j *Journal, reader *blocks.Reader, at time.Duration, cfg PlayConfig) (*Recorder, error) {
	writer, err := blocks.NewWriter(reader, p.ticket.SeatKey, j.Chain, p.ticket.Secret.ForPlay(j.Play.ID))
	if err != nil {
		return nil, err
	}
	writer.SetName(cfg.Name)
	_ = writer.SetDetails(cfg.Details) // they are checked; a resumed play keeps its own if both do not fit
	r := &Recorder{
		Journal: j, player: p, writer: writer, origin: j.Uptime() - at,
		ending: make(chan struct{}), sealed: make(chan struct{}), done: make(chan struct{}),
	}
	r.delivery = newDelivery(p, j, pb.PlayState_PLAY_STATE_LIVE, r.playTime)
	r.delivery.announced = func(at *place) { r.swarm(at).Appear() }
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, fault.ErrClosed
	}
	surplus := len(p.plays) + 1 - keptPlays
	p.plays = slices.DeleteFunc(p.plays, func(old *Recorder) bool {
		surplus--
		return surplus >= 0 && old.finished()
	})
	p.plays = append(p.plays, r)
	p.tasks.Go(func(ctx context.Context) { r.run(ctx, at > 0) })
	return r, nil
}

// Write records p as one record. A write that is refused, because it is over 16 MiB
// or 64 MiB are waiting to be sealed, ends the play as incomplete.
func (r *Recorder) Write(p []byte) (int, error) {
	if err := r.WriteRecord(blocks.Record{Data: p}); err != nil {
		return 0, err
	}
	return len(p), nil
}

// WriteRecord is [Recorder.Write] for a record with marks. The record's time is
// read from the clock.
func (r *Recorder) WriteRecord(record blocks.Record) error { return r.refused(r.offer(record)) }

// SetPaused says whether the game is paused. In a match that holds pauses, paused
// time does not count towards the delay; in any other it changes nothing.
func (r *Recorder) SetPaused(paused bool) {
	if !r.ended.Load() {
		r.Holder.SetPaused(paused)
		r.delivery.changed.Raise()
	}
}

// SetName gives the game's file a new name.
func (r *Recorder) SetName(name string) { r.writer.SetName(name) }

// SetDetail changes one of the play's details.
func (r *Recorder) SetDetail(key, value string) error {
	if r.ended.Load() {
		return cmp.Or(r.failure(), blocks.ErrEnded)
	}
	if err := r.writer.SetDetails(map[string]string{key: value}); err != nil {
		return fault.Invalid("%w", err)
	}
	return nil
}

// Durable returns how many of the play's bytes are known to be in the journal.
func (r *Recorder) Durable() uint64 { return r.durable.Load() }

// Ending is closed once the play takes no more records.
func (r *Recorder) Ending() <-chan struct{} { return r.ending }

// Throttle keeps a source that can be read at any speed from filling the memory: it waits while
// a whole block is unsealed. A failing disk holds it up for only a second.
func (r *Recorder) Throttle() {
	committed := r.committed.Next()
	if _, full := r.writer.Waiting(); full {
		task.Pause(r.player.tasks.Context(), time.Second, committed)
	}
}

func (r *Recorder) offer(record blocks.Record) error {
	record.Time = r.playTime()
	err := r.writer.Write(record)
	if _, full := r.writer.Waiting(); full {
		r.filled.Raise()
	}
	return err
}

func (r *Recorder) playTime() time.Duration { return r.Uptime() - r.origin }

// refused ends the play if a write failed.
func (r *Recorder) refused(err error) error {
	if err == nil {
		return nil
	}
	r.end(err.Error())
	if failure := r.failure(); failure != nil {
		return failure
	}
	return err
}

// ReadFrom records each read from src as one record, until src ends; it does not
// end the play. Unlike Write, it waits when too much is waiting to be sealed.
func (r *Recorder) ReadFrom(src io.Reader) (total int64, err error) {
	for buf := make([]byte, readSize); ; {
		n, readErr := src.Read(buf)
		if n > 0 {
			if err := r.WriteRecordWaiting(context.Background(), blocks.Record{Data: buf[:n]}); err != nil {
				return total, err
			}
		}
		if total += int64(n); errors.Is(readErr, io.EOF) {
			return total, nil
		} else if readErr != nil {
			return total, readErr
		}
	}
}

// WriteRecordWaiting is [Recorder.WriteRecord] for a source that can wait, such as a
// pipe or a file: it does so while too much is waiting to be sealed. If ctx ends
// meanwhile, the record is left out and the play goes on.
func (r *Recorder) WriteRecordWaiting(ctx context.Context, record blocks.Record) error {
	for {
		if err := r.offer(record); !errors.Is(err, blocks.ErrFull) {
			return r.refused(err)
		}
		if !task.Pause(ctx, blocks.MinInterval, r.ending) {
			return ctx.Err()
		}
	}
}

// Close ends the play, and returns once its last block is on the local disk. The
// play is then delivered by this player, or by the next one on the same folder. If that
// disk is full, Close waits for the host to have the play, and fails if it is out of touch.
func (r *Recorder) Close() error {
	r.end("")
	<-r.sealed
	return r.failure()
}

// CloseWithError is [Recorder.Close] for a recording that stops before its game
// has ended. Spectators are told the reason, after the delay.
func (r *Recorder) CloseWithError(reason error) error {
	if reason == nil {
		return r.Close()
	}
	r.end(publicReason(reason))
	<-r.sealed
	if err := r.failure(); !errors.Is(err, fault.ErrIncomplete) {
		return err
	}
	return nil
}

// publicReason leaves out what the system's errors say of the player's machine: its
// address, and the names of its folders.
func publicReason(reason error) string {
	text := reason.Error()
	if op, ok := errors.AsType[*net.OpError](reason); ok && op.Err != nil {
		text = strings.ReplaceAll(text, op.Error(), op.Err.Error())
	}
	if path, ok := errors.AsType[*fs.PathError](reason); ok && path.Err != nil {
		text = strings.ReplaceAll(text, path.Error(), path.Err.Error())
	}
	return text
}

// Interrupt stops a followed play without ending it, and returns once all that was
// written is on the local disk. The next player on the folder can resume it.
func (r *Recorder) Interrupt() error {
	r.mu.Lock()
	if !r.ended.Load() {
		r.interrupted.Store(true)
		r.ended.Store(true)
		close(r.ending)
	}
	r.mu.Unlock()
	<-r.sealed
	return r.failure()
}

// end tells the play to end. Only the first call counts.
func (r *Recorder) end(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended.Load() {
		return
	}
	if reason != "" {
		r.err = fault.Incomplete("the recording stopped before the game ended: %s", reason)
	}
	r.writer.End(reason)
	r.ended.Store(true)
	close(r.ending)
}

// fail stops a play that can seal nothing more.
func (r *Recorder) fail(err error) {
	r.end(err.Error())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = err
}

func (r *Recorder) failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.err
	if !r.delivery.stays() {
		err = Worse(err, r.delivery.refusal())
	}
	if !r.delivery.settled() {
		err = Worse(err, r.unsafe)
	}
	return err
}

func (r *Recorder) setUnsafe(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsafe = err
}

func (r *Recorder) isUnsafe() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unsafe != nil
}

func (r *Recorder) finished() bool { return task.IsClosed(r.done) }

func (r *Recorder) status() status.Round {
	rec := &status.Recording{Ended: r.hasLast.Load()}
	rec.Sealed, rec.Spread, rec.Released = r.Progress()
	terms := r.Terms
	if at := r.delivery.place.Load(); at != nil {
		terms = at.terms
	}
	round := status.Round{
		Seat: r.Play.Seat, State: status.Countdown, Recording: rec,
		Airs: r.player.cfg.Machine.Now().Add(terms.Delay + terms.Interval - r.playTime()),
	}
	r.delivery.describe(&round)
	err := r.failure()
	if err != nil {
		round.Problem = err.Error()
	}
	switch {
	case r.delivery.stays():
		round.State, round.Problem = status.Unsent, r.delivery.refusal().Error()
	case r.Void.Load():
		round.State = status.Void
	case r.finished() && err != nil:
		round.State = status.Incomplete
	case rec.Ended && rec.Released == rec.Sealed && err == nil:
		round.State = status.Whole
	case rec.Released > 0:
		round.State = status.OnAir
	}
	return round
}
