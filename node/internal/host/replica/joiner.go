package replica

import (
	"context"
	"errors"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
)

var (
	errPiece = errors.New("a piece of a block that is out of bounds")
	errStuck = errors.New("a stripe has stopped, and the others wait for it")
)

// A joiner puts pieces together. Each stripe waits with its piece until that is the next, so
// nothing piles up. It is safe for concurrent use.
type joiner struct {
	// whole is given each block, in order.
	whole func([]byte)
	moved task.Signal

	// The rest belong to whoever has the turn.
	turn  task.Turn
	next  uint64
	block []byte
}

func newJoiner(whole func([]byte)) *joiner { return &joiner{whole: whole, turn: task.NewTurn()} }

// add returns once the piece is in its place.
func (j *joiner) add(ctx context.Context, piece *pb.PlayerPiece) error {
	for {
		moved := j.moved.Next()
		if added, err := j.try(piece); added || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-moved:
		case <-time.After(2 * lane.Patience):
			return errStuck
		}
	}
}

func (j *joiner) try(piece *pb.PlayerPiece) (added bool, _ error) {
	defer j.turn.Take()()
	switch {
	case piece.Serial > j.next:
		return false, nil
	case piece.Serial < j.next || len(piece.Data) == 0 || len(j.block)+len(piece.Data) > blocks.MaxBlock:
		return false, errPiece
	}
	if j.block = append(j.block, piece.Data...); piece.Last {
		j.whole(j.block)
		j.block = nil
	}
	j.next++
	j.moved.Raise()
	return true, nil
}
