package node

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/player"
	"github.com/delaycast/delaycast/node/internal/tail"
)

// A Player is one seat's node. It records plays, delivers them to the host, spreads
// them and releases their keys. Its methods are safe for concurrent use.
type Player struct{ player *player.Player }

// NewPlayer starts a seat's node. It does not wait for the host, which need not be
// reachable. In the background it delivers whatever earlier players on the same
// folder still owe that host.
//
// With a tournament's ticket, each play goes to the newest match that was open for the seat when
// the play began. With none it stays on the machine, as [Unsent], and that is no error.
func NewPlayer(t Ticket, cfg Config) (*Player, error) {
	p, err := player.New(t.ticket, cfg.internal())
	if err != nil {
		return nil, err
	}
	return &Player{p}, nil
}

// PlayConfig describes a play. The zero value is ready to use.
type PlayConfig struct {
	// GameID, of at most 256 bytes, names the game in a same-game match: plays with
	// one id are one round, and so are those without one that overlap in time, unless
	// their bodies show them to be different games.
	GameID []byte
	// Name is that of the game's replay file, without a folder. It is encrypted like
	// the records, and spectators find it in [Progress.File].
	Name string
	// Details say what is played, as {"map": "Dune"} does: at most 16 lines of text, of 1 kB in
	// all. They are encrypted like the records, and spectators find them in [Progress.Details].
	Details map[string]string
	// Source, if set, is a name of the caller's by which [Player.Resume] finds the play after a crash.
	Source string
	// Stream says that the records are only cuts of one stream of bytes, as from a pipe. A page
	// that has fallen behind then gets those that are due as one.
	Stream bool
}

// Record opens a new play, whether or not earlier ones have reached the host.
func (p *Player) Record(cfg PlayConfig) (*Recorder, error) {
	r, err := p.player.Record(player.PlayConfig(cfg))
	if err != nil {
		return nil, err
	}
	return &Recorder{r}, nil
}

// Resume goes on with the newest play of cfg's Source, which an earlier player on the same folder
// left without an end. It first gives read all of that play's records. If there is none, the
// error is [fs.ErrNotExist].
func (p *Player) Resume(ctx context.Context, cfg PlayConfig, read func(Record) error) (*Recorder, error) {
	r, err := p.player.ResumeSource(ctx, player.PlayConfig(cfg), func(record blocks.Record) error { return read(Record(record)) })
	if err != nil {
		return nil, err
	}
	return &Recorder{r}, nil
}

// ErrMayResume, as the [context.Cause] that stops [Player.Follow], says that nobody knows
// whether the game is over, as when a service is restarted. A play whose game may be in a
// pause is then left to be resumed.
var ErrMayResume = tail.ErrMayResume

// FollowConfig describes how a file or a folder is followed. The zero value is ready to use.
type FollowConfig struct {
	// Idle ends a play once its file has not changed for this long. With 0, a file's play
	// goes on. In a folder it then ends when the file is still, no program is known to
	// have it open, and the game has filled in its header or has begun another file.
	Idle time.Duration
	// Include says which files of a folder are games, by patterns such as "*.slp" or
	// "demos/*.mvd", in any case. Without any, they are told by their names and growth.
	Include []string
	// Details are each play's [PlayConfig.Details].
	Details map[string]string
	// Format, if set, reads the game's files, in a same-game match. A play then ends with its
	// game and is whole only if that has ended, a file that is still is a pause, and a damaged
	// one is refused. What the game rewrites is not recorded.
	Format FileFormat
}

// A FileFormat is what is known of the files of a game that only appends to them.
type FileFormat = tail.Format

// A Scan is what a [FileFormat] has found in a file so far.
type Scan = tail.Scan

// A Span is the bytes of a file from one offset up to another.
type Span = tail.Span

