package assets

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/bulkpb"
	"github.com/delaycast/delaycast/gossip/internal/gossiptest"
	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/task"
)

// digits is a store whose piece n is the byte n. It has 1 to 4, and wants 5 to 9.
type digits struct{}

func (digits) Pieces() (have, wanted blocks.Set, changed <-chan struct{}) {
	return blocks.Span(1, 4), blocks.Span(5, 9), nil
}
func (digits) Size(uint64) int                { return 1 }
func (digits) Put(n uint64, data []byte) bool { return bytes.Equal(data, []byte{byte(n)}) }

func (digits) Get(n uint64) ([]byte, error) {
	if n > 4 {
		return nil, fs.ErrNotExist
	}
	return []byte{byte(n)}, nil
}

// hearSupplier has a stranger, who owes pieces 5 and 6, say some bytes.
func hearSupplier(t testing.TB, s *session.Session, says []byte) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	p, fetch := newSupplier(t, s), &fetcher{session: s, store: digits{}, wake: task.NewBell()}
	fetch.ask(p, blocks.Span(5, 6), time.Now())
	fetch.converse(ctx, p, gossiptest.Says(says).Line(t, s.Endpoint))
	fetch.settle(p, p.asked, p.askedBytes)
	for range line.FetchStreams {
		if !s.Fetches.Take() || p.Busy() {
			t.Fatal("a stream is still taken")
		}
		defer s.Fetches.Release()
	}
}

func newSupplier(t testing.TB, s *session.Session) *supplier {
	return &supplier{Neighbour: gossiptest.Neighbour(t, neighbour.NewSet(s, "ann"), nil), receipts: &line.Receipts{}}
}

func TestPiecesFromANeighbour(t *testing.T) {
	piece := func(n uint64, data ...byte) []byte {
		return gossiptest.Frames(t, &bulkpb.CalleeAsset{Number: n, Data: data})
	}
	offer := func(packed ...uint64) []byte { return gossiptest.Frames(t, &bulkpb.CalleeAsset{Offer: packed}) }
	for name, c := range map[string]struct {
		says    []byte
		counter func(ledger.Stats) uint64
	}{
		"genuine":      {says: append(offer(0, 9), piece(5, 5)...)},
		"forged":       {piece(5, 0), func(s ledger.Stats) uint64 { return s.ForgedBlocks }},
		"not asked":    {piece(7, 7), func(s ledger.Stats) uint64 { return s.ReplayedBlocks }},
		"repeated":     {bytes.Repeat(piece(5, 5), 2), func(s ledger.Stats) uint64 { return s.ReplayedBlocks }},
		"oversized":    {piece(5, make([]byte, maxPiece)...), func(s ledger.Stats) uint64 { return s.Oversized }},
		"a bad offer":  {offer(1), func(s ledger.Stats) uint64 { return s.Malformed }},
		"offers alone": {bytes.Repeat(offer(0, 9), 1000), func(s ledger.Stats) uint64 { return s.Floods }},
	} {
		t.Run(name, func(t *testing.T) {
			n := gossiptest.Endpoint(t)
			hearSupplier(t, gossiptest.Session(t, n, session.Spectator), c.says)
			if stats := n.Ledger.Stats(); n.Ledger.Banned(gossiptest.Stranger) != (c.counter != nil) || c.counter != nil && c.counter(stats) != 1 {
				t.Errorf("%+v", stats)
			}
		})
	}
}

func hearReceipts(t testing.TB, n *line.Endpoint, says []byte) *sender {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	l, g := gossiptest.Says(says).Line(t, n), &sender{wake: task.NewBell()}
	flow := l.Pace(ctx)
	defer flow.Close()
	gossiptest.Check(t, l.SendFrame(make([]byte, 98), nil)) // 100 with its length
	l.ReadReceipts(flow, g.accept)
	return g
}

func TestReceiptsAreBounded(t *testing.T) {
	for name, c := range map[string]struct {
		receipt *bulkpb.CallerReceipt
		repeats int
		fine    bool
	}{
		"sound":        {&bulkpb.CallerReceipt{Received: 100, Want: []uint64{0, maxAsked}}, 1, true},
		"too many":     {&bulkpb.CallerReceipt{Want: []uint64{0, maxAsked + 1}}, 1, false},
		"asked twice":  {&bulkpb.CallerReceipt{Want: []uint64{0, 1}}, 2, false},
		"no news":      {&bulkpb.CallerReceipt{Received: 1}, 2, false},
		"never sent":   {&bulkpb.CallerReceipt{Received: 101}, 1, false},
		"a broken set": {&bulkpb.CallerReceipt{Received: 1, Want: []uint64{1}}, 1, false},
	} {
		n := gossiptest.Endpoint(t)
		if hearReceipts(t, n, bytes.Repeat(gossiptest.Frames(t, c.receipt), c.repeats)); n.Ledger.Banned(gossiptest.Stranger) == c.fine {
			t.Errorf("%s: %+v", name, n.Ledger.Stats())
		}
	}
}

func TestTricklingSupplierIsReplaced(t *testing.T) {
	s, now := gossiptest.Session(t, gossiptest.Endpoint(t), session.Spectator), time.Now()
	fetch := &fetcher{session: s, store: digits{}, suppliers: map[*neighbour.Neighbour]*supplier{}, pieceAt: now, windowAt: now}
	neighbours := map[peer.ID]*neighbour.Neighbour{}
	add := func(id peer.ID) (*supplier, context.Context) {
		ctx, cancel := context.WithCancel(t.Context())
		p := newSupplier(t, s)
		p.ID, p.hangUp, p.offer = id, cancel, blocks.Span(1, 9)
		fetch.suppliers[p.Neighbour], neighbours[id] = p, p.Neighbour
		return p, ctx
	}
	step := func(after time.Duration) {
		_, _, err := fetch.step(neighbours, now.Add(after))
		gossiptest.Check(t, err)
	}
	slow, call := add("slow")
	step(0)
	if step(time.Second); slow.asked.Len() != 5 || call.Err() != nil {
		t.Fatal("the only supplier is not asked, or is given up")
	}
	other, _ := add("other")
	if step(2 * time.Second); !errors.Is(call.Err(), context.Canceled) || !other.asked.Empty() {
		t.Fatal("it is kept, or a piece is asked of two at once")
	}
}

func FuzzAssetLane(f *testing.F) {
	f.Add(gossiptest.Frames(f, &bulkpb.CalleeAsset{Offer: []uint64{0, 9}}, &bulkpb.CalleeAsset{Number: 5, Data: []byte{5}}))
	f.Add(gossiptest.Frames(f, &bulkpb.CallerReceipt{Received: 7, Want: []uint64{0, 3}}, &bulkpb.CallerReceipt{Received: 100}))
	n := gossiptest.Endpoint(f)
	f.Fuzz(func(t *testing.T, says []byte) {
		if g := hearReceipts(t, n, says); g.owed.Len() > maxAsked {
			t.Errorf("%d pieces are owed", g.owed.Len())
		}
		hearSupplier(t, gossiptest.Session(t, n, session.Spectator), says)
	})
}
