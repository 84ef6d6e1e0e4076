package replica

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// Each byte of the input is a piece, on the stripe that it names. Its top bit ends a block.
func FuzzStripesGiveBlocksInOrder(f *testing.F) {
	f.Add([]byte{0, 1, 2, 0x83, 3, 3, 0x80, 0x87, 7, 0x81, 5})
	f.Fuzz(func(t *testing.T, data []byte) {
		var stripes [8][]*pb.PlayerPiece
		var want, got [][]byte
		start := 0
		for i, b := range data {
			stripes[b%8] = append(stripes[b%8], &pb.PlayerPiece{Serial: uint64(i), Data: data[i : i+1], Last: b >= 0x80})
			if b >= 0x80 {
				want, start = append(want, data[start:i+1]), i+1
			}
		}
		j := newJoiner(func(block []byte) { got = append(got, block) })
		var running sync.WaitGroup
		for _, pieces := range stripes {
			running.Go(func() {
				for _, piece := range pieces {
					if err := j.add(t.Context(), piece); err != nil {
						t.Error(err)
					}
				}
			})
		}
		if running.Wait(); !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("got %x, want %x", got, want)
		}
	})
}

func TestAPieceDoesNotWaitForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if err := newJoiner(nil).add(t.Context(), &pb.PlayerPiece{Serial: 1, Data: []byte{1}}); !errors.Is(err, errStuck) {
			t.Errorf("got %v", err)
		}
	})
}

func TestPiecesOutOfBounds(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		piece *pb.PlayerPiece
		want  error
	}{
		"repeated":     {&pb.PlayerPiece{Data: []byte{1}, Last: true}, errPiece},
		"empty":        {&pb.PlayerPiece{Serial: 1, Last: true}, errPiece},
		"over a block": {&pb.PlayerPiece{Serial: 1, Data: make([]byte, blocks.MaxBlock), Last: true}, errPiece},
		"never next":   {&pb.PlayerPiece{Serial: 2, Data: []byte{1}, Last: true}, context.Canceled},
	} {
		j := newJoiner(func([]byte) { t.Errorf("%s: a block was made", name) })
		if err := j.add(ended, &pb.PlayerPiece{Data: []byte{1}}); err != nil {
			t.Fatal(err)
		}
		if err := j.add(ended, c.piece); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
