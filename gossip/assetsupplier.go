package gossip

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/bulkpb"
	"github.com/delaycast/delaycast/gossip/internal/choice"
)

// This file is the caller's end of the asset lane.

// A supplier is a neighbour as a source of pieces. The taking's lock guards it.
type supplier struct {
	*neighbour
	introducer bool
	bar        choice.Bar

	// These belong to the open line; hangUp is nil while there is none.
	hangUp   context.CancelFunc
	receipts *receipts
	heard    bool
	offer    blocks.Set
	// asked is owed to us, askedBytes in all. While it is not empty we hold one of the
	// node's streams.
	asked      blocks.Set
	askedBytes int

	// bytes have come since windowAt, the last of them at readAt.
	bytes            int
	windowAt, readAt time.Time
	speed            float64 // in bytes a second
	measuredAt       time.Time
}

func (t *taking) call(p *supplier) {
	ctx, cancel := context.WithCancel(p.ctx)
	p.hangUp = cancel
	started := t.lines.TryGo(func(fetching context.Context) {
		defer context.AfterFunc(fetching, cancel)()
		if p.introducer { // it must not be left while we wait for a seat
			p.busy.Add(1)
			defer p.busy.Add(-1)
		}
		t.listen(ctx, p)

		t.mu.Lock()
		defer t.mu.Unlock()
		if ctx.Err() == nil {
			p.bar.Fail(time.Now(), 500*time.Millisecond, 30*time.Second)
		}
		cancel()
		t.settle(p, p.asked, p.askedBytes)
		p.hangUp, p.receipts, p.heard, p.offer = nil, nil, false, blocks.Set{}
		t.wake.Ring()
	})
	if !started {
		cancel()
	}
}

// ask requests the lowest of choice that fit in p's pipeline, and returns them.
func (t *taking) ask(p *supplier, choice blocks.Set, now time.Time) (want blocks.Set) {
	room := max(int(p.speed*askTime.Seconds()), askBytes) - p.askedBytes
	size, count := 0, p.asked.Len()
	// The runs are few, so that requests that pile up still fit in one receipt.
	if ranges := choice.Ranges(); len(ranges) > 0 && p.receipts.waiting() < maxRanges {
		for _, r := range ranges[:min(len(ranges), maxRanges)] {
			for number := r.First; number <= r.Last && size < room && count < maxAsked; number++ {
				want, size, count = want.Union(blocks.Span(number, number)), size+t.store.Size(number), count+1
			}
		}
	}
	if want.Empty() {
		return want
	}
	if p.asked.Empty() {
		select {
		case t.swarm.node.fetches <- struct{}{}:
		default:
			return blocks.Set{}
		}
		p.busy.Add(1)
		p.bytes, p.windowAt, p.readAt = 0, now, now
	}
	p.asked, p.askedBytes = p.asked.Union(want), p.askedBytes+size
	p.receipts.add(0, want)
	return want
}

// settle strikes pieces off what p owes.
func (t *taking) settle(p *supplier, pieces blocks.Set, size int) {
	if p.asked.Empty() {
		return
	}
	if p.asked, p.askedBytes = p.asked.Minus(pieces), p.askedBytes-size; p.asked.Empty() {
		p.busy.Add(-1)
		<-t.swarm.node.fetches
		t.swarm.wake.Ring()
	}
}

// listen takes in p's offers and pieces until the line ends.
func (t *taking) listen(ctx context.Context, p *supplier) {
	s := t.swarm
	l, err := s.match.open(ctx, p.conn(), laneAsset, s.channel)
	if err != nil {
		return
	}
	defer l.abort()
	if l.Send(&bulkpb.CallerReceipt{}) != nil {
		return
	}
	t.converse(ctx, p, l)
}

func (t *taking) converse(ctx context.Context, p *supplier, l *Line) {
	l.source.patience = 0 // it speaks only when it has news
	r := t.swarm.sendReceipts(ctx, l, func(count int) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if p.bytes, p.readAt = p.bytes+count, time.Now(); p.introducer {
			t.helped += count
		} else if !p.asked.Empty() {
			t.bytes += count
		}
	})
	t.mu.Lock()
	p.receipts = r
	t.mu.Unlock()
	for offers := rate.NewLimiter(2*rate.Every(offerGap), 200); ; t.wake.Ring() {
		payload, err := l.receiveFrame(maxPiece)
		if err != nil {
			return
		}
		var m bulkpb.CalleeAsset
		switch node := l.node; {
		case proto.Unmarshal(payload, &m) != nil:
			err = l.Blame(errors.New("a malformed CalleeAsset"))
		case m.Number != 0:
			err = t.received(p, m.Number, m.Data)
		case !offers.Allow():
			err = errFlood
			node.punish(p.id, &node.ledger.stats.Floods, err)
		default:
			err = t.offered(p, l, m.Offer, len(payload))
		}
		if err != nil {
			return
		}
	}
}

func (t *taking) offered(p *supplier, l *Line, packed []uint64, size int) error {
	if len(packed) > 2*offerRanges || size > maxControl {
		return l.Blame(errors.New("an offer of too many runs"))
	}
	offer, err := blocks.UnpackSet(packed)
	if err != nil {
		return l.Blame(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// Offers must not pass for progress.
	if p.heard, p.offer, p.bytes = true, offer, p.bytes-size; !p.introducer && !p.asked.Empty() {
		t.bytes -= size
	}
	return nil
}

func (t *taking) received(p *supplier, number uint64, data []byte) (err error) {
	node := t.swarm.node
	t.mu.Lock()
	asked := p.asked.Has(number)
	t.mu.Unlock()
	if !asked {
		err = errors.New("a piece of an asset that was not asked for")
		node.punish(p.id, &node.ledger.stats.ReplayedBlocks, err)
		return err
	}
	if !t.store.Put(number, data) {
		err = fmt.Errorf("piece %d of the assets is forged", number)
		node.punish(p.id, &node.ledger.stats.ForgedBlocks, err)
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settle(p, blocks.Span(number, number), t.store.Size(number))
	t.pieceAt, t.lostAt = time.Now(), time.Time{}
	if p.introducer { // its seats rotate, which is no failure
		p.bar = choice.Bar{}
	}
	return nil
}

// waiting returns how many runs of pieces have yet to be asked for.
func (r *receipts) waiting() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.want.Ranges())
}
