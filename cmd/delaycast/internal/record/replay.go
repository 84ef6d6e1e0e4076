package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/raw"
	"github.com/delaycast/delaycast/node/games/replays"
	"github.com/delaycast/delaycast/node/units"
)

func (c *command) replaySource(game games.Game) (source, error) {
	// Looking first keeps a named pipe from blocking the open.
	info, err := os.Stat(c.replay)
	switch {
	case err != nil:
		return source{}, cli.Usage("cannot read %s: %w; name a finished replay (--replay)", c.replay, disk.Cause(err))
	case !info.Mode().IsRegular():
		return source{}, cli.Usage("%s is not an ordinary file: name a finished replay (--replay)", c.replay)
	case info.Size() == 0:
		return source{}, cli.Usage("%s is empty: name a finished replay, or use --follow for one that the game has yet to write", c.replay)
	case game != nil && c.rate != 0:
		return source{}, cli.Usage("a replay of this match's game is paced by its own frames: leave out --rate, or use --speed")
	}
	return source{c.replay, func(ctx context.Context, player *node.Player) error {
		file, err := os.Open(c.replay)
		if err != nil {
			return cli.Usage("cannot read %s: %w; name a finished replay (--replay)", c.replay, disk.Cause(err))
		}
		defer func() { _ = file.Close() }()
		if game != nil {
			err = game.Replay(ctx, file, cmp.Or(c.speed, 1), games.SeatOf(player, c.game.Files.Details))
		} else {
			err = c.recordRawReplay(ctx, file, info.Size(), player)
		}
		switch {
		case errors.Is(err, context.Canceled):
			return cli.Failure(cli.ExitIncomplete, "the play is incomplete: %w; spectators get what was recorded until then", errInterrupted)
		case err != nil:
			return fmt.Errorf("%s: %w", c.replay, err)
		}
		return nil
	}}, nil
}

func (c *command) recordRawReplay(ctx context.Context, file *os.File, size int64, player *node.Player) error {
	records, name, err := c.pace(file, size)
	if err != nil {
		return err
	}
	recorder, err := player.Record(node.PlayConfig{Name: name, Details: c.game.Files.Details})
	if err != nil {
		return err
	}
	return raw.Replay(ctx, recorder, records, cmp.Or(c.speed, 1))
}

// pace also returns the name of the file that the records make.
func (c *command) pace(file *os.File, size int64) (_ raw.Records, name string, _ error) {
	name = filepath.Base(c.replay)
	switch replay, err := replays.Read(file); {
	case err == nil && replay.Format.OwnMatch:
		return nil, "", cli.Usage("it is a %s replay, which spectators can play only in a match of that game: have the host make one with --game %s",
			replay.Format.Title, replay.Format.Name)
	case err == nil:
		if c.rate != 0 {
			c.Logger.Info("The replay is paced by its own frames, so --rate is ignored; --speed changes its pace.")
		}
		if replay.Unpacked != "" {
			name = strings.TrimSuffix(name, filepath.Ext(name)) + replay.Unpacked
		}
		return raw.ByFrames(replay), name, nil
	case c.rate == 0:
		return nil, "", cli.Usage("%w; give --rate, such as --rate 20k, to send it at so many bytes a second", disk.Cause(err))
	case float64(size)/float64(c.rate)/cmp.Or(c.speed, 1) > blocks.MaxPlayTime.Seconds():
		return nil, "", cli.Usage("at that rate its %s would take over %s, which is the longest play: raise --rate", units.Size(uint64(size)), units.Duration(blocks.MaxPlayTime))
	case !errors.Is(err, replays.ErrUnknownFormat):
		c.Logger.Warn("The replay is paced by --rate, since its frames cannot be read.", "reason", disk.Cause(err))
	}
	return raw.ByRate(io.NewSectionReader(file, 0, size), c.rate), name, nil
}

func parseSpeed(text string) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, "x"), 64)
	if err != nil || !(n >= 0.01 && n <= 1e6) {
		return 0, errors.New("give a number from 0.01 to 1000000, such as 2 for twice the game's pace")
	}
	return n, nil
}
