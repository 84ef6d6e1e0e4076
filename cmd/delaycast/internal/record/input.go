package record

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/raw"
)

var errInterrupted = errors.New("the recorder was interrupted before its input ended")

func (c *command) recordStream(ctx context.Context, player *node.Player, stream io.Reader, hasFrames bool) error {
	input := bufio.NewReaderSize(stream, 64<<10)
	frames := raw.NewFrameReader(input)
	err := cli.UnlessInterrupted(ctx, func() (err error) {
		if _, err = input.Peek(1); err != nil || !hasFrames {
			return err
		}
		// Input that is not framed at all should not use up a round.
		if _, err = frames.Next(); err != nil && !raw.Failed(err) {
			return cli.Usage("nothing was recorded, since %w", disk.Cause(err))
		}
		return err
	})
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, context.Canceled):
		c.Console.Event("empty", nil, "No input came, so nothing was recorded.")
		return nil
	case raw.Failed(err):
		return fmt.Errorf("nothing was recorded, since %w before its first record", err)
	case cli.ExitStatus(err) == cli.ExitUsage:
		return err
	case err != nil:
		return fmt.Errorf("cannot read standard input: %w; pipe the game into it", disk.Cause(err))
	}
	recorder, err := player.Record(node.PlayConfig{Details: c.game.Files.Details, Stream: !hasFrames})
	if err != nil {
		return err
	}
	err = cli.UnlessInterrupted(ctx, func() error {
		if hasFrames {
			return frames.CopyTo(ctx, recorder)
		}
		_, err := recorder.ReadFrom(input)
		return err
	})
	if interruptedToo(ctx) {
		err = errInterrupted
	}
	if err == nil {
		return recorder.Close()
	}
	if closing := recorder.CloseWithError(err); closing != nil && !errors.Is(closing, node.ErrIncomplete) {
		return closing
	}
	return cli.Failure(cli.ExitIncomplete, "the play is incomplete: %w; spectators get what was recorded until then", err)
}

// interruptedToo says whether an interrupt came with the end of the input. Ctrl-C
// goes to a whole pipeline, so a game that it kills can close the pipe a moment
// before the signal is seen here, and must not pass for one that has finished.
func interruptedToo(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return true
	case <-time.After(25 * time.Millisecond):
		return false
	}
}
