package springcapture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springdemo"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
)

const (
	maxDemo  = 256 << 20
	maxBatch = 64 << 10
)

// Replay records a demo at speed times its pace. A damaged one opens no play.
func Replay(ctx context.Context, file io.Reader, speed float64, seat games.Seat) error {
	if positive := speed > 0; !positive {
		return games.Refuse("the speed is %v, and must be above 0", speed)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxDemo+1))
	if err != nil {
		return err
	}
	demo, err := load(data)
	if err != nil {
		return fmt.Errorf("the Spring demo cannot be used: %w", err)
	}
	rec := &recorder{seat: seat, log: slog.New(slog.DiscardHandler)}
	f := rec.newFeed(springmsg.VersionOf(demo.Engine()))
	began, batch := time.Now(), time.Duration(0)
	var stopped error // no fault of the demo's, so it goes without a place
	err = demo.Walk(func(at time.Duration, m []byte) error {
		// Messages within half a frame of each other share a record.
		if at-batch > time.Second/springmsg.FramesPerSecond/2 || len(f.buffered) > maxBatch {
			if stopped = f.flush(); stopped == nil {
				batch = max(batch, at)
				due := min(float64(batch)/speed, float64(blocks.MaxPlayTime))
				task.Sleep(ctx, time.Duration(due)-time.Since(began))
				stopped = ctx.Err()
			}
		}
		if stopped != nil {
			return stopped
		}
		return f.add(m)
	})
	if stopped != nil {
		err = stopped
	} else if err == nil {
		err = f.flush()
	}
	if err != nil {
		rec.stop(err)
		return err
	}
	return rec.close(errors.New("the demo ends before the game does"))
}

// load unpacks a demo and checks every message.
func load(data []byte) (springdemo.Demo, error) {
	if len(data) > maxDemo {
		return springdemo.Demo{}, fmt.Errorf("it goes on past byte %d, which is the limit", maxDemo)
	}
	if !springdemo.Is(data) {
		return springdemo.Demo{}, errors.New("at byte 0, no Spring demo starts")
	}
	demo, err := springdemo.Unpack(data, maxDemo)
	if err != nil {
		return demo, err
	}
	var filter springmsg.Filter
	var scratch []byte
	err = demo.Walk(func(at time.Duration, m []byte) (err error) {
		if at > blocks.MaxPlayTime {
			return fmt.Errorf("the game has gone on for over %.0f hours", blocks.MaxPlayTime.Hours())
		}
		if err = springmsg.Check(m); err == nil {
			scratch, err = filter.Append(scratch[:0], m)
		}
		return err
	})
	if err == nil && filter.ID == nil {
		err = fmt.Errorf("at byte %d, it ends before the game has an id", len(demo.Data))
	}
	return demo, err
}
