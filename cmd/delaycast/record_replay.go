package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/rawreplay"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/units"
)

func replaySource(bridge games.Bridge, f *recordFlags) (source, error) {
	// Looking first keeps a named pipe from blocking the open.
	info, err := os.Stat(f.replay)
	switch {
	case err != nil:
		return source{}, usage("cannot read %s: %w; name a finished replay (--replay)", f.replay, cause(err))
	case !info.Mode().IsRegular():
		return source{}, usage("%s is not an ordinary file: name a finished replay (--replay)", f.replay)
	case info.Size() == 0:
		return source{}, usage("%s is empty: name a finished replay, or use --follow for one that the game has yet to write", f.replay)
	case bridge != nil && f.rate != 0:
		return source{}, usage("a replay of this match's game is paced by its own frames: leave out --rate, or use --speed")
	}
	return source{f.replay, func(ctx context.Context, player *node.Player) error {
		file, err := os.Open(f.replay)
		if err != nil {
			return usage("cannot read %s: %w; name a finished replay (--replay)", f.replay, cause(err))
		}
		defer func() { _ = file.Close() }()
		if bridge != nil {
			err = bridge.Replay(ctx, file, cmp.Or(f.speed, 1), seatOf(player))
		} else {
			err = f.recordRawReplay(ctx, file, info.Size(), player)
		}
		switch {
		case errors.Is(err, context.Canceled):
			return failure(exitIncomplete, "the play is incomplete: %w; spectators get what was recorded until then", errInterrupted)
		case err != nil:
			return fmt.Errorf("%s: %w", f.replay, err)
		}
		return nil
	}}, nil
}

func (f *recordFlags) recordRawReplay(ctx context.Context, file *os.File, size int64, player *node.Player) error {
	records, err := f.pace(file, size)
	if err != nil {
		return err
	}
	recorder, err := player.Record(node.PlayConfig{Name: filepath.Base(f.replay)})
	if err != nil {
		return err
	}
	return rawreplay.Record(ctx, recorder, records, cmp.Or(f.speed, 1))
}

func (f *recordFlags) pace(file *os.File, size int64) (rawreplay.Records, error) {
	switch replay, err := games.ReadReplay(file); {
	case err == nil && replay.Format == "spring":
		// Its records are bare messages, with whispers in them, and join into no demo.
		return nil, usage("it is a Spring demo, which spectators can play only in a match of that game: have the host make one with --game spring")
	case err == nil:
		if f.rate != 0 {
			f.Logger.Info("The replay is paced by its own frames, so --rate is ignored; --speed changes its pace.")
		}
		return rawreplay.ByFrames(replay), nil
	case f.rate == 0:
		return nil, usage("%w; give --rate, such as --rate 20k, to send it at so many bytes a second", cause(err))
	case float64(size)/float64(f.rate)/cmp.Or(f.speed, 1) > blocks.MaxPlayTime.Seconds():
		return nil, usage("at that rate its %s would take over %s, which is the longest play: raise --rate", units.Size(uint64(size)), units.Duration(blocks.MaxPlayTime))
	case !errors.Is(err, games.ErrUnknownFormat):
		f.Logger.Warn("The replay is paced by --rate, since its frames cannot be read.", "reason", cause(err))
	}
	return rawreplay.ByRate(io.NewSectionReader(file, 0, size), f.rate), nil
}
