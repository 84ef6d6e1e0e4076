package gossip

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
func hearSupplier(t testing.TB, s *Swarm, says []byte) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	p := &supplier{neighbour: &neighbour{id: stranger}, receipts: &receipts{wake: task.NewBell()}}
	fetch := &taking{swarm: s, store: digits{}, wake: task.NewBell()}
	fetch.ask(p, blocks.Span(5, 6), time.Now())
	fetch.converse(ctx, p, newScript(says).line(ctx, s.node))
	if fetch.settle(p, p.asked, p.askedBytes); p.busy.Load() != 0 || len(s.node.fetches) != 0 {
		t.Error("a stream is still held")
	}
}

func TestPiecesFromANeighbour(t *testing.T) {
	piece := func(n uint64, data ...byte) []byte { return frames(t, &bulkpb.CalleeAsset{Number: n, Data: data}) }
	offer := func(packed ...uint64) []byte { return frames(t, &bulkpb.CalleeAsset{Offer: packed}) }
	for name, c := range map[string]struct {
		says    []byte
		counter func(Stats) uint64
	}{
		"genuine":      {says: append(offer(0, 9), piece(5, 5)...)},
		"forged":       {piece(5, 0), func(s Stats) uint64 { return s.ForgedBlocks }},
		"not asked":    {piece(7, 7), func(s Stats) uint64 { return s.ReplayedBlocks }},
		"repeated":     {bytes.Repeat(piece(5, 5), 2), func(s Stats) uint64 { return s.ReplayedBlocks }},
		"oversized":    {piece(5, make([]byte, maxPiece)...), func(s Stats) uint64 { return s.Oversized }},
		"a bad offer":  {offer(1), func(s Stats) uint64 { return s.Malformed }},
		"offers alone": {bytes.Repeat(offer(0, 9), 1000), func(s Stats) uint64 { return s.Floods }},
	} {
		t.Run(name, func(t *testing.T) {
			n := offlineNode(t)
			hearSupplier(t, stillSwarm(joinAs(t, n, Spectator)), c.says)
			if stats := n.Stats(); n.ledger.isBanned(stranger) != (c.counter != nil) || c.counter != nil && c.counter(stats) != 1 {
				t.Errorf("%+v", stats)
			}
		})
	}
}

func hearReceipts(n *Node, says []byte) *giving {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	l, g := newScript(says).line(ctx, n), &giving{wake: task.NewBell()}
	flow := n.pace(ctx, l)
	defer flow.Close()
	_ = l.write(make([]byte, 100))
	readReceipts(l, flow, g.accept)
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
		n := offlineNode(t)
		if hearReceipts(n, bytes.Repeat(frames(t, c.receipt), c.repeats)); n.ledger.isBanned(stranger) == c.fine {
			t.Errorf("%s: %+v", name, n.Stats())
		}
	}
}

func TestTricklingSupplierIsReplaced(t *testing.T) {
	s, now := stillSwarm(joinAs(t, offlineNode(t), Spectator)), time.Now()
	fetch := &taking{swarm: s, store: digits{}, suppliers: map[*neighbour]*supplier{}, pieceAt: now, windowAt: now}
	neighbours := map[*neighbour]bool{}
	add := func(id peer.ID) (*supplier, context.Context) {
		ctx, cancel := context.WithCancel(t.Context())
		p := &supplier{neighbour: &neighbour{id: id}, hangUp: cancel, receipts: &receipts{wake: task.NewBell()}, offer: blocks.Span(1, 9)}
		fetch.suppliers[p.neighbour], neighbours[p.neighbour] = p, false
		return p, ctx
	}
	step := func(after time.Duration) {
		_, _, err := fetch.step(neighbours, now.Add(after))
		check(t, err)
	}
	slow, line := add("slow")
	step(0)
	if step(time.Second); slow.asked.Len() != 5 || line.Err() != nil {
		t.Fatal("the only supplier is not asked, or is given up")
	}
	other, _ := add("other")
	if step(2 * time.Second); !errors.Is(line.Err(), context.Canceled) || !other.asked.Empty() {
		t.Fatal("it is kept, or a piece is asked of two at once")
	}
}

func FuzzAssetLane(f *testing.F) {
	f.Add(frames(f, &bulkpb.CalleeAsset{Offer: []uint64{0, 9}}, &bulkpb.CalleeAsset{Number: 5, Data: []byte{5}}))
	f.Add(frames(f, &bulkpb.CallerReceipt{Received: 7, Want: []uint64{0, 3}}, &bulkpb.CallerReceipt{Received: 100}))
	n := offlineNode(f)
	s := stillSwarm(joinAs(f, n, Spectator))
	f.Fuzz(func(t *testing.T, says []byte) {
		if g := hearReceipts(n, says); g.owed.Len() > maxAsked {
			t.Errorf("%d pieces are owed", g.owed.Len())
		}
		hearSupplier(t, s, says)
	})
}
