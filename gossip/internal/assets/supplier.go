package assets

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
	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
)

// A supplier is a neighbour as a source of pieces. The fetcher's lock guards it.
type supplier struct {
	*neighbour.Neighbour
	bar choice.Bar

	// These belong to the open line; hangUp is nil while there is none.
	hangUp   context.CancelFunc
	receipts *line.Receipts
	heard    bool
	offer    blocks.Set
	// asked is owed to us, askedBytes in all. While it is not empty we hold one of the
	// node's streams.
	asked      blocks.Set
	askedBytes int
	endUse     func()

	// bytes have come since windowAt, the last of them at readAt.
	bytes            int
	windowAt, readAt time.Time
	speed            float64 // in bytes a second
	measuredAt       time.Time
}

func (f *fetcher) call(p *supplier) {
	ctx, cancel := context.WithCancel(p.Context())
	p.hangUp = cancel
	started := f.lines.TryGo(func(fetching context.Context) {
		defer context.AfterFunc(fetching, cancel)()
		if p.Introducer { // it must not be left while we wait for a slot
			defer p.Use()()
		}
		f.listen(ctx, p)

		f.mu.Lock()
		defer f.mu.Unlock()
		if ctx.Err() == nil {
			p.bar.Fail(time.Now(), 500*time.Millisecond, 30*time.Second)
		}
		cancel()
		f.settle(p, p.asked, p.askedBytes)
		p.hangUp, p.receipts, p.heard, p.offer = nil, nil, false, blocks.Set{}
		f.wake.Ring()
	})
	if !started {
		cancel()
	}
}

// ask requests the lowest of from that fit in p's pipeline, and returns them.
func (f *fetcher) ask(p *supplier, from blocks.Set, now time.Time) (want blocks.Set) {
	room := max(int(p.speed*askTime.Seconds()), askBytes) - p.askedBytes
	size, count := 0, p.asked.Len()
	// The runs are few, so that requests that pile up still fit in one receipt.
	if ranges := from.Ranges(); len(ranges) > 0 && p.receipts.Waiting() < line.MaxRanges {
		for _, r := range ranges[:min(len(ranges), line.MaxRanges)] {
			for number := r.First; number <= r.Last && size < room && count < maxAsked; number++ {
				want, size, count = want.Union(blocks.Span(number, number)), size+f.store.Size(number), count+1
			}
		}
	}
	if want.Empty() {
		return want
	}
	if p.asked.Empty() {
		if !f.session.Fetches.Take() {
			return blocks.Set{}
		}
		p.endUse = p.Use()
		p.bytes, p.windowAt, p.readAt = 0, now, now
	}
	p.asked, p.askedBytes = p.asked.Union(want), p.askedBytes+size
	p.receipts.Ask(line.Want{Pieces: want})
	return want
}

// settle strikes pieces off what p owes.
func (f *fetcher) settle(p *supplier, pieces blocks.Set, size int) {
	if p.asked.Empty() {
		return
	}
	if p.asked, p.askedBytes = p.asked.Minus(pieces), p.askedBytes-size; p.asked.Empty() {
		p.endUse()
		f.session.Fetches.Release()
	}
}

// listen takes in p's offers and pieces until the line ends.
func (f *fetcher) listen(ctx context.Context, p *supplier) {
	l, err := p.Open(ctx, line.Asset)
	if err != nil {
		return
	}
	defer l.Abort()
	if l.Send(&bulkpb.CallerReceipt{}) != nil {
		return
	}
	f.converse(ctx, p, l)
}

func (f *fetcher) converse(ctx context.Context, p *supplier, l *line.Line) {
	l.SetPatience(0) // it speaks only when it has news
	r := l.SendReceipts(ctx, f.session.Tasks, func(count int) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if p.bytes, p.readAt = p.bytes+count, time.Now(); p.Introducer {
			f.helped += count
		} else if !p.asked.Empty() {
			f.bytes += count
		}
	})
	f.mu.Lock()
	p.receipts = r
	f.mu.Unlock()
	for offers := rate.NewLimiter(2*rate.Every(offerGap), 200); ; f.wake.Ring() {
		payload, err := l.ReceiveFrame(maxPiece)
		if err != nil {
			return
		}
		var m bulkpb.CalleeAsset
		switch {
		case proto.Unmarshal(payload, &m) != nil:
			err = l.Blame(errors.New("a malformed CalleeAsset"))
		case m.Number != 0:
			err = f.received(p, l, m.Number, m.Data)
		case !offers.Allow():
			err = l.Punish(ledger.Flood, neighbour.ErrFlood)
		default:
			err = f.offered(p, l, m.Offer, len(payload))
		}
		if err != nil {
			return
		}
	}
}

func (f *fetcher) offered(p *supplier, l *line.Line, packed []uint64, size int) error {
	if len(packed) > 2*offerRanges || size > line.MaxControl {
		return l.Blame(errors.New("an offer of too many runs"))
	}
	offer, err := blocks.UnpackSet(packed)
	if err != nil {
		return l.Blame(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	// Offers must not pass for progress.
	if p.heard, p.offer, p.bytes = true, offer, p.bytes-size; !p.Introducer && !p.asked.Empty() {
		f.bytes -= size
	}
	return nil
}

func (f *fetcher) received(p *supplier, l *line.Line, number uint64, data []byte) error {
	f.mu.Lock()
	asked := p.asked.Has(number)
	f.mu.Unlock()
	if !asked {
		return l.Punish(ledger.ReplayedBlock, errors.New("a piece of an asset that was not asked for"))
	}
	if !f.store.Put(number, data) {
		return l.Punish(ledger.ForgedBlock, fmt.Errorf("piece %d of the assets is forged", number))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.settle(p, blocks.Span(number, number), f.store.Size(number))
	f.pieceAt, f.lostAt = time.Now(), time.Time{}
	if p.Introducer { // its slots rotate, which is no failure
		p.bar = choice.Bar{}
	}
	return nil
}
