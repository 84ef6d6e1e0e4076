// Package rawreplay records a finished replay in a match of opaque bytes.
package rawreplay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

var errStopped = errors.New("the recorder was stopped during the replay")

// Record makes one play of a replay, at speed times the game's pace.
func Record(ctx context.Context, replay *games.Replay, speed float64, seat games.Seat) error {
	play, err := seat(nil)
	if err != nil {
		return err
	}
	start := time.Now()
	for _, record := range replay.Records {
		select {
		case <-time.After(time.Duration(float64(record.Time)/speed) - time.Since(start)):
		case <-ctx.Done():
			return cmp.Or(play.CloseWithError(errStopped), fmt.Errorf("%w: %w", node.ErrIncomplete, errStopped))
		}
		if err := play.WriteRecord(record); err != nil {
			return cmp.Or(play.CloseWithError(err), err)
		}
	}
	return play.Close()
}
