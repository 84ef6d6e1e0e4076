package faf

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/fafstream"
)

// Replay records a .scfareplay or .fafreplay file, with no game id. A damaged file is refused
// before a play is opened. One that lacks the game's end gives [node.ErrIncomplete].
func (Game) Replay(ctx context.Context, file io.Reader, speed float64, seat games.Seat) error {
	if !(speed > 0) {
		return games.Refuse("a replay cannot go at %v times its pace: choose a speed above 0", speed)
	}
	data, meta, err := load(file)
	if err != nil {
		return games.Refuse("the file is no whole Forged Alliance replay (.scfareplay or .fafreplay): %w", err)
	}
	scanner := fafstream.NewScanner(bytes.NewReader(data))
	head, err := scanner.Head()
	if err != nil {
		return err
	}
	meta.Map = scanner.Map()
	rec, err := startRecording(seat, node.PlayConfig{Details: meta.details()}, head, blocks.MaxPlayTime) // a file does not stall
	if err != nil {
		return err
	}
	short, err := rec.finish(pace(ctx, scanner, speed, rec))
	if err == nil && short != nil {
		return fmt.Errorf("%w: %w; spectators get the rest if another seat has it", node.ErrIncomplete, short)
	}
	return err
}

// load reads a file and checks all of it, so that a bad one does not use up a round.
func load(r io.Reader) ([]byte, metadata, error) {
	file, err := readAll(r, maxReplay)
	if err != nil {
		return nil, metadata{}, err
	}
	replay, meta, err := unpack(file, maxReplay)
	if err != nil {
		return nil, meta, err
	}
	if _, err = fafstream.Summarize(replay); err != nil && !bytes.Equal(replay, file) {
		err = fmt.Errorf("once unpacked, %w", err)
	}
	return replay, meta, err
}

// pace records each tick's commands at its time, and returns why it stopped.
func pace(ctx context.Context, scanner *fafstream.Scanner, speed float64, rec *recording) error {
	start, now := time.Now(), time.Duration(0)
	for rec.err == nil {
		command, err := scanner.Next()
		if err != nil {
			return err
		}
		if rec.add(command); command.Step == 0 {
			continue
		}
		rec.flush()
		now += command.Step
		due := time.Duration(min(float64(now)/speed, float64(blocks.MaxPlayTime)))
		if !task.Sleep(ctx, due-time.Since(start)) {
			return errStopped
		}
	}
	return rec.err
}
