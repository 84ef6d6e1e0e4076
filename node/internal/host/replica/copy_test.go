package replica

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/holder"
	"github.com/delaycast/delaycast/node/internal/host/gauges"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket/tickettest"
	"github.com/delaycast/delaycast/simnet/testkit"
)

var interval = tickettest.Terms.Interval

// stored returns a copy that has just been opened, with a block for each of some times. Its clock stands still.
func stored(t *testing.T, times ...time.Duration) *Copy {
	play, err := blocks.NewPlay(blocks.Opening{Seat: "ann", Interval: interval}, tickettest.SeatKey, [32]byte{})
	testkit.Check(t, err)
	store, err := blocks.CreateStore(t.TempDir(), []byte("head"))
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, store.Close()) })
	h, err := holder.New(tickettest.Terms, func() time.Duration { return 0 }, &holder.Stored{Store: store, Play: play, Head: &pb.StoreHead{Seed: make([]byte, 32)}})
	testkit.Check(t, err)
	reader, err := blocks.NewReader(play)
	testkit.Check(t, err)
	w, err := blocks.NewWriter(reader, tickettest.SeatKey, h.Chain, keys.Secret{})
	testkit.Check(t, err)
	for _, at := range times {
		b, _ := w.Cut(func() time.Duration { return at })
		_, err := store.Put(b)
		testkit.Check(t, err)
		h.Prove(keys.Age{Number: b.Number})
	}
	return &Copy{Holder: h, gauge: new(gauges.Seat)}
}

// What a killed host wrote last can be read back, and yet be lost in a power cut.
func TestCopyThatIsFoundCompleteIsSyncedBeforeItIsConfirmed(t *testing.T) {
	c := stored(t, interval, 2*interval)
	c.last, c.confirmed, c.round = 2, true, 1
	line, reply := c.Connect(nil), &pb.HostReply{}
	if line.compose(reply); reply.Confirmed {
		t.Error("it is confirmed without a sync")
	}
	line.settle(blocks.Span(1, 2), pb.PlayState_PLAY_STATE_ENDED)
	if line.compose(reply); !reply.Confirmed || c.Durable.Load() != 2 {
		t.Errorf("confirmed is %v, with %d blocks on the disk", reply.Confirmed, c.Durable.Load())
	}
}
