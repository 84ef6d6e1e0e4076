package tail

import (
	"cmp"
	"errors"
	"io"
	"os"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/gamefile"
)

// This file is for games whose files can be read, so that their ends need not be guessed.

const (
	// A game whose file has been still for stallTime is paused.
	stallTime = time.Second
	// One that had its file open is gone once that is closed, and has been still for closedTime.
	closedTime = 20 * time.Second
)

var errResaved = errors.New("the game's file has been changed where it had been recorded")

// A Format is node.FileFormat.
type Format interface {
	// Admits reports whether a file in a followed folder may be a game, or a subfolder hold any.
	Admits(path string, isDir bool) bool
	// NewScanner returns a function that takes a file's bytes in order, in pieces of any size.
	// Its error names the place of the damage.
	NewScanner() func([]byte) (Scan, error)
}

// A Scan is node.Scan.
type Scan struct {
	// GameID and Details are those of the play, which waits for the id.
	GameID  []byte
	Details map[string]string
	// Body has the further stretches of the file on which all seats agree, in order. The rest is asides.
	Body []Span
	// Unfinished says why the file cannot end here, and Unended why the game has not.
	Unfinished, Unended error
}

// A Span is node.Span.
type Span struct{ From, To uint64 }

// A scanner is how far a file of a known format has been read.
type scanner struct {
	next func([]byte) (Scan, error)
	Scan
	offset uint64
}

func newScanner(format Format) *scanner {
	return &scanner{next: format.NewScanner(), Scan: Scan{Unfinished: io.ErrUnexpectedEOF, Unended: io.ErrUnexpectedEOF}}
}

func (s *scanner) Write(data []byte) (int, error) {
	scan, err := s.next(data)
	if err != nil {
		return 0, err
	}
	s.Scan, s.offset = scan, s.offset+uint64(len(data))
	return len(data), nil
}

// readTo scans a file up to an offset, or else its end.
func (s *scanner) readTo(file io.ReaderAt, end uint64) error {
	_, err := io.Copy(s, io.NewSectionReader(file, int64(s.offset), int64(end-s.offset)))
	return err
}

// A vetting keeps a file from its play until it is known to hold a game that is finished or goes on.
type vetting struct {
	*scanner
	grew      bool
	changedAt time.Time
}

// vet reads what is new in a file, and reports whether its play can start. An error refuses it.
func (tl *tailer) vet(v *vetting, file *os.File) (ready bool, _ error) {
	if tl.cfg.Format == nil {
		return true, nil
	} else if v.scanner == nil {
		v.scanner = newScanner(tl.cfg.Format)
	}
	before := v.offset
	if err := v.readTo(file, 1<<62); err != nil {
		return false, err
	}
	if v.offset > before {
		v.grew, v.changedAt = before > 0, time.Now()
	}
	switch {
	case v.GameID != nil && (v.grew || v.Unfinished == nil):
		return true, nil
	case time.Since(v.changedAt) < settleTime:
	case gamefile.HasWriter(file):
		v.changedAt = time.Now()
	default:
		return false, cmp.Or(v.Unfinished, v.Unended)
	}
	return false, nil
}

// cut is [trail.add] for a known format. What follows the body's newest stretch is withheld.
func (t *trail) cut(r blocks.Record) (records []blocks.Record, _ error) {
	if r.Section == blocks.Revision {
		return nil, errResaved
	} else if _, err := t.scanner.Write(r.Data); err != nil {
		return nil, err
	}
	t.store(r)
	t.withheld += uint64(len(r.Data))
	for _, span := range t.scanner.Body {
		records = append(records, t.release(t.length()-span.From, blocks.Aside)...)
		records = append(records, t.release(t.length()-span.To, blocks.Body)...)
	}
	return records, nil
}

// A vigil is what is known of the program that writes a file of a known format.
type vigil struct {
	paused bool
	// hadOpen is set once it has been seen to have the file open. askAt is the idle time at which to look again.
	hadOpen bool
	askAt   time.Duration
}

// watchGame tells the play of pauses, and reports whether the game has ended or is gone.
func (f *follower) watchGame() (over bool) {
	s := f.trail.scanner
	if s == nil {
		return false
	}
	if paused := f.idle >= stallTime && s.Unended != nil; paused != f.paused {
		f.paused, f.askAt = paused, closedTime
		f.recorder.SetPaused(paused)
	}
	switch {
	case s.Unfinished == nil: // its header may be yet to fill in
		return f.idle >= lastWrites
	case s.Unended == nil:
		return f.idle >= settleTime
	case f.paused && f.hadOpen && f.idle >= f.askAt:
		if f.askAt += writerPoll; !gamefile.HasWriter(f.file) {
			return true
		}
	}
	return f.idle >= forgottenTime
}

// finishGame ends the play of a known format, which is whole only if the game has ended.
func (f *follower) finishGame() error {
	_ = f.record(f.trail.release(0, blocks.Aside)) // a failed write ends the play, and closing it says why
	unended := f.trail.scanner.Unended
	if unended != nil {
		f.logger.Warn("The play is incomplete. Spectators get the rest if another seat has it.", "file", *f.path.Load(), "reason", unended)
	}
	return f.recorder.CloseWithError(unended)
}