// Follow records a file as the game writes it, until ctx ends or the file is idle.
// It waits for a path that does not exist yet, and never locks the file. Bytes that
// the game rewrites in place are recorded when the play ends, and a new ending at once,
// as a [Revision]; in a same-game match that ending waits until it is final. Another game
// in the file starts a new play.
//
// If the game is still writing when ctx ends, the play does not end, and the error is
// [ErrIncomplete]. The next Follow on the same [Config.Dir] resumes it, as it does after
// a crash, and records no game twice. See also [ErrMayResume].
//
// If path is a folder, Follow goes on until ctx ends, and makes a play of each game that
// is written there from now on, in subfolders too.
func (p *Player) Follow(ctx context.Context, path string, cfg FollowConfig) error {
	return tail.Follow(ctx, p.player, path, tail.Config(cfg))
}

// WaitConfirmed returns once the host has every play that has ended, on its disk.
// It is then safe to quit, since the host releases the remaining keys. The error
// is [ErrInvalid] if the host will never take a play, and [ErrIncomplete] if a
// recording stopped before its game did.
func (p *Player) WaitConfirmed(ctx context.Context) error { return p.player.WaitConfirmed(ctx) }

// WaitReleased is [Player.WaitConfirmed], and also waits until each play's last
// key is out. Until then the player stands in for a host that dies. It does not wait
// for a play that ended in a held pause, whose keys only the host releases.
func (p *Player) WaitReleased(ctx context.Context) error { return p.player.WaitReleased(ctx) }

// Status returns what the player is doing.
func (p *Player) Status() Status { return statusOf(p.player.Status()) }

// Close stops the player. A play that is still being recorded ends as incomplete.
// What the host has not confirmed stays in the journal for the next player.
func (p *Player) Close() error { return p.player.Close() }

// A Recorder records one play. Its writes copy their bytes and return: they wait
// for neither the disk nor the network. Its methods are safe for concurrent use.
type Recorder struct{ recorder *player.Recorder }

// Write records p as one record. A write that is refused, because it is over 16 MiB
// or 64 MiB are waiting to be sealed, ends the play as incomplete.
func (r *Recorder) Write(p []byte) (int, error) { return r.recorder.Write(p) }

// WriteRecord is [Recorder.Write] for a record with marks. The record's time is
// read from the clock.
func (r *Recorder) WriteRecord(record Record) error {
	return r.recorder.WriteRecord(blocks.Record(record))
}

// WriteRecordWaiting is [Recorder.WriteRecord] for a source that can wait, such as a
// pipe or a file: it does so while too much is waiting to be sealed. If ctx ends
// meanwhile, the record is left out and the play goes on.
func (r *Recorder) WriteRecordWaiting(ctx context.Context, record Record) error {
	return r.recorder.WriteRecordWaiting(ctx, blocks.Record(record))
}

// ReadFrom records each read from src as one record, until src ends; it does not
// end the play. Unlike Write, it waits when too much is waiting to be sealed.
func (r *Recorder) ReadFrom(src io.Reader) (total int64, err error) { return r.recorder.ReadFrom(src) }

// SetDetail changes one of [PlayConfig.Details]; an empty value removes it. Viewers get it with
// the records of the same interval. One that is refused is [ErrInvalid], and the play goes on.
func (r *Recorder) SetDetail(key, value string) error { return r.recorder.SetDetail(key, value) }

// SetPaused says whether the game is paused. In a match that holds pauses, paused
// time does not count towards the delay; in any other it changes nothing.
func (r *Recorder) SetPaused(paused bool) { r.recorder.SetPaused(paused) }

// IsVoid reports whether the organiser has struck the play out, so that no more of it airs.
func (r *Recorder) IsVoid() bool { return r.recorder.Void.Load() }

// Close ends the play, and returns once its last block is on the local disk. The
// play is then delivered by this player, or by the next one on the same folder. If that
// disk is full, Close waits for the host to have the play, and fails if it is out of touch.
func (r *Recorder) Close() error { return r.recorder.Close() }

// CloseWithError is [Recorder.Close] for a recording that stops before its game
// has ended. Spectators are told the reason, after the delay.
//
// With [ErrMayResume], a play that has a [PlayConfig.Source] is not ended, but left for [Player.Resume].
func (r *Recorder) CloseWithError(reason error) error {
	if errors.Is(reason, ErrMayResume) && r.recorder.HasSource() {
		return r.recorder.Interrupt()
	}
	return r.recorder.CloseWithError(reason)
}
