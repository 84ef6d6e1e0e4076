package raw

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// A file without frames is cut into recordsPerSecond records, of at most maxRecord.
const (
	recordsPerSecond = 20
	maxRecord        = 256 << 10
)

var errStopped = errors.New("the recorder was stopped during the replay")

// A shortError is the file's own word that its game did not end.
type shortError struct{ error }

// Records is a game's writes, each with its time.
type Records = iter.Seq2[node.Record, error]

// ByFrames paces a replay by its own frames. One that lacks the game's end ends in an error.
func ByFrames(replay *games.Replay) Records {
	return func(yield func(node.Record, error) bool) {
		for _, record := range slices.Concat(replay.Records, replay.Rewrites) {
			if !yield(record, nil) {
				return
			}
		}
		if replay.Short != nil {
			yield(node.Record{}, shortError{replay.Short})
		}
	}
}

// ByRate paces any file, at so many bytes a second. Each record is good until the next.
func ByRate(file io.Reader, rate int64) Records {
	return func(yield func(node.Record, error) bool) {
		buf, sent := make([]byte, min(max(rate/recordsPerSecond, 1), maxRecord)), 0.0
		for {
			n, err := io.ReadFull(file, buf)
			if errors.Is(err, io.ErrUnexpectedEOF) {
				err = nil
			}
			at := time.Duration(sent / float64(rate) * float64(time.Second))
			if err == io.EOF || !yield(node.Record{Time: at, Data: buf[:n]}, err) || err != nil {
				return
			}
			sent += float64(n)
		}
	}
}

// A Play is a [node.Recorder].
type Play interface {
	WriteRecordWaiting(context.Context, node.Record) error
	Close() error
	CloseWithError(error) error
}

// Replay writes records at speed times their pace, and ends the play.
func Replay(ctx context.Context, play Play, records Records, speed float64) error {
	start := time.Now()
	for record, err := range records {
		task.Sleep(ctx, time.Duration(float64(record.Time)/speed)-time.Since(start))
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = play.WriteRecordWaiting(ctx, record)
		}
		if errors.Is(err, context.Canceled) {
			return cmp.Or(play.CloseWithError(errStopped), fmt.Errorf("%w: %w", node.ErrIncomplete, errStopped))
		} else if short, ok := errors.AsType[shortError](err); ok {
			return cmp.Or(play.CloseWithError(short), fmt.Errorf("%w: %w", node.ErrIncomplete, short))
		} else if err != nil {
			return cmp.Or(play.CloseWithError(err), err)
		}
	}
	return play.Close()
}
