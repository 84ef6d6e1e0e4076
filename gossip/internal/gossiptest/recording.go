package gossiptest

import (
	"bytes"
	"encoding/binary"
	"testing"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/keys"
)

// A Recording is a play of six blocks, of which a store holds the first few.
type Recording struct {
	Play   *blocks.Play
	chain  *keys.Chain
	Sealed []*blocks.Block
	Store  *blocks.Store
}

// Record returns a new play.
func Record(t testing.TB, stored uint64) *Recording {
	t.Helper()
	play, err := blocks.NewPlay(blocks.Opening{Seat: "ann", Interval: blocks.MaxInterval}, SeatKey, [32]byte{1})
	Check(t, err)
	r := &Recording{Play: play}
	r.chain, err = play.HolderChain([32]byte{1})
	Check(t, err)
	reader, err := blocks.NewReader(play)
	Check(t, err)
	w, err := blocks.NewWriter(reader, SeatKey, r.chain, keys.Secret{})
	Check(t, err)
	r.Store, err = blocks.CreateStore(t.TempDir(), nil)
	Check(t, err)
	t.Cleanup(func() { Check(t, r.Store.Close()) })
	for range 6 {
		b, _ := w.Cut(func() time.Duration { return 0 })
		if r.Sealed = append(r.Sealed, b); b.Number <= stored {
			_, err := r.Store.Put(b)
			Check(t, err)
		}
	}
	return r
}

// Link returns link n.
func (r *Recording) Link(n uint64) keys.Link {
	link, _ := r.chain.Link(n)
	return link
}

// Offer returns news of the first n blocks, and link n.
func (r *Recording) Offer(n uint64) *pb.PlayNews {
	link := r.Link(n)
	return &pb.PlayNews{Play: binary.LittleEndian.Uint64(r.Play.ID[:]), Have: []uint64{0, n}, LinkNumber: n, Link: link.Value[:]}
}

// FixedTag stands for the play in a fuzzer's input, since its id differs in each process.
const FixedTag = 0x0102030405060708

// Retag returns says with the play's tag in place of [FixedTag].
func (r *Recording) Retag(says []byte) []byte {
	return bytes.ReplaceAll(says, binary.LittleEndian.AppendUint64(nil, FixedTag), r.Play.ID[:8])
}
